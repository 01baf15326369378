import re
from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.marking.worksheet import mark_worksheet, worksheet_text
from grader.maths.datasets import NAMES, draw_dataset
from grader.maths.points import EXAMPLE, Dataset
from tests.worksheet.learners import HABITS, MISTAKES, WORKSHEET, lost, mark, named, scaled, typed, work

COHORT = [draw_dataset(f"learner {number}") for number in range(8)]
FIRST_ERRORS = [f"iteration 1: error_{index}" for index in range(1, 6)]
FLIPPED = MISTAKES[0][1]
# While every error is negative, these give the same numbers.
TWINS = [{"sign-flipped", "absolute-error"}, {"not-squared", "absolute-error"}, {"integer-division", "rounded-early"}]

any_points = st.integers().map(lambda seed: draw_dataset(str(seed)))
habits = st.sampled_from(HABITS)
slips = st.sampled_from([-10, -2, -1, -0.1, 0.09, 0.1234567, 0.5, 1, 3])


def check_named(report, name):
    return next(check for check in report.checks if check.name == name)


@given(any_points, habits)
def test_right_work_earns_full_marks(dataset, habit):
    report = mark(work(dataset, habit=habit), dataset)
    assert (report.status, report.score) == ("passed", 10)
    assert [check.name for check in report.checks] == list(NAMES)


@pytest.mark.parametrize(("off_by", "status"), [(0.00051, "passed"), (0.00052, "failed"), (0.001, "failed")])
def test_the_tolerance(off_by, status):
    key = work(COHORT[0])
    for name in NAMES:
        for sign in (1, -1):
            assert check_named(mark(key | {name: key[name] + sign * off_by}, COHORT[0]), name).status == status


@settings(max_examples=300)
@given(any_points, st.dictionaries(st.sampled_from(NAMES), slips, min_size=1, max_size=2), habits)
def test_a_slip_costs_its_own_cell_and_no_other(dataset, slipped, habit):
    sheet, key = work(dataset, slips=slipped, habit=habit), work(dataset)
    assert set(lost(mark(sheet, dataset))) == {name for name in slipped if abs(sheet[name] - key[name]) > 0.00051}


def test_a_cell_that_follows_names_the_slip():
    report = mark(work(EXAMPLE, slips={"iteration 1: dw": 1}), EXAMPLE)
    assert report.score == 9.67
    assert "iteration 1: dw" in check_named(report, "iteration 2: mse").message
    assert not check_named(report, "iteration 1: b").message


def test_a_value_miscopied_from_right_work_costs_one_cell():
    for name in NAMES:
        assert lost(mark(work(EXAMPLE) | {name: 77}, EXAMPLE)) == [name]


def test_an_unreadable_or_blank_cell_does_not_stop_the_follow_through():
    sheet = work(EXAMPLE, slips={"iteration 1: error_2": 1}) | {"iteration 1: dw": "2/5(-64)", "iteration 1: b": ""}
    report = mark(sheet, EXAMPLE)
    assert [check_named(report, name).status for name in lost(report)] == ["failed", "unreadable", "unanswered"]
    assert "line 13" in check_named(report, "iteration 1: dw").message


@pytest.mark.parametrize(("mistake", "rules"), MISTAKES)
def test_each_mistake_is_named_and_costs_only_its_own_cells(mistake, rules):
    fair = {mistake}.union(*(twins for twins in TWINS if mistake in twins))
    for dataset, habit in zip([EXAMPLE, *COHORT], HABITS * 3, strict=True):
        report = mark(work(dataset, rules, habit=habit), dataset)
        assert mistake in named(report) <= fair
        if not rules.keys() & {"loop", "digits"}:
            assert {re.sub(r".*: |_\d", "", name) for name in lost(report)} <= rules.keys()


@pytest.mark.parametrize(
    ("mistakes", "rules"),
    [
        ({"missing-factor-2", "sum-not-mean"}, scaled(2.5, "dw", "db")),
        ({"missing-factor-2", "missing-x-weight"}, dict.fromkeys(("dw", "db"), lambda e, x, y: sum(e) / 5)),
        ({"ascent", "missing-learning-rate"}, dict.fromkeys("wb", lambda old, gradient, rate: old + gradient)),
        ({"halved-mse", "missing-bias"}, scaled(0.5, "mse") | {"y_hat": lambda x, w, b: w * x}),
        ({"missing-factor-2", "sequential-update"}, scaled(0.5, "dw", "db") | {"loop": "sequential"}),
    ],
)
def test_two_mistakes_at_once(mistakes, rules):
    for dataset, habit in zip(COHORT, HABITS, strict=False):
        assert named(mark(work(dataset, rules, habit=habit), dataset)) == mistakes


def test_a_mistake_is_named_on_a_sheet_that_is_half_done():
    for rules, mistake in [(FLIPPED, "sign-flipped"), (scaled(0.5, "dw"), "missing-factor-2")]:
        sheet = work(COHORT[0], rules)
        assert mistake in named(mark({name: sheet[name] for name in NAMES[:15]}, COHORT[0]))


