"""A course of three assignments, each of exercise 2 and due a day after the last, run by its commands."""

import csv
import io
from datetime import UTC, datetime, timedelta

from grader.classroom.assignment import Assignment
from grader.classroom.course import Course
from grader.classroom.tokens import digest
from tests.classroom.cohort import RIGHT_2, rows_of, write
from tests.classroom.term import STUDENTS
from tests.lms.samples import zipped

NAMES = ("hw1", "hw2", "hw3")
DUE = {name: datetime(2026, 3, 2 + day, 17, tzinfo=UTC) for day, name in enumerate(NAMES)}
ROSTER = "id,name,email,canvas id\n" + "".join(
    f"{id},Name{id} Sur{id},{id}@example.edu,{number}\n" for id, number in STUDENTS.items()
)


def blackboard(student, time, text=RIGHT_2):
    """A hand-in whose name has its time."""
    return {f"hw_{student}_attempt_{time:%Y-%m-%d-%H-%M-%S}_exercise2.py": text}


class CourseTerm:
    def __init__(self, gdgrade, root, database=None):
        self.root, self.folder, self._gdgrade = root, root / "ml", gdgrade
        self._database = f'database = "{database}"\n' if database else ""

    def begin(self):
        self.run("new", self.folder, "--course")
        for name in NAMES:
            Assignment.create(self.folder / name, ["2"])
            self.set(name)
        self.policies()
        self.run("roster", self.folder, write(self.root, {"roster.csv": ROSTER}) / "roster.csv")
        return self

    def run(self, *arguments, code=0):
        result = self._gdgrade(*arguments)
        assert result.exit_code == code, result.output
        return result.output

    def policies(self, text="slip_days = 2\nlate_penalty = 10", weights=(1, 1, 2)):
        listed = "".join(f"{name} = {weight}\n" for name, weight in zip(NAMES, weights, strict=True))
        write(self.folder, {"course.toml": f'{self._database}time_zone = "UTC"\n{text}\n[assignments]\n{listed}'})

    def set(self, name, text="", tables=""):
        settings = f"deadline = {DUE[name]:%F %T}\n{text}\n[exercises]\nexercise2 = 10\n{tables}\n"
        write(self.folder / name, {"assignment.toml": settings})

    def grade(self, name, files, *options):
        source = write(self.root, {"download.zip": zipped(files)}) / "download.zip"
        return self.run("grade", self.folder / name, source, "--out", self.root / name, *options)

    def hand_in(self, name, **hours_late):
        sent = (blackboard(student, DUE[name] + timedelta(hours=hours)) for student, hours in hours_late.items())
        return self.grade(name, {path: text for each in sent for path, text in each.items()})

    def decide(self, command, name, *arguments, code=0):
        return self.run(command, self.folder / name, *arguments, "--reason", "agreed", code=code)

    def table(self, *options):
        self.run("term", self.folder, "--out", self.root / "term.csv", *options)
        return {row["id"]: row for row in rows_of(self.root / "term.csv")}

    def row(self, student, *options):
        """Each assignment's total, the term's, and the slip days left."""
        row = self.table(*options)[student]
        return [row.get(key) for key in (*NAMES, "term_percent", "slip_days_left")]

    def tokens(self, *arguments, folder=None):
        result = self._gdgrade("tokens", folder or self.folder, *arguments)
        assert result.exit_code == 0, result.output
        return dict(list(csv.reader(io.StringIO(result.stdout)))[1:])

    def holder(self, token):
        with Course.open(self.folder) as course:
            holder = course.tokens.holder(digest(token))
        return holder and holder.name
