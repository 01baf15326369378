"""Every route of the application, asked by somebody who has no right to what it names."""

import hashlib
import re
from itertools import product
from types import SimpleNamespace

import httpx
import pytest
from click.testing import CliRunner
from fastapi.routing import iter_route_contexts

from grader.classroom.assignment import Assignment
from grader.classroom.course import Course
from grader.cli import main
from grader.service.access import NAME
from grader.service.app import create_app
from grader.service.course import Service
from grader.service.live import LiveCourse
from tests.classroom.cohort import HALVED_2, RIGHT_2
from tests.service.serving import Server, bearer, enrolled, issued, prepend
from tests.service.test_course import ago, signed_in, soup

HERS = "zeldas_own_idea"
DRAFT = f"{HERS} = 2\n"
FORBIDDEN = re.compile("zelda|surprise|sigmoid|logistic", re.IGNORECASE)
OPEN_TO_ALL = ("/sign-in", "/healthz", "/openapi.json", "/static/{version}/{name}")


def csrf(client):
    return {"csrf": soup(client.get("/")).find("input", attrs={"name": "csrf"})["value"]}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """In hw1 zelda has an attempt, a document and a draft, and staff have decided about her. `surprise` is closed."""
    Course.create(folder := tmp_path_factory.mktemp("access") / "ml101")
    Assignment.create(folder / "hw1", ["2"])
    Assignment.create(folder / "surprise", ["2", "11"])
    prepend(folder / "surprise/assignment.toml", f"release = {ago(days=-30)}")
    assert CliRunner().invoke(main, ["add", str(folder / "hw1"), "essay", "--question", "Why?"]).exit_code == 0
    tokens = enrolled(folder, "cy", "zelda") | issued(folder, "ta", "--staff")
    with Server(folder, "--workers", 1) as server, signed_in(server, tokens["zelda"]) as zelda:
        hw1 = server.under("hw1")
        attempt = hw1.hand_in(tokens["zelda"], {"exercise2.py": HALVED_2.replace("errors", HERS), "essay.txt": HERS})
        hw1.report(tokens["zelda"], attempt)
        zelda.headers.update(bearer(tokens["zelda"]))
        version = zelda.get("/hw1/exercises/exercise2/draft").json()["version"]
        saved = zelda.post("/hw1/exercises/exercise2/draft", data=csrf(zelda) | {"code": DRAFT, "over": version})
        assert saved.json()["holds"]
        with signed_in(server, tokens["ta"]) as staff:
            decision = {"kind": "excuse", "assignment": "hw1", "student": "zelda", "reason": "ill", "back": "/staff"}
            preview = staff.post("/staff/actions", data=csrf(staff) | decision).headers["Location"]
            yield SimpleNamespace(
                server=server, tokens=tokens, zelda=zelda, staff=staff, attempt=str(attempt), decision=decision,
                preview=preview.rpartition("/")[2], version=saved.json()["version"],
            )  # fmt: skip


def requests(site, only=lambda method, route: True):
    """Each route's method, pattern and paths. A new kind of blank in a route fails here until it is given values."""
    values = {
        NAME: [f"{{{NAME}}}"],
        "id": [site.attempt, site.preview],
        "name": ["exercise2", "essay", "essay.md", "exercise11"],
        "number": ["0"],
        "key": ["0"],
        "version": ["0"],
        "path": ["..%2F..%2Fgradebook.sqlite", "..%2F..%2F..%2Fsurprise%2Fassignment.toml"],
    }
    with Course.open(site.server.folder) as course:
        app = create_app(Service(LiveCourse(course, lambda each: SimpleNamespace(assignment=each.assignment))))
    routes = {(method, each.path) for each in iter_route_contexts(app.routes) for method in each.methods}
    for method, route in sorted(each for each in routes if only(*each) and not each[1].endswith("/sign-out")):
        pattern = re.sub(r"\{(\w+):\w+\}", r"{\1}", route)
        blanks = re.findall(r"\{(\w+)\}", pattern)
        for chosen in product(*(values[each] for each in blanks)):
            yield method, route, pattern.format(**dict(zip(blanks, chosen, strict=True)))


