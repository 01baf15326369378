"""Issuing each student's points, and writing the instructor's keys."""

import json
from pathlib import Path

from grader.classroom.assignment import KEYS, Assignment
from grader.classroom.files import write_whole
from grader.classroom.gradebook import Gradebook
from grader.classroom.points import points_from
from grader.errors import UnusableInput
from grader.maths.datasets import answers, draw_points
from grader.maths.example import Points


def issue_points(assignment: Assignment, gradebook: Gradebook) -> dict[str, Points]:
    """Everyone's points. They are drawn, and recorded before anyone can see them, for those who have none yet."""
    issued = gradebook.points()
    folder = assignment.folder / KEYS
    folder.mkdir(mode=0o700, exist_ok=True)
    keys = {student.id: folder / f"{student.id}.json" for student in gradebook.students()}
    # A key without a record means a gradebook from an older backup, and those points are in a student's hands.
    new = {student: _read_key(key) for student, key in keys.items() if student not in issued and key.exists()}
    taken = {*issued.values(), *new.values()}
    for student in keys:
        if student not in issued and student not in new:
            new[student] = draw_points(assignment.derived(f"points:{student}"), taken)
            taken.add(new[student])
    gradebook.issue_points(new)
    issued |= new
    for student, key in keys.items():
        if not key.exists():
            fields = {"student": student, **vars(issued[student]), "answers": answers(issued[student])}
            write_whole(key, (json.dumps(fields, default=float, indent=1) + "\n").encode())
    return issued


def _read_key(path: Path) -> Points:
    try:
        return points_from(json.loads(path.read_bytes()))
    except (ValueError, LookupError, TypeError) as error:
        raise UnusableInput(
            f"{path} is damaged. Restore it, or delete it if its points were never handed out."
        ) from error
