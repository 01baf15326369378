"""A learner's worksheet for an instructor's model, which follows from the dataset that they were issued.

Nothing else is stored, so whatever knows a learner's dataset knows all of their worksheets. It follows that a change to
what is drawn here changes worksheets that are in students' hands: a test holds it still.
"""

import math
from random import Random

from grader.errors import UnusableInput
from grader.maths.method import Method
from grader.maths.model import Numbers, flat
from grader.maths.points import Dataset
from grader.maths.worksheet import SECTIONS, SIZE, Worksheet
from grader.suites.own.design import Design
from grader.suites.own.inputs import Range

_RATES = (0.5, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001)
_FEATURES = 2  # Of a model that takes any number.
_CONSTANT_RANGE = (0.1, 0.4)
_LARGEST = 1000  # Beyond it, 1,234 could be read in two ways.
# The issued points themselves are tried first, and at last a worksheet that is merely sound will do.
_ON_ISSUED_POINTS, _TELLING, _SOUND = 30, 200, 1000


def draw_worksheet(design: Design, exercise_id: str, dataset: Dataset) -> Worksheet:
    random = Random(f"{exercise_id}: {' '.join(f'{each:g}' for each in (*dataset.x, *dataset.y))}")
    fits = design.domain.y is not None and not (design.domain.features or design.model.vectors or design.is_curved)
    for attempt in range(_SOUND):
        try:
            sheet = _draw(design, random, dataset if fits and attempt < _ON_ISSUED_POINTS else None)
            if (attempt >= _TELLING or _is_telling(sheet)) and _is_sound(sheet):
                return sheet
        except (ArithmeticError, TypeError, ValueError):
            continue
    raise UnusableInput(f"No points were found on which {exercise_id} can be worked by hand. Leave the worksheet out.")


def _draw(design: Design, random: Random, points: Dataset | None) -> Worksheet:
    model, domain = design.model, design.domain

    def number(within: Range | None) -> float:
        share = random.random()  # The one method that Python promises to keep as it is.
        if within is None:
            labels = model.labels or (0, 1)
            return labels[int(share * len(labels))]
        return round(within[0] + share * (within[1] - within[0]), 1) + 0.0

    def row(within: Range | None, count: int) -> list[float]:
        return [number(within) for _ in range(count)]

    features = _FEATURES if model.vectors else domain.features
    x = points.x if points else [row(domain.x, features) if features else number(domain.x) for _ in range(SIZE)]
    y = points.y if points else row(domain.y, SIZE)
    params = [
        row(domain.parameters, features) if name in model.vectors else number(domain.parameters)
        for name in model.parameters
    ]
    constants = {name: number(_CONSTANT_RANGE) for name in model.arguments[len(params) :]}
    method, start = Method(model.given([*params, *constants.values()], SIZE)), flat(*params)
    gradients, cost = method.gradients(x, y, start), method.cost(x, y, start)
    for rate in _RATES:
        if rate * max(map(abs, gradients)) <= 1 and method.cost(x, y, method.descend(start, gradients, rate)) < cost:
            inputs = tuple(f"x{'_' * bool(model.vectors)}{place + 1}" for place in range(features)) or ("x",)
            return Worksheet(
                method.model, x, y, start, rate, tuple(constants.items()), inputs, "cost", design.is_curved
            )
    raise ValueError("no step goes downhill")


def _path(sheet: Worksheet) -> list[Numbers]:
    """Where each iteration starts."""
    return [
        sheet.start,
        *Method(sheet.model).history(sheet.x, sheet.y, sheet.start, sheet.learning_rate, len(SECTIONS) - 1),
    ]


def _is_telling(sheet: Worksheet) -> bool:
    """Whether a mistake would show: no number drops out, each parameter moves, and points lie across each kink."""
    method = Method(sheet.model)
    slopes = [abs(each) for params in _path(sheet) for each in method.gradients(sheet.x, sheet.y, params)]
    return (
        {0, 1}.isdisjoint(sheet.start)
        and len(set(map(str, sheet.x))) == SIZE
        and len(set(sheet.y)) > 1
        and not (sheet.is_curved and max(map(abs, method.errors(sheet.x, sheet.y, sheet.start))) > 8)
        and min(slopes) >= max(0.05, 0.005 / sheet.learning_rate)
        and all(min(kink) < 0 < max(kink) for kink in method.kinks(sheet.x, sheet.y, sheet.start) if len(set(kink)) > 1)
    )


def _is_sound(sheet: Worksheet) -> bool:
    """Whether three decimals are enough: no rounding of a parameter may reach a kink, a pole or a sharp bend."""
    if not all(math.fabs(each) < _LARGEST for each in sheet.working()):
        return False
    method = Method(sheet.model)
    for params in _path(sheet):
        if any(abs(each) < 0.02 for kink in method.kinks(sheet.x, sheet.y, params) for each in kink):
            return False
        for moved in range(len(params)):
            # Uneven nudges, since a jump that is met in its very middle would look straight.
            nudged = (
                [each + nudge * (place == moved) for place, each in enumerate(params)] for nudge in (-0.002, 0, 0.004)
            )
            slopes = zip(*(method.gradients(sheet.x, sheet.y, each) for each in nudged), strict=True)
            if any(abs((2 * below + above) / 3 - at) > 0.002 for below, at, above in slopes):
                return False
    return True
