"""Describing an exception, or a running stack, by the learner's own lines."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from types import CodeType, FrameType
from typing import NoReturn, TypeAlias

from .values import TooLarge
from .wire import MAX_FRAMES, MAX_TEXT

# Sources are imported from memory. This is only what they see in __file__.
FOLDER = "/submission/exercises/"

Place: TypeAlias = tuple[str, int, str]
Described: TypeAlias = tuple[str, str, str, list[Place]]


class NobodyToType(EOFError):
    pass


def no_input(prompt: object = "") -> NoReturn:
    raise NobodyToType


_KINDS = {
    SystemExit: "exit",
    NobodyToType: "input",
    RecursionError: "recursion",
    PermissionError: "forbidden",
    TooLarge: "reply-size",
}


def place(code: CodeType, line: int | None = None) -> Place | None:
    """The file, line and function, if the code is the learner's."""
    if not code.co_filename.startswith(FOLDER):
        return None
    return code.co_filename.removeprefix(FOLDER), line or code.co_firstlineno, code.co_name[:MAX_TEXT]


def running_places(frame: FrameType | None) -> list[Place]:
    return _places(_callers(frame))[::-1]


def raising_places(error: BaseException) -> list[Place]:
    return _places(_traceback(error))


def describe(error: BaseException) -> Described:
    places = raising_places(error)
    name = type(error).__name__[:MAX_TEXT]
    if isinstance(error, SyntaxError) and str(error.filename).startswith(FOLDER):
        where = (str(error.filename).removeprefix(FOLDER), error.lineno or 1, "<module>")
        return "syntax", name, str(error.msg)[:MAX_TEXT], [*places[: MAX_FRAMES - 1], where]
    for cause, kind in _KINDS.items():
        if isinstance(error, cause):
            return kind, name if cause.__module__ == "builtins" else "", "", places
    try:
        message = str(error).replace(FOLDER, "")
    except BaseException:
        message = ""
    return "exception", name, message if len(message) <= MAX_TEXT else message[: MAX_TEXT - 3] + "...", places


def _callers(frame: FrameType | None) -> Iterator[tuple[FrameType, int]]:
    while frame:
        yield frame, frame.f_lineno
        frame = frame.f_back


def _traceback(error: BaseException) -> Iterator[tuple[FrameType, int]]:
    step = error.__traceback__
    while step:
        yield step.tb_frame, step.tb_lineno
        step = step.tb_next


def _places(stack: Iterable[tuple[FrameType, int]]) -> list[Place]:
    """The two ends of the stack: all of a runaway recursion might not fit in memory."""
    places = (found for frame, line in stack if (found := place(frame.f_code, line)))
    return [*islice(places, MAX_FRAMES // 2), *deque(places, MAX_FRAMES // 2)]
