"""A plain file server, an assignment with every kind of exercise, and a learner at its site in Chromium."""

import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from grader import npm, pyodide
from grader.errors import UnusableInput
from grader.learner.assets import EDITOR
from tests.service.browser import expect, fetched
from tests.service.student import Tab

SOLUTIONS = Path(__file__).parents[2] / "solutions"
PREFIX = "teaching/ml 101"
PATIENCE = 180_000  # Python takes long to start on a busy machine.


def require_runtime():
    fetched(list(EDITOR), "the editor")
    try:
        npm.deno("a site"), pyodide.runtime(), pyodide.numpy_wheel()
    except UnusableInput as error:
        pytest.skip(str(error))


class Host(ThreadingHTTPServer):
    is_up = True

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), partial(_Handler, directory=folder))
        self.asked, self.address = [], f"http://127.0.0.1:{self.server_port}/{PREFIX.replace(' ', '%20')}"

    def verify_request(self, *_):
        return self.is_up

    def handle_error(self, *_):
        """A browser drops what it no longer needs."""


class _Handler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        self.server.asked.append(self.path)

    def send_head(self):
        del self.headers["If-Modified-Since"]  # It counts whole seconds, and a test may write a site twice in one.
        return super().send_head()


@contextmanager
def hosted(folder):
    with Host(folder) as host:
        threading.Thread(target=host.serve_forever, daemon=True).start()
        try:
            yield host
        finally:
            host.shutdown()


class Learner(Tab):
    def open(self, exercise):
        self.page.goto(f"{self.address}/exercises/{exercise}.html")
        self.page.wait_for_selector(".scripted #editor:is(.has-editor, :not([data-editor]))", timeout=PATIENCE)
        return self

    def another(self):
        return Learner(self.page.context.new_page(), self.address)

    def home(self):
        self.page.goto(f"{self.address}/")
        return self

    def save(self):
        self.page.keyboard.press("Control+s")
        expect(self.status).to_have_text("Saved in this browser.")

    def write(self, text):
        self.paste(text)
        self.save()

    def check(self, text=None):
        if text:
            self.write(text)
        self.button("Check").click()
        expect(self.feedback).to_have_attribute("aria-busy", "false", timeout=PATIENCE)
        expect(self.page.locator("#notice")).to_be_empty()
        return self.feedback.inner_text()

    def fill(self, fields):
        for name, text in fields.items():
            self.page.locator(f'[name="{name}"]').fill(text)
        self.save()

    def load(self, *paths):
        self.page.locator("#chosen").set_input_files(paths)
        expect(self.page.locator("#loaded > [class]:not([class=''])").first).to_be_visible(timeout=PATIENCE)
        return self.page.locator("#loaded").inner_text()

    def score(self):
        return self.page.locator("#marks[aria-busy=false] #score").inner_text(timeout=PATIENCE)

    def save_zip(self, path):
        with self.page.expect_download(timeout=PATIENCE) as download:
            self.button("Save the zip").click()
        download.value.save_as(path)
        return path
