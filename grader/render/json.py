"""The Report itself, as JSON."""

from grader.report import Report


def render(report: Report) -> str:
    return report.to_json(indent=2) + "\n"
