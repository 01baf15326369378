"""A student at an exercise's page, in Chromium."""

import pytest

from grader.learner.assets import EDITOR
from tests.classroom.cohort import RIGHT_1, RIGHT_2
from tests.service.browser import expect, fetched

SAVED = "Saved, and not handed in yet."
SLIPPED_1 = RIGHT_1.replace("guess - truth", "truth - guess")
IMPORTING_2 = "from exercise1 import errors\n" + RIGHT_2.replace(
    "errors = [w * xi + b - yi for xi, yi in zip(x, y)]", "es = errors(x, y, w, b)"
).replace("(errors", "(es")


@pytest.fixture(scope="session")
def editor_packages():
    """Ask for it before a server, which looks for them only as it starts."""
    fetched(list(EDITOR), "the editor")


class Tab:
    def __init__(self, page, address):
        self.page, self.address = page, address
        self.editor, self.status = page.locator(".cm-content"), page.locator("#saved")
        self.feedback, self.choice, self.main = page.locator("#feedback"), page.locator("#choice"), page.locator("main")

    def open(self, exercise):
        self.page.goto(f"{self.address}/exercises/{exercise}")
        self.page.wait_for_selector(".scripted #editor:is(.has-editor, :not([data-editor]))")
        return self

    def another(self):
        return Tab(self.page.context.new_page(), self.address)

    def button(self, name):
        return self.page.get_by_role("button", name=name)

    def reach(self, control):
        """By Tab alone."""
        for _ in range(20):
            self.page.keyboard.press("Tab")
            if control.evaluate("(it) => it === document.activeElement"):
                return
        pytest.fail(f"Tab does not lead to {control}")

    def paste(self, text):
        """Over all that is there."""
        self.editor.press("Control+a")
        self.page.keyboard.insert_text(text) if text else self.page.keyboard.press("Delete")

    def write(self, text):
        self.paste(text)
        self.page.keyboard.press("Control+s")
        expect(self.status).to_have_text(SAVED)

    def holds(self, text):
        expect(self.editor).to_be_visible()
        expect(self.page.locator("#code")).to_have_value(text)

    def check(self):
        with self.page.expect_response("**/check"):
            self.button("Check").click()
        expect(self.feedback).to_have_attribute("aria-busy", "false")
        return self.feedback

    def propose(self):
        self.button("Hand in…").click()
        expect(self.page.get_by_role("heading", name="What goes")).to_be_visible()

    def hand_in(self):
        self.propose()
        self.confirm()

    def confirm(self):
        self.page.locator("#confirm").click()
        expect(self.page.locator(".verdict")).to_contain_text("Attempt")


@pytest.fixture
def tab(editor_packages, visit, server, token):
    """A new student's, on the shared server."""
    return Tab(visit(server.url, token), server.url)
