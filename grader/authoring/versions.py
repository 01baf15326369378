"""The files that are one module in some state: solved, begun or blank."""

import ast
import re
from collections.abc import Iterable, Sequence

from grader.authoring.stubs import has_markers
from grader.authoring.subjects import stem_of
from grader.curriculum import usage
from grader.curriculum.materials import Material
from grader.text import parsed, source_text

_SOLVED = re.compile(
    r"(?i)solution|solved|answer|reference|exempla|example|master|(?<![a-z])(?:sols?|soln|ref|key)(?![a-z])"
)
_STARTER = re.compile(r"(?i)start|stub|template|skeleton|release|student|handout|blank")
_TO_DO = re.compile(r"(?i)#.*(?:TODO|your code|fill in|implement)")


def is_called_solved(path: str) -> bool:
    return _SOLVED.search(path) is not None


def is_called_starter(path: str) -> bool:
    return _STARTER.search(path) is not None


def is_marked(source: Material) -> bool:
    return parsed(source.data) is not None and has_markers(source_text(source.data))


def is_version(file: Material, other: Material) -> bool:
    ours, theirs = ({name for name in usage.defined_in(each) if name[0] != "_"} - {"main"} for each in (file, other))
    if not (ours and theirs):
        return stem_of(file) == stem_of(other) or (not theirs and is_called_solved(file.name))
    return len(ours & theirs) * 2 > min(len(ours), len(theirs))


def is_reference(file: Material, other: Material) -> bool:
    """Whether tests import it to compare the other with."""
    return is_version(file, other) and is_called_solved(file.path) and not is_called_solved(other.path)


def unwritten(source: Material) -> set[tuple[str, str]]:
    return {name for name, each in _functions(source).items() if _does_nothing(each.body)}


def left_to(source: Material, others: Iterable[Material]) -> int:
    """How many functions that do nothing here are written in another. A finished class may well refuse a method."""
    written = {name for each in others for name in _functions(each).keys() - unwritten(each)}
    return len(unwritten(source) & written)


def is_unfinished(source: Material, solution: Material) -> bool:
    """Whether it asks for code, and has less of it than the solution."""
    size, whole = (len(list(ast.walk(usage.tree_of(each)))) for each in (source, solution))
    return size < whole and bool(_TO_DO.search(source_text(source.data)) or _STARTER.search(source.path))


def _functions(source: Material) -> dict[tuple[str, str], usage.Function]:
    """By the names of what holds each, and of itself."""
    return {
        (getattr(owner, "name", ""), each.name): each
        for owner in ast.walk(usage.tree_of(source))
        for each in ast.iter_child_nodes(owner)
        if isinstance(each, usage.Function) and "abstractmethod" not in usage.names_in(each.decorator_list)
    }


def _does_nothing(body: Sequence[ast.stmt]) -> bool:
    if any(isinstance(each, ast.Raise) and "NotImplementedError" in usage.names_in([each]) for each in body):
        return True
    idle = ast.Pass | ast.Expr | ast.Return | ast.Constant
    return all(isinstance(each, idle) for each in usage.walk(body))
