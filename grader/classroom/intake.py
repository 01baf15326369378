"""From a roster and a folder or zip of submissions into the gradebook."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from grader.classroom.assignment import Assignment
from grader.classroom.deadlines import Deadlines
from grader.classroom.gradebook import Arrival, Gradebook, Problem
from grader.classroom.grading import batches
from grader.classroom.lms.collect import collect, folder_ids
from grader.classroom.lms.merge import merge
from grader.classroom.lms.roster import Directory, Student, read_roster
from grader.errors import UnusableInput
from grader.text import printable


@dataclass(frozen=True)
class Intake:
    found: int
    added: int


def enrol(gradebook: Gradebook, roster: Path, id_column: str | None = None) -> None:
    gradebook.save_students(merge(gradebook.students(), read_roster(roster, id_column)))


def find_student(gradebook: Gradebook, name: str) -> Student:
    student = Directory(gradebook.students()).find(name)
    if student is None:
        raise UnusableInput(f"No one student has the id or email {name!r}. grades.csv lists the ids.")
    return student


def take_in(assignment: Assignment, gradebook: Gradebook, source: Path, times_file: Path | None, out: Path) -> Intake:
    """Stores new work as attempts, and records what could not be used. `out` is nobody's work, should it lie there."""
    wanted = [exercise.file for exercise in assignment.exercises]
    ours = {folder.name for folder in (out.resolve(), assignment.folder) if folder.parent == source.resolve()}
    if not gradebook.has_roster():
        _enrol_folders(gradebook, source, wanted, ours)
    directory = Directory(gradebook.students())
    Deadlines(assignment.settings, gradebook.students)  # A wrong extension is better refused now than after marking.
    times = {}
    if times_file:
        from grader.classroom.times import read_times

        times = read_times(times_file, directory, assignment.settings)
    origin = printable(str(source.resolve()))
    problems: list[Problem] = []
    labels = set()

    def arrivals() -> Iterator[Arrival]:
        for each in collect(source, directory, wanted, assignment.name):
            if each.student is None and each.label in ours:
                continue
            labels.add(each.label)
            if each.student is None or each.problem:
                problems.append(
                    Problem(origin, each.label, each.student, str(each.problem).removeprefix("unmatched: "))
                )
            else:
                time = times.get(each.student)
                yield Arrival(each.student, each.submission, origin, each.whole, time, each.commit, each.label)

    found = added = 0
    for batch in batches(arrivals(), 100):
        found += len(batch)
        added += gradebook.take_in(batch)
    gradebook.set_problems(
        origin, problems, lambda old: old.student is None and (old.label in labels or not Path(old.source).exists())
    )
    if not labels:
        raise UnusableInput(f"{source} holds no submissions. Give a folder of students' folders, or your LMS's zip.")
    if not list(directory):
        raise UnusableInput(f"The work in {source} cannot be matched to students without a roster. Add --roster FILE.")
    return Intake(found + len(problems), added)


def _enrol_folders(gradebook: Gradebook, source: Path, wanted: list[str], ours: set[str]) -> None:
    """With no roster, the name of each student's folder or zip is their id."""
    known = Directory(gradebook.students())
    new = [
        Student(id=name, name="") for name in folder_ids(source, wanted) if name not in ours and not known.find(name)
    ]
    gradebook.save_students(new, from_roster=False)
