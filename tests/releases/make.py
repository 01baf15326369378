"""Keeps a sample of this release's stored formats, for every later release to open: python -m tests.releases.make"""

import shutil
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from grader import __version__
from grader.classroom.assignment import Assignment
from grader.classroom.gradebook import Arrival, Problem
from grader.classroom.grading import Grading
from grader.classroom.handouts import Handouts
from grader.classroom.keys import issue_points
from grader.classroom.lms.roster import Student
from grader.classroom.overrides import set_override
from grader.classroom.pool import LocalPool
from grader.submission import Submission
from tests.classroom.cohort import HALVED_2, RIGHT_2, configure, worked_sheet

SETTINGS = """\
format = 1
counts = "latest"
time_zone = "Europe/London"
deadline = 2027-03-01 17:00:00
late_penalty = 10
late_days = 3
max_attempts = 5
server = "https://grader.example.edu"
"""
TABLES = '[extensions]\n"ada@example.edu" = 2027-03-04\n[limits]\ncpu_seconds = 1\n[ci]\nworkflows = []'
STUDENTS = [
    Student(id="ada", name="Ada Núñez", email="ada@example.edu", aliases=("canvas:1042",)),
    Student(id="bo", name="Bo"),
    Student(id="007", name="Cy"),
]


def make(folder):
    hw = folder / "assignment"
    Assignment.create(hw)
    (hw / ".gitignore").unlink()  # This secret guards nothing, and belongs in git.
    configure(hw, SETTINGS, "exercise2 = 10\nexercise5 = 5", TABLES)
    assignment = Assignment.load(hw)
    with assignment.gradebook() as book, LocalPool(1) as pool:
        book.save_students(STUDENTS)
        points = issue_points(assignment, book)
        Handouts(assignment, folder / "handouts").write_personal("ada", points["ada"])
        Handouts(assignment, folder / "shared").write_shared(STUDENTS, points)
        sent = datetime(2027, 3, 2, 9, tzinfo=UTC)
        for student in ("ada", "bo"):
            files = {"exercise2.py": HALVED_2.encode(), "exercise5.txt": worked_sheet(hw, student).encode()}
            book.take_in([Arrival(student, Submission(files), "clones", True, sent, "c0ffee" + "0" * 34, student)])
        resent = Submission({"exercise2.py": RIGHT_2.encode()})
        book.add_attempt(Arrival("ada", resent, whole=False, submitted_at=sent, key="k1"))
        book.set_problems("clones", [Problem("clones", "stranger", None, "it is nobody's")], lambda _: False)
        assert not Grading(assignment, book, pool).mark(book.attempts())
        set_override(assignment, book, "bo", 4, "Only a factor is missing", exercise="2")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        make(Path(scratch))
        shutil.copytree(scratch, Path(__file__).with_name(__version__), ignore=shutil.ignore_patterns("lessons"))
