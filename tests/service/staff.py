"""A member of staff who uses the pages without a browser, for the tests and the benchmark."""

import time

import httpx
from bs4 import BeautifulSoup


class Staff(httpx.Client):
    def __init__(self, server, token):
        super().__init__(base_url=server.url, follow_redirects=True, trust_env=False, timeout=300)
        self.csrf = field(self.post("/sign-in", data={"token": token}), "csrf")
        self.longest = 0  # The seconds of the slowest request of any action.

    def preview(self, kind, files=None, **fields):
        fields |= {"csrf": self.csrf, "kind": kind, "back": "/staff/people"}
        return self._settled(self.post("/staff/upload" if files else "/staff/actions", data=fields, files=files))

    def confirm(self, preview):
        return self._settled(self.post(preview.url, data={"csrf": self.csrf, "agreed": field(preview, "agreed")}))

    def act(self, kind, files=None, **fields):
        preview = self.preview(kind, files, **fields)
        assert preview.status_code == 200, words(preview)
        page = self.confirm(preview)
        assert "done" in page.url.params, words(page)[:2000]
        return page

    def _settled(self, page):
        while True:
            self.longest = max(self.longest, *(each.elapsed.total_seconds() for each in (*page.history, page)))
            if 'id="working"' not in page.text:
                return page
            time.sleep(0.5)
            page = self.get(page.url)


def field(page, name):
    return BeautifulSoup(page.text, "html.parser").find("input", attrs={"name": name})["value"]


def words(page):
    return " ".join(BeautifulSoup(page.text, "html.parser").main.text.split())
