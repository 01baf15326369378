"""The files that a learner starts from, and the worksheet to print."""

from collections.abc import Iterable

from grader.course import Exercise
from grader.maths.datasets import CELLS, ERRORS, PREDICTIONS, SECTIONS
from grader.maths.example import Points

_TITLE = "# Exercise 5: two iterations by hand. Check your work with `gdgrade check exercise5`."
_NO_POINTS = """\
# This sheet has no points yet. To get your own, run this with your student id:
#
#   gdgrade start ID"""
_INSTRUCTIONS = """\
# Take two steps of gradient descent on the line y_hat = w*x + b.
# An error is y_hat - y. mse is the cost before the step; w and b are the values after it.
# Iteration 2 starts from the w and b that iteration 1 ends with.
#
# Write a number after each =. Three decimals are enough, and you may show your
# arithmetic, as in 3 * (1/8) = 0.375. A slip costs one cell if you work on from it correctly."""


def stub_bytes(exercise: Exercise, points: Points | None) -> bytes:
    """The file that a learner starts an exercise from."""
    return worksheet_text(points).encode() if exercise.kind == "worksheet" else exercise.stub.read_bytes()


def worksheet_text(points: Points | None) -> str:
    """The blank worksheet. Without points, it is the one in a shared handout."""
    heading = "\n#\n".join([_TITLE, _printed(points) if points else _NO_POINTS, _INSTRUCTIONS])
    cells = "".join(f"{cell} =\n" + "\n" * (cell in (PREDICTIONS[-1], ERRORS[-1])) for cell in CELLS)
    return "\n".join([heading + "\n", *(f"[{section}]\n{cells}" for section in SECTIONS)])


def worksheet_page(points: Points, title: str, student: str | None) -> str:
    """The worksheet as a self-contained page to print."""
    from grader.render.pages import page  # Imported late: `init` and `reset` need no templates.

    return page("worksheet.html", title=title, student=student, points=points, sections=SECTIONS)


def _printed(points: Points) -> str:
    def row(numbers: Iterable[float]) -> str:
        return ", ".join(f"{number:g}" for number in numbers)

    return (
        f"# Your points:\n#   x = {row(points.x)}\n#   y = {row(points.y)}\n"
        f"# Start from w = {points.w:g}, b = {points.b:g}, with learning_rate = {points.learning_rate:g}"
    )
