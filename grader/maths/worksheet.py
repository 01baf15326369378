"""Two iterations by hand on five points, for any model: the cells, and their values."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import repeat
from typing import Any

from grader.maths.derived import LINE
from grader.maths.method import Change, Method
from grader.maths.model import Inputs, Model, Number, Numbers
from grader.maths.points import EXAMPLE, Dataset

SIZE = len(EXAMPLE.x)
SECTIONS = ("iteration 1", "iteration 2")
PREDICTIONS = tuple(f"y_hat_{index}" for index in range(1, SIZE + 1))
ERRORS = tuple(f"error_{index}" for index in range(1, SIZE + 1))
TOLERANCE = 0.00051


@dataclass(frozen=True)
class Worksheet:
    """What one learner is asked to work out."""

    model: Model  # Of flat parameters.
    x: Inputs
    y: Numbers
    start: Numbers
    learning_rate: Number
    constants: tuple[tuple[str, float], ...] = ()
    inputs: tuple[str, ...] = ("x",)
    cost: str = "mse"
    is_curved: bool = False  # Its prediction has more than sums, products and kinks, such as an exponential.

    @classmethod
    def of_the_line(cls, dataset: Dataset) -> "Worksheet":
        return cls(LINE, dataset.x, dataset.y, (dataset.w, dataset.b), dataset.learning_rate)

    @property
    def gradients(self) -> tuple[str, ...]:
        return tuple(f"d{name}" for name in self.model.parameters)

    @property
    def cells(self) -> tuple[str, ...]:
        """Of one iteration."""
        return *PREDICTIONS, *ERRORS, self.cost, *self.gradients, *self.model.parameters

    @property
    def names(self) -> tuple[str, ...]:
        return _in_sections(self.cells)

    @property
    def columns(self) -> dict[str, Numbers]:
        """The points, as they are printed."""
        inputs = [self.x] if self.inputs == ("x",) else zip(*self.x, strict=True)
        return {**dict(zip(self.inputs, inputs, strict=True)), "y": self.y}

    def working(self, method: Method | None = None) -> Iterator[Number]:
        """The value of each of `names` in turn, worked out only as far as it is asked for."""
        method, xs, ys, params = method or Method(self.model), self.x, self.y, list(self.start)
        path = method.path(repeat((xs, ys)), params, self.learning_rate)
        for _ in SECTIONS:
            yield from method.predictions(xs, params)
            yield from (error * self.model.error_sign for error in method.errors(xs, ys, params))
            yield method.cost(xs, ys, params)
            yield from method.gradients(xs, ys, params)
            params = list(next(path))
            yield from params

    def answers(self, changes: Sequence[Change] = ()) -> dict[str, dict[str, Any]]:
        """By section and cell. With changes, as somebody who makes that mistake has them."""
        values = self.working(Method(self.model, changes))
        return {section: {cell: next(values) for cell in self.cells} for section in SECTIONS}


@cache
def _in_sections(cells: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(f"{section}: {cell}" for section in SECTIONS for cell in cells)
