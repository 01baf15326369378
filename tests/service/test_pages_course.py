"""In Chromium: a course's policies, as a student meets them before and after handing in."""

import random
import re
from itertools import count

import pytest

from grader.classroom.assignment import Assignment
from grader.classroom.course import Course
from tests.classroom.cohort import HALVED_2, RIGHT_1, RIGHT_2, configure, write
from tests.service.browser import expect
from tests.service.serving import Server, enrolled
from tests.service.student import IMPORTING_2, SLIPPED_1, Tab
from tests.service.test_course import ago

POLICIES = 'time_zone = "UTC"\nslip_days = 1\ngrace_minutes = 90\nlate_penalty = 10\n[assignments]\nhw1 = 1\nhw2 = 1\n'
_students = (f"s{number}" for number in count())


@pytest.fixture(scope="module")
def term(browser, editor_packages, tmp_path_factory):
    Course.create(folder := tmp_path_factory.mktemp("term") / "ml")
    for name in ("hw1", "hw2"):
        Assignment.create(folder / name, ["1", "2"])
    write(folder, {"course.toml": POLICIES})
    with Server(folder, "--workers", 1) as server:
        yield server


@pytest.fixture
def tab(term, visit):
    """A new student's, on hw1."""
    student, token = enrolled(term.folder, next(_students)).popitem()
    tab = Tab(visit(f"{term.url}/hw1/", token), f"{term.url}/hw1")
    tab.student, tab.token = student, token
    return tab


def test_grace_slip_days_and_an_extension_are_priced_as_they_are_when_confirmed(term, tab, gdgrade, look):
    hw1 = term.folder / "hw1"
    configure(hw1, f"deadline = {ago(hours=1)}")
    configure(term.folder / "hw2", f"deadline = {ago(hours=5)}")
    tab.open("exercise2").write(RIGHT_2)
    expect(tab.main).to_contain_text("the grace period has not")
    tab.propose()
    expect(tab.main).to_contain_text("within the grace period")
    configure(hw1, f"deadline = {ago(hours=5)}")
    tab.page.locator("#confirm").click()
    expect(tab.main).to_contain_text("It uses 1 slip day, leaving 0. Nothing is taken off.")
    term.under("hw2").graded(tab.token, {"exercise2.py": RIGHT_2})
    tab.page.locator("#confirm").click()
    expect(tab.main).to_contain_text("This is 1 day late. 10% is taken off.")
    expect(tab.main).to_contain_text("at most 9 of 20")
    assert gdgrade("extend", hw1, tab.student, "+2", "--reason", "private").exit_code == 0
    tab.page.locator("#confirm").click()
    expect(tab.main).to_contain_text("It is on time")
    tab.confirm()
    for words in ("Your grade is 10 of 20, from attempt 1.", "with your extension"):
        expect(tab.main).to_contain_text(words)
    tab.page.goto(f"{term.url}/hw2/")
    expect(tab.page.locator(".attempts")).to_contain_text("1 day late, using 1 slip day")
    look(tab.page, "slip-day")


def test_an_excused_student_is_told_of_no_cost(term, tab, gdgrade):
    configure(term.folder / "hw1", f"deadline = {ago(days=3)}")
    assert gdgrade("excuse", term.folder / "hw1", tab.student, "--reason", "private").exit_code == 0
    tab.open("exercise2").write(RIGHT_2)
    assert "late" not in tab.page.locator(".standing").inner_text()
    tab.propose()
    expect(tab.main).to_contain_text("neither counts nor costs anything")
    assert not re.search("penalty|private", tab.main.inner_text())
    tab.confirm()
    expect(tab.main).to_contain_text("You are excused")


def test_one_slip_costs_once_in_the_forecast_as_in_the_grade(term, tab, look):
    configure(term.folder / "hw1", "one_slip_costs_once = true")
    tab.open("exercise2").write(IMPORTING_2)
    expect(tab.check()).to_contain_text("start with exercise1")
    tab.propose()
    for words in ("at most 10 of 20", "has no answer to exercise1."):
        expect(tab.main).to_contain_text(words)
    look(tab.page, "hand-in")
    tab.confirm()
    expect(tab.feedback).to_contain_text("failed, but it earns its 10 marks")
    look(tab.page, "handed-in")


@pytest.mark.parametrize("counts", ["latest", "best"])
def test_the_grade_that_is_foretold_is_the_one_that_comes(term, tab, counts):
    """None of these answers fails on hidden inputs alone."""
    chance, client = random.Random(counts), tab.page.request
    answers = {"exercise1": [RIGHT_1, SLIPPED_1, "def predict(:"], "exercise2": [RIGHT_2, HALVED_2, IMPORTING_2]}
    for step in range(6):
        rules = f'counts = "{counts}"\none_slip_costs_once = {str(counts == "best").lower()}'
        configure(term.folder / "hw1", f"{rules}\ndeadline = {ago(hours=chance.choice([-1, 1, 5, 30, 55]))}")
        name = chance.choice(list(answers))
        state = client.get(draft := f"{tab.address}/exercises/{name}/draft").json()
        code = f"{chance.choice(answers[name])}\n# {step}"
        client.post(draft, form={"csrf": state["csrf"], "over": state["version"], "code": code})
        tab.page.goto(f"{tab.address}/hand-in")
        foretold = re.search(r"([\d.]+) of 20", tab.page.locator(".note").inner_text())[1]
        tab.page.locator("#confirm").click()
        expect(tab.main).to_contain_text(f"Your grade is {foretold} of 20, from")
        expect(tab.page.get_by_role("heading", level=1)).to_have_text(f"Attempt {step + 1}")
