"""Two members of staff on the pages of a single assignment, on either database."""

import csv
import os
import re
from contextlib import closing

import pytest

from grader.cli.staff import operating
from grader.lms.table import MAX_BYTES
from grader.service.course import MAX_UPLOAD_BYTES
from tests.classroom.cohort import HALVED_2, RIGHT_1, RIGHT_2
from tests.lms.samples import zipped
from tests.service.postgres import move_to_postgres
from tests.service.serving import Server, enrolled, eventually, issued, prepend
from tests.service.staff import Staff, field, words

IDS = ["ada", "bo", "cy"]
ROSTER = {"roster": ("roster.csv", "id,name\nada,Ada\nbo,Bo\ncy,Cy\n")}


def totals(staff):
    return [row["total"] for row in csv.DictReader(staff.get("/staff/grades.csv").text.lstrip("\ufeff").splitlines())]


def given_file(staff, done):
    return staff.get(f"/staff/actions/{done.url.params['done']}/file")


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_two_members_of_staff_do_a_terms_work_and_lose_nothing(hw, gdgrade, request, database):
    if database == "postgresql":
        move_to_postgres(hw, request.getfixturevalue("postgres_url"))
    prepend(hw / "assignment.toml", "deadline = 2020-01-01 12:00:00Z\nlate_penalty = 10")
    assert gdgrade("add", hw, "writeup", "--question", "Why?").exit_code == 0
    tokens = issued(hw, "Alice", "Bob", "--staff")
    with (
        Server(hw, "--workers", 1) as server,
        closing(Staff(server, tokens["Alice"])) as alice,
        closing(Staff(server, tokens["Bob"])) as bob,
    ):
        alice.act("roster", ROSTER)
        assert given_file(alice, alice.act("tokens")).text.count("gdg_") == 3
        answers = {"exercise1.py": RIGHT_1, "exercise2.py": HALVED_2, "writeup.md": "Because."}
        files = {
            "download": ("hw.zip", zipped({f"{id}/{name}": text for id in IDS for name, text in answers.items()})),
            "times": ("times.csv", "id,submitted_at\nada,2020-01-01T13:00:00Z\n"),
        }
        alice.act("download", files, assignment="hw")

        # Each is led to an answer that the other does not have open, and neither's mark replaces the other's unseen.
        hers, his = alice.get("/staff/marking"), bob.get("/staff/marking")
        assert [field(page, "student") for page in (hers, his)] == ["ada", "bo"]
        assert "also open for Alice" in words(bob.get(hers.url))
        mark = {"assignment": "hw", "question": "writeup"}
        stale = bob.preview("mark", student="ada", answer=field(hers, "answer"), mark="2", **mark)
        for student in IDS:
            answer = field(alice.get(f"/staff/marking?id={student}"), "answer")
            alice.act("mark", student=student, answer=answer, mark="10", **mark)
        assert re.search("nothing was done.*This replaces 10", words(bob.confirm(stale)))
        assert totals(bob) == ["18", "20", "20"]

        extension = {"assignment": "hw", "student": "ada", "reason": "ill"}
        stale, other = bob.preview("extend", due="+1", **extension), bob.preview("drop", student="cy", reason="left")
        assert alice.confirm(other).status_code == 404
        alice.act("extend", due="+5", **extension)
        assert re.search("nothing was done.*This replaces their extension until Mon 06", words(bob.confirm(stale)))
        assert all("done" in bob.confirm(other).url.params for _ in "ab")
        assert words(bob.get("/staff/history")).count("Bob Drop Cy") == 1
        assert totals(bob) == ["20", "20", ""]
        assert all("2 of 2 students graded" in words(bob.get(page)) for page in ("/staff", "/staff/report"))

        bob.act("readmit", student="cy", reason="back")
        bob.act("excuse", assignment="hw", student="bo", reason="ill")
        seen = field(bob.get("/staff/student?id=cy"), "seen")
        bob.act("override", assignment="hw", student="cy", seen=seen, score="15", reason="copied")
        bob.act("regrade", assignment="hw")
        assert totals(alice) == ["20", "", "15"]
        rows = "".join(f"{id.title()},{number},{id},\n" for number, id in enumerate(IDS))
        sheet = f"Student,ID,SIS User ID,hw (7)\nPoints Possible,,,30\n{rows}"
        filled = given_file(alice, alice.act("export", {"gradebook": ("canvas.csv", sheet)})).text
        assert [row[-1] for row in csv.reader(filled.splitlines())][2:] == ["20", "EX", "15"]

        # An undo that was shown for one download never takes back another.
        stale = bob.preview("undo", assignment="hw")
        alice.act("download", {"download": ("more.zip", zipped({"ada/exercise2.py": RIGHT_2}))}, assignment="hw")
        again = bob.confirm(stale)
        assert re.search("nothing was done.*Take back more.zip", words(again))
        bob.confirm(again)
        assert totals(alice) == ["20", "", "15"]


def test_the_history_lists_what_a_change_of_the_marks_did_to_the_grades(hw):
    tokens, staff_token = enrolled(hw, "ada", "bo"), issued(hw, "Alice", "--staff")["Alice"]
    with Server(hw, "--workers", 1) as server:
        server.graded(tokens["ada"], {"exercise1.py": RIGHT_1})
        server.graded(tokens["bo"], {"exercise2.py": RIGHT_2})
        with operating(hw) as operations:
            eventually(lambda: len(operations.gradebook.listed_grades()) == 2)
    settings = hw / "assignment.toml"
    settings.write_text(settings.read_text().replace("exercise2 = 10", "exercise2 = 4"))
    with Server(hw, "--workers", 1) as server, closing(Staff(server, staff_token)) as staff:
        eventually(lambda: "the server Mark every attempt again" in words(staff.get("/staff/history")))
        assert re.findall(r"\w+: \d+ → \d+", words(staff.get("/staff/history"))) == ["bo: 10 → 4"]


def test_uploads_past_their_limits_are_refused_and_none_is_left_behind(server, staff_token):
    abandoned = server.folder / "uploads/old/unconfirmed"
    abandoned.parent.mkdir(parents=True)
    abandoned.touch()
    os.utime(abandoned, (0, 0))
    with closing(Staff(server, staff_token)) as staff:
        refused = staff.preview("roster", {"roster": ("big.csv", "id,name\n".ljust(MAX_BYTES + 1))})
        assert refused.status_code == 422 and re.search(r" big\.csv .*16 MB", words(refused))
        too_much = (bytes(2**20) for _ in range(MAX_UPLOAD_BYTES // 2**20 + 1))
        headers = {"Content-Length": str(MAX_UPLOAD_BYTES + 2**20), "Content-Type": "multipart/form-data; boundary=x"}
        assert staff.post("/staff/upload", content=too_much, headers=headers).status_code == 413
    assert [each.name for each in (server.folder / "uploads").iterdir()] == [".gitignore"]
