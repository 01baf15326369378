"""The pages in real headless Chromium. Screenshots of each, wide and on a phone, go to pytest's temporary folder."""

import csv
import json

import pytest

from grader.classroom.assignment import Assignment
from tests.classroom.cohort import HALVED_2, RIGHT_1, configure
from tests.service.browser import MARKUP, expect
from tests.service.serving import Server, issued


@pytest.fixture(scope="module")
def course(browser, tmp_path_factory):
    """A server of every kind of exercise, under a path as behind a proxy, and everyone's tokens."""
    folder = tmp_path_factory.mktemp("pages") / "hw"
    Assignment.create(folder)
    top = 'server = "http://127.0.0.1/hw1"\ntime_zone = "Europe/London"\ndeadline = 2999-03-01\nmax_attempts = 9'
    configure(folder, top, "exercise2 = 10\nexercise4 = 10\nexercise5 = 10")
    roster = folder.parent / "roster.csv"
    roster.write_text(f"id,name\nada,Ada Lovelace\nbo,Bo Peep\ncy,Cy Young\nd&e+f,={MARKUP}\n")
    tokens = issued(folder, "--roster", roster) | issued(folder, "head-ta", "--staff")
    with Server(folder, "--workers", 1) as server:
        yield server, tokens


@pytest.fixture
def sign_in(visit, course):
    server, tokens = course
    return lambda name: visit(f"{server.url}/hw1/", tokens[name])


def test_a_learner_writes_code_and_is_told_their_mistake(sign_in, look):
    page = sign_in("ada")
    page.get_by_role("link", name="exercise2").click()
    expect(page.get_by_text("chain rule")).to_be_visible()
    editor = page.get_by_label("exercise2.py")
    editor.fill("")
    page.keyboard.type("def f():\nif 1:\n")
    page.keyboard.press("Tab")
    page.keyboard.type("pass")
    page.reload()  # Sooner than it is saved.
    expect(editor).to_have_value("def f():\n    if 1:\n            pass")
    code = f"\n{HALVED_2}print({MARKUP!r})\n"
    editor.fill(code)
    expect(page.get_by_role("status")).to_have_text("Saved, and not handed in yet.")
    look(page, "lesson")
    for key in ("Escape", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#feedback")).to_contain_text("Missing factor of 2")
    expect(page.locator("#feedback .excerpt mark")).to_be_visible()
    expect(page.locator("details", has_text="Hint 1")).to_contain_text("Line 4 gives the result")
    expect(page.locator("#feedback svg").first).to_be_visible()
    expect(editor).to_have_value(code)
    look(page, "feedback")
    page.get_by_role("link", name="Homework 1").click()
    expect(page.get_by_text("You have used 1 of 9 attempts")).to_be_visible()
    look(page, "home")
    page.get_by_role("link", name="Attempt 1").click()
    page.locator("summary", has_text="exercise2.py").click()
    expect(page.locator("details pre")).to_contain_text(MARKUP)
    look(page, "attempt")
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("token")).to_be_visible()
    look(page, "sign-in")


def test_formulas_show_how_they_were_read_before_they_are_handed_in(sign_in, look):
    page = sign_in("bo")
    page.get_by_role("link", name="exercise4").click()
    page.get_by_label("mse =").fill("(1/n) * sum((y_hat_i - y_i)^2)")
    page.get_by_label("dw =").fill(r"\frac{1}{n}\sum_{i=1}^{n} e_i x_i")
    page.get_by_label("db =").fill(f'2 * "{MARKUP}')
    expect(page.locator("output math")).to_have_count(2)
    expect(page.locator("output").last).to_contain_text("Column")
    page.keyboard.press("Enter")
    page.wait_for_url("**#answer")
    expect(page.get_by_text("You have used 0 of 9 attempts")).to_be_visible()
    expect(page.get_by_label("db =")).to_have_value(f'2 * "{MARKUP}')
    page.get_by_role("button", name="Hand in").click()
    expect(page.locator("#feedback")).to_contain_text("Missing factor of 2")
    look(page, "formulas")


def test_the_worksheet_is_a_table_of_the_learners_own_points(sign_in, course, look):
    key = json.loads((course[0].folder / "keys/cy.json").read_text())
    page = sign_in("cy")
    page.get_by_role("link", name="exercise5").click()
    expect(page.locator(".cells").first.locator("tr:has(td + td) td:nth-child(2)")).to_have_text(
        [f"{y:g}" for y in key["y"]]
    )
    cells = {f"{section}: {cell}": value for section, row in key["answers"].items() for cell, value in row.items()}
    for name, value in (cells | {"iteration 2: b": 99}).items():
        page.get_by_label(name, exact=True).fill(f"{value:.4f}")
    page.get_by_role("button", name="Hand in").click()
    expect(page.locator("#feedback h2")).to_contain_text("9.67")
    expect(page.locator("[aria-invalid]")).to_have_value("99.0000")
    look(page, "worksheet")


def test_staff_see_the_class_override_a_score_and_download_the_grades(sign_in, course, look):
    server, tokens = course
    server.graded(tokens["d&e+f"], {"exercise1.py": RIGHT_1, "exercise2.py": HALVED_2})
    page = sign_in("head-ta")
    expect(page.get_by_text("Missing factor of 2")).to_be_visible()
    look(page, "class")
    page.get_by_role("link", name="d&e+f", exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(f"={MARKUP}")
    page.get_by_label("What to set").select_option("exercise2")
    page.get_by_label("Reason").fill(MARKUP)
    for score, answer in [("11", "Give a score from 0 to 10"), ("7.5", "7.5 out of 30")]:
        page.get_by_label("Score").fill(score)
        page.keyboard.press("Enter")
        expect(page.get_by_text(answer)).to_be_visible()
    look(page, "student")
    page.get_by_role("link", name="Attempt 1").click()
    expect(page.get_by_text("as set by your instructor")).to_be_visible()
    page.get_by_role("link", name="Homework 1").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="grades.csv").click()
    row = list(csv.DictReader(download.value.path().read_text().splitlines()))[-1]
    assert (row["id"], row["name"], row["total"]) == ("d&e+f", f"'={MARKUP}", "7.5")
    assert "(head-ta)" in row["reason"]
    assert MARKUP not in json.dumps(server.graded(tokens["d&e+f"], {"exercise2.py": HALVED_2}))
