import shutil
from pathlib import Path

import pytest

SOLUTIONS = Path(__file__).parents[2] / "solutions"


@pytest.fixture
def course(gdgrade, tmp_path):
    """The answers folder of a fresh `init`."""
    assert gdgrade("init", tmp_path / "course").exit_code == 0
    return tmp_path / "course" / "exercises"


@pytest.fixture
def solve(course):
    def copy(*numbers):
        for number in numbers:
            [solution] = SOLUTIONS.glob(f"exercise{number}.*")
            shutil.copy(solution, course)

    return copy


@pytest.fixture
def write_step(course):
    """Writes an exercise 3 that imports exercise 2, with `param <sign> rate * gradient` as its update."""

    def write(sign, name="exercise3.py"):
        (course / name).write_text(
            "from exercise2 import gradients\n"
            f"def update(param, gradient, learning_rate):\n    return param {sign} learning_rate * gradient\n"
            "def step(x, y, w, b, learning_rate):\n    dw, db = gradients(x, y, w, b)\n"
            "    return update(w, dw, learning_rate), update(b, db, learning_rate)\n"
        )

    return write
