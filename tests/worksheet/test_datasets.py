from statistics import correlation, linear_regression

import pytest

from grader.maths.datasets import NAMES, answers, draw_dataset
from grader.maths.points import EXAMPLE
from grader.maths.worksheet import TOLERANCE
from tests.worksheet.learners import MISTAKES, dot, work


@pytest.fixture(scope="module")
def cohort():
    taken = {}
    for student in range(500):
        taken[draw_dataset(f"student {student}", taken)] = student
    return list(taken)


def test_a_seed_gives_the_same_points_in_every_version_of_python():
    dataset = draw_dataset("ada")
    assert (dataset.x, dataset.y) == ((1, 4, 5, 8, 9), (18, 15, 7, 4, 3))


def test_taken_points_are_passed_over():
    first = draw_dataset("ada")
    assert draw_dataset("ada", {first}) != first


def test_no_two_students_are_one_misread_number_apart(cohort):
    numbers = [dataset.x + dataset.y for dataset in cohort]
    assert len({(place, each[:place], each[place + 1 :]) for each in numbers for place in range(10)}) == 500 * 10


def test_points_are_small_whole_numbers_with_a_trend(cohort):
    for dataset in cohort:
        assert len(set(dataset.x)) == len(dataset.y) == 5
        assert all(type(number) is int and 0 < number < 20 for number in dataset.x + dataset.y)
        assert 0.85 < abs(correlation(dataset.x, dataset.y)) < 1


def test_descent_reaches_the_least_squares_line(cohort):
    for dataset in [max(cohort, key=lambda each: dot(each.x, each.x)), *cohort[:3]]:
        w, b = dataset.w, dataset.b
        for _ in range(20_000):
            errors = [w * x + b - y for x, y in zip(dataset.x, dataset.y, strict=True)]
            w, b = (
                w - dataset.learning_rate * 0.4 * dot(errors, dataset.x),
                b - dataset.learning_rate * 0.4 * sum(errors),
            )
        assert (w, b) == pytest.approx(linear_regression(dataset.x, dataset.y), abs=0.01)


def test_every_mistake_shows_in_some_cell(cohort):
    for dataset in cohort[:20]:
        key = work(dataset)
        for mistake, rules in MISTAKES:
            wrong = work(dataset, rules)
            assert max(abs(wrong[name] - key[name]) for name in NAMES) > 10 * TOLERANCE, mistake


def test_the_key_is_exact(cohort):
    for dataset in [EXAMPLE, *cohort[:20]]:
        key = {
            f"{section}: {cell}": value for section, cells in answers(dataset).items() for cell, value in cells.items()
        }
        assert key == work(dataset)


def test_the_worked_example_has_the_course_s_figures():
    second = answers(EXAMPLE)["iteration 2"]
    assert [float(second[cell]) for cell in ("dw", "db", "w", "b")] == [-20.112, -6.256, 0.46512, 0.14256]
