"""A chart as plain data, and as SVG for a page. It needs no library, so a browser's Python can draw it too."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import NamedTuple

Point = tuple[float, float]

# In points of type, from the top left.
WIDTH, HEIGHT, LEFT, TOP, SIDE = 288, 346, 58, 29, 216

_MOST_TICKS = 7
_ZERO_ON_A_LOG_SCALE = -0.45  # In decades.
_FAR = 100 * SIDE  # A browser may fail to draw a line that ends much further off.


class Pen(NamedTuple):
    colour: str
    width: float
    dashes: tuple[float, ...] = ()
    dot: float = 0  # The width of each.


class Curve(NamedTuple):
    points: Sequence[Point]
    pen: Pen
    label: str = ""
    dots: Sequence[Point] = ()


class Axis(NamedTuple):
    label: str
    low: float
    high: float
    is_log: bool = False
    is_whole: bool = False

    def share(self, value: float) -> float:
        """How far along it a value lies, from 0 to 1."""
        low, high = self._scaled(self.low), self._scaled(self.high)
        return (self._scaled(value) - low) / (high - low)

    def ticks(self) -> dict[float, str]:
        """The label at each share."""
        if self.is_log:
            parts = (1, 2, 5) if self.high < 100 else (1,)
            values = [0, *(part * 10.0**power for power in range(0 if self.is_whole else -2, 9) for part in parts)]
        else:
            gaps = (part * 10.0**power for power in range(0 if self.is_whole else -2, 9) for part in (1, 2, 5))
            gap = next(each for each in gaps if (self.high - self.low) / each <= _MOST_TICKS)
            values = [gap * each for each in range(math.ceil(self.low / gap), math.floor(self.high / gap) + 1)]
        return {self.share(each): f"{each:,g}" for each in values if self.low <= each <= self.high}

    def _scaled(self, value: float) -> float:
        if not self.is_log:
            return value
        return math.log10(value) if value > 0 else _ZERO_ON_A_LOG_SCALE


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    curves: Sequence[Curve]
    names: Mapping[str, Point] = field(default_factory=dict)  # Each is written below its point.

    def shares(self, points: Iterable[Point]) -> list[Point]:
        return [(self.x.share(x), self.y.share(y)) for x, y in points]


def inline_svg(chart: Chart) -> str:
    """A page may hold several, so it has no ids: a white frame covers what runs off the axes."""
    bottom, middle = TOP + SIDE, LEFT + SIDE / 2
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" font-size="10" text-anchor="middle">',
        f'<g transform="translate({LEFT} {TOP})">',
        *(_drawn(each.pen, _placed(chart, each.points), _placed(chart, each.dots)) for each in chart.curves),
        *(_text(name, x - 6, y + 14) for name, at in chart.names.items() for x, y in _placed(chart, [at])),
        f'</g><path d="M0 0h{WIDTH}v{HEIGHT}H0zM{LEFT} {TOP}v{SIDE}h{SIDE}V{TOP}z" fill="#fff"/>',
        _text(chart.title, middle, TOP - 8, 'font-size="12"'),
        _text(chart.x.label, middle, bottom + 29),
        _text(chart.y.label, -(TOP + SIDE / 2), 16, 'transform="rotate(-90)"'),
    ]
    frame = f"M{LEFT} {TOP}v{SIDE}h{SIDE}"
    for share, label in chart.x.ticks().items():
        frame += f"M{LEFT + share * SIDE:.1f} {bottom}v4"
        parts.append(_text(label, LEFT + share * SIDE, bottom + 15))
    for share, label in chart.y.ticks().items():
        frame += f"M{LEFT} {bottom - share * SIDE:.1f}h-4"
        parts.append(_text(label, LEFT - 7, bottom - share * SIDE + 3.5, 'text-anchor="end"'))
    for row, curve in enumerate(each for each in chart.curves if each.label):
        y = bottom + 46 + 14 * row
        parts.append(_drawn(curve.pen, [(20, y), (38, y)], [(29, y)]))
        parts.append(_text(curve.label, 45, y + 3.5, 'text-anchor="start"'))
    return "".join([*parts, f'<path d="{frame}" fill="none" stroke="#000" stroke-width=".8"/></svg>'])


def _placed(chart: Chart, points: Iterable[Point]) -> list[Point]:
    """Within the axes' own square."""
    return [(max(-_FAR, min(x * SIDE, _FAR)), max(-_FAR, min((1 - y) * SIDE, _FAR))) for x, y in chart.shares(points)]


def _drawn(pen: Pen, points: Sequence[Point], dots: Sequence[Point]) -> str:
    corners: list[Point] = []
    for point in points:  # A long run creeps, in steps too small to see.
        if not corners or point is points[-1] or math.dist(point, corners[-1]) > 0.5:
            corners.append(point)
    line = (
        f'<polyline points="{" ".join(f"{x:.1f},{y:.1f}" for x, y in corners)}" fill="none" stroke="{pen.colour}" '
        f'stroke-width="{pen.width}" stroke-dasharray="{" ".join(map(str, pen.dashes)) or "none"}" '
        'stroke-linejoin="round"/>'
    )
    circles = (f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{pen.dot * 0.6:g}" fill="{pen.colour}"/>' for x, y in dots)
    return line + "".join(circles)


def _text(text: str, x: float, y: float, attributes: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {attributes}>{escape(text)}</text>'
