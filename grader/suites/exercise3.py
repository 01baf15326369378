"""Exercise 3: the update rule, and one step that applies it to both parameters."""

from grader.maths.method import Method
from grader.maths.mistakes.descent import ASCENT
from grader.maths.model import Numbers
from grader.suites.data import MANY_POINTS, X, Y, problems
from grader.suites.spec import Function, answer, close_to


@answer(rules_out=(ASCENT,))
def update(method: Method, param: float, gradient: float, learning_rate: float) -> object:
    return method.update(param, gradient, learning_rate)


@answer(returns=("w", "b"))
def step(method: Method, x: Numbers, y: Numbers, w: float, b: float, learning_rate: float) -> object:
    return method.step(x, y, (w, b), learning_rate)


def test_updates_of_the_worked_example(update: Function) -> None:
    """update matches the worked example"""
    assert update(0.0, -26.4, 0.01) == close_to(0.264)
    assert update(0.08, -6.256, 0.01) == close_to(0.14256)


def test_a_parameter_moves_against_its_gradient(update: Function, seed: str) -> None:
    """update moves against any gradient, at any rate"""
    for x, y, w, _, rate in problems(seed):
        gradient = y[0] if len(x) == MANY_POINTS else x[len(x) // 2]  # One is large, and one is 0.
        assert update(w, gradient, rate) == close_to(update.derived(w, gradient, rate))


def test_steps_of_the_worked_example(step: Function) -> None:
    """step matches the worked example"""
    assert step(X, Y, 0.0, 0.0, 0.01) == close_to((0.264, 0.08))
    assert step(X, Y, 0.264, 0.08, 0.01) == close_to((0.46512, 0.14256))


def test_both_parameters_move_from_the_same_gradients(step: Function, seed: str) -> None:
    """step moves both parameters downhill on other data"""
    for problem in problems(seed):
        assert step(*problem) == close_to(step.derived(*problem))
