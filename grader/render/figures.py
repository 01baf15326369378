"""Chooses the plots that go with a Report. All are of the worked example, and none goes with the worksheet."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from markupsafe import Markup

from grader.maths.derived import LINE
from grader.maths.example import EXAMPLE
from grader.maths.method import Method
from grader.maths.mistakes import CATALOGUE
from grader.maths.model import Numbers
from grader.maths.recognition import agree
from grader.maths.runs import START, descent
from grader.render.comparisons import COMPARISONS
from grader.render.plots import Run, inline_svg, panels
from grader.report import ExerciseReport, Report

FIRST_STEPS, WHOLE_WAY = 20, 2000  # A wrong step shows at once, and many end on the right line all the same.
STEPS = {f"exercise{number}": FIRST_STEPS for number in (1, 2, 3, 4)} | {"exercise6": WHOLE_WAY}
_COMPARED = {"exercise7": "rates", "exercise8": "scaling", "exercise9": "scaling", "exercise10": "batches"}


@dataclass(frozen=True)
class Figure:
    panels: tuple[Markup, ...]
    caption: str


def figures(report: Report, own_paths: Mapping[str, Sequence[Numbers]] | None = None) -> dict[str, Figure]:
    """By exercise id. Without the learner's own path for an exercise, that of their named mistake is drawn."""
    drawable = [each for each in report.exercises if each.id in STEPS or each.id in _COMPARED]
    chosen: dict[str, Figure] = {}
    for exercise in [each for each in drawable if each.status != "not_started"] or drawable[:1]:
        figure = _figure(exercise, (own_paths or {}).get(exercise.id))
        if figure not in chosen.values():
            chosen[exercise.id] = figure
    return chosen


def _figure(exercise: ExerciseReport, own_path: Sequence[Numbers] | None) -> Figure:
    if exercise.id in _COMPARED:
        return _comparison(_COMPARED[exercise.id])
    steps = STEPS[exercise.id]
    if own_path:
        return _beside_the_right_path([Run("your code", own_path)], steps, "with the path that your own code takes")
    named = dict.fromkeys(mistake for check in exercise.checks for mistake in check.mistakes)
    drawn = tuple(each for each in named if _mistaken_path(each, steps))[:2]
    return _with_mistakes(drawn, steps if drawn else WHOLE_WAY)


@lru_cache(maxsize=128)
def _with_mistakes(ids: tuple[str, ...], steps: int) -> Figure:
    runs = [Run(each, _mistaken_path(each, steps)) for each in ids]
    titles = " and of ".join(f"“{CATALOGUE[each].title}”" for each in ids)
    return _beside_the_right_path(runs, steps, f"with the usual form of {titles}" if ids else "")


@lru_cache(maxsize=128)
def _mistaken_path(mistake_id: str, steps: int) -> list[Numbers]:
    """Empty for a mistake that does not change the path, such as one in the cost alone."""
    changes = CATALOGUE[mistake_id].changes[:1] if mistake_id in CATALOGUE else ()
    with suppress(ArithmeticError, LookupError, TypeError, ValueError):
        path = Method(LINE, changes).history(EXAMPLE.x, EXAMPLE.y, START, EXAMPLE.learning_rate, steps)
        if not agree(path, list(descent(EXAMPLE.learning_rate, steps))):
            return path
    return []


def _beside_the_right_path(runs: list[Run], steps: int, beside: str) -> Figure:
    right = Run("right path", list(descent(EXAMPLE.learning_rate, steps)))
    caption = f"{steps:,} steps on the worked example at learning rate {EXAMPLE.learning_rate}"
    return _drawn([right, *runs], f"{caption}, {beside}." if beside else f"{caption}.")


@lru_cache
def _comparison(name: str) -> Figure:
    comparison = COMPARISONS[name]
    return _drawn(comparison.runs(comparison.rate, comparison.iterations, None), comparison.caption)


def _drawn(runs: Sequence[Run], caption: str) -> Figure:
    return Figure(tuple(Markup(inline_svg(panel)) for panel in panels(runs)), caption)
