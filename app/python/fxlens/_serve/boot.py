"""Starts the server in a Python that lacks this package, from the sources sent to it as `files`."""

import importlib
import importlib.abc
import importlib.machinery
import importlib.util
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import Optional


class _SentPackage(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self, sources: dict[str, str]) -> None:
        self.sources = sources

    def find_spec(
        self, name: str, path: Optional[Sequence[str]] = None, target: Optional[ModuleType] = None
    ) -> Optional[importlib.machinery.ModuleSpec]:
        package, *inner = name.split(".")
        if package != "fxlens":
            return None
        for file in ("/".join([*inner, "__init__.py"]), "/".join(inner) + ".py"):
            if file in self.sources:
                return importlib.util.spec_from_loader(
                    name, self, origin=f"<fxlens>/{file}", is_package=file.endswith("__init__.py")
                )
        return None

    def exec_module(self, module: ModuleType) -> None:
        origin = str(getattr(module.__spec__, "origin", ""))
        exec(compile(self.sources[origin.partition("/")[2]], origin, "exec"), vars(module))


if __name__ == "__main__":
    for loaded in [name for name in sys.modules if name.partition(".")[0] == "fxlens"]:
        del sys.modules[loaded]
    sys.meta_path.insert(0, _SentPackage(globals()["files"]))
    sys.exit(importlib.import_module("fxlens._serve._server").serve())
