"""Students' free checks, on the workers that mark hand-ins.

Checks take turns, one from each student, and leave a worker free if there are two or more. So a hand-in waits behind
at most one of them. They wait on the event loop, where they hold none of the threads that a hand-in needs.

The check for a hand-in's forecast goes past the line of the others, since its student may have a deadline to meet.
"""

import asyncio
import logging
from collections import defaultdict, deque
from collections.abc import Collection, Mapping
from contextlib import nullcontext
from datetime import UTC, datetime, timedelta
from http import HTTPStatus

from fastapi import Request
from fastapi.concurrency import run_in_threadpool

from grader.classroom.checking import Checked, start_check
from grader.classroom.grading import Grading
from grader.service.submissions import Refusal
from grader.workers.pool import LocalPool

MOST_A_MINUTE = 30  # By one student, over all of a course.
_ON_A_CLUSTER = 5  # Workers that it is taken to have.

_log = logging.getLogger(__name__)


class Checks:
    def __init__(self, workers: int) -> None:
        self._line, self._places = (asyncio.Semaphore(max(1, workers - 1)) for _ in range(2))
        self._turns: defaultdict[tuple[str, bool], asyncio.Lock] = defaultdict(asyncio.Lock)
        self._times: defaultdict[str, deque[datetime]] = defaultdict(lambda: deque(maxlen=MOST_A_MINUTE))
        self._running: set[asyncio.Task[Checked | None]] = set()

    async def run(
        self,
        grading: Grading,
        student: str,
        files: Mapping[str, bytes],
        ids: Collection[str],
        explains: bool,
        seconds: float,
    ) -> Checked:
        """Refuses after so many seconds. A check that has begun keeps its place until it ends, waited for or not."""
        self._hold_to_rate(student)
        give_up = asyncio.get_running_loop().time() + seconds

        async def in_turn() -> Checked | None:
            async with self._turns[student, explains], self._line if explains else nullcontext(), self._places:
                if asyncio.get_running_loop().time() > give_up:
                    return None
                try:
                    return await asyncio.wrap_future(
                        await run_in_threadpool(start_check, grading, student, files, ids, explains)
                    )
                except Exception as error:
                    _log.error("not checked", extra={"fields": {"student": student, "cause": str(error)}})
                    return None

        self._running.add(task := asyncio.create_task(in_turn()))
        task.add_done_callback(self._running.discard)
        if not (await asyncio.wait([task], timeout=seconds))[0]:
            problem = "The server is busy. Try again soon: you can still hand in."
        elif checked := task.result():
            return checked
        else:
            problem = "The grader failed, which is no fault of yours. You can still hand in."
        raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, problem, {"Retry-After": "10"})

    def _hold_to_rate(self, student: str) -> None:
        times, now = self._times[student], datetime.now(UTC)
        if len(times) == MOST_A_MINUTE and (left := times[0] + timedelta(minutes=1) - now) > timedelta():
            problem = f"The limit is {MOST_A_MINUTE} checks a minute. Try again in {left.seconds + 1} s."
            raise Refusal(HTTPStatus.TOO_MANY_REQUESTS, problem, {"Retry-After": str(left.seconds + 1)})
        times.append(now)


def checks_of(request: Request, grading: Grading) -> Checks:
    """The server's one, which all assignments share as they do its workers."""
    state, pool = request.app.state, grading.executor
    if not hasattr(state, "checks"):
        state.checks = Checks(pool.size if isinstance(pool, LocalPool) else _ON_A_CLUSTER)
    checks: Checks = state.checks
    return checks
