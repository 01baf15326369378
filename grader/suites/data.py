"""Seeded inputs for the suites. They are cached, since a whole class is graded on the same ones."""

from functools import cache
from random import Random
from typing import NamedTuple

from grader.maths.points import EXAMPLE
from grader.suites.edges import POINTS

X = [float(value) for value in EXAMPLE.x]
Y = [float(value) for value in EXAMPLE.y]
SEVERAL = 17
PUBLIC_SEED = "check"  # On its inputs every known mistake shows, and no two look alike by chance: a test holds that.

# Both rise, so that any part differs from the whole. Small ints cross to the learner's process quickest, and add up
# exactly; one float among them makes NumPy's array one of floats, as it is on every other call.
LONG_X = [1.0, *(1 + index % 4 + index // 200 for index in range(1, POINTS))]
LONG_Y = [20.0, *(20 + index % 7 + index // 15 for index in range(1, POINTS))]
# As large as slopes that are found by nudging a parameter can bear, with a w that keeps the errors below 1,000.
LARGE_X, LARGE_Y = [2500.0, 3500.0], [700.0, 950.0]
# At a rate of 0.0002 descent is still moving after thousands of steps, and so near 0 that float32 is enough.
SLOW = [-1.0, 1.5], [-0.1, 0.2]


class LineCase(NamedTuple):
    x: list[float]
    y: list[float]
    w: float
    b: float
    learning_rate: float  # Small enough for descent to converge.


def numbers(random: Random, count: int, size: float, digits: int = 3) -> list[float]:
    """Of either sign and up to that size, but never so near 0 that leaving one out would go unnoticed."""
    return [round(random.choice((-1, 1)) * random.uniform(size / 8, size), digits) for _ in range(count)]


def spread_out(random: Random, count: int, low: float, high: float) -> list[float]:
    """Shuffled values that cover the range, so that their variance is far from 0."""
    gap = (high - low) / count
    values = [round(low + gap * (index + random.uniform(0.2, 0.8)), 3) for index in range(count)]
    random.shuffle(values)
    return values


@cache
def problems(seed: str) -> tuple[LineCase, ...]:
    random = Random(seed)

    def drawn(count: int, size: float, digits: int, rate: float) -> LineCase:
        w, b = numbers(random, 2, size, digits)
        x, y = numbers(random, count, size, digits), numbers(random, count, size * 2, digits)
        return LineCase(x, y, w, b, round(rate * random.uniform(0.6, 1), digits + 1))

    one_point = drawn(1, 3, 1, 0.08)
    # Below 1 the tolerance is absolute, so small values with many digits are the ones that show rounding.
    small_values = drawn(2, 0.6, 5, 0.7), drawn(3, 0.6, 5, 0.7)
    five_points = drawn(5, 3, 3, 0.08)
    x, y, w, b, rate = drawn(6, 3, 3, 0.08)
    x, y = [x[0], -abs(x[1]), x[0], 0.0, 0.0, x[2], x[2]], [y[0], 0.0, y[2], y[3], -abs(b), y[4], y[4]]
    repeated_and_negative = LineCase(x, y, -abs(w), -abs(b), rate)  # An x, a y and an error are each 0 somewhere.
    # Quarters are exact in binary, so that each error is exactly 0.
    *x, w = (value / 4 for value in random.sample([*range(-11, 0), *range(1, 12)], 5))
    perfect_fit = LineCase(x, [w * value for value in x], w, 0.0, rate)
    # Large errors show a clipped gradient. With x and y all positive, nothing cancels, so float32 is still enough.
    x, _, _, b, rate = drawn(SEVERAL, 3, 3, 0.08)
    large = LineCase([abs(value) for value in x], spread_out(random, SEVERAL, 400, 900), 0.0, b, rate)
    return one_point, five_points, *small_values, repeated_and_negative, perfect_fit, large


def line_problems(seed: str) -> tuple[LineCase, ...]:
    """Fewer, for the exercises that every class is set. One hidden case shows that the rest are not known by rote."""
    one_point, five_points, _, *others = problems(seed)
    return (one_point, five_points, *others) if seed == PUBLIC_SEED else (five_points,)


def trend(random: Random, count: int) -> tuple[list[float], list[float]]:
    """Points scattered round a line. Among more than five, one x is 0 and one is repeated."""
    w, b = numbers(random, 2, 1)
    x = spread_out(random, count, -1, 3)
    if count > 5:
        x[-2:] = 0.0, x[0]
    return x, [round(w * value + b + noise, 3) for value, noise in zip(x, numbers(random, count, 0.5), strict=True)]


@cache
def trends(seed: str) -> tuple[tuple[list[float], list[float]], ...]:
    random = Random(seed)
    return tuple(trend(random, count) for count in (2, 3, 5, 7, SEVERAL))


@cache
def seeds(seed: str) -> list[int]:
    """Two different seeds for the learner's own generator, neither of them 0."""
    return Random(seed).sample(range(1, 1000), 2)
