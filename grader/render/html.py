"""A Report as one self-contained page."""

from grader.render.pages import page
from grader.report import Report


def render(report: Report) -> str:
    """The feedback without plots, quick enough to write for every student of a class."""
    return page("report.html", report=report, figures={})
