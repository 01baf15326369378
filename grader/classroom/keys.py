"""Issues each student's data once, and keeps it with the answers in their key."""

import json
from pathlib import Path
from typing import Any

from grader.classroom.assignment import KEYS, Assignment
from grader.curriculum.course import Exercise
from grader.curriculum.student_data import StudentData, draw, version_of
from grader.curriculum.workspace import dataset_from
from grader.errors import UnusableInput
from grader.files import write_whole
from grader.gradebook import Gradebook
from grader.maths.points import Dataset

_OWN = "exercises"  # In a key, what belongs to each of the instructor's exercises.


def issue_datasets(assignment: Assignment, gradebook: Gradebook) -> dict[str, Dataset]:
    """Everyone's points. They are drawn, and recorded before anyone can see them, for those who have none yet."""
    from grader.maths.datasets import answers, draw_dataset  # Grading reads keys, and needs none of this.

    issued = gradebook.datasets()
    (assignment.folder / KEYS).mkdir(mode=0o700, exist_ok=True)
    students = [student.id for student in gradebook.students()]
    has_own = assignment.with_student_data or any(each.recipe for each in assignment.worksheets)
    keys = {each: _read_key(assignment, each) for each in students if has_own or each not in issued}
    # A key without a record means a gradebook from an older backup, and those points are in a student's hands.
    new = {student: dataset_from(key) for student, key in keys.items() if key and student not in issued}
    taken = {*issued.values(), *new.values()}
    for student in students:
        if student not in issued and student not in new:
            new[student] = draw_dataset(assignment.derived(f"points:{student}"), taken)
            taken.add(new[student])
    gradebook.issue_datasets(new)
    issued |= new
    # What was issued for an exercise stays, even while assignment.toml leaves that exercise out.
    own = {student: dict(key.get(_OWN, {})) for student, key in keys.items()}
    for exercise in (each for each in assignment.worksheets if each.recipe):
        for student in students:
            own[student][exercise.id] = _worksheet_key(exercise, issued[student])
    for exercise in assignment.with_student_data:
        _issue_tables(assignment, exercise, own)
    for student in students:
        if own.get(student) or not _path(assignment, student).exists():
            fields = {"student": student, **vars(issued[student]), "answers": answers(issued[student])}
            fields |= {_OWN: own[student]} if own.get(student) else {}
            write_whole(_path(assignment, student), (json.dumps(fields, default=float, indent=1) + "\n").encode())
    return issued


def _worksheet_key(exercise: Exercise, dataset: Dataset) -> dict[str, object]:
    from grader.marking.worksheet import worksheet_of

    sheet = worksheet_of(exercise, dataset)
    start = dict(zip(sheet.model.parameters, sheet.start, strict=True))
    given = {"start": start, **dict(sheet.constants), "learning_rate": sheet.learning_rate}
    return {**sheet.columns, **given, "answers": sheet.answers()}


def _issue_tables(assignment: Assignment, exercise: Exercise, own: dict[str, dict[str, Any]]) -> None:
    """Draws for those who have no table yet, and works the answers out again where the exercise has changed."""
    version, held = version_of(exercise), {student: each.get(exercise.id, {}) for student, each in own.items()}
    due = [student for student, each in held.items() if each.get("version") != version]
    seeds = {student: assignment.derived(f"table:{exercise.id}:{student}") for student in due}
    for student, data in draw(exercise, seeds, {each: held[each].get("table", "") for each in due}).items():
        own[student][exercise.id] = {"answers": data.answers, "table": data.table, "version": version}


class IssuedTables:
    """What the keys hold for the exercises that have a student_data.py."""

    def __init__(self, assignment: Assignment) -> None:
        self._assignment = assignment
        self._versions = {each.id: version_of(each) for each in assignment.with_student_data}

    def of(self, student: str) -> dict[str, StudentData]:
        """By exercise. One whose answers are out of date is left out, since they would give a wrong grade."""
        own = _read_key(self._assignment, student).get(_OWN, {}) if self._versions else {}
        current = (id for id, version in self._versions.items() if own.get(id, {}).get("version") == version)
        return {id: StudentData(own[id]["table"], own[id]["answers"]) for id in current}

    def files(self, student: str) -> dict[str, str]:
        """For their handout, by name."""
        tables = self.of(student)
        return {each.data_file: tables[each.id].table for each in self._assignment.exercises if each.id in tables}


def _path(assignment: Assignment, student: str) -> Path:
    return assignment.folder / KEYS / f"{student}.json"


def _read_key(assignment: Assignment, student: str) -> dict[str, Any]:
    """Empty if they have none."""
    path = _path(assignment, student)
    try:
        key: dict[str, Any] = json.loads(path.read_bytes())
        dataset_from(key)
    except FileNotFoundError:
        return {}
    except (ValueError, LookupError, TypeError) as error:
        raise UnusableInput(
            f"{path} is damaged. Restore it, or delete it if its points were never handed out."
        ) from error
    return key
