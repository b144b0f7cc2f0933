"""Hands a graph or a file to the program, for a window or for a notebook's cell."""

from __future__ import annotations

import html
import os
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

from .._programs import find_program

# The sandbox keeps the page's script away from the notebook and its kernel.
_FRAME = (
    '<iframe title="fxlens" sandbox="allow-scripts" srcdoc="{}"'
    ' style="width: 100%; height: 640px; border: 1px solid #8884; box-sizing: border-box"></iframe>'
)


def display(what: Any, window: bool) -> None:
    if isinstance(what, (str, os.PathLike)):
        path, data = str(Path(what).expanduser().resolve(strict=True)), b""
    else:
        from ._snapshot import snapshot_of

        path, data = "-", snapshot_of(what)
    program = find_program("fxlens", "FXLENS_PROGRAM")
    ipython = sys.modules.get("IPython")
    if window or ipython is None or not hasattr(ipython.get_ipython(), "kernel"):
        _open_window(program, path, data)
    else:
        ipython.display.display(_cell_output(program, path, data), raw=True)


def _open_window(program: Path, path: str, data: bytes) -> None:
    # A file without a name lasts just as long as the window needs it.
    with tempfile.TemporaryFile() as file:
        file.write(data)
        file.seek(0)
        # In its own session, so that Ctrl+C in pdb does not close it.
        process = subprocess.Popen(
            [program, path], stdin=file, stdout=subprocess.DEVNULL, start_new_session=True
        )
    threading.Thread(target=process.wait, daemon=True).start()


def _cell_output(program: Path, path: str, data: bytes) -> dict[str, str]:
    def made_by(verb: str, name: str) -> str:
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, name)
            done = subprocess.run(
                [program, verb, path, "-o", output], input=data, capture_output=True
            )
            said = done.stderr.decode(errors="replace")
            if done.returncode:
                raise RuntimeError(said.strip() or f"{program} ended with {done.returncode}")
            sys.stderr.write(said)
            return output.read_text(encoding="utf-8")

    if path.endswith(".fxlens"):
        try:
            page = _FRAME.format(html.escape(made_by("export", "steps.html")))
            return {"text/html": page, "text/plain": f"<the steps in {Path(path).name}>"}
        except RuntimeError as error:  # it has no steps, but may have a graph
            print(error, file=sys.stderr)
    return {"image/svg+xml": made_by("render", "graph.svg"), "text/plain": "<a graph>"}
