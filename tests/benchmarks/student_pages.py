"""What a student waits for on the pages, in a course with three assignments and 300 students.

python -m tests.benchmarks.student_pages
"""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from threading import Event

from grader.classroom.assignment import Assignment
from grader.classroom.course import Course
from tests.classroom.cohort import HALVED_2, RIGHT_1, RIGHT_2
from tests.service.serving import Server, enrolled, prepend
from tests.service.test_forms import Session

RUNS, ATTEMPTS, CHECKERS = 15, 10, 60
PAGE = "/hw1/exercises/exercise2"
STEP = "def step(x, y, w, b, learning_rate):\n    return w + 0.{}1, b\n"  # Each has a plot of its own.


def timed(act, runs=RUNS):
    """The median in milliseconds, after a few runs that load what each worker needs."""
    times = []
    for run in range(runs + 4):
        start = time.perf_counter()
        act(run)
        times.append(1000 * (time.perf_counter() - start))
    return median(times[4:])


def measure(server, tokens):
    hw1, sessions = server.under("hw1"), [Session(server, each) for each in tokens[: CHECKERS + 4]]
    own = sessions.pop()
    for number in range(ATTEMPTS):
        hw1.graded(tokens[CHECKERS + 3], {"exercise1.py": RIGHT_1, "exercise2.py": f"{HALVED_2}# {number}\n"})
    version = own.get(f"{PAGE}/draft").json()["version"]

    def save(run):
        form = {"code": f"{RIGHT_2}# {run}\n", "over": version, "writer": "tab", "turn": run + 1}
        assert own.send_form(f"{PAGE}/draft", **form).json()["holds"]

    def check(session, exercise, code):
        return session.send_form(f"/hw1/exercises/{exercise}/check", code=code).raise_for_status()

    def marked(run):
        assert hw1.graded(tokens[-1 - run], {"exercise2.py": f"{RIGHT_2}# {time.time()}\n"})["score"] == 10

    yield "a save", timed(save)
    for path in ("/", "/hw1/", PAGE, f"{PAGE}/versions", "/hw1/hand-in"):
        yield f"GET {path}", timed(lambda _, path=path: own.get(path).raise_for_status())
    for name, exercise, code in (
        ("right", "exercise2", RIGHT_2 + "# {}\n"),
        ("wrong", "exercise2", HALVED_2 + "# {}\n"),
        ("with a plot of its own path", "exercise3", STEP),
    ):
        given = sessions.pop(), exercise, code
        yield f"Check, {name}", timed(lambda run, it=given: check(*it[:2], it[2].format(run)))
    yield "from a hand-in to its marks", timed(marked)

    is_over = Event()

    def keep_checking(session):
        while not is_over.is_set():
            session.send_form("/hw1/exercises/exercise3/check", code=STEP.format(time.time_ns() % 10**6))

    with ThreadPoolExecutor(CHECKERS) as senders:
        senders.map(keep_checking, sessions)
        yield f"the same while {CHECKERS} students check without a pause", timed(marked)
        yield "GET /hw1/hand-in meanwhile", timed(lambda _: own.get("/hw1/hand-in").raise_for_status(), runs=5)
        is_over.set()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        Course.create(folder := Path(scratch, "course"))
        prepend(folder / "course.toml", "slip_days = 3")
        for name in ("hw1", "hw2", "hw3"):
            Assignment.create(folder / name, ["1", "2", "3"])
            prepend(folder / name / "assignment.toml", "deadline = 2999-01-01 00:00:00Z")
        tokens = list(enrolled(folder, *(f"student{number}" for number in range(300))).values())
        with Server(folder, "--workers", 2) as server:
            for name, milliseconds in measure(server, tokens):
                print(f"{name:<64}{milliseconds:9.0f} ms", flush=True)
