"""What a worker runs: plain functions of picklable values, the same in a local pool and on a cluster."""

import atexit
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from grader.curriculum.course import Exercise
from grader.marking.kinds import Origin, Tables
from grader.marking.likeness import copied_files, fingerprints
from grader.marking.marker import Marker
from grader.maths.points import Dataset
from grader.report import Report
from grader.sandbox import Limits, Runner, Sandbox, proved_runner
from grader.submission import Submission
from grader.workers.parcels import Shared

if TYPE_CHECKING:
    from grader.render.html import Cover

_RUNNERS_KEPT = 3
_RUN_SECONDS = 0.5


@dataclass(frozen=True, repr=False)
class Setup(Shared):
    """What is the same for every job of a run. It has no repr, so that the secret reaches no log."""

    exercises: tuple[Exercise, ...]
    secret: str | None
    limits: Limits
    sandbox: Sandbox
    private: tuple[Path, ...]  # Closed to learner code wherever they lie.
    reveal: bool = False


@dataclass(frozen=True)
class Job:
    setup: Setup
    student: str
    digest: str  # Of the files, under which the result is stored.
    submission: Submission
    dataset: Dataset | None
    origins: Mapping[str, Origin]
    tables: Tables = field(default_factory=dict)

    @property
    def key_of(self) -> str | None:
        """The other student whose key a worksheet matches."""
        return next((each.key_of for each in self.origins.values() if each.key_of), None)


class JobResult(NamedTuple):
    report: Report
    copies: dict[str, str]
    fingerprints: dict[str, str]


class _Bench:
    """This process's Runners. A course's assignments take turns on a worker, and most of them can share one."""

    def __init__(self) -> None:
        self.lock = threading.Lock()  # A cluster's worker may have several threads, which a Runner does not allow.
        self._open: dict[object, Runner] = {}  # The one that was last used comes last.
        atexit.register(self.close)

    def marker(self, setup: Setup) -> Marker:
        return Marker(self.runner(setup), setup.secret, setup.reveal)

    def runner(self, setup: Setup) -> Runner:
        key = setup.sandbox, setup.limits, frozenset(setup.private)
        if (runner := self._open.pop(key, None)) is None:
            self.close(keep=_RUNNERS_KEPT - 1)
            runner = proved_runner(setup.sandbox, setup.limits, setup.private)
        self._open[key] = runner
        return runner

    def close(self, keep: int = 0) -> None:
        while len(self._open) > keep:
            self._open.pop(next(iter(self._open))).close()


_BENCH = _Bench()


def prepare(setup: Setup) -> list[str]:
    """Raises if this worker cannot confine. A worker that was never asked proves it before its first job.

    Gives the declared packages that its sandbox lacks.
    """
    with _BENCH.lock:
        return _BENCH.marker(setup).lacked_packages(setup.exercises)


def warm(setup: Setup) -> None:
    """Does while the submissions are read what its first job would have to."""
    from grader.marking.code.suite import load_suite

    with _BENCH.lock:
        for exercise in setup.exercises:
            if exercise.is_built_in and exercise.is_code:
                _BENCH.runner(setup).warm({exercise.file: b"import numpy"})  # As some in every class do.
                load_suite(exercise)


@contextmanager
def marker_for(setup: Setup) -> Iterator[Marker]:
    with _BENCH.lock:
        try:
            yield _BENCH.marker(setup)
        except Exception:
            _BENCH.close()  # Whatever state the failure left must not reach the next student.
            raise


def mark(job: Job) -> JobResult:
    setup, files = job.setup, job.submission.files
    with marker_for(setup) as marker:
        report = marker.mark(job.submission, setup.exercises, job.student, job.dataset, job.origins, job.tables)
    return JobResult(report, copied_files(files, setup.exercises), fingerprints(files, setup.exercises))


def mark_some(jobs: Sequence[Job]) -> list[JobResult]:
    """The first few: it stops at a failure, and once it has taken so long that another worker may be idle."""
    results, began = [], time.monotonic()
    with suppress(Exception):
        for job in jobs:
            results.append(mark(job))
            if time.monotonic() > began + _RUN_SECONDS:
                break
    return results


def render_pages(reports: list[tuple[Report, "Cover"]]) -> list[tuple[str, str]]:
    """Each report as JSON and as a page."""
    from grader.render.html import render

    # With an indent, `json` takes several times as long.
    return [(report.to_json() + "\n", render(report, cover)) for report, cover in reports]
