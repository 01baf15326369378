"""What a suite finds in `sys.modules`, where it may look for a library that the student must not use.

Left alone, that would hold what earlier suites have imported, and nothing that the student has.
"""

import ast
import sys
from collections.abc import Collection, Iterable
from contextlib import suppress
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType

from grader.curriculum.usage import Function
from grader.text import parsed

_NEVER_HIDDEN = sys.stdlib_module_names | {"grader", "pytest", "_pytest", "pluggy", "__main__"}


class Libraries(Loader):
    """Only those that the suite has `named` are ever imported here on a student's account."""

    def __init__(self, named: Collection[str], answer: bytes, stub: str) -> None:
        self._named, self._answer, self._stub = named, answer, stub.encode()
        self._hidden: dict[str, dict[str, ModuleType]] = {}

    def hide(self) -> None:
        """Until they are imported again, since many a library cannot be loaded twice."""
        if names := {*self._named} - _NEVER_HIDDEN:
            for name in [each for each in sys.modules if each.partition(".")[0] in names]:
                self._hidden.setdefault(name.partition(".")[0], {})[name] = sys.modules.pop(name)
            sys.meta_path.insert(0, self)

    def import_the_students(self) -> None:
        """An import within a function counts as well, unless it came with the stub."""
        if self._named and (answer := parsed(self._answer)):
            given = _imported(ast.walk(parsed(self._stub) or ast.Pass()))
            outer = (each for each in answer.body if not isinstance(each, Function | ast.ClassDef))
            found = (_imported(ast.walk(answer)) - given) | _imported(it for each in outer for it in ast.walk(each))
            for name in sorted(found.intersection(self._named)):
                with suppress(Exception):
                    import_module(name)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in self._hidden else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules.update(self._hidden.pop(module.__name__))


def _imported(nodes: Iterable[ast.AST]) -> set[str]:
    names = []
    for node in nodes:
        match node:
            case ast.Import(aliases):
                names += [each.name for each in aliases]
            case ast.ImportFrom(str(module), _, 0):
                names.append(module)
    return {each.partition(".")[0] for each in names}
