"""Running learner code apart from every verdict. The rest of gdgrade knows only the names that are listed here."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from grader.sandbox.child.codec import SPARE
from grader.sandbox.native import NativeRunner
from grader.sandbox.program import (
    OUT_OF_LINES,
    Batch,
    CannotCross,
    Crossing,
    Fault,
    FaultKind,
    Frame,
    Given,
    Limits,
    Opaque,
    Outcome,
    Plain,
    Program,
    Signature,
    Stopped,
)
from grader.sandbox.runner import Confinement, Runner
from grader.sandbox.sharing import are_pure
from grader.sandbox.transcript import Hearing, Transcript, followed

if TYPE_CHECKING:  # It is slow to import, and `Program.link` makes one.
    from grader.sandbox.link import Link

__all__ = [
    "OUT_OF_LINES", "SPARE",
    "Batch", "CannotCross", "Confinement", "Crossing", "Fault", "FaultKind", "Frame", "Given", "Hearing", "Limits",
    "Link", "Opaque", "Outcome", "Plain", "Program", "Runner", "Signature", "Stopped", "Transcript", "are_pure",
    "followed", "open_runner",
]  # fmt: skip


def open_runner(
    confinement: Confinement = "if-possible",
    limits: Limits = Limits(),  # noqa: B008 (it is frozen)
    private: Sequence[Path] = (),
    start: bool = True,
) -> Runner:
    """The backend for this machine. With `start=False` nothing starts before `warm` or `load`."""
    runner = NativeRunner(confinement, limits, private)
    if start:
        runner.warm({})
    return runner
