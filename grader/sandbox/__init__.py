"""Running learner code apart from every verdict. The rest of gdgrade knows only the names that are listed here."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeAlias

from grader.sandbox.child.codec import SPARE
from grader.sandbox.child.seeds import SEEDED_BY, seed_library
from grader.sandbox.native import NativeRunner
from grader.sandbox.processes import APART
from grader.sandbox.program import (
    OUT_OF_LINES,
    TEMPORARY,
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
from grader.sandbox.replies import outcomes_in
from grader.sandbox.runner import Confinement, NoConfinement, Runner
from grader.sandbox.sharing import are_pure
from grader.sandbox.transcript import Hearing, Transcript, followed

if TYPE_CHECKING:  # It is slow to import, and `Program.link` makes one.
    from grader.sandbox.link import Link

__all__ = [
    "APART", "OUT_OF_LINES", "SEEDED_BY", "SPARE", "TEMPORARY",
    "Batch", "CannotCross", "Confinement", "Crossing", "Fault", "FaultKind", "Frame", "Given", "Hearing", "Limits",
    "Link", "NoConfinement", "Opaque", "Outcome", "Plain", "Program", "Runner", "Sandbox", "Signature", "Stopped",
    "Transcript", "are_pure", "followed", "open_runner", "outcomes_in", "proved_runner", "seed_library",
]  # fmt: skip

Sandbox: TypeAlias = Literal["auto", "native", "wasm", "none"]


def open_runner(
    confinement: Confinement = "if-possible",
    limits: Limits = Limits(),  # noqa: B008 (it is frozen)
    private: Sequence[Path] = (),
    start: bool = True,
) -> Runner:
    """With `start=False` nothing starts before `warm` or `load`."""
    if confinement == "wasm":
        from grader.sandbox.wasm import WasmRunner  # Imported late: `check` does without.

        return WasmRunner(confinement, limits, private)
    if sys.platform == "emscripten":
        from grader.sandbox.browser import BrowserRunner

        return BrowserRunner(confinement, limits, private)
    runner = NativeRunner(confinement, limits, private)
    if start:
        runner.warm({})
    return runner


def proved_runner(sandbox: Sandbox, limits: Limits, private: Sequence[Path]) -> Runner:
    """For students' work. "auto" is WebAssembly only where there is no native confinement, not where it has a hole."""
    if sandbox == "none":
        return open_runner("none", limits, private)
    runner = open_runner("wasm" if sandbox == "wasm" else "required", limits, private)
    try:
        runner.prove()
    except BaseException as error:
        runner.close()
        if sandbox == "auto" and isinstance(error, NoConfinement):
            return proved_runner("wasm", limits, private)
        raise
    return runner
