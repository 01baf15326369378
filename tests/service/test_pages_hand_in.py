"""In Chromium: a student sees what goes and what it costs, and every score is the grade or says how it differs."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.classroom.cohort import HALVED_2, RIGHT_1, RIGHT_2, configure
from tests.service.browser import expect
from tests.service.student import IMPORTING_2, SLIPPED_1, Tab
from tests.submission.handins import notebook


def due(hours):
    moment = datetime.now(UTC) + timedelta(hours=hours)
    return f'time_zone = "UTC"\ndeadline = {moment:%Y-%m-%dT%H:%M:%S}\nlate_penalty = 25\n'


def test_the_student_sees_and_chooses_what_goes(tab, server, token, look):
    server.graded(token, {"exercise1.py": RIGHT_1})
    tab.open("exercise1").write("def predict(:")
    tab.open("exercise2").write(RIGHT_2)
    tab.propose()
    first = tab.page.get_by_label("exercise1:")
    expect(first).not_to_be_checked()
    expect(tab.main).to_contain_text("would then be at most 20 of 20")
    first.check()
    expect(tab.main).to_contain_text("would then be at most 10 of 20")
    expect(first).to_be_focused()
    tab.page.get_by_label("exercise2:").uncheck()
    expect(tab.page.get_by_role("alert")).to_have_text("This would lower your grade, from 10 to 0 of 20.")
    tab.page.get_by_text("What differs").click()
    look(tab.page, "lower")
    tab.open("exercise2").hand_in()
    expect(tab.main).to_contain_text("Your grade is 20 of 20")
    tab.open("exercise1").holds("def predict(:")


def test_an_import_goes_along_and_a_change_to_it_shows_in_what_imports_it(tab):
    tab.open("exercise1").write(RIGHT_1)
    tab.open("exercise2").write(IMPORTING_2)
    expect(tab.check()).to_contain_text("It used exercise1.py as typed here")
    tab.hand_in()
    expect(tab.main).to_contain_text("Your grade is 20 of 20")
    tab.open("exercise1").write(SLIPPED_1)
    tab.propose()
    expect(tab.page.locator("tr", has_text="exercise2").locator("td")).to_have_text(["exercise2: gradients", "10", "0"])


def test_a_deadline_that_passes_while_the_page_is_open_is_asked_about(tab, server, token, look):
    configure(server.folder, due(1))
    tab.open("exercise2").write(RIGHT_2)
    tab.propose()
    expect(tab.main).to_contain_text("It is on time")
    configure(server.folder, due(-1))
    tab.page.locator("#confirm").click()
    expect(tab.page.get_by_role("alert")).to_contain_text("Nothing was handed in yet")
    expect(tab.main).to_contain_text("It is attempt 1")
    expect(tab.main).to_contain_text("This is 1 day late. 25% is taken off.")
    expect(tab.main).to_contain_text("at most 7.5 of 20")
    look(tab.page, "late")
    tab.page.locator("#confirm").dblclick()
    expect(tab.main).to_contain_text("Your grade is 7.5 of 20, from attempt 1, after 25% off for being late.")


def test_each_score_is_the_grade_or_says_how_it_differs(editor_packages, visit, server, new_student, gdgrade, look):
    student, token = new_student()
    configure(server.folder, due(-1))
    server.graded(token, {"exercise2.py": HALVED_2})
    server.graded(token, {"exercise1.py": RIGHT_1})
    assert gdgrade("override", server.folder, student, "6", "--exercise", "2", "--reason", "private").exit_code == 0
    tab, grade = Tab(visit(server.url, token), server.url), "Your grade is 12 of 20, from attempt 2, with marks set by"
    expect(tab.main).to_contain_text(grade)
    expect(tab.page.locator("tr", has_text="Together")).to_contain_text("16")
    for number, words in ((2, "12, which counts"), (1, "4.5, which does not count")):
        for each in (words, "1 day late", "with marks set by staff, after 25% off"):
            expect(tab.page.locator("tr", has_text=f"Attempt {number}").last).to_contain_text(each)
    look(tab.page, "home")
    tab.page.get_by_role("link", name="Attempt 1").click()
    for words in (grade, "Below are this attempt's own marks", "1 day late"):
        expect(tab.main).to_contain_text(words)
    assert "gdgrade" not in tab.main.inner_text()
    tab.page.get_by_text("exercise2.py", exact=True).click()
    look(tab.page, "attempt")
    for words in (grade, "This exercise counts 6 of 10 (set by your instructor)", "0 of 10 by the checks"):
        expect(tab.open("exercise2").main).to_contain_text(words)
    tab.write(HALVED_2 + "# tidier\n")
    tab.propose()
    expect(tab.main).to_contain_text("The 6 that staff gave for exercise2 would no longer count.")
    expect(tab.main).to_contain_text("from 12 to at most 7.5")
    assert "private" not in tab.page.content()


@pytest.mark.parametrize(
    ("rule", "words"),
    [("max_attempts = 1", "no attempts left"), (due(-1) + "late_days = 0", "no longer accepted")],
    ids=["attempts", "deadline"],
)
def test_nothing_invites_a_hand_in_that_would_be_refused(tab, server, token, rule, words):
    server.graded(token, {"exercise2.py": HALVED_2})
    tab.open("exercise2").write(RIGHT_2)
    configure(server.folder, rule)
    tab.propose()
    expect(tab.page.get_by_role("alert")).to_be_visible()
    expect(tab.page.locator("#confirm")).to_have_count(0)
    expect(tab.open("exercise2").main).to_contain_text(words)
    expect(tab.button("Hand in")).to_be_disabled()
    expect(tab.check()).to_contain_text("all passed")
    tab.page.get_by_role("link", name="All exercises").click()
    expect(tab.page.get_by_role("heading", name="Attempts")).to_be_visible()
    expect(tab.button("Hand in")).to_have_count(0)


def test_a_notebook_is_shown_before_it_goes(tab, server, token, look):
    server.graded(token, {"exercise2.py": RIGHT_2})
    file = {"name": "my work.ipynb", "mimeType": "application/json", "buffer": notebook(HALVED_2)}
    tab.page.get_by_label("notebook").set_input_files(file)
    tab.button("Hand in the notebook").click()
    expect(tab.main).to_contain_text("my work.ipynb, which answers exercise2.")
    look(tab.page, "notebook")
    tab.button("Hand in anyway").click()
    expect(tab.main).to_contain_text("my work.ipynb, cell 1, line")
