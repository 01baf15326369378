"""A learner's loaded module as marking sees it: the limits on it, its calls, and what comes back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, Self, TypeAlias

from grader.sandbox.child.codec import pack

if TYPE_CHECKING:
    from grader.sandbox.link import Link

OUT_OF_LINES = "OutOfLines"  # The type of the fault with which a study stops code.
TEMPORARY = ".tmp"  # In a scratch folder: where a suite keeps its temporary files, under one path for both sides.

FaultKind: TypeAlias = Literal[
    "exception", "syntax", "signature", "exit", "input", "recursion", "forbidden",
    "cpu", "wall", "memory", "reply-size", "disk", "crash",
]  # fmt: skip


@dataclass(frozen=True)
class Limits:
    """What one call, or one top-level statement, may use. Importing a library has an allowance of its own."""

    cpu_seconds: float = 2
    wall_seconds: float = 4  # Time spent asleep or blocked, never time spent waiting for a busy machine.
    memory_mb: int = 512
    output_chars: int = 4000
    reply_bytes: int = 1_000_000  # Of a result of `Program.call`.
    data_bytes: int = 128 << 20  # Of the arguments of one call over a link, and again of its result.
    scratch_mb: int = 64
    # Without Landlock, code that may write in its folder may write in every public one. Allow that only on a machine
    # that is thrown away after one submission.
    public_writes: bool = False


@dataclass(frozen=True, eq=False)
class Given:
    """What an instructor's exercise has beside the learner's module. Make it once: a Runner keeps things for each."""

    files: Mapping[str, bytes] = field(default_factory=dict)  # Helpers and data, by their relative paths.
    packages: Sequence[str] = ()  # As pip names them, or as they are imported.
    aliases: Sequence[str] = ()  # Other names, perhaps dotted, by which the learner's module is imported.
    examples: Sequence[bytes] = ()  # The instructor's own code, whose imports show what to have ready.


@dataclass(frozen=True)
class Opaque:
    """A value that is not plain data, and so equals no expected value."""

    type_name: str


Plain: TypeAlias = "int | float | str | list[Plain] | Opaque | None"
# Answers a call of `__borrow__(module, name, arguments)` in the learner's process. What it raises is raised there.
Lender: TypeAlias = Callable[[str, str, list[Plain]], object]


class Batch:
    """Calls to be made in one go. Make it once for a class.

    Each part is a module, a function's name, `arrays`, and the `args` of each call.
    """

    def __init__(self, parts: Sequence[tuple[str, str, bool, Sequence[Sequence[Plain]]]]) -> None:
        self.packed, self.modules = pack(parts), len({module for module, *_ in parts})


class Frame(NamedTuple):
    file: str
    line: int
    function: str


class Signature(NamedTuple):
    parameters: tuple[str, ...]
    file: str | None
    line: int | None


@dataclass
class Fault:
    kind: FaultKind
    type: str = ""
    message: str = ""
    frames: tuple[Frame, ...] = ()  # The learner's own, outermost first.


@dataclass
class Outcome:
    value: Plain = None
    fault: Fault | None = None
    changed: tuple[int, ...] = ()  # The positions of the arguments that the call mutated.
    printed: bool = False
    output: str = ""  # What it printed, as far as there was room left.
    # These two are filled in only for a traced call.
    called: tuple[tuple[str, str], ...] = ()  # The file and name of each of the learner's functions entered.
    returned_none: tuple[str, ...] = ()  # Those of them, other than the one called, that returned None.


@dataclass
class Crossing:
    """One call of the learner's code by a test, over a link."""

    name: str
    args: tuple[object, ...]  # Any that the call changed are as they were before it.
    kwargs: dict[str, object]
    value: object = None
    fault: Fault | None = None
    changed: tuple[int | str, ...] = ()  # Positions and keywords.
    printed: str = ""


class Stopped(BaseException):
    """The learner's code passed a limit or crashed. It is no Exception, so that no test takes it for a right one."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(fault.message)
        self.fault = fault


class CannotCross(BaseException):
    """A test passed something that cannot reach the learner's code, which is no fault of the learner's."""


class Program(ABC):
    """One module, ready to be called. Whatever the learner's code does comes back as data, never as an exception."""

    functions: Mapping[str, Signature] = {}
    load_faults: Sequence[Fault] = ()  # Of the top-level statements, or of a file that Python cannot read.
    output: str = ""  # What it has printed so far, up to the limit.
    scratch: Path | None = None  # Its working folder, if it has one, which lasts until it is closed.
    on_link: Callable[["Link"], None] | None = None  # Is called whenever a link reaches a new process.

    @abstractmethod
    def call(self, name: str, args: Sequence[Plain], trace: bool = False, arrays: bool = False) -> Outcome:
        """With `arrays`, the function gets each list as a NumPy array of floats, and each text as its lambda."""

    def try_batch(self, batch: Batch) -> list[bytes]:
        """What each part gave, for `outcomes_in` to read. Its module is this one, or one that this was loaded beside.

        A call that has no outcome there is for `call` to make. So the functions must keep nothing between calls.
        """
        return []

    def study(self, act: str, *details: object) -> Plain:
        """Have it run other text in place of the learner's functions, as child/study.py describes. None if it cannot.

        A later failure of this process must not cost marks.
        """
        return None

    def link(self, stub: str = "", tree: Path | None = None) -> "Link":
        """The module as an ordinary suite uses it, in place of `call`. It must have been loaded with a Given.

        The stub declares the classes that may judge themselves; with none, all of the learner's may. A path under
        `tree`, where the suite has the given files, means the same file in the learner's folder.
        """
        raise NotImplementedError

    def stop(self) -> None:  # noqa: B027
        """End whatever it is doing. The next call starts it again."""

    def disown(self) -> None:
        """A fork of this process has it now, and will close it. See `Runner.serves_forks`."""
        raise NotImplementedError

    def close(self) -> None:  # noqa: B027 (a simulated learner holds nothing)
        """Free whatever runs it."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def plain_words(kind: FaultKind, limits: Limits) -> str:
    """What a fault means, for a beginner. Exceptions and syntax errors have Python's own text instead."""
    return {
        "signature": "The function does not take the arguments that the exercise gives it.",
        "exit": "The code calls exit(), which would end the whole program.",
        "input": "The code asks for input, but nobody is there to type while it is checked.",
        "recursion": "A function kept calling itself until it reached Python's limit on nested calls.",
        "forbidden": "The code tried to use a file, the network or another process, which checked code may not do.",
        "cpu": f"The code was still running after {limits.cpu_seconds:g} s of computing. Does a loop never end?",
        "wall": f"The code was stopped after {limits.wall_seconds:g} s of sleeping or waiting.",
        "memory": f"The code needed more than {limits.memory_mb} MB of memory. Does a list never stop growing?",
        "reply-size": f"The result is too large: the limit is {limits.reply_bytes:,} bytes.",
        "disk": f"The code wrote too much: its folder holds {limits.scratch_mb} MB, in up to 1,000 files.",
        "crash": "Python itself stopped, or was disturbed, while this code ran, so no result came back.",
    }[kind]
