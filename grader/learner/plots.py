"""Draws runs of descent: the fitted line, the cost curve, and the path over the contours of the cost."""

import io
import re
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from grader.learner.paths import WHOLE_WAY
from grader.maths.example import EXAMPLE, RIGHT, START, cost, descent, from_start, within
from grader.maths.model import Numbers
from grader.text import counted

Panel = Callable[[Axes], None]

PANEL_WIDTH, PANEL_HEIGHT, TITLE_HEIGHT = 4.0, 4.8, 0.35  # Inches.
AXES_LEFT, AXES_BOTTOM, AXES_SIDE = 0.8, 1.4, 3.0
MARKED_STEPS = 12  # The first steps get a dot each; later ones lie too close together.
FAR_OFF = 1e9  # Further out, a path is far off every chart and only troubles the renderer.
# Told apart without colour vision too. Later runs are thinner, so that one that lies on another leaves it visible.
_PENS = (("#0072b2", "-", 2.0), ("#d55e00", "--", 1.5), ("#009e73", "-", 1.2))
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "gdgrade",
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_DRAWING = threading.Lock()  # Matplotlib's settings are global, and the service draws from several threads.


@dataclass(frozen=True)
class Run:
    label: str
    path: Sequence[Numbers]  # The (w, b) after each step.
    x: Numbers = EXAMPLE.x
    apart: bool = False  # Drawn over contours of its own: its x differs, or it would hide the other paths.

    def positions(self) -> np.ndarray:
        """A row of w and a row of b, from the start on."""
        return np.array(list(from_start(within(FAR_OFF, self.path))), dtype=float).T


def panels(runs: Sequence[Run]) -> list[Panel]:
    if not any(run.apart for run in runs):
        return [partial(draw, runs=runs) for draw in (_lines, _costs, _paths)]
    return [*(partial(_paths, runs=runs, only=run) for run in runs), partial(_costs, runs=runs)]


def picture(
    file_type: str,
    rate: float | None = None,
    iterations: int | None = None,
    batch_size: int | None = None,
    compare: str | None = None,
    train: Callable[[float, int], Sequence[Numbers]] | None = None,
) -> bytes:
    """Panels side by side, as PNG or SVG."""
    runs, title = titled_runs(rate, iterations, batch_size, compare, train)
    return _drawn(panels(runs), file_type, title)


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


def inline_svg(panel: Panel) -> str:
    """One panel as an element of a page, which may hold several."""
    document = _drawn([panel], "svg").decode()
    return re.sub(r'<g id="[^"]*"', "<g", document[document.index("<svg") :])


def _drawn(row: Sequence[Panel], file_type: str, title: str = "") -> bytes:
    with _DRAWING, matplotlib.rc_context(_STYLE):
        # Placed by hand: an automatic layout doubles the time, and gives panels that are drawn alone unequal sizes.
        width, height = PANEL_WIDTH * len(row), PANEL_HEIGHT + (TITLE_HEIGHT if title else 0)
        figure = Figure(figsize=(width, height))
        for index, panel in enumerate(row):
            left = index * PANEL_WIDTH + AXES_LEFT
            axes = figure.add_axes((left / width, AXES_BOTTOM / height, AXES_SIDE / width, AXES_SIDE / height))
            panel(axes)
            axes.legend(loc="upper center", bbox_to_anchor=(0.45, -0.16), frameon=False, fontsize=9)
        if title:
            figure.suptitle(title, fontweight="bold")
        file = io.BytesIO()
        unstamped = dict.fromkeys(["Creator", "Date", "Format", "Type"]) if file_type == "svg" else None
        figure.savefig(file, format=file_type, dpi=130, metadata=unstamped)
        return file.getvalue()


def _pen(index: int) -> dict[str, Any]:
    return dict(zip(("color", "linestyle", "linewidth"), _PENS[index], strict=True))


