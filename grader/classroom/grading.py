"""From stored attempts to stored results, on any Executor."""

import time
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from grader.classroom.assignment import Assignment
from grader.classroom.attempts import Attempt
from grader.classroom.keys import IssuedTables
from grader.classroom.preflight import require_passing_solutions, solution_of, with_solutions
from grader.errors import GdgradeError, UnusableInput
from grader.gradebook import Gradebook
from grader.gradebook.database import batches
from grader.gradebook.records import Marked
from grader.gradebook.results import Work
from grader.marking.kinds import Origin, Tables
from grader.maths.points import Dataset
from grader.sandbox import Sandbox
from grader.submission import Submission
from grader.text import shortened
from grader.workers.jobs import Job, JobResult, Setup, mark, mark_some, prepare, warm
from grader.workers.pool import LocalPool, as_finished

if TYPE_CHECKING:
    from grader.marking.worksheet import Keys

BATCH = 32
WINDOW = 128  # Jobs under way at once: enough to keep a cluster busy.
_LONGEST_RUN = 12
NO_POINTS = "no points were issued for the worksheet: run gdgrade generate, then grade again"
NO_TABLE = "the key has no up-to-date data for {}: run gdgrade generate, then grade again"


class Grading:
    """Marks one assignment's attempts. It keeps the settings that it first saw."""

    def __init__(
        self,
        assignment: Assignment,
        gradebook: Gradebook,
        executor: Executor,
        *,
        sandbox: Sandbox = "auto",
        private: Sequence[Path] = (),
        reveal: bool = False,
        waits: bool = True,
    ) -> None:
        """It raises if a solution fails its suite. Without `waits`, call `require_solutions` before any marking."""
        self.assignment, self.gradebook, self.executor = assignment, gradebook, executor
        self._tables = IssuedTables(assignment)
        self._datasets: dict[str, Dataset] = {}
        self._keys: Keys | None = None
        self.setup = Setup(
            assignment.exercises,
            assignment.secret,
            assignment.limits,
            sandbox,
            tuple(path.resolve() for path in (*assignment.private, *private) if path.exists()),
            reveal,
        )
        # On each worker, which then has the suite ready for the class. A cluster's may be busy, or away.
        self._workers = executor.size if isinstance(executor, LocalPool) else 0
        self._tries = {
            exercise.id: executor.submit(mark, Job(self.setup, "", "", solution_of(exercise), None, {}))
            for exercise in with_solutions(assignment)
            for _ in range(self._workers)
        }
        if waits:
            self.require_solutions()

    def require_solutions(self) -> None:
        require_passing_solutions(self.assignment, lambda exercise: self._status_of_solution(exercise.id) == "passed")
        for id in self._tries:
            if self._status_of_solution(id) == "failed":
                raise UnusableInput(
                    f"Nobody can be graded on {id}: its solution passes with this machine's own Python, and fails in "
                    "the sandbox. If that is WebAssembly, grade on Linux with --sandbox native. "
                    "If its tests pass only by chance, give them a seed."
                )

    def _status_of_solution(self, id: str) -> str | None:
        tried = self._tries.get(id)
        reports = tried.result().report.exercises if tried and not tried.exception() else []
        return next((each.status for each in reports if each.id == id), None)

    def prove(self) -> Future[list[str]]:
        """The future raises, naming the ways on, if a worker cannot confine learner code. See `prepare`."""
        proof = self.executor.submit(prepare, self.setup)
        for _ in range(self._workers):
            self.executor.submit(warm, self.setup)
        return proof

    def jobs(self, attempts: Iterable[Attempt]) -> Iterator[Job]:
        for batch in batches(attempts, BATCH):
            # A worker only notes that a question is answered, so its name stands in for megabytes of documents.
            unread = {attempt.files[name]: name.encode() for attempt in batch for name in attempt.account.parts}
            hashes = {
                each for attempt in batch for name, each in attempt.files.items() if name not in attempt.account.parts
            }
            contents = unread | self.gradebook.hand_ins.contents(hashes)
            if any(self._needs_a_dataset(attempt.files) for attempt in batch):
                self._read_new_datasets()
            for attempt in batch:
                files = {name: contents[each] for name, each in attempt.files.items()}
                # The account stays behind, as a result serves every attempt that has these files.
                yield Job(
                    self.setup,
                    *attempt.work,
                    Submission(files),
                    *self._dataset_for(attempt, files),
                    self._tables_for(attempt, files),
                )

    def start(self, job: Job) -> Future[JobResult]:
        if lack := self._lack_of(job):
            refused: Future[JobResult] = Future()
            refused.set_exception(GdgradeError(lack))
            return refused
        return self.executor.submit(mark, job)

    def outcome(self, job: Job, finished: Future[JobResult]) -> Marked | str:
        """What to record. Whatever went wrong is the grader's failure, and no score: the text is its cause."""
        try:
            return _marked(job, finished.result())
        except Exception as error:
            return shortened(str(error) if isinstance(error, GdgradeError) else f"{type(error).__name__}: {error}", 500)

    def mark(self, attempts: Sequence[Attempt], replace: bool, advance: Callable[[], object]) -> list[str]:
        """Marks the attempts and records their results as it goes. Gives the causes of any failures."""
        failures = []
        unsaved: dict[Work, Marked | str] = {}
        saved_at = time.monotonic()
        try:
            for job, outcome in self._outcomes(attempts):
                unsaved[job.student, job.digest] = outcome
                if isinstance(outcome, str):
                    failures.append(outcome)
                if len(unsaved) >= WINDOW or time.monotonic() > saved_at + 1:
                    self.gradebook.results.record(unsaved, self.assignment.settings_hash, replace)
                    unsaved, saved_at = {}, time.monotonic()
                advance()
        finally:
            self.gradebook.results.record(unsaved, self.assignment.settings_hash, replace)
        return failures

    def _outcomes(self, attempts: Sequence[Attempt]) -> Iterator[tuple[Job, Marked | str]]:
        """Jobs go several at a time, which costs less. Those that such a run leaves undone go singly."""

        def start(run: list[Job]) -> Future[list[JobResult]]:
            return self.executor.submit(mark_some, run)

        undone = {each.work: each for each in attempts}
        if self._workers:
            ready = (job for job in self.jobs(attempts) if not self._lack_of(job))
            runs = _runs_of(ready, len(attempts), self._workers)
            for run, finished in as_finished(start, runs, 2 * self._workers):
                for job, result in zip(run, () if finished.exception() else finished.result(), strict=False):
                    del undone[job.student, job.digest]
                    yield job, _marked(job, result)
        for job, alone in as_finished(self.start, self.jobs(undone.values()), WINDOW):
            yield job, self.outcome(job, alone)

    def _lack_of(self, job: Job) -> str | None:
        if job.dataset is None and self._needs_a_dataset(job.submission.files):
            return NO_POINTS
        return next((NO_TABLE.format(id) for id, tables in job.tables.items() if not tables), None)

    def _dataset_for(self, attempt: Attempt, files: dict[str, bytes]) -> tuple[Dataset | None, dict[str, Origin]]:
        """The one that it is marked on, and whose points each of its worksheets is on."""
        members = [each for each in attempt.first.members or [attempt.student] if each in self._datasets]
        if not (members and self._keys and self._needs_a_dataset(files)):
            return None, {}
        return self._datasets[members[0]], self._keys.origins(files, members)

    def _tables_for(self, attempt: Attempt, files: Container[str]) -> Tables:
        wanted = [each.id for each in self.assignment.with_student_data if each.file in files]
        issued = [self._tables.of(each) for each in attempt.first.members or [attempt.student]] if wanted else []
        return {id: [each[id] for each in issued if id in each] for id in wanted}

    def _needs_a_dataset(self, files: Container[str]) -> bool:
        return any(each.file in files for each in self.assignment.worksheets)

    def _read_new_datasets(self) -> None:
        """Students enrol while a server runs, and a sheet is held against everyone's key."""
        from grader.marking.worksheet import Keys  # Code alone never needs it.

        if self.gradebook.count_datasets() != len(self._datasets):
            self._datasets = self.gradebook.datasets()
            self._keys = Keys(self.assignment.exercises, self._datasets)


def _runs_of(jobs: Iterator[Job], count: int, workers: int) -> Iterator[list[Job]]:
    """They get shorter towards the end, so that the workers finish together."""
    while run := list(islice(jobs, max(1, min(_LONGEST_RUN, count // (3 * workers))))):
        count -= len(run)
        yield run


def _marked(job: Job, result: JobResult) -> Marked:
    return Marked(result.report, job.key_of, result.copies, result.fingerprints)
