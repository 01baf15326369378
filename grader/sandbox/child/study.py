"""Running other text in place of the learner's functions, to watch their values or to try a change.

Nothing here knows a right answer. It reports what happened, and the trusted side judges that.
"""

import builtins
import gc
import sys
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from functools import lru_cache, partial
from itertools import islice
from types import CodeType, FrameType, FunctionType
from typing import Any, TypeAlias

from .inspection import FOLDER

Rewriting: TypeAlias = list[tuple[str, int, str]]  # The file and first line of a function, and its new text.

_MAX_TEXT = 40
_MOST_PARTS, _NUMBERS_OF_A_PART = 12, 24


class OutOfLines(BaseException):
    """Counted, not timed, so that a study comes out the same on every machine."""


class Study:
    def __init__(self) -> None:
        self._functions: dict[tuple[str, int], list[FunctionType]] = {}
        self._originals: dict[FunctionType, CodeType] = {}
        self._events: list[list[object]] = []
        self._kept: list[tuple[Callable[..., Any], tuple[Any, ...], dict[str, Any]]] = []
        self._described: list[list[Any]] = []
        self._lines_left = self._room = self._most_numbers = self._keeps = self._made = 0

    def rewrite(self, rewriting: Rewriting, lines: int, room: int = 0, most_numbers: int = 0) -> int:
        """Replace these functions until the next rewriting, and say how many were found.

        The code is stopped after so many `lines`, unless that is 0. Its text may report values, of which `seen` keeps
        `room` numbers in all, and `most_numbers` of any one.
        """
        sys.settrace(None)
        for function, code in self._originals.items():
            function.__code__ = code
        self._originals.clear()
        for file, line, text in rewriting:
            code = _compiled(text, file)
            for function in self._defined_at(file, line):
                self._originals[function] = function.__code__
                function.__code__ = _inner(code, function.__code__.co_name)
        self._lines_left, self._room, self._most_numbers = lines, room, most_numbers
        if room:
            self._events = []
            vars(builtins).update(_gd_seen=self._see, _gd_each=self._see_each)
        if lines:
            sys.settrace(self._on_call)
        return len(self._originals)

    @property
    def has_rewritten(self) -> bool:
        return bool(self._originals)

    def seen(self) -> list[object]:
        """How many of its lines the code has left, and what it reported."""
        sys.settrace(None)
        return [self._lines_left, self._events]

    def record(self, count: int) -> None:
        """Keep so many of the calls that a test now makes, and the first of each function, to be made `again`."""
        self._kept, self._described, self._keeps, self._made = [], [], count, 0

    def call(self, function: Callable[..., Any], keywords: dict[str, Any] | None, /, *arguments: Any) -> Any:
        """A test's call."""
        keywords, self._made = keywords or {}, self._made + 1
        if not self._keeps or (self._made > self._keeps and _name(function) in (each[0] for each in self._described)):
            return function(*arguments, **keywords)
        try:
            self._kept.append(deepcopy((function, arguments, keywords)))
        except Exception:
            self._kept.append((function, arguments, keywords))
        described: list[object] = [_name(function), self._made, _state(function, arguments, keywords), None]
        self._described.append(described)
        result = function(*arguments, **keywords)
        described[-1] = _outcome(result, function, arguments, keywords)
        return result

    def recorded(self) -> list[list[object]]:
        """For each call: its function, how many calls came after it, the parts that it was given, and those it left."""
        self._keeps = 0
        return [[name, self._made - number, *parts] for name, number, *parts in self._described]

    def again(self, index: int, with_state: bool = False) -> object:
        function, arguments, keywords = deepcopy(self._kept[index])
        result = function(*arguments, **keywords)
        return _outcome(result, function, arguments, keywords) if with_state else list(_parts("", result, 2))

    def each_again(self, rewritings: list[Rewriting], lines: int, *call: Any) -> list[object]:
        return self.each(rewritings, lines, partial(self.again, *call))

    def each(self, rewritings: list[Rewriting], lines: int, call: Callable[[], object]) -> list[object]:
        """The call's result under each rewriting, and None where there is none."""
        results: list[object] = []
        for rewriting in rewritings:
            try:
                self.rewrite(rewriting, lines)
                results.append(call())
            except BaseException:
                results.append(None)
        self.rewrite([], 0)
        return results

    def _defined_at(self, file: str, line: int) -> list[FunctionType]:
        """Wherever it is held: a decorator or an import may have hidden it from its module."""
        if (file, line) not in self._functions:
            self._functions[file, line] = [
                each
                for each in gc.get_objects()
                if type(each) is FunctionType
                and (each.__code__.co_firstlineno, each.__code__.co_filename) == (line, FOLDER + file)
                and each not in self._originals
                and "<" not in each.__code__.co_qualname
                and each.__code__.co_name != "__annotate__"  # Python 3.14 makes one of a function's annotations.
            ]
        return self._functions[file, line]

    def _on_call(self, frame: FrameType, event: str, _: object) -> Any:
        return self._on_line if frame.f_code.co_filename.startswith(FOLDER) else None

    def _on_line(self, frame: FrameType, event: str, _: object) -> Any:
        self._lines_left -= 1
        if self._lines_left <= 0:
            raise OutOfLines
        return self._on_line

    def _see(self, site: int, *values: object) -> object:
        if self._room > 0:
            outlines = [_outline(each, self._most_numbers) for each in values]
            self._room -= sum(1 + len(each[2]) for each in outlines) + 1
            self._events.append([site, *outlines])
        return values[0] if values else None

    def _see_each(self, site: int, items: Iterable[object]) -> Iterator[object]:
        return (self._see(site, each) for each in items)


