"""A learner's folder: where the answers are, and what its public manifest says."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from grader import __version__
from grader.course import COURSE, Exercise, Recipe, find_exercise
from grader.errors import UnusableInput
from grader.maths.example import EXAMPLE, Points

MANIFEST = "manifest.json"
MANIFEST_FORMAT = 1


@dataclass(frozen=True)
class Workspace:
    folder: Path  # Holds the answer files.
    exercises: tuple[Exercise, ...] = COURSE
    student: str | None = None
    points: Points | None = EXAMPLE  # None in a shared handout, until `gdgrade start`.
    assignment: str | None = None  # Set in a handout, whose score is provisional.
    server: str | None = None

    def select(self, names: tuple[str, ...]) -> tuple[Exercise, ...]:
        """The named exercises in course order, or all of them."""
        chosen = {find_exercise(name, self.exercises) for name in names}
        return tuple(exercise for exercise in self.exercises if exercise in chosen) or self.exercises

    def manifest(self) -> str:
        fields = {
            "format": MANIFEST_FORMAT,
            "gdgrade": __version__,
            "assignment": self.assignment,
            "student": self.student,
            "server": self.server,
            "exercises": [_declaration(exercise) for exercise in self.exercises],
            "points": self.points,
        }
        return json.dumps(fields, default=vars, indent=2) + "\n"


def find_workspace(start: Path | None = None, names: Sequence[str] = ()) -> Workspace:
    """`start` holds exercises/ or the files themselves. Without it, the search goes up from the current folder.

    An exercise among `names` that is given as the path of a file says where to look, too.
    """
    start = start or next((path.parent for path in map(Path, names) if path.is_file()), None)
    here = (start or Path.cwd()).resolve()
    for root in [here] if start else [here, *here.parents]:
        for folder in (root / "exercises", root):
            if _holds_answers(folder):
                return _read(folder)
        # No answer has its right name, so the report will say what is missing and what to rename.
        if root == here and (here / "exercises").is_dir():
            return _read(here / "exercises")
        if root == here and here.is_dir() and (start or here.name == "exercises"):
            return _read(here)
    where = f"at {here}" if start else f"in {here} or above it"
    raise UnusableInput(
        f"There is no exercises folder {where}. Name yours with --dir, or make one with: gdgrade init my-course"
    )


def _holds_answers(folder: Path) -> bool:
    is_handout = folder.name == "exercises" and (folder / MANIFEST).is_file()
    return is_handout or any((folder / exercise.file).exists() for exercise in COURSE)


def _declaration(exercise: Exercise) -> dict[str, Any]:
    declared = {"id": exercise.id, "title": exercise.title, "kind": exercise.kind, "marks": exercise.marks}
    return declared | (vars(exercise.recipe) if exercise.recipe else {})


def _exercise(declared: dict[str, Any], folder: Path) -> Exercise:
    marks = float(declared["marks"])
    for exercise in COURSE:
        if exercise.id == declared["id"]:
            return replace(exercise, marks=marks)
    file = Path(declared["id"]).name + (".py" if declared["kind"] == "code" else ".txt")
    is_hand_written = declared["kind"] == "code" and "model" not in declared
    recipe = None if is_hand_written else Recipe(str(declared["model"]), str(declared["loss"]))
    return Exercise(declared["id"], str(declared["title"]), declared["kind"], folder / file, marks=marks, recipe=recipe)


def _read(folder: Path) -> Workspace:
    path = folder / MANIFEST
    if not path.is_file():
        return Workspace(folder)
    try:
        fields = json.loads(path.read_bytes())
        if "gdgrade" not in fields:  # Other programs have files of this name too.
            return Workspace(folder)
        if fields["format"] > MANIFEST_FORMAT:
            raise UnusableInput(f"{path} was made by gdgrade {fields['gdgrade']}. Install that version or a later one.")
        points = fields["points"] and Points(**fields["points"])
        return Workspace(
            folder,
            tuple(_exercise(declared, folder) for declared in fields["exercises"]),
            fields["student"],
            points and replace(points, x=tuple(points.x), y=tuple(points.y)),
            fields["assignment"],
            fields["server"],
        )
    except (ValueError, LookupError, TypeError) as error:
        raise UnusableInput(f"{path} is damaged ({error!r}). Restore it from your handout or from git.") from error
