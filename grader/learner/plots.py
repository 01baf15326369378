"""Charts of runs of descent: the fitted line, the cost curve, and the path over the contours of the cost."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from grader.learner.charts import Axis, Chart, Curve, Pen, Point
from grader.learner.paths import WHOLE_WAY
from grader.maths.example import RIGHT, START, cost, descent, from_start, within
from grader.maths.model import Numbers
from grader.maths.points import EXAMPLE
from grader.text import counted

MARKED_STEPS = 12  # The first steps get a dot each; later ones lie too close together.
FAR_OFF = 1e9  # Further out, a path is far off every chart and only troubles the renderer.
# Told apart without colour vision too. Later runs are thinner, so that one that lies on another leaves it visible.
_PENS = (Pen("#0072b2", 2.0), Pen("#d55e00", 1.5, (5.5, 2.5)), Pen("#009e73", 1.2))
_BEST, _CONTOUR = Pen("#000000", 1, (1, 1.7)), Pen("#b9c0c8", 0.7)
_POINTS, _LOWEST = Pen("#000000", 0, dot=6), Pen("#000000", 0, dot=8)
_CORNERS = 72  # Of a contour.


@dataclass(frozen=True)
class Run:
    label: str
    path: Sequence[Numbers]  # The (w, b) after each step.
    x: Numbers = EXAMPLE.x
    apart: bool = False  # Drawn over contours of its own: its x differs, or it would hide the other paths.

    def positions(self) -> list[Point]:
        """From the start on."""
        return [(float(w), float(b)) for w, b in from_start(within(FAR_OFF, self.path))]


def charts(runs: Sequence[Run]) -> list[Chart]:
    if not any(run.apart for run in runs):
        return [_lines(runs), _costs(runs), _paths(runs)]
    return [*(_paths(runs, only=run) for run in runs), _costs(runs)]


def picture(
    file_type: str,
    rate: float | None = None,
    iterations: int | None = None,
    batch_size: int | None = None,
    compare: str | None = None,
    train: Callable[[float, int], Sequence[Numbers]] | None = None,
) -> bytes:
    """Panels side by side, as PNG or SVG."""
    from grader.learner.pictures import painted  # Matplotlib takes most of a second to load.

    runs, title = titled_runs(rate, iterations, batch_size, compare, train)
    return painted(charts(runs), file_type, title)


def titled_runs(
    rate: float | None,
    iterations: int | None,
    batch_size: int | None,
    compare: str | None,
    train: Callable[[float, int], Sequence[Numbers]] | None = None,
) -> tuple[list[Run], str]:
    """Those of a comparison, or one run with the learner's `train` over it."""
    if compare:
        comparison = COMPARISONS[compare]
        rate, iterations = rate or comparison.rate, iterations or comparison.iterations
        runs = comparison.runs(rate, iterations, batch_size)
    else:
        rate, iterations = rate or EXAMPLE.learning_rate, iterations or WHOLE_WAY
        path = list(descent(rate, iterations, batch_size))
        runs = (
            [Run("right path", path), Run("your train", train(rate, iterations))] if train else [Run("descent", path)]
        )
    return runs, _title(None if compare == "rates" else rate, iterations, batch_size)


def _title(rate: float | None, iterations: int, batch_size: int | None) -> str:
    title = f"{counted(iterations, 'step')} on the worked example"
    title += f" at learning rate {rate:g}" if rate else ""
    return title + (f", in batches of {batch_size}" if batch_size else "")


def _lines(runs: Sequence[Run]) -> Chart:
    ends, top = (0, max(EXAMPLE.x) + 1), max(EXAMPLE.y) + 2
    curves = []
    for run, pen in zip(runs, _PENS, strict=False):
        last = run.positions()[-1]
        heights = RIGHT.predictions(ends, last)
        shows = len(run.path) > 0 and max(map(abs, heights)) < 10 * top and max(heights) > 0 and min(heights) < top
        where = "w = {:.3f}, b = {:.3f}".format(*last) if shows else "off the chart"
        curves.append(Curve(list(zip(ends, heights, strict=True)) * shows, pen, f"{run.label}: {where}"))
    best = RIGHT.least_squares(EXAMPLE.x, EXAMPLE.y)
    line, points = zip(ends, RIGHT.predictions(ends, best), strict=True), zip(EXAMPLE.x, EXAMPLE.y, strict=True)
    curves.append(Curve(list(line), _BEST, "best line: w = {:g}, b = {:g}".format(*best)))
    curves.append(Curve([], _POINTS, dots=list(points)))
    return Chart("The line after the last step", Axis("x", *ends), Axis("y", 0, top), curves)


