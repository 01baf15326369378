"""The course that is served: each assignment's Submissions, who may reach them, and their queues."""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from http import HTTPStatus

from fastapi.concurrency import run_in_threadpool

from grader.gradebook.records import Holder
from grader.service.live import LiveCourse, LiveSettings
from grader.service.queue import MarkingQueue, Turns
from grader.service.submissions import MAX_BODY_BYTES, Refusal, Submissions

SCAN_SECONDS = 5
UPLOAD_ROUTE = "/staff/upload"  # Nothing of its body is read until the sender is known as staff.
MAX_UPLOAD_BYTES = 200 * 2**20
NOT_OPEN = "There is no such page, or it is not open yet."


class Service:
    """A single assignment is served as a course of one."""

    def __init__(self, live: LiveCourse) -> None:
        self.live, self.turns = live, Turns()
        self._submissions: dict[LiveSettings, Submissions] = {}
        self._lock = threading.Lock()

    def open_to(self, holder: Holder) -> dict[str, Submissions]:
        """By name. For a student, an assignment does not exist until it is released."""
        course, now = self.live.last, datetime.now(UTC)
        released = course.released(now)
        return {name: each for name, each in self._all().items() if holder.is_staff or name in released}

    def submissions(self, holder: Holder, name: str) -> Submissions:
        if (found := self.open_to(holder).get(name)) is None:
            why = self.live.fault if holder.is_staff and name in self.live.last.names else None
            raise Refusal(HTTPStatus.NOT_FOUND, why or NOT_OPEN)
        return found

    def max_body_bytes(self, path: str) -> int:
        """The same for every name, or a refusal would tell which assignments there are."""
        if path.endswith(UPLOAD_ROUTE):
            return MAX_UPLOAD_BYTES
        return max((each.max_body_bytes(path) for each in self._all().values()), default=MAX_BODY_BYTES)

    @property
    def queued(self) -> int:
        return sum(len(each.queue) for each in self._all().values())

    def check_gradebooks(self) -> None:
        for book in {self.live.last.book, *(each.gradebook for each in self._all().values())}:
            book.has_roster()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self.turns.running():
            await self._scan()
            self.turns.spawn(self._keep_scanning())
            yield

    def _all(self) -> dict[str, Submissions]:
        assignments = self.live.assignments
        with self._lock:
            self._submissions = {
                live: self._submissions.get(live) or Submissions(live, MarkingQueue(live, self.turns))
                for live in assignments.values()
            }
            return {name: self._submissions[live] for name, live in assignments.items()}

    async def _keep_scanning(self) -> None:
        while True:
            await asyncio.sleep(SCAN_SECONDS)
            await self._scan()

    async def _scan(self) -> None:
        await run_in_threadpool(self.live.now, thoroughly=True)
        for each in self._all().values():
            await each.queue.scan()
