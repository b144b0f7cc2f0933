"""The package's modules, and its subpackages, import each other in no cycle."""

import ast
import graphlib
import unittest
from importlib.util import resolve_name
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[3] / "app/python/fxlens"


def imports():
    """Each module with those that it imports anywhere: in functions and for types too."""
    files = {
        ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts): file
        for file in PACKAGE.rglob("*.py")
    }
    modules = {name.removesuffix(".__init__") for name in files}
    found = {}
    for name, file in files.items():
        used = set()
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                used |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), name.rpartition(".")[0])
                members = (f"{base}.{alias.name}" for alias in node.names)
                used |= {member if member in modules else base for member in members}
        found[name.removesuffix(".__init__")] = used & modules
    return found


class ImportsTest(unittest.TestCase):
    def test_modules(self):
        found = imports()
        self.assertIn("fxlens._graphs._shadow", found["fxlens._graphs._history"])
        graphlib.TopologicalSorter(found).prepare()  # raises CycleError, which names the cycle

    def test_subpackages(self):
        def top(module):
            return ".".join(module.split(".")[:2])

        order = graphlib.TopologicalSorter()
        for module, used in imports().items():
            order.add(top(module), *({top(each) for each in used} - {top(module)}))
        ranks = list(order.static_order())
        self.assertLess(ranks.index("fxlens._format"), ranks.index("fxlens._launch"))
