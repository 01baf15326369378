"""The staff's pages for a small class and a large one, each graded by an upload while a student goes on handing in.

Alone: python -m tests.benchmarks.staff [--small 500] [--large 5000] [--runs 15] [--database URL URL]
"""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from statistics import median

from click.testing import CliRunner

from grader.classroom.assignment import Assignment
from grader.classroom.course import Course
from grader.cli import main
from tests.benchmarks.cohort import source
from tests.lms.samples import zipped
from tests.service.serving import COMMAND, Server, issued, prepend
from tests.service.staff import Staff, field

PAGES = {
    "assignments": "/",
    "class": "/code/staff",
    "class, by total": "/code/staff?sort=-total&page=3",
    "class, by name": "/code/staff?sort=name",
    "class, filtered": "/code/staff?show=graded&sort=score:exercise2",
    "class, searched": "/code/staff?q=given7+family",
    "student": "/code/staff/student?id=s0007",
    "student's report": "/code/staff/student/report?id=s0008",
    "next unmarked answer": "/essay/staff/marking?after=s0100",
    "upload and regrade": "/code/staff/downloads",
    "term": "/staff/term?sort=-total",
    "term, with zeros": "/staff/term?zeros=on",
    "roster and tokens": "/staff/people",
    "export": "/staff/export",
    "history": "/staff/history",
    "history, one download": "/staff/history/1?assignment=code",
}
# These hold every student, so their time is given for each of them.
WHOLE = {
    "class report": "/code/staff/report",
    "grades.csv": "/code/staff/grades.csv",
    "term.csv": "/staff/term.csv",
    "feedback.zip": "/code/staff/feedback.zip",
}


class Term:
    """A course with slip days, whose staff do everything on its pages."""

    def __init__(self, stack, size, database, command):
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "course"
        Course.create(folder)
        prepend(folder / "course.toml", "slip_days = 3" + (f'\ndatabase = "{database}"' if database else ""))
        for name, exercises in (("code", ["1", "2", "3"]), ("essay", ["2"]), ("open", ["2"])):
            Assignment.create(folder / name, exercises)
            prepend(folder / name / "assignment.toml", "deadline = 2999-01-01 00:00:00Z")
        assert CliRunner().invoke(main, ["add", str(folder / "essay"), "writeup", "--question", "Why?"]).exit_code == 0
        self.ids, self._changes = [f"s{n:04}" for n in range(size)], count()
        token = issued(folder, "ta", "--staff")["ta"]
        self.server = stack.enter_context(Server(folder, command=command))
        self.staff = Staff(self.server, token)
        stack.callback(self.staff.close)
        rows = "".join(f"{id},Given{n * 7919 % size} Family{n % 97}\n" for n, id in enumerate(self.ids))
        self.staff.act("roster", {"roster": ("roster.csv", f"id,name\n{rows}")})
        self.tokens = issued(folder, *self.ids[:100])

    def seconds(self, path):
        start = time.perf_counter()
        assert self.staff.get(path).status_code == 200, path
        return time.perf_counter() - start

    def upload(self, name, exercises):
        """Its seconds, and the longest that a student meanwhile waited for a hand-in to be acknowledged."""
        work = {
            f"{id}/exercise{k}.py": f"AUTHOR = '{id}'\n{source(k, wrong=n % 3 == 2)}"
            for n, id in enumerate(self.ids)
            for k in exercises
        }
        work |= {f"{id}/writeup.md": f"Because, says {id}." for id in self.ids if name == "essay"}
        files, waits, start = {"download": (f"{name}.zip", zipped(work))}, [], time.perf_counter()
        with ThreadPoolExecutor(1) as staff:
            grading = staff.submit(self.staff.act, "download", files, assignment=name)
            while not grading.done():
                number, sent = next(self._changes), time.perf_counter()
                answer = {"exercise2.py": f"N = {number}\n{source(2)}"}
                self.server.under("open").hand_in(self.tokens[self.ids[number % 100]], answer)
                waits.append(time.perf_counter() - sent)
                time.sleep(0.5)
            grading.result()
        return time.perf_counter() - start, max(waits)

    def change_a_grade(self):
        """Its seconds, from the form to the page after the confirmation."""
        number = next(self._changes)
        student = self.ids[100 + number % (len(self.ids) - 100)]
        seen, start = field(self.staff.get(f"/code/staff/student?id={student}"), "seen"), time.perf_counter()
        self.staff.act("override", assignment="code", student=student, seen=seen, score=str(number % 30), reason="why")
        return time.perf_counter() - start


def measure(small=500, large=5000, runs=15, database=(None, None), command=COMMAND):
    """Every figure by its name. The two servers are asked in turn, so that a busy machine slows both alike."""
    figures = {}
    with ExitStack() as stack:
        terms = [Term(stack, *each, command) for each in zip((small, large), database, strict=True)]
        for term in terms:
            (seconds, wait), (_, other) = term.upload("code", (1, 2, 3)), term.upload("essay", (2,))
            size = len(term.ids)
            figures[f"{size} students: a download, from upload to confirmed, s"] = seconds
            figures[f"{size} students:   the longest request of staff, s"] = term.staff.longest
            figures[f"{size} students:   the longest wait of a student, s"] = max(wait, other)
            while term.server.http.get("/healthz").json()["queued"]:
                time.sleep(0.2)
            figures[f"{size} students: the first look at the class, s"] = term.seconds(PAGES["class"])
            figures[f"{size} students: the first look at the term, s"] = term.seconds(PAGES["term"])
            for name, path in WHOLE.items():
                figures[f"{size} students: {name}, ms each"] = 1000 * term.seconds(path) / size

        def compare(name, timed):
            rounds = [[timed(term) for term in terms] for _ in range(runs + 1)][1:]
            less, more = map(median, zip(*rounds, strict=True))
            figures[f"{name} ({1000 * more:.0f} ms), large / small"] = more / less

        for name, path in PAGES.items():
            compare(name, lambda term, path=path: term.seconds(path))
            compare(f"{name}, after a change", lambda term, at=path: term.change_a_grade() and term.seconds(at))
        compare("an override, previewed and confirmed", Term.change_a_grade)
    ratios = [value for name, value in figures.items() if name.endswith("large / small")]
    return figures | {"the highest of large / small (at most 3)": max(ratios)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--small", type=int, default=500)
    parser.add_argument("--large", type=int, default=5000)
    parser.add_argument("--runs", type=int, default=15)
    parser.add_argument("--database", nargs=2, default=(None, None), help="two empty PostgreSQL databases")
    for name, value in measure(**vars(parser.parse_args())).items():
        print(f"{value:8.3f}  {name}")