def _lines(axes: Axes, runs: Sequence[Run]) -> None:
    ends = [0, max(EXAMPLE.x) + 1]
    top = max(EXAMPLE.y) + 2
    axes.plot(EXAMPLE.x, EXAMPLE.y, "o", color="black", zorder=4)
    for index, run in enumerate(runs):
        last = run.positions()[:, -1].tolist()
        heights = RIGHT.predictions(ends, last)
        shows = len(run.path) > 0 and max(map(abs, heights)) < 10 * top and max(heights) > 0 and min(heights) < top
        where = "w = {:.3f}, b = {:.3f}".format(*last) if shows else "off the chart"
        axes.plot(ends, heights if shows else [np.nan] * 2, label=f"{run.label}: {where}", **_pen(index))
    best = RIGHT.least_squares(EXAMPLE.x, EXAMPLE.y)
    label = "best line: w = {:g}, b = {:g}".format(*best)
    axes.plot(ends, RIGHT.predictions(ends, best), ":", color="black", linewidth=1, label=label)
    axes.set(title="The line after the last step", xlabel="x", ylabel="y", xlim=ends, ylim=(0, top))


def _costs(axes: Axes, runs: Sequence[Run]) -> None:
    lowest = cost(RIGHT.least_squares(EXAMPLE.x, EXAMPLE.y))
    highest = cost(START)
    for index, run in enumerate(runs):
        costs = RIGHT.cost(run.x, EXAMPLE.y, list(run.positions()))
        highest = max(highest, costs.max())
        axes.plot(costs, label=run.label, **_pen(index))
    axes.axhline(lowest, linestyle=":", color="black", linewidth=1, label=f"lowest possible: {lowest:g}")
    steps = max(1, *(len(run.path) for run in runs))
    if steps > 100:  # The first few steps do most of the work, and would be lost on an even scale.
        axes.set_xscale("symlog", linthresh=1, linscale=0.4)
        axes.set_xlabel("steps (log scale)")
    else:
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.set_xlabel("steps")
    top = 1.3 * min(highest, 200 * cost(START))
    axes.set(title="The cost", ylabel="mse (log scale)", yscale="log", xlim=(0, steps), ylim=(0.7 * lowest, top))
    axes.yaxis.set(major_locator=LogLocator(subs=(1, 2, 5) if top < 100 else (1,)), minor_locator=NullLocator())
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:,g}")


def _paths(axes: Axes, runs: Sequence[Run], only: Run | None = None) -> None:
    x = only.x if only else EXAMPLE.x
    best = RIGHT.least_squares(x, EXAMPLE.y)
    # One scale for w and b, so that a valley looks as narrow as it is and steps cross the contours at right angles.
    reach = 0.85 * max(map(abs, best))
    w_range, b_range = ((middle / 2 - reach, middle / 2 + reach) for middle in best)
    grid = np.meshgrid(np.linspace(*w_range, 90), np.linspace(*b_range, 90))
    lowest = RIGHT.cost(x, EXAMPLE.y, best)
    levels = lowest + 0.04 * 2.5 ** np.arange(10)
    axes.contour(*grid, RIGHT.cost(x, EXAMPLE.y, grid), levels=levels, colors="#b9c0c8", linewidths=0.7)
    for index, run in enumerate(runs):
        if only in (None, run):
            w, b = run.positions()
            dots = sorted({*range(min(MARKED_STEPS, len(w))), len(w) - 1})
            # A path that swings ever wider would be drawn across the chart again and again.
            outside = np.flatnonzero(np.hypot(w, b) > 4 * reach)
            end = outside[0] + 1 if outside.size else len(w)
            label = run.label + (": leaves the chart" if outside.size else "")
            dots = [dot for dot in dots if dot < end]
            axes.plot(w[:end], b[:end], marker="o", markersize=4, markevery=dots, label=label, **_pen(index))
    axes.plot(*best, "*", color="black", markersize=10, label="lowest cost")
    axes.annotate("start", START, xytext=(-6, -13), textcoords="offset points", ha="center", fontsize=9)
    title = f"The path: {only.label}" if only else "The path over cost contours"
    axes.set(title=title, xlabel="w", ylabel="b", xlim=w_range, ylim=b_range)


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
