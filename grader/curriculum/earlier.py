"""Which earlier exercises an answer imports, and for which of them a right one may stand in."""

import ast
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from grader.curriculum.course import COURSE, Exercise
from grader.text import nodes_in, parsed


def with_lenders(exercises: Sequence[Exercise]) -> tuple[Exercise, ...]:
    """So that one slip costs once.

    No built-in function is the answer to a later one, so every earlier one may stand in. An instructor's could be, so
    theirs get only what their own solution or stub imports, and never from an exercise that imports them in turn.
    """
    built_in = [each.id for each in COURSE if each.is_code]
    own = {each.id: each for each in exercises if each.is_code and not each.is_built_in}

    def directly(name: str) -> Iterable[str]:
        if name in own:
            return _imports(own[name].solution) | _imports(own[name].stub.encode())
        return next((each.imports for each in COURSE if each.id == name), ())

    def lenders(exercise: Exercise) -> Iterable[str]:
        if exercise.is_built_in and exercise.is_code:
            return [name for name in built_in[: built_in.index(exercise.id)] if name not in own]
        can_lend = {name for name in (*built_in, *own) if name not in own or own[name].solution}
        return sorted(
            name for name in _reached(exercise.id, directly) & can_lend if exercise.id not in _reached(name, directly)
        )

    return tuple(replace(each, lenders=tuple(lenders(each))) for each in exercises)


def imported_by(module: str, sources: Mapping[str, bytes]) -> set[str]:
    """The names that it imports, itself or through the learner's other modules, whether they are there or not."""
    return _reached(module, lambda name: _imports(sources.get(f"{name}.py", b"")))


def _reached(start: str, directly: Callable[[str], Iterable[str]]) -> set[str]:
    found = list(directly(start))
    for name in found:  # The list grows as it is read.
        found += set(directly(name)).difference(found)
    return set(found)


def _imports(source: bytes) -> set[str]:
    names: list[str] = []
    for node in nodes_in(tree) if (tree := parsed(source)) else ():
        match node:
            case ast.Import():
                names += (each.name for each in node.names)
            case ast.ImportFrom(module=None | "exercises"):
                names += (each.name for each in node.names)
            case ast.ImportFrom(module=str(name)):
                names.append(name)
            case ast.Call(ast.Name("__import__" | "import_module") | ast.Attribute(attr="import_module"), [first, *_]):
                names.append(str(getattr(first, "value", "")))
    return {name.rpartition(".")[2] for name in names}
