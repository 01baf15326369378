"""What an autograder knows of its assignment. Only the gdgrade that is packed beside it ever reads it."""

from dataclasses import replace
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from grader.classroom.lms.answers import Search
from grader.classroom.lms.roster import Student
from grader.classroom.lms.tree import OnDisk, Unreadable
from grader.course import COURSE, Exercise
from grader.maths.example import Points
from grader.report import Note
from grader.sandbox import Limits
from grader.submission import Submission, read_folder

BUNDLE = "assignment.json"
SECRET = "secret"

_BUILT_IN = {exercise.id: exercise for exercise in COURSE}


class Bundle(BaseModel):
    exercises: list[Exercise]
    limits: Limits
    students: list[Student] = []
    points: dict[str, Points] = {}
    left_out: list[str] = []  # The assignment's exercises that this autograder cannot grade.

    @classmethod
    def read(cls, folder: Path) -> Self:
        bundle = cls.model_validate_json((folder / BUNDLE).read_bytes())
        bundle.exercises = [_unpacked(exercise) for exercise in bundle.exercises]
        return bundle

    def answers(self, folder: Path, is_clone: bool) -> tuple[Submission, list[Note]]:
        """Found as `grade` finds them. Where that is in doubt, the files that have exactly the right names count."""
        search = Search([exercise.file for exercise in self.exercises])
        try:
            return search.within(OnDisk(folder.name, "folder", str(folder)), is_clone), []
        except Unreadable as doubt:
            return read_folder(answers_folder(folder)), [Note(f"Please check what you handed in: {doubt}.")]


def answers_folder(root: Path) -> Path:
    inside = root / "exercises"
    return inside if inside.is_dir() and not inside.is_symlink() else root


def is_built_in(exercise: Exercise) -> bool:
    return exercise.id in _BUILT_IN and exercise.stub == _BUILT_IN[exercise.id].stub


def packed(exercise: Exercise) -> Exercise:
    """Without this machine's paths. An own exercise has its suite in it, as text."""
    return replace(exercise, stub=Path(exercise.file), suite=None if is_built_in(exercise) else exercise.suite)


def _unpacked(exercise: Exercise) -> Exercise:
    return replace(_BUILT_IN[exercise.id], marks=exercise.marks) if exercise.id in _BUILT_IN else exercise
