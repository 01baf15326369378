"""A model as plain Python functions. SymPy writes them: see derivation.py."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

Number: TypeAlias = Any  # A float when code is marked, a Fraction where a sheet needs exact values.
Numbers: TypeAlias = Sequence[Number]
Input: TypeAlias = Any  # One number, or a row of them for a model with several features.
Inputs: TypeAlias = Sequence[Input]


@dataclass(frozen=True)
class Model:
    """One point's prediction, loss and gradient. The last two take the point's error, so a wrong error carries over."""

    name: str
    parameters: tuple[str, ...]
    squared_loss: bool
    predict: Callable[[Input, Numbers], Number]
    loss: Callable[[Input, Number, Numbers], Number]
    gradient: Callable[[Input, Number, Numbers], Numbers]


def exp(power: float) -> float:
    """Saturates where math.exp would overflow, so a sigmoid far from zero comes out as 0 or 1."""
    return math.exp(min(power, 700))
