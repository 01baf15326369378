"""The faulty line, and the mistake, in an instructor's own exercise."""

import pytest

from grader.curriculum.course import Exercise, KnownMistake
from grader.submission import Submission
from tests.own.suites import materials

SOLUTION = """
import numpy as np

def gradient(X, y, theta, lam):
    residual = X @ theta - y
    slope = 2 * X.T @ residual / len(y)
    return slope + lam * theta

def descend(X, y, rate, steps):
    theta = np.zeros(X.shape[1])
    for _ in range(steps):
        theta = theta - rate * gradient(X, y, theta, 0)
    return theta

def table(a, b):
    return np.outer(a, b)

class Unit:
    def __init__(self, w):
        self.w = w
    def learn(self, x, y):
        error = self.w * x - y
        self.w -= 0.1 * error * x
"""
TESTS = """
import numpy as np
from ridge import *

SECRET = np.random.default_rng(3)
X, Y, THETA = SECRET.normal(size=(7, 3)), SECRET.normal(size=7), SECRET.normal(size=3)

def test_gradient():
    assert np.allclose(gradient(X, Y, THETA, 0.3), (X @ THETA - Y) @ X * 2 / 7 + 0.3 * THETA)

def test_descend():
    first = 0.1 * 2 / 7 * Y @ X
    assert np.allclose(descend(X, Y, 0.1, 2), first - 0.1 * 2 / 7 * (X @ first - Y) @ X)

def test_table():
    assert np.array_equal(table(THETA, Y), THETA[:, None] * Y)

def test_Unit():
    unit = Unit(1.7)
    unit.learn(0.6, 2.9)
    assert np.isclose(unit.w, 1.7 - 0.1 * (1.7 * 0.6 - 2.9) * 0.6)
"""
NO_PENALTY = KnownMistake("no-penalty", "The penalty has a slope too.", SOLUTION.replace(" + lam * theta", "").encode())


def failure(*arguments, **fields):
    return failures(*arguments, **fields)[0]


def failures(marker, old, new, solution=SOLUTION, **fields):
    assert old in SOLUTION
    suite = materials({"test_ridge.py": TESTS})
    exercise = Exercise("ridge", "ridge", "code", suite=suite, stub=SOLUTION, solution=solution.encode(), **fields)
    report = marker.mark(Submission({"ridge.py": SOLUTION.replace(old, new).encode()}), [exercise]).exercises[0]
    return [each for each in report.checks if each.is_wrong]


@pytest.mark.parametrize(
    ("old", "new", "line", "mistakes"),
    [
        ("X @ theta - y", "y - X @ theta", 5, ["sign-flipped"]),
        ("2 * X.T", "X.T", 6, ["missing-factor-2"]),
        (" / len(y)", "", 6, ["sum-not-mean"]),
        (" + lam * theta", "", 6, ["missing-term"]),
        ("theta - rate", "theta + rate", 12, ["ascent"]),
        ("range(steps)", "range(steps - 1)", 11, ["off-by-one-iterations"]),
        ("np.outer(a, b)", "np.outer(b, a)", 16, ["transposed-matrix"]),
        ("X @ theta - y", "np.tanh(X @ theta * 3) - y / 5", 5, []),
        ("error * x\n", "error * y\n", 23, []),
        ("2 * X.T @", "2 * X @", 6, []),
    ],
)
def test_the_line_and_the_general_mistakes_come_from_the_solution_and_the_suite(marker, old, new, line, mistakes):
    check = failure(marker, old, new)
    assert (check.line, check.excerpt[-1].number, check.mistakes) == (line, line, mistakes)


def test_a_function_that_relies_on_a_wrong_one_is_sent_there(marker):
    first, second = failures(marker, "2 * X.T", "X.T")
    assert (second.line, second.function, second.excerpt) == (first.line, "gradient", [])
    assert second.details["Cause"].startswith("descend relies on gradient")


@pytest.mark.parametrize(
    ("old", "new", "seen"),
    [
        ("2 * X.T", "3 * X.T", "your result is 3 * X.T @ (X @ theta - y) / len(y) + lam * theta."),
        ("range(steps)", "range(steps - 1)", "theta is right on each of your 1 step, but the loop should not end"),
        (
            "gradient(X, y, theta, 0)",
            "gradient(X, y, theta * 3, 0)",
            "theta is right for 1 step, and not after step 2.",
        ),
    ],
)
def test_what_the_code_computes_and_how_far_its_loop_is_right_are_said(marker, old, new, seen):
    assert seen in failure(marker, old, new).details["Seen"]


def test_a_function_that_passes_its_tests_is_not_blamed(marker):
    source = ("theta - rate * gradient(X, y, theta, 0)", "theta - rate * gradient(X, y, theta, 0) * -1.0")
    assert failure(marker, *source).line == 12


