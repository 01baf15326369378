"""Forms that only an instructor's model has: its loss may carry a penalty, and its bias may have any name."""

from collections.abc import Callable, Container
from math import isclose

from grader.maths.method import Change, Method
from grader.maths.model import Input, Inputs, Model, Number, Numbers

Stage = Callable[..., Number]


def _is_own(model: Model) -> bool:
    return model.name == "own"


def _is_own_and_squared(model: Model) -> bool:
    return _is_own(model) and model.squared_loss


def gradients_apart(wrong: Callable[[Number, Number, int], Number], squared: bool = False) -> Change:
    """`wrong(fit, penalty, n)`, where the penalty is what remains of a gradient when there is no error."""

    def gradients(method: Method, right: Stage, xs: Inputs, ys: Numbers, params: Numbers) -> Numbers:
        pairs = zip(right(xs, ys, params), method.model.gradient(xs[0], 0, params), strict=True)
        return [wrong(whole - penalty, penalty, len(xs)) for whole, penalty in pairs]

    return Change("gradients", gradients, _is_own_and_squared if squared else _is_own)


def cost_apart(wrong: Callable[[Number, Number, int], Number]) -> Change:
    def cost(method: Method, right: Stage, xs: Inputs, ys: Numbers, params: Numbers) -> Number:
        penalty = method.model.loss(xs[0], 0, params)
        return wrong(right(xs, ys, params) - penalty, penalty, len(xs))

    return Change("cost", cost, _is_own_and_squared)


def _without(index: int, params: Numbers) -> Numbers:
    return [0 if place == index else each for place, each in enumerate(params)]


def _bias(model: Model, x: Input, params: Numbers) -> int:
    """The place of the parameter that is simply added to the prediction."""
    for index in (len(params) - 1, 0):
        if isclose(model.predict(x, _without(index, params)) + params[index], model.predict(x, params), abs_tol=1e-12):
            return index
    raise LookupError("the model has no bias")


def _like_the_bias(places: Container[int]) -> Change:
    def slopes(method: Method, right: Stage, x: Input, y: Number, params: Numbers) -> Numbers:
        terms, penalties = right(x, y, params), method.model.gradient(x, 0, params)
        bias = _bias(method.model, x, params)
        flat = terms[bias] - penalties[bias]
        return [flat + penalties[index] if index in places else term for index, term in enumerate(terms)]

    return Change("slopes", slopes, _is_own)


WITHOUT_BIAS = Change(
    "prediction", lambda m, right, x, params: right(x, _without(_bias(m.model, x, params), params)), _is_own
)
LIKE_THE_BIAS = tuple(map(_like_the_bias, (range(100), [0], [1], [2])))
