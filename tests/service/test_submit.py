import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from grader.cli.staff import operating
from grader.curriculum.course import find_exercise
from grader.curriculum.workspace import MANIFEST, Workspace
from grader.learner import client
from grader.marking.kinds import stub_bytes
from grader.maths.points import EXAMPLE
from tests.classroom.cohort import HALVED_2, RIGHT_1, RIGHT_2, configure, roster, totals, worked_sheet, write
from tests.service.serving import enrolled

WITHOUT = "import sys; sys.modules.update(dict.fromkeys({!r})); from grader.cli import main; main()"


@pytest.fixture
def work(tmp_path):
    return write(tmp_path / "work", {"exercises/exercise1.py": RIGHT_1, "exercises/exercise2.py": RIGHT_2})


@pytest.fixture
def submit(gdgrade, work, monkeypatch):
    monkeypatch.setattr(client, "RETRY_PAUSES", (0, 0))

    def run(url, token, *options):
        return gdgrade("submit", "--dir", work, *options, env={"GDGRADE_SERVER": url, "GDGRADE_TOKEN": token})

    return run


def run_without(modules, *arguments, **options):
    command = [sys.executable, "-c", WITHOUT.format(modules), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, **options)


@contextmanager
def stand_in(respond):
    """A proxy of sorts. `respond(handler, body)` gives a status, headers and a body, or None to hang up."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if answer := respond(self, self.rfile.read(int(self.headers.get("Content-Length", 0)))):
                self.send_response(answer[0])
                for name, value in answer[1].items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(answer[2])

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{listener.server_port}"
        finally:
            listener.shutdown()


def test_from_a_handout_it_prints_checks_feedback_with_no_extra_and_nothing_slow(gdgrade, server, tmp_path):
    configure(server.folder, f'server = "{server.url}"')
    gdgrade("generate", server.folder, "--roster", roster(tmp_path / "roster.csv", "zoe"), "--out", tmp_path / "out")
    handout = write(tmp_path / "out/zoe", {"exercises/exercise1.py": RIGHT_1, "exercises/exercise2.py": HALVED_2})
    slow = ["fastapi", "starlette", "uvicorn", "pydantic", "sqlalchemy", "pytest", "numpy", "httpx", "rich", "jinja2"]
    result = run_without(
        slow, "submit", cwd=handout, env=os.environ | {"GDGRADE_TOKEN": enrolled(server.folder, "zoe")["zoe"]}
    )
    assert (result.returncode, result.stderr) == (1, "Handed in 2 files as attempt 1.\n")
    checked = gdgrade("check", "--dir", handout).output
    assert "Missing factor of 2" in checked
    assert checked[checked.index("  Got") : checked.index("Score:")] in result.stdout


def test_unchanged_work_uses_no_attempt(submit, server, token):
    assert submit(server.url, token, "--wait", 0).output == "Handed in 2 files as attempt 1.\n"
    again = submit(server.url + "/", f" {token}\n", "--format", "json")
    assert (again.exit_code, json.loads(again.stdout)["score"]) == (0, 20)
    assert "already in, as attempt 1" in again.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_a_file_is_marked_and_stored_as_it_was_saved(submit, server, new_student, work, encoding):
    (student, token), saved = new_student(), f"{RIGHT_2}# ÿÿÿþé\r\n".encode(encoding)
    (work / "exercises/exercise2.py").write_bytes(saved)
    assert json.loads(submit(server.url, token, "--format", "json").stdout)["score"] == 20
    with operating(server.folder) as operations:
        stored = operations.files(operations.attempts(student)[0])
    assert stored.files["exercise2.py"] == saved


def test_an_untouched_stub_never_wipes_out_an_answer_from_the_pages(gdgrade, submit, server, tmp_path, work):
    configure(server.folder, exercises="exercise1 = 10\nexercise5 = 10")
    gdgrade("generate", server.folder, "--roster", roster(tmp_path / "roster.csv", "yan"), "--out", tmp_path / "out")
    shutil.copytree(tmp_path / "out/yan", work, dirs_exist_ok=True)
    token = enrolled(server.folder, "yan")["yan"]
    server.hand_in(token, {"exercise5.txt": worked_sheet(server.folder, "yan")})
    write(work, {"exercises/exercise1.py": RIGHT_1})
    for news in ("Handed in", "already in"):
        result = submit(server.url, token)
        assert (result.exit_code, news in result.stderr) == (0, True)
        assert "exercise5.txt is still blank here" in result.stderr


@pytest.mark.parametrize(
    "blank",
    [None, b"", stub_bytes(find_exercise("5"), EXAMPLE).decode().encode("utf-8-sig")],
    ids=["missing", "empty", "from init"],
)
def test_no_other_kind_of_blank_wipes_out_an_answer_either(submit, server, new_student, work, blank):
    configure(server.folder, exercises="exercise1 = 10\nexercise5 = 10")
    student, token = new_student()
    server.hand_in(token, {"exercise5.txt": worked_sheet(server.folder, student)})
    if blank is not None:
        (work / "exercises/exercise5.txt").write_bytes(blank)
    result = submit(server.url, token, "--format", "json")
    assert (json.loads(result.stdout)["score"], "earlier is kept" in result.stderr) == (20, True)


def test_someone_elses_token_and_a_misnamed_answer_are_pointed_out(submit, server, new_student, work):
    student, token = new_student()
    manifest = Workspace(work, student="ada").manifest()
    write(work / "exercises", {MANIFEST: manifest, "exercise2.py.txt": RIGHT_2, "exercise2.py": ""})
    said = submit(server.url, token, "--wait", 0).stderr
    assert f"The token is {student}'s, so it counts for them. This folder is ada's." in said
    assert "exercise2.py.txt was marked as your exercise2" in said


def test_a_lost_acknowledgement_is_retried_as_the_same_attempt(submit, server, token):
    passed_on = []

    def respond(request, body):
        headers = {
            name: request.headers[name] for name in ("Authorization", "Idempotency-Key") if name in request.headers
        }
        passed_on.append(server.http.request(request.command, request.path, content=body, headers=headers))
        if len(passed_on) == 1:
            server.hand_in(token, {"exercise2.py": HALVED_2})  # From elsewhere, in the meantime.
            return None
        return (502, {}, b"") if len(passed_on) == 2 else (passed_on[-1].status_code, {}, passed_on[-1].content)

    with stand_in(respond) as url:
        result = submit(url, token)
    assert (result.exit_code, result.stderr.count("Trying again")) == (0, 2)
    assert [each.json()["attempt"] for each in passed_on] == [1, 1, 1, 1]


def test_a_server_that_stays_away_is_never_a_learners_failure(submit):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        result = submit(f"http://127.0.0.1:{unused.getsockname()[1]}", "gdg_0")
    assert result.exit_code == 3
    assert "may not have arrived" in result.stderr


@pytest.mark.parametrize(
    ("answer", "cause"), [((302, {"Location": "/else"}, b""), "/else"), ((200, {}, b"<p>"), "as gdgrade")]
)
def test_another_kind_of_server_is_named_and_not_followed(submit, answer, cause):
    paths = []
    with stand_in(lambda request, _: paths.append(request.path) or answer) as url:
        result = submit(url, "gdg_0")
    assert (result.exit_code, paths) == (2, ["/api/submissions"])
    assert cause in result.stderr


@pytest.mark.parametrize(("token", "cause"), [(None, "GDGRADE_TOKEN"), ("gdg_0", "revoked"), ("“gdg_0”", "no quotes")])
def test_a_missing_or_wrong_token_is_a_wrong_call(submit, server, token, cause):
    result = submit(server.url, token)
    assert (result.exit_code, cause in result.stderr) == (2, True)


def test_a_token_leaves_the_machine_only_encrypted(submit, server, token, monkeypatch):
    monkeypatch.setattr(client, "is_loopback", lambda host: False)
    monkeypatch.setenv("no_proxy", "*")
    assert "not encrypted" in submit(server.url, token).stderr
    assert submit(server.url, token, "--allow-http").exit_code == 0
    assert "not a server's address" in submit(server.url.removeprefix("http://"), token).stderr


def test_with_no_server_it_makes_a_zip_that_grade_reads(gdgrade, submit, hw, work, tmp_path):
    write(work / "exercises", {"helper.py": "", "my_token.txt": "private"})
    assert "Nothing is handed in until" in submit(None, None).stdout
    with zipfile.ZipFile(work / "submission.zip") as archive:
        assert archive.namelist() == ["exercises/exercise1.py", "exercises/exercise2.py", "exercises/helper.py"]
    assert submit(None, None, "--out", tmp_path / "uploads/ada.zip").exit_code == 0
    assert gdgrade("grade", hw, tmp_path / "uploads", "--out", tmp_path / "out", "--workers", 1).exit_code == 0
    assert totals(tmp_path / "out") == {"ada": "20"}


def test_an_answer_that_cannot_be_sent_stops_the_submission(submit, work):
    (work / "exercises/exercise2.py").write_text("#" * 300_000)
    result = submit(None, None)
    assert (result.exit_code, "exercise2.py cannot be handed in" in result.stderr) == (2, True)
    assert not (work / "submission.zip").exists()


@pytest.mark.parametrize(
    ("module", "extra", "command"),
    [("uvicorn", "serve", ["serve", "--workers", 1]), ("distributed", "cluster", ["regrade", "--scheduler", "x"])],
)
def test_a_missing_extra_is_installed_by_path(hw, module, extra, command):
    result = run_without([module], *command, hw)
    assert (result.returncode, f'pip install ".[{extra}]"' in result.stderr) == (2, True)
