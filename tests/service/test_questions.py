"""A question that a person marks, from the student's upload to the marker's comment."""

import pytest

from grader.submission.record import MAX_DOCUMENT_BYTES
from tests.classroom.cohort import RIGHT_1, RIGHT_2, write
from tests.service.serving import Server, enrolled, issued
from tests.service.test_forms import Session, parsed

PDF = b"%PDF-1.7\n<script>alert(1)</script>" + bytes(range(256)) * 40_000


@pytest.fixture
def serving(hw, gdgrade):
    assert gdgrade("add", hw, "writeup", "--question", "Why does it diverge?").exit_code == 0
    tokens = enrolled(hw, "ada", "bo") | issued(hw, "ta", "--staff")
    with Server(hw, "--workers", 1) as server:
        yield server, tokens


def test_a_write_up_goes_in_is_marked_and_its_comment_comes_back(serving, hw, gdgrade):
    server, tokens = serving
    gdgrade("generate", hw, "--out", hw.parent / "handouts")
    home = write(
        hw.parent / "handouts/ada/exercises", {"exercise1.py": RIGHT_1, "exercise2.py": RIGHT_2, "My report.pdf": PDF}
    )

    def submit():
        return gdgrade("submit", "--dir", home, "--server", server.url, "--token", tokens["ada"])

    first = submit()
    assert (first.exit_code, "a person has yet to mark writeup" in " ".join(first.output.split())) == (0, True)
    ada, bo, ta = (Session(server, tokens[name]) for name in ("ada", "bo", "ta"))
    assert "You have no grade yet" in ada.get("/").text
    page = parsed(ta.get("/staff/marking"))
    link, answer = page.find("a", string="My report.pdf")["href"], page.find("input", attrs={"name": "answer"})["value"]
    file = ta.get(link)
    assert (file.content, file.headers["Content-Type"], bo.get(link).status_code) == (
        PDF,
        "application/octet-stream",
        404,
    )
    assert file.headers["Content-Disposition"] == 'attachment; filename="ada-My_report.pdf"'

    def mark(answer, score):
        fields = {"kind": "mark", "assignment": "hw", "student": "ada", "question": "writeup", "answer": answer}
        back, comment = "/staff/student?id=ada", "Well <i>put</i>."
        preview = ta.send_form("/staff/actions", **fields, mark=score, comment=comment, back=back)
        agreed = parsed(preview).find("input", attrs={"name": "agreed"})
        return ta.send_form(preview.url, agreed=agreed["value"]) if agreed else preview

    assert mark(answer, 11).status_code == 422
    assert "27 out of 30" in mark(answer, 7).text
    assert "Well <i>put</i>." in submit().output
    assert all("Well &lt;i&gt;put" in ada.get(path).text for path in ("/", "/exercises/writeup"))

    def hand_in(text, *files):
        shown = ada.write("writeup", "hand-in", [("files", each) for each in files] or None, text=text)
        return ada.confirm(shown) if shown.is_success else shown

    assert "You have handed in writeup - My report.pdf" in hand_in("And more.").text
    assert "No grade (needs mark)" in mark(answer, 8).text  # From the page that was opened before.
    assert hand_in("And more.", ("page.html", b"<script>")).status_code == 422
    assert hand_in("And more.", ("scan.pdf", PDF.ljust(MAX_DOCUMENT_BYTES + 1))).status_code == 413
    assert "You have handed in writeup - scan.png," in hand_in("And more.", ("scan.png", b"\x89PNG")).text
    for session in (ada, bo, ta):
        session.close()
