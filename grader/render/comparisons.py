"""The runs that the course sets side by side."""

from collections.abc import Callable
from dataclasses import dataclass

from grader.maths.example import EXAMPLE
from grader.maths.runs import RIGHT, descent
from grader.render.plots import Run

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
