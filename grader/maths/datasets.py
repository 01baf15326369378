"""Each learner's own dataset of five points, and the line's answer key on it."""

import hashlib
from collections.abc import Container, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import cache
from itertools import combinations, count

from grader.maths.derived import LINE
from grader.maths.method import Method
from grader.maths.mistakes import Mistake, forms_in
from grader.maths.model import Number
from grader.maths.points import EXAMPLE, Dataset
from grader.maths.worksheet import SIZE, TOLERANCE, Worksheet

NAMES = Worksheet.of_the_line(EXAMPLE).names

# With x below 10, descent converges at any rate up to 0.019, which is nearly twice the course's.
_X_CHOICES = list(combinations(range(1, 10), SIZE))
_LARGEST_Y = 19  # A prime, for the check digit.
_PLAIN_TO_SEE = 20 * TOLERANCE


def answers(dataset: Dataset) -> dict[str, dict[str, Fraction]]:
    """The exact answer key, by section and cell."""

    def exact(number: float) -> Number:
        return Fraction(str(number))  # A rate of 0.01 means 1/100, not the float nearest to it.

    xs, ys = tuple(map(exact, dataset.x)), tuple(map(exact, dataset.y))
    return Worksheet(LINE, xs, ys, (exact(dataset.w), exact(dataset.b)), exact(dataset.learning_rate)).answers()


def draw_dataset(seed: str, taken: Container[Dataset] = ()) -> Dataset:
    """The first dataset in this seed's sequence that suits a worksheet and is not taken. Give `taken` as a set."""
    return next(each for each in _candidates(seed) if each not in taken and _suits(each))


def _candidates(seed: str) -> Iterator[Dataset]:
    for attempt in count():
        # A hash, since the random module may draw differently in another version of Python.
        digest = hashlib.sha256(f"{attempt}:{seed}".encode(errors="backslashreplace")).digest()
        rest, choice = divmod(int.from_bytes(digest), len(_X_CHOICES))
        xs = _X_CHOICES[choice]
        ys = [rest // _LARGEST_Y**place % _LARGEST_Y + 1 for place in range(SIZE - 1)]
        # The last y is a check digit, so one misread number never turns a learner's points into someone else's.
        ys.append(sum(weight * each for weight, each in enumerate([*xs, *ys], 2)) % _LARGEST_Y + 1)
        yield replace(EXAMPLE, x=xs, y=tuple(ys))


def _suits(dataset: Dataset) -> bool:
    # The worked example is public, and must be no help in filling in the sheet.
    like_the_example = sum(y == public for y, public in zip(dataset.y, EXAMPLE.y, strict=True)) > 1
    return _has_a_trend(dataset) and not like_the_example and _shows_mistakes(dataset)


def _has_a_trend(dataset: Dataset) -> bool:
    """Whether the points lie near a line but not on it. In whole numbers, so that every machine agrees."""

    def scatter(first: tuple[float, ...], second: tuple[float, ...]) -> float:
        return SIZE * sum(a * b for a, b in zip(first, second, strict=True)) - sum(first) * sum(second)

    xs, ys = dataset.x, dataset.y
    explained, total = scatter(xs, ys) ** 2, scatter(xs, xs) * scatter(ys, ys)
    return 3 * total <= 4 * explained < 4 * total and len(set(ys)) >= SIZE - 1


def _shows(method: Method, dataset: Dataset, key: list[Number]) -> bool:
    working = Worksheet.of_the_line(dataset).working(method)
    return any(abs(wrong - right) > _PLAIN_TO_SEE for wrong, right in zip(working, key, strict=True))


def _shows_mistakes(dataset: Dataset) -> bool:
    key = list(Worksheet.of_the_line(dataset).working())
    return all(_shows(method, dataset, key) for method in _main_forms())


@cache
def _main_forms() -> list[Method]:
    """Of each mistake, the first form that shows on the worked example's sheet."""
    key = list(Worksheet.of_the_line(EXAMPLE).working())
    forms: dict[Mistake, Method] = {}
    for change, mistake in forms_in("worksheet").items():
        if change.suits(LINE) and mistake not in forms and _shows(method := Method(LINE, [change]), EXAMPLE, key):
            forms[mistake] = method
    return list(forms.values())
