"""Decides with SymPy whether a formula equals the derived one for every n.

Both become a ratio of polynomials in the parameters, n and sums of monomials such as Σx²y. For enough points those are
independent of each other, so the two formulas are equal exactly when the ratios are.
"""

from typing import Any, TypeAlias

import sympy

from grader.maths.derivation import Definition, Expr, y
from grader.maths.formulas.tree import (
    COUNT,
    ERROR,
    ONES,
    PREDICTION,
    TARGET,
    Call,
    Item,
    Node,
    Number,
    Operation,
    Place,
    Power,
    Sum,
    Symbol,
)

Polynomial: TypeAlias = Any
Ratio: TypeAlias = tuple[Polynomial, Polynomial]  # Never cancelled: finding a common factor is the slow part.

_MOST_SUMS = 24


class _NotARatio(Exception):
    """The formula has a root, a function, a part of the points, or a point's value under a fraction line."""


class Prover:
    def __init__(self, definition: Definition) -> None:
        per_point = (*definition.inputs, y)
        symbols = (*per_point, *definition.parameters, sympy.Symbol(COUNT), *sympy.symbols(f"sum:{_MOST_SUMS}"))
        self._ring, *generators = sympy.ring(symbols, sympy.QQ)
        self._per_point, self._sums = len(per_point), generators[-_MOST_SUMS:]
        self._names = dict(zip(map(str, symbols), generators, strict=True))
        self._derived = [self._polynomial(each) for each in (definition.point_loss(), *definition.point_gradient())]
        if (prediction := self._polynomial(definition.prediction)) is not None:
            self._names |= {PREDICTION: prediction, ERROR: prediction - self._names[TARGET], ONES: self._ring.one}

    def equals(self, formula: Node, entry: int) -> bool | None:
        """None if one of the two is not such a ratio."""
        if self._derived[entry] is None or PREDICTION not in self._names:
            return None
        sums = {(0,) * self._per_point: self._names[COUNT]}
        try:
            right = self._sum(self._derived[entry], sums)
            top, bottom = self._ratio(formula, None, sums)
        except _NotARatio:
            return None
        return bool(bottom and top * self._names[COUNT] == right * bottom)

    def _polynomial(self, expression: Expr) -> Polynomial | None:
        try:
            return self._ring.from_expr(sympy.nsimplify(expression, rational=True))
        except ValueError:
            return None

    def _ratio(self, node: Node, index: str | None, sums: dict[tuple[int, ...], Polynomial]) -> Ratio:
        match node:
            case Number(value):
                return self._ring(value.numerator), self._ring(value.denominator)
            case Symbol(name):
                return self._names[name], self._ring.one
            case Item(name, place) if index and place == Place(index):
                return self._names[name], self._ring.one
            case Call("-", body):
                top, bottom = self._ratio(body, index, sums)
                return -top, bottom
            case Power(body, exponent) if exponent.denominator == 1 and exponent:
                top, bottom = self._ratio(body, index, sums)[:: 1 if exponent > 0 else -1]
                return top ** abs(exponent.numerator), bottom ** abs(exponent.numerator)
            case Operation(operator, left, right) if operator != "//":
                return _combined(operator, self._ratio(left, index, sums), self._ratio(right, index, sums))
            case Sum(body, own_index, mean=mean) if node.is_whole:
                top, bottom = self._ratio(body, own_index, sums)
                if not any(any(powers[: self._per_point]) for powers in bottom):
                    return self._sum(top, sums), bottom * self._names[COUNT] if mean else bottom
        raise _NotARatio

    def _sum(self, term: Polynomial, sums: dict[tuple[int, ...], Polynomial]) -> Polynomial:
        """Over all the points. `sums` gives each monomial's sum a symbol of its own, as it is met."""
        factors: dict[tuple[int, ...], dict[tuple[int, ...], Any]] = {}
        for powers, coefficient in term.items():
            rest = (0,) * self._per_point + powers[self._per_point :]
            factors.setdefault(powers[: self._per_point], {})[rest] = coefficient
        for monomial in factors.keys() - sums.keys():
            if len(sums) == _MOST_SUMS:
                raise _NotARatio
            sums[monomial] = self._sums[len(sums)]
        return sum((self._ring.from_dict(factor) * sums[each] for each, factor in factors.items()), self._ring.zero)


def _combined(operator: str, left: Ratio, right: Ratio) -> Ratio:
    (top, bottom), (other_top, other_bottom) = left, right[:: -1 if operator == "/" else 1]
    if operator in "*/":
        return top * other_top, bottom * other_bottom
    other_top = other_top if operator == "+" else -other_top
    return top * other_bottom + other_top * bottom, bottom * other_bottom
