"""Downloads that are read again, renamed, mended or followed by newer ones."""

from datetime import UTC, datetime

import pytest

from grader.classroom.assignment import Assignment
from grader.classroom.intake import enrol, take_in
from tests.classroom.cohort import roster, write
from tests.lms.samples import zipped

FIRST = {"ada/exercise1.py": "one", "ada/exercise2.py": "wrong", "ada/exercise2_old.py": "draft"}
SECOND = {"ada/exercise2.py": "right"}
DAMAGED = {"ada.zip": b"PK cut short", "bo/exercise1.py": ""}


@pytest.fixture
def book(hw, tmp_path):
    with Assignment.load(hw).gradebook() as gradebook:
        enrol(gradebook, roster(tmp_path / "roster.csv", "ada", "bo"))
        yield gradebook


@pytest.fixture
def read(hw, book, tmp_path):
    """Takes in a zip or a folder of this name, and gives the number of new attempts."""

    def run(name, files=None, time=None):
        source = tmp_path / name
        if files:
            source.write_bytes(zipped(files)) if name.endswith(".zip") else write(source, files)
        times = time and write(tmp_path, {"times.csv": f"id,submitted_at\nada,{time}\n"}) / "times.csv"
        return take_in(Assignment.load(hw), book, source, times, tmp_path / "out").added

    return run


def test_an_old_download_under_another_name_undoes_nothing(read, tmp_path):
    assert [read("a.zip", FIRST), read("b.zip", SECOND)] == [1, 1]
    (tmp_path / "a.zip").rename(tmp_path / "moved.zip")
    assert read("moved.zip") == 0


def test_work_that_was_unmatched_is_not_old(read, book, tmp_path):
    read("newer.zip", {"cy/exercise2.py": "right", "bo/exercise1.py": ""})
    enrol(book, roster(tmp_path / "roster.csv", "cy"))
    assert [read("older.zip", {"cy/exercise2.py": "wrong"}), read("newer.zip")] == [1, 1]


def test_the_same_uploads_in_a_newer_download_add_no_attempt(read):
    uploads = {"ada.zip": zipped(FIRST)}
    assert [read("a.zip", uploads | {"bo/exercise1.py": ""}), read("b.zip", uploads | {"bo/exercise1.py": "1"})] == [
        2,
        1,
    ]


def test_an_old_download_does_not_bring_back_a_settled_problem(read, book):
    read("a.zip", DAMAGED)
    read("b.zip", SECOND)
    read("a.zip")
    assert book.problems() == []


def test_an_old_download_does_not_settle_a_newer_problem(read, book):
    read("a.zip", FIRST)
    read("b.zip", DAMAGED)
    read("a.zip")
    assert [problem.student for problem in book.problems()] == ["ada"]


def test_a_mended_folder_settles_the_same_fault_in_each_download(read, book):
    for name in ("a.zip", "b.zip"):
        read(name, DAMAGED | {"bo/exercise1.py": name})
        assert book.problems()
        read("mended", SECOND)
        assert book.problems() == []


def test_sending_the_same_files_again_does_not_make_them_late(read, book):
    read("a.zip", SECOND, "2027-03-01T12:00Z")
    read("b.zip", SECOND | {"bo/exercise1.py": ""}, "2027-03-09T12:00Z")
    assert [each.submitted_at for each in book.attempts("ada")] == [datetime(2027, 3, 1, 12, tzinfo=UTC)]
