"""Takes stored attempts to the workers, under the settings as they are now.

The gradebook is the queue of record; this only orders the work.

A student has at most one attempt with the workers, and their next joins the back of the line. So students take turns,
and someone who sends many endless loops occupies one worker.
"""

import asyncio
import logging
import threading
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from grader.classroom.assignment import SETTINGS, Assignment
from grader.classroom.attempts import Attempt
from grader.classroom.grading import WINDOW, Grading
from grader.classroom.operations import Operations
from grader.errors import GraderFailure, UnusableInput
from grader.gradebook import Gradebook
from grader.gradebook.results import Work
from grader.workers.jobs import Job, JobResult

SCAN_SECONDS = 5
LONGEST_RETRY_SECONDS = 600

_Value = TypeVar("_Value")
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class InForce:
    operations: Operations
    grading: Grading
    datasets: int  # How many had been issued, since a Grading keeps those that it first saw.


class LiveSettings:
    """An extension takes effect without a restart. While assignment.toml cannot be used, `fault` says why."""

    def __init__(self, assignment: Assignment, gradebook: Gradebook, grading: Callable[[Assignment], Grading]) -> None:
        self._folder, self._gradebook, self._grading = assignment.folder, gradebook, grading
        self._lock = threading.Lock()
        self._seen = b""
        self._in_force = self._made_from(assignment)
        self.fault: str | None = None

    def now(self, thoroughly: bool = False) -> InForce:
        """`thoroughly` also notices what changed outside assignment.toml: a suite, or newly issued datasets."""
        text = b""
        with suppress(OSError):  # Reloading says what is wrong.
            text = (self._folder / SETTINGS).read_bytes()
        if thoroughly or text != self._seen:
            with self._lock:
                try:
                    self._reload()
                    self.fault = None
                except (UnusableInput, OSError) as error:
                    if self.fault != str(error):
                        _log.error("settings not reloaded", extra={"fields": {"cause": str(error)}})
                    self.fault = str(error)
                self._seen = text
        return self._in_force

    @property
    def last(self) -> InForce:
        """Without a look at the disk, so that the event loop may ask."""
        return self._in_force

    def _reload(self) -> None:
        old, new = self._in_force.operations.assignment, Assignment.load(self._folder)
        if (new.settings.database, new.secret) != (old.settings.database, old.secret):
            raise UnusableInput("The database or the secret has changed. Restart the service.")
        if (new, self._gradebook.count_datasets()) != (old, self._in_force.datasets):
            self._in_force = self._made_from(new)
            _log.info("settings reloaded")

    def _made_from(self, assignment: Assignment) -> InForce:
        operations = Operations(assignment, self._gradebook)
        operations.written_extensions  # noqa: B018 (a wrong one raises)
        return InForce(operations, self._grading(assignment), self._gradebook.count_datasets())


class MarkingQueue:
    """Lives on the server's event loop. Only `add` may be called from other threads."""

    def __init__(self, live: LiveSettings) -> None:
        self._live = live
        self._lines: dict[str, deque[Attempt]] = {}
        self._done: dict[Work, asyncio.Event] = {}  # For each attempt that is waiting or being marked.
        self._retries: dict[Work, tuple[float, float]] = {}  # After a failure: the pause, and when it ends.
        self._window = asyncio.Semaphore(WINDOW)
        self._tasks: set[asyncio.Task[None]] = set()
        self._clerk = ThreadPoolExecutor(1)  # One thread for the gradebook, so a scan never overtakes a record.
        self._stopped = False
        self._all_marked_at: object = None  # Working out every attempt is slow, so it waits for a change or a failure.
        self._unnoted: set[str] = set()  # Students who have been marked since the queue was last empty.

    def __len__(self) -> int:
        return len(self._done)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._loop = asyncio.get_running_loop()
        await self._scan()
        self._spawn(self._keep_scanning())
        try:
            yield
        finally:
            self.stop()
            await asyncio.gather(*self._tasks, return_exceptions=True)
            self._clerk.shutdown()

    def stop(self) -> None:
        """Records nothing more, and lets go of those who wait. What is left is marked after the next start."""
        self._stopped = True
        for task in self._tasks:
            task.cancel()
        for done in self._done.values():
            done.set()

    def add(self, attempt: Attempt) -> None:
        self._loop.call_soon_threadsafe(self._join, attempt)

    async def wait_for(self, attempt: Attempt, seconds: float) -> None:
        if done := self._done.get(attempt.work):
            with suppress(TimeoutError):
                await asyncio.wait_for(done.wait(), seconds)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _join(self, attempt: Attempt) -> None:
        if self._stopped or attempt.work in self._done:
            return
        self._done[attempt.work] = asyncio.Event()
        if attempt.student not in self._lines:
            self._lines[attempt.student] = deque()
            self._spawn(self._serve_line(attempt.student))
        self._lines[attempt.student].append(attempt)

    async def _keep_scanning(self) -> None:
        while True:
            await asyncio.sleep(SCAN_SECONDS)
            await self._scan()

    async def _scan(self) -> None:
        """Finds what a restart, a failure or a change of settings has left without a result."""

        def unmarked() -> list[Attempt]:
            operations = self._live.now(thoroughly=True).operations
            state = operations, operations.gradebook.hand_ins.imports_state()
            if state == self._all_marked_at:
                return []
            found = operations.unmarked()
            self._all_marked_at = None if found else state
            return found

        try:
            found = await self._off_loop(unmarked)
        except Exception as error:
            _log.error("queue not read", extra={"fields": {"cause": str(error)}})
            return
        for attempt in found:
            if time.monotonic() >= self._retries.get(attempt.work, (0, 0))[1]:
                self._join(attempt)

    async def _serve_line(self, student: str) -> None:
        line = self._lines[student]
        while line:
            attempt = line.popleft()
            try:
                failure = await self._mark(attempt)
            except Exception as error:
                failure = str(error)
            fields = {"attempt": attempt.id, "student": student}
            pause, _ = self._retries.pop(attempt.work, (0.5, 0))
            if failure is None:
                _log.info("marked", extra={"fields": fields})
            else:
                self._all_marked_at = None
                pause = min(2 * pause, LONGEST_RETRY_SECONDS)
                self._retries[attempt.work] = pause, time.monotonic() + pause
                _log.error("not marked", extra={"fields": fields | {"cause": failure}})
            self._done.pop(attempt.work).set()
        del self._lines[student]
        self._unnoted.add(student)
        if not self._lines:
            students, self._unnoted = self._unnoted, set()
            with suppress(GraderFailure):  # Then their next change is counted from an older grade.
                await self._off_loop(lambda: self._live.now().operations.note_grades(students))

    async def _mark(self, attempt: Attempt) -> str | None:
        """Gives the failure, if there was one."""

        def start() -> tuple[Grading, Job, Future[JobResult]]:
            grading = self._live.now().grading
            [job] = grading.jobs([attempt])
            return grading, job, grading.start(job)

        async with self._window:
            grading, job, future = await self._off_loop(start)
            await asyncio.gather(asyncio.wrap_future(future), return_exceptions=True)
        outcome = grading.outcome(job, future)
        await self._off_loop(
            lambda: grading.gradebook.results.record({attempt.work: outcome}, grading.assignment.settings_hash)
        )
        return outcome if isinstance(outcome, str) else None

    async def _off_loop(self, work: Callable[[], _Value]) -> _Value:
        return await self._loop.run_in_executor(self._clerk, work)