def _costs(runs: Sequence[Run]) -> Chart:
    lowest, steps = cost(RIGHT.least_squares(EXAMPLE.x, EXAMPLE.y)), max(1, *(len(run.path) for run in runs))
    curves = []
    for run, pen in zip(runs, _PENS, strict=False):
        positions = run.positions()
        drawn = _thinned(len(positions))
        curves.append(Curve([(each, RIGHT.cost(run.x, EXAMPLE.y, positions[each])) for each in drawn], pen, run.label))
    highest = max(height for curve in curves for _, height in curve.points)
    curves.append(Curve([(0, lowest), (steps, lowest)], _BEST, f"lowest possible: {lowest:g}"))
    is_long = steps > 100  # The first few steps do most of the work, and would be lost on an even scale.
    across = Axis("steps (log scale)" if is_long else "steps", 0, steps, is_log=is_long, is_whole=True)
    up = Axis("mse (log scale)", 0.7 * lowest, 1.3 * min(highest, 200 * cost(START)), is_log=True)
    return Chart("The cost", across, up, curves)


def _thinned(count: int) -> list[int]:
    """Of so many steps, those that a log scale tells apart. Their gaps are odd, so that a zigzag still shows."""
    steps = [0]
    while steps[-1] < count - 1:
        steps.append(min(steps[-1] + 1 + 2 * (steps[-1] // 100), count - 1))
    return steps


def _paths(runs: Sequence[Run], only: Run | None = None) -> Chart:
    x = only.x if only else EXAMPLE.x
    best_w, best_b = best = RIGHT.least_squares(x, EXAMPLE.y)
    # One scale for w and b, so that a valley looks as narrow as it is and steps cross the contours at right angles.
    reach = 0.85 * max(map(abs, best))
    curves = [Curve(_contour(x, (best_w, best_b), 0.04 * 2.5**level), _CONTOUR) for level in range(10)]
    for run, pen in zip(runs, _PENS, strict=False):
        if only in (None, run):
            positions = run.positions()
            # A path that swings ever wider would be drawn across the chart again and again.
            outside = next((step for step, each in enumerate(positions) if math.hypot(*each) > 4 * reach), None)
            path = positions if outside is None else positions[: outside + 1]
            label = run.label if outside is None else f"{run.label}: leaves the chart"
            curves.append(Curve(path, pen._replace(dot=4), label, [*path[:MARKED_STEPS], path[-1]]))
    curves.append(Curve([], _LOWEST, "lowest cost", [(best_w, best_b)]))
    w, b = (Axis(name, middle / 2 - reach, middle / 2 + reach) for name, middle in zip("wb", best, strict=True))
    return Chart(f"The path: {only.label}" if only else "The path over cost contours", w, b, curves, {"start": START})


def _contour(x: Numbers, best: Point, rise: float) -> list[Point]:
    """An ellipse: away from the best line, the cost rises by (spread·Δw)² + (mean·Δw + Δb)²."""
    _, mean, spread = RIGHT.standardize(x)
    turns = (2 * math.pi * corner / _CORNERS for corner in range(_CORNERS + 1))
    circle = ((math.sqrt(rise) * math.cos(turn), math.sqrt(rise) * math.sin(turn)) for turn in turns)
    return [(best[0] + across / spread, best[1] + up - mean * across / spread) for across, up in circle]


RATES = (0.0001, 0.01, 0.5)
BATCH_SIZES = {"batch": len(EXAMPLE.x), "mini-batch of 2": 2, "stochastic": 1}


@dataclass(frozen=True)
class Comparison:
    """`runs(rate, iterations, batch_size)`, with the rate and length at which the difference shows best."""

    runs: Callable[[float, int, int | None], list[Run]]
    rate: float
    iterations: int
    caption: str


def _rates(rate: float, iterations: int, batch_size: int | None) -> list[Run]:
    return [Run(f"rate {each:g}", list(descent(each, iterations, batch_size))) for each in RATES]


def _scaling(rate: float, iterations: int, batch_size: int | None) -> list[Run]:
    features = {"raw x": EXAMPLE.x, "standardised x": RIGHT.standardize(EXAMPLE.x)[0]}
    return [Run(label, list(descent(rate, iterations, batch_size, x)), x, apart=True) for label, x in features.items()]


def _batches(rate: float, iterations: int, batch_size: int | None) -> list[Run]:
    return [Run(label, list(descent(rate, iterations, size)), apart=True) for label, size in BATCH_SIZES.items()]


COMPARISONS = {
    "rates": Comparison(_rates, EXAMPLE.learning_rate, 2000, "Of three rates, one crawls, one arrives, one diverges."),
    "scaling": Comparison(
        _scaling, 0.05, 300, "At rate 0.05: standardising x turns a narrow valley into a round bowl."
    ),
    "batches": Comparison(_batches, 0.03, 60, "At rate 0.03: the smaller the batch, the noisier the path."),
}