def test_a_wrong_solution_that_crashes_names_only_the_same_crash(marker):
    star = KnownMistake(
        "star", "That is no matrix product.", SOLUTION.replace("X.T @ residual", "X * residual").encode()
    )
    assert failure(marker, "2 * X.T @ residual", "X * residual * 2", mistakes=(star,)).mistakes == ["star"]
    assert failure(marker, "2 * X.T @ residual", "X.T @ residual[9]", mistakes=(star,)).mistakes == []


def test_the_call_that_is_shown_is_the_tests_though_the_code_changes_the_suites_arrays(marker):
    tests = "import numpy as np\nfrom ridge import *\nW, G = np.array([1.5, 2.5]), np.array([3.0, 4.0])\n"
    tests += "def test_move():\n    assert np.allclose(move(W, G), [1.2, 2.1])\n"
    right = "def move(w, g):\n    w -= 0.1 * g\n    return w\n"
    exercise = Exercise("ridge", "", "code", suite=materials({"test_a.py": tests}), stub=right, solution=right.encode())
    [check] = marker.mark(Submission({"ridge.py": right.replace("-=", "+=").encode()}), [exercise]).exercises[0].checks
    assert (check.details["Call"], check.line, check.verified) == (
        "move(w=array([1.5, 2.5]), g=array([3, 4]))",
        2,
        True,
    )


def test_nothing_shown_is_of_the_solution_or_the_test(marker):
    secret = SOLUTION.replace("residual", "my_secret_name")
    check = failure(marker, "2 * X.T @ residual / len(y)", "X.T @ residual / 3.5 / 5", secret)
    assert "residual = " in check.message and "which is right" in check.message
    assert not any(each in check.message for each in ("my_secret_name", "len(y)", "SECRET", "Expected"))


def test_without_a_solution_the_tests_alone_verify_a_line(marker):
    check = failure(marker, "error * x\n", "error * y\n", solution="")
    assert (check.line, check.verified) == (23, True)


def test_an_instructors_mistake_is_named_by_behaviour_and_only_then(marker):
    alike = failure(marker, "slope + lam * theta", "np.array(slope) * 1", mistakes=(NO_PENALTY,))
    assert (alike.mistakes, alike.details["Mistake"]) == (["no-penalty"], "The penalty has a slope too.")
    assert failure(marker, "lam * theta", "lam * theta**3", mistakes=(NO_PENALTY,)).mistakes == []


def test_an_error_after_many_calls_keeps_its_own_line(marker):
    source = "def f(x):\n    return 1 / x\ndef g(x):\n    return [1][x]\n"
    test = """import pytest, two
def test_both():
    pytest.raises(ZeroDivisionError, two.f, 0)
    assert all(two.g(x) for x in [0] * 20 + [1])
"""
    exercise = Exercise("two", "two", "code", suite=materials({"test_two.py": test}), stub=source)
    [check] = marker.mark(Submission({"two.py": source.encode()}), [exercise]).exercises[0].checks
    assert (check.status, check.line) == ("failed", 4)


def test_a_search_is_shorter_where_each_try_calls_back_among_many_shared_values(marker, tmp_path):
    def calls_among(count):
        tests = (
            f"from ridge import *\nLOG = open({str(tmp_path / str(count))!r}, 'wb', buffering=0)\n"
            f"ROWS = [[] for _ in range({count})]\ndef test_total():\n"
            "    assert total(ROWS, lambda x: LOG.write(b'.') * x) == 1234.5\n"
        )
        answer = "def total(rows, f):\n    return sum(f(x + 1) * 2 - x / 3 for x in range(20))\n"
        exercise = Exercise("ridge", "", "code", suite=materials({"test_a.py": tests}), stub=answer)
        assert marker.mark(Submission({"ridge.py": answer.encode()}), [exercise]).exercises[0].checks[0].line == 2
        return (tmp_path / str(count)).stat().st_size

    assert 2 * calls_among(1000) < calls_among(1)


def test_no_edit_has_a_tests_function_work_on_whole_numbers_that_explode(marker, tmp_path):
    tests = f"""
        from ridge import *
        def slope(x):
            if type(x) is int and x.bit_length() > 200_000:
                open({str(tmp_path / "exploded")!r}, "x")
                return 0
            return 3 * x**2 - 27
        def test_it():
            assert descend(slope, 1)[0] == 3
    """
    answer = "def descend(slope, x):\n    for _ in range(30):\n        x = x - 0.01 * slope(x)\n    return x\n"
    exercise = Exercise("ridge", "", "code", suite=materials({"test_a.py": tests}), stub=answer)
    assert marker.mark(Submission({"ridge.py": answer.encode()}), [exercise]).exercises[0].checks[0].line
    assert not any(tmp_path.iterdir())
