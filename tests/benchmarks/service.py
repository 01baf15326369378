"""The service on loopback: idle, in a deadline rush, with a backlog, and killed. Every verdict is checked.

Alone: python -m tests.benchmarks.service [--submissions 1000] [--students 300] [--seconds 60] [--rounds 1]
"""

import argparse
import json
import random
import signal
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from statistics import median, quantiles

import httpx

from grader.classroom.assignment import Assignment
from grader.classroom.course import Course
from grader.curriculum.course import COURSE
from grader.submission import read_folder
from tests.benchmarks.cohort import write_cohort
from tests.benchmarks.field import Gdgrade
from tests.benchmarks.peers import Pytest
from tests.benchmarks.processes import Job, run
from tests.classroom.cohort import attempts_in
from tests.service.serving import COMMAND, Server, enrolled, prepend

PATIENCE_SECONDS = 300  # No wait here is longer.
CLIENTS = 300
ASSIGNMENTS = ("hw1", "hw2", "hw3")


class Cohort:
    """A course with three assignments open, and submissions that are all different, dealt out among its students."""

    def __init__(self, scratch, submissions, students):
        self.scratch, self.folder = scratch, scratch / "course"
        Course.create(self.folder)
        prepend(self.folder / "course.toml", "slip_days = 3")
        for name in ASSIGNMENTS:
            Assignment.create(self.folder / name, ["1", "2", "3"])
            prepend(self.folder / name / "assignment.toml", "deadline = 2999-01-01 00:00:00Z")
        self.tokens = enrolled(self.folder, *(f"student{n}" for n in range(students)))
        self.work = write_cohort(scratch / "work", submissions)
        self.owners = {each.id: f"student{n % students}" for n, each in enumerate(self.work)}
        chance = random.Random(0)
        self.assignments = {each.id: chance.choice(ASSIGNMENTS) for each in self.work}
        self._judge = Gdgrade(scratch)

    def token(self, work):
        return self.tokens[self.owners[work.id]]

    def verify(self, work, report_json):
        assert self._judge.passed(report_json) == self._judge.expected(work), (work, report_json)

    def verify_gradebooks(self, ids):
        """`ids` are those acknowledged for each piece of work. There are no others, and each has exactly one result."""
        with Course.open(self.folder) as course:
            stored = {(name, each.id): each for name in ASSIGNMENTS for each in attempts_in(course.operations(name))}
            for id, work in zip(ids, self.work, strict=True):
                name = self.assignments[work.id]
                operations, attempt = course.operations(name), stored.pop((name, id))
                assert attempt.student == self.owners[work.id]
                assert len(operations.gradebook.results.history(*attempt.work)) == 1
                assert operations.files(attempt).files == read_folder(work.path / "exercises", COURSE).files
                self.verify(work, operations.report(attempt).to_json())
        assert not stored


@contextmanager
def cohort(submissions, students):
    with tempfile.TemporaryDirectory() as scratch:
        yield Cohort(Path(scratch), submissions, students)


def files_of(work):
    return {path.name: path.read_text() for path in (work.path / "exercises").iterdir()}


def p95(seconds):
    return quantiles(seconds, n=20, method="inclusive")[-1]


def retried(ask):
    """As `submit` does while a server restarts."""
    give_up = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return ask()
        except httpx.TransportError:
            if time.monotonic() > give_up:
                raise
            time.sleep(1)


def round_trip(server, group, work, due):
    """The attempt's id, and the seconds from `due` to the acknowledgement and to the verdict."""
    server, token, files = server.under(group.assignments[work.id]), group.token(work), files_of(work)
    attempt = retried(lambda: server.hand_in(token, files, key=work.id, whole=True))
    acknowledged = time.perf_counter() - due
    report = retried(lambda: server.report(token, attempt))
    graded = time.perf_counter() - due
    group.verify(work, json.dumps(report))
    return attempt, acknowledged, graded


def idle(runs=60, command=COMMAND):
    """Seconds for one submission at a time, in turn with `gdgrade submit` and plain pytest as whole processes."""
    with cohort(2 * runs, 2 * runs) as group, Server(group.folder, command=command) as server:
        pytest = Pytest(group.scratch)
        pytest.bin = Path(sys.executable).parent
        acknowledged, graded, submit, plain = [], [], [], []
        for posted, submitted in zip(group.work[:runs], group.work[runs:], strict=True):
            _, to_acknowledge, to_grade = round_trip(server, group, posted, time.perf_counter())
            address = f"{server.url}/{group.assignments[submitted.id]}"
            settings = {"GDGRADE_SERVER": address, "GDGRADE_TOKEN": group.token(submitted)}
            ours = run(Job([*command, "submit", "--format", "json"], submitted.path, settings))
            group.verify(submitted, ours.out[ours.out.index("{") :])
            theirs = run(pytest.check(submitted, None))
            assert pytest.passed(theirs.out) == pytest.expected(submitted), theirs.out
            acknowledged.append(to_acknowledge)
            graded.append(to_grade)
            submit.append(ours.wall)
            plain.append(theirs.wall)
    return {
        "p95 to acknowledge": p95(acknowledged),
        "median to verdict": median(graded),
        "median gdgrade submit": median(submit),
        "median plain pytest": median(plain),
    }


