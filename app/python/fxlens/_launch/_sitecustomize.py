"""Copied as `sitecustomize` onto a recorded command's PYTHONPATH. Any Python may load it."""

import os
import sys

if __name__ == "sitecustomize":
    _folder = os.path.dirname(os.path.abspath(__file__))
    _version = sys.version_info[:2]
    if _version >= (3, 9) and "FXLENS_MEASURE_FOLDER" in os.environ:
        from fxlens._measure._startup import measure_once_torch_loads

        measure_once_torch_loads()
    elif _version >= (3, 9):
        from fxlens._launch import _startup

        _startup.record_once_torch_loads()

    # This file hides the one that Python would have loaded. Its folder stays on the path, from
    # which Inductor makes the PYTHONPATH of its workers.
    sys.path[:] = [entry for entry in sys.path if entry != _folder]
    _this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError:
        sys.modules["sitecustomize"] = _this
    finally:
        sys.path.insert(0, _folder)