@lru_cache(maxsize=32)
def _compiled(text: str, file: str) -> CodeType:
    return compile(text, FOLDER + file, "exec", dont_inherit=True)


def _inner(code: CodeType, name: str) -> CodeType:
    """A function's code from that of the module, or of the class in it, that defines it."""
    *_, found = (each for each in code.co_consts if type(each) is CodeType)
    return found if found.co_name == name else _inner(found, name)


def _name(function: object) -> str:
    return str(getattr(function, "__qualname__", type(function).__qualname__))


def _state(function: object, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> list[tuple[str, object]]:
    """The parts of a call's arguments, and of the object whose method it is."""
    given: dict[Any, Any] = {"self": getattr(function, "__self__", None), **dict(enumerate(arguments)), **keywords}
    return [part for name, value in given.items() if value is not None for part in _parts(str(name), value, 2)]


def _outcome(result: object, *call: Any) -> list[tuple[str, object]]:
    return [*_parts("", result, 2), *_state(*call)]


def _parts(name: str, value: Any, depth: int) -> Iterator[tuple[str, object]]:
    """A tuple, a dict and an object of the learner's have parts, each of which may be right or wrong."""
    members: Any = dict(enumerate(value)) if isinstance(value, tuple) else value
    if str(type(value).__module__).startswith("exercises.") and not isinstance(value, tuple):
        members = getattr(value, "__dict__", value)
    if depth and isinstance(members, dict):
        for key, each in islice(members.items(), _MOST_PARTS):
            yield from _parts(f"{name}.{key}"[:_MAX_TEXT], each, depth - 1)
    else:
        yield name, _outline(value, _NUMBERS_OF_A_PART)


def _outline(value: Any, most: int) -> tuple[str, list[int], list[Any]]:
    """Its type, its shape and its first numbers or words."""
    name = type(value).__name__[:_MAX_TEXT]
    try:
        return name, _shape(value), list(islice(_leaves(value, most, 4), most))
    except Exception:
        return name, [], []


def _shape(value: Any) -> list[int]:
    if isinstance(value, list | tuple):
        inner = [_shape(each) for each in (*value[:1], *value[-1:]) if each is not value]
        return [len(value), *(inner[0] if inner and inner[0] == inner[-1] else ())]
    return [int(each) for each in value.shape] if hasattr(type(value), "shape") else []


def _leaves(value: Any, most: int, depth: int) -> Iterator[object]:
    if isinstance(value, float):
        yield float(value)
    elif isinstance(value, int):
        yield int(value)
    elif isinstance(value, str):
        yield value[:_MAX_TEXT]
    elif depth and isinstance(value, list | tuple | range | dict):
        for each in islice(value.values() if isinstance(value, dict) else value, most):
            yield from _leaves(each, most, depth - 1)
    elif depth and hasattr(type(value), "shape"):
        array = value.to_numpy() if hasattr(value, "to_numpy") else value
        yield from _leaves(array.ravel()[:most].tolist(), most, depth - 1)
    elif hasattr(type(value), "__float__"):
        yield float(value)
