"""A Report as one self-contained page."""

from contextlib import suppress

from grader.errors import UnusableInput
from grader.maths.example import EXAMPLE
from grader.render.own_path import DRAWN_FROM
from grader.render.pages import page
from grader.report import Report
from grader.sandbox import Sandbox
from grader.submission import Submission


def render(report: Report) -> str:
    """The feedback without plots, quick enough to write for every student of a class."""
    return page("report.html", report=report, figures={})


def illustrated(report: Report, submission: Submission, sandbox: Sandbox) -> str:
    """The feedback with plots, which show where the learner's own code leads."""
    from grader.render.figures import STEPS, figures  # Matplotlib takes most of a second to load.

    own_paths = {}
    for exercise in report.exercises:
        if exercise.id in DRAWN_FROM and exercise.status != "not_started":
            with suppress(UnusableInput):  # The feedback already says why the code gives no path.
                draw = DRAWN_FROM[exercise.id]
                own_paths[exercise.id] = draw(sandbox, submission.sources, EXAMPLE.learning_rate, STEPS[exercise.id])
    return page("report.html", report=report, figures=figures(report, own_paths))
