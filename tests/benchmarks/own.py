"""A class on an instructor's own NumPy suite, beside plain pytest run once for each student, with verdicts checked."""

import json
import random
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.benchmarks.cohort import write
from tests.benchmarks.processes import ENVIRONMENTS, WORKERS, Job, run

SMALL, LARGE = (100, 5), (500, 3073)  # The second is 12 MB of floats.

ANSWER = """
import numpy as np

AUTHOR = "{author}"

def predict(X, w, b):
    return X @ w + b

def cost(X, y, w, b):
    return np.mean((predict(X, w, b) - y) ** 2) / 2

def gradients(X, y, w, b):
    error = predict(X, w, b) - y
    return {{"w": {factor} * X.T @ error / len(y), "b": {factor} * error.mean()}}

def descend(X, y, rate=0.1, steps=10):
    w, b = np.zeros(X.shape[1]), 0.0
    for _ in range(steps):
        slopes = gradients(X, y, w, b)
        w, b = w - rate * slopes["w"], b - rate * slopes["b"]
    return w, b
"""
# Other right ways to write its lines. Many round otherwise, so that the answers differ in their last bits.
WAYS = {
    "X @ w + b": ["np.dot(X, w) + b", "b + X.dot(w)", "(X * w).sum(axis=1) + b"],
    "np.mean((predict(X, w, b) - y) ** 2) / 2": [
        "np.sum((predict(X, w, b) - y) ** 2) / (2 * len(y))",
        "1 / (2 * len(y)) * np.sum(np.square(y - predict(X, w, b)))",
        "float(np.linalg.norm(predict(X, w, b) - y) ** 2 / 2 / len(y))",
    ],
    "X.T @ error / len(y)": [
        "np.dot(error, X) / len(y)",
        "(1 / len(y)) * (X.T @ error)",
        "np.mean(X.T * error, axis=1)",
    ],
    "error.mean()": ["np.sum(error) / len(y)", "(1 / len(y)) * error.sum()", "np.mean(error)"],
}
STUB = "".join(
    f"def {head}:\n    raise NotImplementedError\n"
    for head in ("predict(X, w, b)", "cost(X, y, w, b)", "gradients(X, y, w, b)", "descend(X, y, rate=0.1, steps=10)")
)
SUITE = """
import numpy as np
import pytest

from linreg import cost, descend, gradients, predict

@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    X = rng.random({shape})
    return X, rng.random(len(X)), rng.random(X.shape[1])

@pytest.mark.parametrize("b", [0, -1.5])
def test_predict(data, b):
    X, _, w = data
    np.testing.assert_allclose(predict(X, w, b), X @ w + b)

def test_cost_of_a_perfect_fit():
    assert cost(np.eye(2), np.array([1.0, 2.0]), np.array([1.0, 2.0]), b=0) == pytest.approx(0)

@pytest.mark.parametrize("b", [0, 2])
def test_cost(data, b):
    X, y, w = data
    assert cost(X, y, w, b) == pytest.approx(np.sum((X @ w + b - y) ** 2) / len(y) / 2)

def test_gradients_have_their_shapes(data):
    X, y, w = data
    assert gradients(X, y, w, 0)["w"].shape == w.shape

@pytest.mark.parametrize("b", [0, 2])
def test_gradients(data, b):
    X, y, w = data
    slopes = gradients(X, y, w, b)
    np.testing.assert_allclose(slopes["w"], (X @ w + b - y) @ X / len(y))
    assert slopes["b"] == pytest.approx(np.mean(X @ w + b - y))

def test_descend_takes_one_step(data):
    X, y, _ = data
    w, b = descend(X, y, rate=0.01, steps=1)
    np.testing.assert_allclose(w, 0.01 * y @ X / len(y))

def test_descend_finds_a_line():
    w, b = descend(np.array([[0.0], [1.0]]), np.array([1.0, 3.0]), rate=0.5, steps=200)
    assert (w[0], b) == pytest.approx((2, 1), abs=1e-3)
"""


def answer_of(student, is_wrong, varies):
    text, draw = ANSWER.format(author=student, factor=2 if is_wrong else 1), random.Random(student)
    for usual, others in WAYS.items() if varies else ():
        text = text.replace(usual, draw.choice([usual, *others]))
    return text


def whole_class(shape, size, varies=False, sample=24, gdgrade=ENVIRONMENTS / "gdgrade/bin/gdgrade", pytest=None):
    """Students a second. A third are wrong. Each run of plain pytest stands alone, so a sample gives its rate."""
    pytest = pytest or ENVIRONMENTS / "pytest/bin/pytest"
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(WORKERS) as pool:
        root, suite = Path(scratch), SUITE.format(shape=shape)
        is_wrong = {f"s{number:04}": number % 3 == 2 for number in range(size)}
        for student, wrong in is_wrong.items():
            answer = answer_of(student, wrong, varies)
            write(root / "class" / student / "linreg.py", answer)
            write(root / "plain" / student / "linreg.py", answer)
            write(root / "plain" / student / "test_linreg.py", suite)
        run(Job([gdgrade, "new", "hw", "--exercises", "1"], root))
        write(root / "hw/assignment.toml", "[exercises]\nlinreg = 10\n")
        files = {"exercise.toml": 'title = "linreg"', "linreg.py": STUB, "test_linreg.py": suite}
        for path, text in (files | {"solutions/linreg.py": ANSWER.format(author="", factor=1)}).items():
            write(root / "hw/exercises/linreg" / path, text)

        some, start = list(is_wrong)[:sample], time.perf_counter()
        results = list(pool.map(run, [Job([pytest, "-q", "--tb=line"], root / "plain" / each) for each in some]))
        plain = len(some) / (time.perf_counter() - start)
        assert [each.code for each in results] == [is_wrong[each] for each in some], results[0].out

        result = run(Job([gdgrade, "grade", "hw", "class", "--out", "out"], root))
        assert result.code == 0, result.out
        for student, wrong in is_wrong.items():
            assert json.loads((root / f"out/reports/{student}.json").read_text())["score"] == (5 if wrong else 10)
    return {"gdgrade": size / result.wall, "pytest": plain}
