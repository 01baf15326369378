"""Exercise 9: several features, each on a scale of its own."""

from collections.abc import Sequence
from functools import cache
from random import Random
from typing import Any

from grader.maths.derived import PLANE1, PLANE2, PLANE3, PLANE4
from grader.maths.method import Method
from grader.maths.model import Inputs, Model, Numbers
from grader.suites.data import X, Y, numbers, spread_out
from grader.suites.spec import Function, answer, close_to

ROWS = [[value] for value in X]


def _plane(arguments: Sequence[Any]) -> Model:
    return (PLANE1, PLANE2, PLANE3, PLANE4)[len(arguments[0][0]) - 1]


@answer(_plane, returns=("dweights", "db"))
def gradients(method: Method, rows: Inputs, y: Numbers, weights: Numbers, b: float) -> object:
    return method.weights_and_bias(method.gradients(rows, y, (*weights, b)))


@answer(_plane, returns=("weights", "b"))
def fit_scaled(method: Method, rows: Inputs, y: Numbers, learning_rate: float, iterations: int) -> object:
    return method.weights_and_bias(method.fit_scaled(rows, y, learning_rate, iterations))


def test_one_feature_is_the_worked_example(gradients: Function) -> None:
    """gradients matches the worked example"""
    assert gradients(ROWS, Y, [0.0], 0.0) == close_to(([-26.4], -8))
    assert gradients(ROWS, Y, [0.264], 0.08) == close_to(([-20.112], -6.256))


def test_each_weight_has_its_own_slope(gradients: Function, seed: str) -> None:
    """gradients gives a slope for each of several features"""
    for problem in _problems(seed):
        assert gradients(*problem) == close_to(gradients.derived(*problem))


def test_scaled_descent_reaches_the_best_line(fit_scaled: Function) -> None:
    """fit_scaled matches the worked example"""
    assert fit_scaled(ROWS, Y, 0.25, 25) == close_to(([0.6], 2.2))


def test_descends_on_standardised_columns(fit_scaled: Function, seed: str) -> None:
    """fit_scaled serves features of very different sizes with one rate"""
    for run in _runs(seed):
        assert fit_scaled(*run) == close_to(fit_scaled.derived(*run))


def _with_a_repeat(rows: list[list[float]]) -> list[list[float]]:
    return [*rows[:-1], rows[0]] if len(rows) > 5 else rows


@cache
def _problems(seed: str) -> list[tuple[Inputs, Numbers, Numbers, float]]:
    random = Random(seed)
    return [
        (
            _with_a_repeat([numbers(random, features, size, digits) for _ in range(count)]),
            numbers(random, count, size, digits),
            numbers(random, features, size, digits),
            numbers(random, 1, size, digits)[0],
        )
        for count, features, size, digits in ((1, 2, 3, 1), (2, 3, 0.6, 5), (3, 3, 3, 3), (5, 2, 3, 3), (23, 4, 3, 3))
    ]


@cache
def _runs(seed: str) -> list[tuple[Inputs, Numbers, float, int]]:
    """Too few steps to converge, so that the answer shows how it was reached."""
    random = Random(seed)
    runs: list[tuple[Inputs, Numbers, float, int]] = []
    for count, tops, y_size, rate, steps in (
        (3, (0.3, 3), 0.3, 0.45, 2),  # Small values and long steps show rounding.
        (4, (2,), 2, 0.1, 1),
        (5, (1, 100_000), 3, 0.1, 7),
        (23, (5, -40, 0.5), 9, 0.1, 4),
        (6, (2, 9), 4, 0.08, 25),
    ):
        rows = [list(row) for row in zip(*(spread_out(random, count, 0, top) for top in tops), strict=True)]
        y = numbers(random, count, y_size)
        runs.append((_with_a_repeat(rows), y, round(rate * random.uniform(0.6, 1), 3), steps))
    return runs
