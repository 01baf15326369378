from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from grader.marking.worksheet import KeyIndex
from grader.maths.datasets import NAMES, draw_dataset
from grader.maths.points import EXAMPLE
from tests.worksheet.learners import HABITS, MISTAKES, WORKSHEET, typed, work

ISSUED = {f"s{number}": draw_dataset(f"s{number}") for number in range(300)}
INDEX = KeyIndex(WORKSHEET, ISSUED)
students, habits = st.sampled_from(list(ISSUED)), st.sampled_from(HABITS)


@given(students, students, habits, st.sampled_from([15, 30]))
def test_a_copied_key_is_traced(author, copier, habit, length):
    sheet = work(ISSUED[author], habit=habit)
    found = INDEX.whose(typed({name: sheet[name] for name in NAMES[:length]}), copier)
    assert found == (None if author == copier else author)


@given(st.dictionaries(st.sampled_from(NAMES), st.integers(-9, 9), max_size=2))
def test_changing_a_cell_or_two_does_not_hide_a_copy(changed):
    assert INDEX.whose(typed(work(ISSUED["s1"]) | changed), "s2") == "s1"


@settings(max_examples=200)
@given(
    students,
    st.sampled_from([{}, *(rules for _, rules in MISTAKES)]),
    st.dictionaries(st.sampled_from(NAMES), st.integers(-3, 3), max_size=4),
    habits,
)
def test_honest_work_is_never_accused(student, rules, slips, habit):
    assert INDEX.whose(typed(work(ISSUED[student], rules, slips, habit)), student) is None


def test_slips_that_land_on_a_neighbour_s_errors_are_not_a_copy():
    neighbour = replace(EXAMPLE, y=(1, 4, 5, 4, 7))
    index = KeyIndex(WORKSHEET, {"ada": EXAMPLE, "bo": neighbour})
    sheet = work(EXAMPLE, slips={"iteration 1: error_1": 1, "iteration 1: error_5": -2})
    assert index.whose(typed(sheet), "ada") is None
    assert index.whose(typed({name: sheet[name] for name in NAMES[:15]}), "ada") is None
    assert index.whose(typed(work(neighbour)), "ada") == "bo"


def test_sheets_that_match_no_key_are_nobody_s():
    for data in (b"", b"\xff\x00", typed(dict.fromkeys(NAMES, 0)), typed(work(EXAMPLE))):
        assert INDEX.whose(data, "s1") is None
    assert INDEX.whose(typed(work(ISSUED["s1"])), "a student without points") is None
