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
