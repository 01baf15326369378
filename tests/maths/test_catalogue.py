"""A mistake's entry is the only place that knows of it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from grader.curriculum.course import find_exercise
from grader.marking.kinds import stub_bytes
from grader.maths.datasets import draw_dataset
from grader.maths.mistakes import CATALOGUE
from grader.maths.points import EXAMPLE
from tests.worksheet.learners import scaled, typed, work

ROOT = Path(__file__).parents[2]
ENTRY = """
from grader.maths.mistakes.entry import GRADIENTS, times

TRIPLED = Mistake("tripled", "Tripled", "The gradients are tripled.", "Count.", times(GRADIENTS, lambda n: 3), {})
"""
ANSWERS = {
    "exercise2.py": b"""
def gradients(x, y, w, b):
    errors = [w * xi + b - yi for xi, yi in zip(x, y)]
    return 6 * sum(e * xi for e, xi in zip(errors, x)) / len(x), 6 * sum(errors) / len(x)
""",
    "exercise4.txt": b"mse = mean(error^2)\ndw = 6 * mean(error * x)\ndb = 6 * mean(error)\n",
    "exercise5.txt": typed(work(EXAMPLE, scaled(3, "dw", "db"))),
}


@pytest.fixture
def with_entry(tmp_path):
    """Runs Python on a copy of the package that has this text added to its catalogue, and no other change."""
    for folder in ("grader", "exercises"):
        shutil.copytree(ROOT / folder, tmp_path / folder)

    def run(entry, *arguments):
        catalogue = Path("grader/maths/mistakes/slips.py")
        (tmp_path / catalogue).write_bytes((ROOT / catalogue).read_bytes() + entry.encode())
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        result = subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert not result.stderr
        return result.stdout

    return run


@pytest.fixture
def named(with_entry, tmp_path):
    def check(entry, answers):
        (tmp_path / "work").mkdir(exist_ok=True)
        for file, data in answers.items():
            (tmp_path / "work" / file).write_bytes(data)
        report = json.loads(with_entry(entry, "-m", "grader", "check", "--dir", "work", "--format", "json"))
        names = {each["id"]: {id for one in each["checks"] for id in one["mistakes"]} for each in report["exercises"]}
        return [names[Path(file).stem] for file in answers]

    return check


def test_one_new_entry_is_named_in_code_formulas_and_a_worksheet(named):
    assert not any("tripled" in each for each in named("", ANSWERS))
    assert named(ENTRY.format(""), ANSWERS) == [{"tripled"}] * 3


def test_an_entry_says_where_it_applies(named):
    found = named(ENTRY.format("tried_in=('formulas',)"), ANSWERS)
    assert ["tripled" in each for each in found] == [False, True, False]


def test_an_entry_brings_its_own_detectors(named):
    entries = """
TEXT = Mistake("text", "Text", "It is text.", "Return numbers.", in_behaviour=lambda seen: seen.calls[0].value == "?")
NO_MATHS = Mistake("no-maths", "No maths", "It is not imported.", "Import it.", in_call=raises("name 'math'"))
"""
    answers = {
        "exercise2.py": b"def gradients(x, y, w, b):\n    return '?'\n",
        "exercise6.py": stub_bytes(find_exercise("6"), None).replace(b"raise NotImplementedError", b"return math.pi"),
    }
    assert named(entries, answers) == [{"text"}, {"no-maths"}]


def test_an_entry_that_shows_on_any_dataset_changes_no_draw(with_entry):
    script = "from grader.maths.datasets import draw_dataset; print([draw_dataset(str(seed)) for seed in range(20)])"
    assert with_entry(ENTRY.format(""), "-c", script).strip() == repr([draw_dataset(str(seed)) for seed in range(20)])


def test_no_marker_names_a_mistake():
    markers = [
        *ROOT.glob("grader/marking/**/*.py"),
        *ROOT.glob("grader/formulas/*.py"),
        *ROOT.glob("grader/maths/*.py"),
    ]
    for path in markers:
        text = path.read_text(encoding="utf-8")
        assert not [id for id in CATALOGUE if f'"{id}"' in text], path
        assert text.count("grader.maths.mistakes.") == text.count("grader.maths.mistakes.entry"), path
