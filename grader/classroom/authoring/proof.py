"""An own exercise's solution is the proof that its suite can be passed."""

from pathlib import Path

from grader.classroom.assignment import Assignment
from grader.classroom.authoring.folder import SOLUTIONS
from grader.course import Exercise, OwnSuite
from grader.errors import UnusableInput
from grader.marking.marker import Marker
from grader.report import ExerciseReport
from grader.sandbox import Sandbox
from grader.submission import read_folder


def require_passing_solutions(assignment: Assignment) -> None:
    """A test that expects the wrong thing would fail the whole class, so nothing is graded with it."""
    own = [each for each in assignment.exercises if each.recipe or isinstance(each.suite, OwnSuite)]
    for exercise in (each for each in own if solution_file(each).is_file()):
        if faults := faults_of_solution(exercise, assignment):
            raise UnusableInput(
                f"Nobody can be graded on {exercise.id}, since a right answer may fail too: {faults[0]}\n"
                f"Mend the exercise or {solution_file(exercise)}, then run `gdgrade verify`."
            )


def solution_file(exercise: Exercise) -> Path:
    return exercise.stub.parent / SOLUTIONS / exercise.file


def faults_of_solution(exercise: Exercise, assignment: Assignment) -> list[str]:
    with Sandbox(limits=assignment.limits) as sandbox:
        marker = Marker(sandbox, assignment.secret, reveal=True)
        [result] = marker.mark(read_folder(solution_file(exercise).parent), [exercise]).exercises
    return faults_in(result, "the solution")


def faults_in(result: ExerciseReport, whose: str) -> list[str]:
    unpassed = (check for check in result.checks if check.status not in ("passed", "skipped"))
    return [f"{whose} fails '{check.name}'.\n{check.message}" for check in unpassed]
