"""Charts side by side in a picture file, painted by Matplotlib."""

import io
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from grader.learner.charts import HEIGHT, LEFT, SIDE, TOP, WIDTH, Chart

_TITLE_HEIGHT, _POINTS_PER_INCH = 25, 72
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "gdgrade",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.scale_dashes": False,
}


def painted(row: Sequence[Chart], file_type: str, title: str) -> bytes:
    with matplotlib.rc_context(_STYLE):
        # Placed by hand: an automatic layout doubles the time.
        width, height = WIDTH * len(row), HEIGHT + _TITLE_HEIGHT
        figure = Figure(figsize=(width / _POINTS_PER_INCH, height / _POINTS_PER_INCH))
        for index, chart in enumerate(row):
            place = (index * WIDTH + LEFT) / width, (HEIGHT - TOP - SIDE) / height, SIDE / width, SIDE / height
            _paint(figure.add_axes(place), chart)
        figure.suptitle(title, fontweight="bold")
        file = io.BytesIO()
        unstamped = dict.fromkeys(["Creator", "Date", "Format", "Type"]) if file_type == "svg" else None
        figure.savefig(file, format=file_type, dpi=130, metadata=unstamped)
        return file.getvalue()


def _paint(axes: Axes, chart: Chart) -> None:
    for points, pen, label, dots in chart.curves:
        style: dict[str, Any] = {"color": pen.colour, "linewidth": pen.width, "markersize": pen.dot}
        axes.plot([], [], label=label, marker="o" * bool(pen.dot), linestyle=(0, pen.dashes), **style)
        axes.plot(*zip(*chart.shares(points), strict=True), linestyle=(0, pen.dashes), **style)
        axes.plot(*zip(*chart.shares(dots), strict=True), marker="o", linestyle="", **style)
    for name, place in zip(chart.names, chart.shares(chart.names.values()), strict=True):
        axes.annotate(name, place, xytext=(-6, -13), textcoords="offset points", ha="center", fontsize=9)
    for axis, ticks in ((axes.xaxis, chart.x.ticks()), (axes.yaxis, chart.y.ticks())):
        axis.set_ticks(list(ticks), list(ticks.values()))
    axes.set(title=chart.title, xlabel=chart.x.label, ylabel=chart.y.label, xlim=(0, 1), ylim=(0, 1))
    axes.legend(loc="upper center", bbox_to_anchor=(0.45, -0.16), frameon=False, fontsize=9)
