"""Takes stored attempts to the workers, under the settings as they are now.

The gradebook is the queue of record; this only orders the work.

A student has at most one attempt with the workers, of whichever assignment, and their next joins the back of the line.
So students take turns, and someone who sends many endless loops occupies one worker.
"""

import asyncio
import logging
import time
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

from grader.classroom.actions import record_marking
from grader.classroom.attempts import Attempt
from grader.classroom.grading import WINDOW, Grading
from grader.classroom.operations import Operations
from grader.errors import GraderFailure
from grader.gradebook.results import Work
from grader.service.live import LiveSettings
from grader.workers.jobs import Job, JobResult

_FOR_THE_ANSWER = 0.02  # Seconds in which a waiting student gets their feedback, before their grade is noted.
LONGEST_RETRY_SECONDS = 600
MARKED_AGAIN = "Mark every attempt again, as the exercises, marks or limits have changed"

_Value = TypeVar("_Value")
_log = logging.getLogger(__name__)


class Turns:
    """What the queues of all assignments share. It lives on the server's event loop."""

    def __init__(self) -> None:
        self.is_stopped = False
        self.clerk = ThreadPoolExecutor(1)  # One thread for the gradebooks, so a scan never overtakes a record.
        self.waited_for: set[asyncio.Event] = set()
        self._window = asyncio.Semaphore(WINDOW)
        self._students: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._tasks: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self.loop = asyncio.get_running_loop()
        try:
            yield
        finally:
            self.stop()
            await asyncio.gather(*self._tasks, return_exceptions=True)
            self.clerk.shutdown()

    def stop(self) -> None:
        """Records nothing more, and lets go of those who wait. What is left is marked after the next start."""
        self.is_stopped = True
        for task in self._tasks:
            task.cancel()
        for done in self.waited_for:
            done.set()

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    @asynccontextmanager
    async def of(self, student: str) -> AsyncIterator[None]:
        async with self._students[student], self._window:
            yield


class MarkingQueue:
    """One assignment's. Only `add` may be called from other threads than the event loop's."""

    def __init__(self, live: LiveSettings, turns: Turns) -> None:
        self._live, self._turns = live, turns
        self._lines: dict[str, deque[Attempt]] = {}
        self._done: dict[Work, asyncio.Event] = {}  # For each attempt that is waiting or being marked.
        self._retries: dict[Work, tuple[float, float]] = {}  # After a failure: the pause, and when it ends.
        self._all_marked_at: object = None  # Working out every attempt is slow, so it waits for a change or a failure.
        self._unnoted: set[str] = set()  # Students who have been marked since the queue was last empty.
        self._is_marking_again = False

    def __len__(self) -> int:
        return len(self._done)

    def add(self, attempt: Attempt) -> None:
        self._turns.loop.call_soon_threadsafe(self._join, attempt)

    async def wait_for(self, attempt: Attempt, seconds: float) -> None:
        if done := self._done.get(attempt.work):
            with suppress(TimeoutError):
                await asyncio.wait_for(done.wait(), seconds)

    def _join(self, attempt: Attempt) -> None:
        if self._turns.is_stopped or attempt.work in self._done:
            return
        self._turns.waited_for.add(self._done.setdefault(attempt.work, asyncio.Event()))
        if attempt.student not in self._lines:
            self._lines[attempt.student] = deque()
            self._turns.spawn(self._serve_line(attempt.student))
        self._lines[attempt.student].append(attempt)

    async def scan(self) -> None:
        """Finds what a restart, a failure or a change of settings has left without a result."""

        def unmarked() -> list[Attempt]:
            operations = self._live.last.operations
            state = operations, operations.gradebook.hand_ins.imports_state()
            if state == self._all_marked_at:
                return []
            found = operations.unmarked()
            self._is_marking_again |= _any_marked_before(operations, found)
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
            fields = {
                "assignment": self._live.last.operations.assignment.name,
                "attempt": attempt.id,
                "student": student,
            }
            pause, _ = self._retries.pop(attempt.work, (0.5, 0))
            if failure is None:
                _log.info("marked", extra={"fields": fields})
            else:
                self._all_marked_at = None
                pause = min(2 * pause, LONGEST_RETRY_SECONDS)
                self._retries[attempt.work] = pause, time.monotonic() + pause
                _log.error("not marked", extra={"fields": fields | {"cause": failure}})
            self._turns.waited_for.remove(done := self._done.pop(attempt.work))
            done.set()
        del self._lines[student]
        self._unnoted.add(student)
        await asyncio.sleep(_FOR_THE_ANSWER)
        if not self._lines:
            students, self._unnoted = self._unnoted, set()
            with suppress(GraderFailure):  # Then their next change is counted from an older grade.
                await self._off_loop(lambda: self._note_grades(students))

    def _note_grades(self, students: set[str]) -> None:
        """Nobody was shown beforehand what a change of the exercises does to the grades, so the history has it."""
        operations = self._live.last.operations
        if not self._is_marking_again:
            operations.note_grades(students)
        elif not _any_marked_before(operations, operations.unmarked()):
            self._is_marking_again = False
            if changes := operations.list_changes(operations.grades()):
                record_marking(operations, "the server", MARKED_AGAIN, changes)

    async def _mark(self, attempt: Attempt) -> str | None:
        """Gives the failure, if there was one."""

        def start() -> tuple[Grading, Job, Future[JobResult]]:
            grading = self._live.last.grading
            [job] = grading.jobs([attempt])
            return grading, job, grading.start(job)

        async with self._turns.of(attempt.student):
            grading, job, future = await self._off_loop(start)
            await asyncio.gather(asyncio.wrap_future(future), return_exceptions=True)
        outcome = grading.outcome(job, future)
        await self._off_loop(
            lambda: grading.gradebook.results.record({attempt.work: outcome}, grading.assignment.settings_hash)
        )
        return outcome if isinstance(outcome, str) else None

    async def _off_loop(self, work: Callable[[], _Value]) -> _Value:
        return await self._turns.loop.run_in_executor(self._turns.clerk, work)


def _any_marked_before(operations: Operations, unmarked: list[Attempt]) -> bool:
    outdated = operations.gradebook.results.outdated(operations.assignment.settings_hash) if unmarked else ()
    return any(each.work in outdated for each in unmarked)
