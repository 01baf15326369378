"""The exercises, each declared once. An instructor's own exercise is an Exercise too."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from grader.errors import UnusableInput
from grader.report import Check, ExerciseReport, ExerciseStatus

_PACKAGE = Path(__file__).parent
# The wheel carries exercises/ inside the package; a checkout has it beside the package.
MATERIALS = _PACKAGE / "exercises" if (_PACKAGE / "exercises").is_dir() else _PACKAGE.parent / "exercises"

Kind = Literal["code", "formulas", "worksheet"]


@dataclass(frozen=True)
class Recipe:
    """An instructor's model and loss, as they typed them. These are public."""

    model: str
    loss: str


@dataclass(frozen=True)
class OwnSuite:
    """An instructor's suite and stub as text, so that a worker on another machine needs no files."""

    source: str = field(repr=False)
    stub: str = field(default="", repr=False)


@dataclass(frozen=True)
class Exercise:
    id: str
    title: str
    kind: Kind
    stub: Path  # The file as the learner first gets it. Its functions or entries share the marks.
    suite: Path | OwnSuite | None = None  # The hidden pytest suite of a code exercise. A handout has no own one.
    imports: tuple[str, ...] = ()  # Earlier exercises that an answer is likely to import, so a handout has them.
    marks: float = 10
    recipe: Recipe | None = None

    @property
    def file(self) -> str:
        return self.stub.name

    @property
    def path(self) -> str:
        """Where the learner's answer is, as reports name it."""
        return f"exercises/{self.file}"

    def report(self, checks: list[Check], earned: int, shares: int) -> ExerciseReport:
        """The verdict on an answer that earned so many of the exercise's equal shares."""
        status: ExerciseStatus = "passed" if earned == shares else "failed"
        if not earned and all(check.status in ("unanswered", "skipped") for check in checks):
            status = "not_started"
        return ExerciseReport(self.id, self.title, status, self.marks * earned / shares, self.marks, checks)


def _code(number: int, title: str, imports: Sequence[int] = ()) -> Exercise:
    name = f"exercise{number}"
    earlier = tuple(f"exercise{other}" for other in imports)
    return Exercise(name, title, "code", MATERIALS / f"{name}.py", _PACKAGE / "suites" / f"{name}.py", earlier)


def _sheet(number: int, title: str, kind: Kind) -> Exercise:
    return Exercise(f"exercise{number}", title, kind, MATERIALS / f"exercise{number}.txt")


COURSE = (
    _code(1, "predictions and errors"),
    _code(2, "gradients", imports=[1]),
    _code(3, "one step downhill", imports=[1, 2]),
    _sheet(4, "the formulas", "formulas"),
    _sheet(5, "two iterations by hand", "worksheet"),
    _code(6, "the training loop", imports=[1, 2, 3]),
    _code(7, "knowing when to stop", imports=[1, 2, 3]),
    _code(8, "standardising a feature"),
    _code(9, "several features", imports=[1, 2, 3, 8]),
    _code(10, "mini-batches", imports=[1, 2, 3]),
    _code(11, "logistic regression"),
    _code(12, "a tiny network"),
)


def find_exercise(name: str, among: Sequence[Exercise] = COURSE) -> Exercise:
    """`exercise3`, `3` and `exercises/exercise3.py` name the same exercise."""
    stem = re.split(r"[/\\]", name.strip())[-1].lower().removesuffix(".py").removesuffix(".txt")
    wanted = re.sub(r"^(?:ex|exercise)?[ _-]?0*(\d+)$", r"exercise\1", stem)
    for exercise in among:
        if exercise.id.lower() in (stem, wanted):
            return exercise
    raise UnusableInput(f"There is no exercise {name!r} here. Choose from: {', '.join(each.id for each in among)}.")
