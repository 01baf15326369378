"""Every HTML page comes from the one environment here, which escapes whatever a template prints."""

import html
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import tostring

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from grader import __version__
from grader.curriculum.course import Exercise
from grader.maths.points import Dataset
from grader.render.text import earned, title_of
from grader.report import Report, dedented

_TEMPLATES = Path(__file__).with_name("templates")
# LaTeX can also ask for links, styles and classes. Only what shapes a formula is let through.
_SHAPING = {"display", "displaystyle", "accent", "stretchy", "fence", "form", "mathvariant", "movablelimits"}


class Cover(NamedTuple):
    """What says whose a report is, once it is on paper."""

    title: str
    student: str
    dates: str


def render(report: Report, cover: Cover | None = None) -> str:
    """The feedback without plots, quick enough to write for every student of a class. What failed comes first."""
    exercises = [
        replace(each, checks=sorted(each.checks, key=lambda check: not check.is_wrong)) for each in report.exercises
    ]
    exercises.sort(key=lambda each: (each.status != "failed", each.status == "passed"))
    return page("report.html", report=replace(report, exercises=exercises), figures={}, cover=cover)


def with_id(name: str, id: str) -> str:
    """A mark keeps the id out of a name that is written from right to left."""
    mark = "\N{LEFT-TO-RIGHT MARK}" * any(unicodedata.bidirectional(each) in ("R", "AL") for each in name)
    return f"{name}{mark} ({id})" if name not in ("", id) else id


def compile_report() -> None:
    """Ahead of need, so that forks of this process share the work."""
    render(Report(None, 0, 0, []))


def worksheet_page(exercises: Sequence[Exercise], dataset: Dataset, title: str, student: str | None) -> str:
    """To print, with a page for each."""
    return page(
        "worksheet.html", title=title, student=student, sheets=[worksheet_view(each, dataset) for each in exercises]
    )


def worksheet_view(exercise: Exercise, dataset: Dataset | None) -> dict[str, Any]:
    """What a template needs to lay one out."""
    from grader.marking.worksheet.blank import start_of, task_of, worksheet_of  # Reports need none of it.
    from grader.maths.worksheet import ERRORS, PREDICTIONS, SECTIONS

    sheet = worksheet_of(exercise, dataset)
    return {
        "exercise": exercise,
        "task": task_of(exercise, sheet),
        "start": start_of(sheet),
        "sections": SECTIONS,
        "columns": sheet.columns,
        "points": list(zip(zip(*sheet.columns.values(), strict=True), PREDICTIONS, ERRORS, strict=True)),
        "cost": sheet.cost,
        "gradients": sheet.gradients,
        "parameters": sheet.model.parameters,
    }


def page(template_name: str, **context: Any) -> str:
    return _ENVIRONMENT.get_template(template_name).render(context)


def environment_with(*folders: Path) -> Environment:
    """For pages whose templates lie elsewhere, and build on those here."""
    return _ENVIRONMENT.overlay(loader=FileSystemLoader([*folders, _TEMPLATES]))


@lru_cache(maxsize=1024)
def typeset(latex: str) -> str:
    """A formula as MathML, which browsers draw without scripts or fonts from elsewhere."""
    from latex2mathml.converter import convert_to_element  # Slow to load, and most reports hold no formula.

    try:
        formula = convert_to_element(latex, display="block")
    except Exception:  # Its errors have no common base, and an odd formula must not cost anyone their report.
        return latex
    # Its own serialiser leaves the contents of \text{...} unescaped, so the tree is written out here.
    for element in formula.iter():
        element.text = element.text and html.unescape(element.text)
        element.attrib = {name: value for name, value in element.attrib.items() if name in _SHAPING}
    return Markup(tostring(formula, encoding="unicode", short_empty_elements=False))


_ENVIRONMENT = Environment(
    loader=FileSystemLoader(_TEMPLATES),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.filters.update(with_id=with_id, typeset=typeset, earned=earned, title_of=title_of, dedented=dedented)
_ENVIRONMENT.globals["gdgrade_version"] = __version__