def ask(site, client, method, path, name="hw1", form=None):
    """With every field that could name her or her work, in the query and in the form."""
    fields = dict.fromkeys(["id", "student", "who", "q"], "zelda") | {"attempt": site.attempt, "send": "exercise2"}
    query = fields | {"assignment": "surprise", "then": "exercise11", "done": site.preview}
    sent = {"data": fields | site.decision | form} if method == "POST" else {}
    if method == "POST" and "/api/" in path:
        sent = {"json": fields | {"files": {"exercise2.py": RIGHT_2}}}
    address = path.replace(f"{{{NAME}}}", name)
    response = client.request(method, address, params=query, headers={"Accept": "text/html"}, **sent)
    assert response.status_code < 500, (method, address)
    return response.status_code, f"{response.headers.get('Location')} {response.text}".replace(f"/{name}/", "/NAME/")


def test_no_route_leads_a_student_to_anothers_work_a_staff_page_or_an_unreleased_assignment(site):
    def her_pages():
        pages = requests(site, lambda method, route: method == "GET" and "/healthz" not in route)
        return {path: ask(site, site.zelda, method, path) for method, _, path in pages if "/hand-in" not in path}

    before, statuses = her_pages(), set()
    shown = [path for path, (_, said) in before.items() if HERS in said]
    assert {path.rpartition("/")[2] for path in shown} >= {site.attempt, "0", "exercise2", "draft", "versions"}
    with signed_in(site.server, site.tokens["cy"]) as student:
        student.headers.update(bearer(site.tokens["cy"]))
        form = csrf(student) | {"code": RIGHT_2, "text": "Mine", "over": site.version}
        versions = f"attempt-{site.attempt}", f"draft-{hashlib.sha256(DRAFT.encode()).hexdigest()[:16]}"
        for version, (method, route, path) in product(versions, requests(site)):
            status, said = ask(site, student, method, path, form=form | {"version": version})
            assert not FORBIDDEN.search(said), (method, path)
            assert status == 403 or "/staff" not in route, (method, path)
            assert status >= 400 or "{id}" not in route, (method, path)  # The only ids that are tried are not theirs.
            statuses |= {(method, status)}
            if NAME in route and version == versions[0]:
                closed, unknown = (ask(site, student, method, path, name, form) for name in ("surprise", "unknown"))
                assert closed == unknown, (method, path)
    assert {("GET", 200), ("POST", 200), ("POST", 202)} <= statuses  # So its requests were well formed.
    assert her_pages() == before


def test_no_route_shows_a_student_the_reasons_that_staff_gave(site, gdgrade):
    folder, token = site.server.folder / "hw1", enrolled(site.server.folder, "di")["di"]
    prepend(folder / "assignment.toml", f"deadline = {ago(days=-1)}")
    attempt = site.server.under("hw1").hand_in(token, {"exercise2.py": HALVED_2})
    site.server.under("hw1").report(token, attempt)
    own = SimpleNamespace(**vars(site) | {"attempt": str(attempt)})
    with signed_in(site.server, token) as student:
        student.headers.update(bearer(token))
        for command, *given in (("extend", "+1"), ("override", 3, "--exercise", 2), ("override", 5), ("excuse",)):
            assert gdgrade(command, folder, "di", *given, "--reason", "between ourselves").exit_code == 0
            for method, _, path in requests(own, lambda method, route: method == "GET" and "/staff" not in route):
                assert "between ourselves" not in ask(own, student, method, path)[1], (command, path)


def test_without_a_token_every_route_but_the_doors_is_shut(site):
    with httpx.Client(base_url=site.server.url, trust_env=False) as nobody:
        for method, route, path in requests(site):
            status, said = ask(site, nobody, method, path, form={})
            assert not FORBIDDEN.search(said), (method, path)
            assert status in (303, 401) or route.endswith(OPEN_TO_ALL), (method, path)
            assert (status, said) == ask(site, nobody, method, path, "surprise", {}) or route.endswith("/healthz")


def test_staff_reach_what_students_do_not(site):
    assert "surprise" in site.staff.get("/").text and site.staff.get("/surprise/staff").status_code == 200
    assert "zelda" in site.staff.get(f"/staff/actions/{site.preview}").text
    assert HERS in site.staff.get(f"/hw1/attempts/{site.attempt}").text