def test_a_slip_does_not_hide_a_mistake_in_the_errors():
    report = mark(work(COHORT[0], FLIPPED, {FIRST_ERRORS[2]: 1}), COHORT[0])
    assert len(lost(report)) == 10
    assert "sign-flipped" in check_named(report, FIRST_ERRORS[0]).mistakes
    assert not check_named(report, FIRST_ERRORS[2]).mistakes


@pytest.mark.parametrize(
    ("mistake", "x", "y"),
    [
        ("missing-bias", (1, 2, 6, 7, 9), (1, 3, 7, 12, 13)),  # w becomes 1, so the predictions look rounded.
        ("update-per-point", (3, 4, 5, 6, 8), (5, 2, 13, 19, 19)),  # The second step is nearly a climb.
    ],
)
def test_a_coincidence_of_the_points_does_not_change_the_name(mistake, x, y):
    dataset = Dataset(x, y, 0, 0, 0.01)
    assert named(mark(work(dataset, dict(MISTAKES)[mistake]), dataset)) == {mistake}


def test_a_chance_match_on_one_cell_is_not_named():
    like_a_skipped_point = work(EXAMPLE, slips={"iteration 1: dw": 0.8})
    assert not named(mark(like_a_skipped_point, EXAMPLE))


def test_gradients_that_come_to_zero_honestly_keep_their_follow_through():
    dataset = Dataset((3, 5, 6, 7, 10), (2, 4, 5, 4, 9), 0, 0, 0.01)
    sheet = work(dataset, {"db": lambda e, x, y: 0.4 * sum(a * b for a, b in zip(e, x, strict=True))})
    assert sheet["iteration 2: dw"] == pytest.approx(0) == sheet["iteration 2: db"]
    assert lost(mark(sheet, dataset)) == ["iteration 1: db", "iteration 2: db"]


def test_three_wrong_errors_end_the_follow_through():
    report = mark(work(EXAMPLE, slips=dict(zip(FIRST_ERRORS, (1, 3, 7), strict=False))), EXAMPLE)
    assert report.score == 2.33
    assert "More than 2" in report.notes[0].message


@given(any_points, st.sampled_from([0, 1, -1]))
def test_one_number_everywhere_earns_under_a_third(dataset, number):
    report = mark(dict.fromkeys(NAMES, number), dataset)
    assert report.score < 10 / 3
    assert not named(report)


def test_work_on_unrelated_points_earns_under_a_third():
    for dataset, other in permutations([EXAMPLE, *COHORT], 2):
        if sum(a == b for a, b in zip(dataset.y, other.y, strict=True)) < 3:
            assert mark(work(other), dataset).score < 10 / 3


def test_blank_errors_do_not_open_the_follow_through():
    sheet = work(COHORT[1]) | dict.fromkeys(FIRST_ERRORS, "")
    assert mark(sheet, EXAMPLE).score < 10 / 3


def test_zeros_do_not_farm_marks():
    errors = {name: value for name, value in work(EXAMPLE).items() if name in FIRST_ERRORS}
    assert mark(dict.fromkeys(NAMES, 0) | errors, EXAMPLE).score == 3.33
    assert mark(work(EXAMPLE, scaled(0, "mse", "dw", "db")), EXAMPLE).score == 3.33


def test_the_issued_points_win_over_the_printed_ones():
    data = worksheet_text(WORKSHEET, EXAMPLE).encode() + typed(work(EXAMPLE))
    assert mark_worksheet(WORKSHEET, data, EXAMPLE, False).score == 10
    assert mark_worksheet(WORKSHEET, data, COHORT[0], False).score < 10 / 3


def test_a_borrowed_key_gets_no_follow_through():
    report = mark(work(EXAMPLE, slips={FIRST_ERRORS[0]: 1}), EXAMPLE, borrowed_key=True)
    assert (report.score, report.flags) == (3, ["matches-another-key"])


@given(any_points, st.sampled_from(MISTAKES))
def test_feedback_never_shows_a_right_value(dataset, mistake):
    sheet = work(dataset, mistake[1], habit=HABITS[2])
    said = " ".join(check.message for check in mark(sheet, dataset).checks)
    withheld = {round(float(value), 3) for value in work(dataset).values()} - set(map(float, sheet.values()))
    assert withheld.isdisjoint(round(float(number), 3) for number in re.findall(r"-?\d+\.\d+", said))


@given(st.dictionaries(st.sampled_from(NAMES), st.floats().map(str) | st.integers(-2, 2) | st.text(max_size=5)))
def test_any_values_get_a_verdict(changed):
    report = mark(work(EXAMPLE) | changed, EXAMPLE)
    assert set(lost(report)) <= changed.keys()
    assert all(len(check.mistakes) <= 2 for check in report.checks)
