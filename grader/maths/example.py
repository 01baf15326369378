"""Runs of descent on the worked example, for `example`, hints and plots."""

from collections.abc import Iterable, Iterator
from itertools import chain, cycle, islice, takewhile

from grader.maths.derived import LINE
from grader.maths.method import Method, Slice
from grader.maths.model import Numbers
from grader.maths.points import EXAMPLE

RIGHT = Method(LINE)
START = (EXAMPLE.w, EXAMPLE.b)
OUT_OF_RANGE = 1e100  # A little further, and the squared errors no longer fit in a float.


def slices(batch_size: int | None, x: Numbers = EXAMPLE.x) -> Iterator[Slice]:
    """The points that each step uses: batches in order, over and over."""
    batches = RIGHT.batches(range(len(x)), batch_size or len(x))
    return cycle([([x[i] for i in batch], [EXAMPLE.y[i] for i in batch]) for batch in batches])


def descent(rate: float, iterations: int, batch_size: int | None = None, x: Numbers = EXAMPLE.x) -> Iterator[Numbers]:
    """The (w, b) after each step, for as long as they stay in range."""
    return within(OUT_OF_RANGE, RIGHT.path(islice(slices(batch_size, x), iterations), START, rate))


def within(bound: float, path: Iterable[Numbers]) -> Iterator[Numbers]:
    return takewhile(lambda params: all(abs(param) < bound for param in params), path)


def from_start(path: Iterable[Numbers]) -> Iterator[Numbers]:
    return chain([START], path)


def cost(params: Numbers) -> float:
    return float(RIGHT.cost(EXAMPLE.x, EXAMPLE.y, params))
