"""A course in Chromium, behind nginx with TLS and a path, as docs/service.md sets it up."""

import os
import re
import shutil
import socket
import subprocess
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

from grader.classroom.assignment import Assignment
from grader.classroom.course import Course
from tests.classroom.cohort import RIGHT_1, RIGHT_2, write
from tests.service.browser import expect, sign_in
from tests.service.serving import Server, enrolled, eventually, issued, prepend

DOCUMENTED = re.search(r"(?s)```nginx\n(.*?)```", (Path(__file__).parents[2] / "docs/service.md").read_text())[1]


def listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True


def nginx_settings(scratch, port, server):
    certificate = "req -x509 -newkey rsa:2048 -nodes -subj /CN=gdgrade -addext subjectAltName=IP:127.0.0.1"
    files = ["-keyout", "key.pem", "-out", "fullchain.pem"]
    subprocess.run(["openssl", *certificate.split(), *files], cwd=scratch, check=True, capture_output=True)
    site = DOCUMENTED.replace("443", f"127.0.0.1:{port}").replace("http://127.0.0.1:8000", server.url)
    site = site.replace("/etc/ssl/grader", str(scratch))
    folders = "".join(f"{each}_temp_path {each};" for each in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    alone = "daemon off; master_process off; pid nginx.pid; events {}"
    return write(scratch, {"nginx.conf": f"{alone} http {{ access_log off; {folders} {site} }}"}) / "nginx.conf"


@pytest.fixture(scope="module")
def site(browser, tmp_path_factory):
    nginx = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin") or pytest.skip("nginx is not installed")
    scratch = tmp_path_factory.mktemp("proxy")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url, folder = f"https://127.0.0.1:{port}/ml101", scratch / "ml101"
    Course.create(folder)
    prepend(folder / "course.toml", f'server = "{url}"\nslip_days = 3\ntime_zone = "Europe/London"')
    for name, line in {"hw1": "", "hw2": "deadline = 2999-03-01", "hw3": "release = 2999-02-01"}.items():
        Assignment.create(folder / name, ["1", "2"])
        prepend(folder / name / "assignment.toml", line)
    tokens = enrolled(folder, "ada") | issued(folder, "Alice", "--staff")
    with Server(folder, "--workers", 1) as server:
        settings = nginx_settings(scratch, port, server)
        with subprocess.Popen([nginx, "-p", scratch, "-c", settings, "-e", "stderr"]) as proxy:
            try:
                eventually(lambda: listens(port) or proxy.poll())
                yield SimpleNamespace(url=url, folder=folder, tokens=tokens, certificate=scratch / "fullchain.pem")
            finally:
                proxy.terminate()


def test_a_student_hands_in_from_a_handout_and_finds_the_grade_on_the_course_home(site, gdgrade, visit, look, tmp_path):
    assert gdgrade("generate", site.folder / "hw2", "--out", tmp_path / "out").exit_code == 0
    handout = write(tmp_path / "out/ada/exercises", {"exercise1.py": RIGHT_1, "exercise2.py": RIGHT_2}).parent
    environment = {"GDGRADE_TOKEN": site.tokens["ada"], "SSL_CERT_FILE": str(site.certificate)}
    sent = gdgrade("submit", "--dir", handout, env=environment)
    assert sent.exit_code == 0, sent.output

    page = visit(site.url, site.tokens["ada"], ignore_https_errors=True)
    asked = []
    page.on("response", lambda response: asked.append((response.url.startswith(f"{site.url}/"), response.status < 400)))
    [cookie] = page.context.cookies()
    assert cookie["secure"] and cookie["httpOnly"]
    expect(page.get_by_role("row", name="hw2")).to_contain_text("20 of 20")
    expect(page.get_by_text("3 of 3 slip days")).to_be_visible()
    assert "hw3" not in page.content()
    look(page, "course")
    page.get_by_role("link", name="hw2").click()
    page.get_by_role("link", name="exercise2").first.click()
    expect(page.get_by_text("def gradients").first).to_be_visible()
    page.get_by_role("link", name="ml101").click()
    expect(page).to_have_url(f"{site.url}/")
    assert set(asked) == {(True, True)}
    assert page.goto(f"{site.url}/hw3/").status == 404
    look(page, "not-open")


def test_a_copy_of_the_cookie_is_of_no_use_after_sign_out(site, visit, look):
    page = visit(f"{site.url}/", site.tokens["Alice"], ignore_https_errors=True)
    look(page, "staff-home")
    copied, grades = page.context.cookies(), f"{site.url}/hw1/staff/grades.csv"
    assert "ada" in page.request.get(grades).text()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("token")).to_be_visible()
    look(page, "sign-in")
    page.context.add_cookies(copied)
    for address in (grades, f"{site.url}/"):
        page.goto(address)
        expect(page.get_by_label("token")).to_be_visible()


def test_renewing_by_another_spelling_ends_the_old_token_and_its_sign_in(site, visit):
    old = issued(site.folder, "Bea", "--staff")["Bea"]
    page = visit(f"{site.url}/hw1/", old, ignore_https_errors=True)
    renewed = issued(site.folder / "hw1", "bea", "--staff", "--renew")
    assert (list(renewed), list(issued(site.folder, "--staff"))) == (["Bea"], ["Alice", "Bea"])
    page.reload()
    page.get_by_label("token").fill(old)
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("revoked")
    sign_in(page, renewed["Bea"])
    expect(page).to_have_url(f"{site.url}/hw1/staff")


def test_staff_upload_more_than_nginx_takes_by_default_and_confirm_it(site, visit):
    page = visit(f"{site.url}/", site.tokens["Alice"], ignore_https_errors=True)
    page.get_by_role("link", name="Roster and tokens").click()
    rows = "".join(f"new{n},New Student,{'x' * 50_000}\n" for n in range(30))
    roster = {"name": "roster.csv", "mimeType": "text/csv", "buffer": f"id,name,notes\n{rows}".encode()}
    page.get_by_label("Your LMS's export").set_input_files(roster)
    page.get_by_role("button", name="Read the roster").click()
    page.get_by_role("button", name="Confirm").click()
    expect(page.get_by_role("status")).to_contain_text("30 new")
    assert page.url.startswith(f"{site.url}/staff/people")
