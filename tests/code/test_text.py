"""The layout of a report in the terminal."""

import re

from click import unstyle

from grader.render.text import render, render_exercise
from grader.report import ExerciseReport, Report
from tests.code.corpus import SOLUTIONS, mark


def test_columns_fit_the_longest_id():
    exercises = [ExerciseReport(id, "title", "passed", 10, 10, []) for id in ("exercise1", "ridge_regression_formulas")]
    lines = unstyle(render(Report(None, 20, 20, exercises))).splitlines()
    assert lines[0].index("passed") == lines[1].index("passed")


def test_one_habit_on_the_worksheet_is_explained_once(marker):
    flipped = re.sub(r"(error_\d *= *)-", r"\1", SOLUTIONS["exercise5.txt"].decode())
    text = unstyle(render_exercise(mark(marker, "5", {"exercise5.txt": flipped})))
    assert text.count("Mistake") == 1
    assert "Also in   iteration 1: error_2;" in text
