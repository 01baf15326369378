"""Works a formula out on given points, to far more digits than any comparison uses."""

import decimal
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

from grader.maths.formulas.functions import ARITHMETIC
from grader.maths.formulas.tree import COUNT, Call, Item, Node, Number, Operation, Place, Power, Sum, Symbol

# Unlike fractions, decimals cannot grow: each step takes the same short time, whatever was typed.
PRECISION = decimal.Context(prec=70, Emin=-999, Emax=999)

_FUNCTIONS: dict[str, Callable[[Decimal], Decimal]] = {
    "-": lambda value: -value,
    "abs": abs,
    "int": lambda value: value.to_integral_value(decimal.ROUND_DOWN),
    "exp": Decimal.exp,
    "log": Decimal.ln,
    "sinh": lambda value: (value.exp() - (-value).exp()) / 2,
    "cosh": lambda value: (value.exp() + (-value).exp()) / 2,
    "sech": lambda value: 2 / (value.exp() + (-value).exp()),
    "tanh": lambda value: 1 - 2 / ((2 * value).exp() + 1),
    "sigmoid": lambda value: 1 / (1 + (-value).exp()),
}


@dataclass(frozen=True)
class Values:
    """Each point stands for so many `copies` of itself, which lets a few points try a very large n."""

    parameters: Mapping[str, Decimal]
    items: Mapping[str, Sequence[Decimal]]
    points: int
    copies: int = 1


def as_decimal(number: Fraction | float) -> Decimal:
    return PRECISION.divide(*number.as_integer_ratio())


def evaluate(formula: Node, values: Values) -> Decimal | None:
    """None where the formula has no value: it divides by zero, say, or asks for a point that is not there."""
    try:
        with decimal.localcontext(PRECISION):
            result = _value(formula, values, {"": 0, COUNT: values.points})
    except (ArithmeticError, LookupError):
        return None
    return result if result.is_finite() else None


def _value(node: Node, values: Values, indices: dict[str, int]) -> Decimal:
    def position(place: Place) -> int:
        if not 1 <= (number := indices[place.start] + place.offset) <= values.points:
            raise IndexError(number)
        return number

    match node:
        case Item(name, place):
            if place is None:
                raise LookupError(name)
            return values.items[name][position(place) - 1]
        case Operation("//", left, right):
            return (_value(left, values, indices) / _value(right, values, indices)).to_integral_value(
                decimal.ROUND_FLOOR
            )
        case Operation(operator, left, right):
            result: Decimal = ARITHMETIC[operator](_value(left, values, indices), _value(right, values, indices))
            return result
        case Symbol(name):
            return Decimal(values.points * values.copies) if name == COUNT else values.parameters[name]
        case Number(number):
            return as_decimal(number)
        case Power(body, exponent):
            base = _value(body, values, indices)
            return base.sqrt() if exponent == Fraction(1, 2) else base ** as_decimal(exponent)
        case Call(function, body):
            return _FUNCTIONS[function](_value(body, values, indices))
        case Sum(body, index, first, last, mean):
            numbers = range(position(first), position(last) + 1)
            total = sum((_value(body, values, indices | {index: number}) for number in numbers), Decimal())
            return total / len(numbers) if mean else total * values.copies