def rush(submissions=1000, students=300, seconds=60, kills=0, command=COMMAND):
    """Submissions arrive at random moments, and each waits for its verdict. Times count from when it was due."""
    chance = random.Random(0)
    moments = sorted(chance.uniform(0, seconds) for _ in range(submissions))
    with cohort(submissions, students) as group, Server(group.folder, command=command) as server:

        def kill_and_restart():
            for kill in range(1, kills + 1):
                time.sleep(max(0, start + seconds * kill / (kills + 1) - time.perf_counter()))
                server.stop(signal.SIGKILL)
                server.start(server.port)

        with ThreadPoolExecutor(CLIENTS) as clients:
            start = time.perf_counter()
            killer, trips = clients.submit(kill_and_restart), []
            for moment, work in zip(moments, group.work, strict=True):
                time.sleep(max(0, start + moment - time.perf_counter()))
                trips.append(clients.submit(round_trip, server, group, work, start + moment))
            killer.result()
        attempts, acknowledged, graded = zip(*(trip.result() for trip in trips), strict=True)
        group.verify_gradebooks(attempts)
    return {"p95 to acknowledge": p95(acknowledged), "p95 to verdict": p95(graded)}


def backlog(submissions=1000, students=300, command=COMMAND):
    """Submissions a second, start-up included: a server that finds them all waiting, and `grade` on the same files."""
    with cohort(submissions, students) as group:
        with Course.open(group.folder) as course:
            attempts = []
            for each in group.work:
                sent, now = read_folder(each.path / "exercises", COURSE), datetime.now(UTC)
                operations = course.operations(group.assignments[each.id])
                attempts.append(operations.hand_in(group.owners[each.id], sent, now, lambda *_: None).attempt.id)
        start = time.perf_counter()
        with Server(group.folder, command=command) as server:
            while server.http.get("/healthz").json()["queued"]:
                assert time.perf_counter() < start + PATIENCE_SECONDS
                time.sleep(0.2)
            draining = time.perf_counter() - start
        group.verify_gradebooks(attempts)
        Assignment.create(group.scratch / "twin", ["1", "2", "3"])
        grading = run(Job([*command, "grade", "twin", "work", "--out", "out"], group.scratch))
        for each in group.work:
            group.verify(each, (group.scratch / f"out/reports/{each.id}.json").read_text())
    return {"serve": submissions / draining, "grade": submissions / grading.wall}


def measure(submissions=1000, students=300, seconds=60, rounds=3, command=COMMAND):
    """Every figure by its name. `rounds` are of the backlog, whose two sides cannot run at once."""
    quiet = idle(min(60, submissions // 10), command)
    busy = rush(submissions, students, seconds, command=command)
    killed = rush(submissions // 2, students, seconds / 2, kills=2, command=command)
    drained = [backlog(submissions, students, command) for _ in range(rounds)]
    rates = {name: median(each[name] for each in drained) for name in drained[0]}
    return {
        **{f"idle: {name}, s": value for name, value in quiet.items()},
        **{f"rush: {name}, s": value for name, value in busy.items()},
        **{f"rush, killed twice, none lost or doubled: {name}, s": value for name, value in killed.items()},
        **{f"backlog: {name}, a second": value for name, value in rates.items()},
        "rush / idle, to acknowledge (at most 10)": busy["p95 to acknowledge"] / quiet["p95 to acknowledge"],
        "backlog / grade (at least 0.8)": rates["serve"] / rates["grade"],
        "verdict over HTTP / plain pytest (under 0.5)": quiet["median to verdict"] / quiet["median plain pytest"],
        "gdgrade submit / plain pytest (under 0.5)": quiet["median gdgrade submit"] / quiet["median plain pytest"],
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--submissions", type=int, default=1000)
    parser.add_argument("--students", type=int, default=300)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--rounds", type=int, default=1)
    for name, value in measure(**vars(parser.parse_args())).items():
        print(f"{value:8.3f}  {name}")
