"""What `package` writes, and what it refuses to."""

import json
import os
import zipfile
from dataclasses import replace

import pytest

from grader.classroom.assignment import Assignment
from grader.classroom.autograders import package_classroom50, package_gradescope
from grader.curriculum.course import Exercise
from grader.curriculum.materials import Material
from grader.errors import UnusableInput
from grader.platforms.autograder import Bundle


def test_the_gradescope_zip_is_private_and_repeatable(gdgrade, classwork, tmp_path):
    assert gdgrade("package", "gradescope", classwork.assignment, "--out", tmp_path).exit_code == 0
    path = tmp_path / "autograder.zip"
    first = path.read_bytes()
    assert os.name == "nt" or path.stat().st_mode & 0o077 == 0
    with zipfile.ZipFile(path) as archive:
        assert all(archive.getinfo(name).external_attr >> 16 & 0o100 for name in ("setup.sh", "run_autograder"))
        assert str(classwork.assignment).encode() not in archive.read("assignment.json")
    assert gdgrade("package", "gradescope", classwork.assignment, "--out", path).exit_code == 0
    assert path.read_bytes() == first


def test_the_classroom50_folder_holds_nothing_private(gdgrade, classwork, tmp_path):
    assert gdgrade("package", "classroom50", classwork.assignment, "--out", tmp_path).exit_code == 0
    text = "".join(path.read_text() for path in tmp_path.iterdir() if path.suffix != ".whl")
    assert not [word for word in (classwork.secret, "Ann", "ann@", '"learning_rate":') if word in text]


def test_nothing_of_the_instructor_s_is_overwritten_or_published(gdgrade, classwork, tmp_path):
    for name in ("submissions.zip", "autograder.py"):
        (tmp_path / name).write_text("mine")
    secret = classwork.secret
    for platform, out in [
        ("gradescope", tmp_path / "submissions.zip"),
        ("gradescope", classwork.assignment / "secret"),
        ("classroom50", tmp_path),
        ("classroom50", classwork.assignment),
        ("classroom50", classwork.assignment / "keys"),
    ]:
        assert gdgrade("package", platform, classwork.assignment, "--out", out).exit_code == 2
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine", "mine"]
    assert classwork.secret == secret


@pytest.mark.parametrize(("exercises", "exit_code"), [("1,5", 2), ("1,4", 0)])
def test_only_a_worksheet_needs_a_roster_first(gdgrade, tmp_path, exercises, exit_code):
    gdgrade("new", tmp_path / "hw", "--exercises", exercises)
    result = gdgrade("package", "gradescope", tmp_path / "hw", "--out", tmp_path / "hw.zip")
    assert result.exit_code == exit_code
    assert ("gdgrade generate" in result.output) == bool(exit_code)


def test_an_own_suite_goes_to_gradescope_and_never_to_classroom50(tmp_path):
    assignment = Assignment.create(tmp_path / "hw", ["1"])
    suite = "# A private suite.\n"
    suite = (Material("test_median.py", suite.encode()), Material("data/all.bin", bytes(range(256))))
    own = Exercise("median", "the middle", "code", marks=4, suite=suite, folder=assignment.folder / "exercises/median")
    assignment = replace(assignment, exercises=(*assignment.exercises, own))

    with zipfile.ZipFile(package_gradescope(assignment, tmp_path)) as archive:
        archive.extractall(tmp_path / "source")
    built_in, unpacked = Bundle.read(tmp_path / "source").exercises
    assert built_in == assignment.exercises[0]
    assert (unpacked.suite, unpacked.file, unpacked.marks) == (suite, "median.py", 4)

    assert package_classroom50(assignment, tmp_path / "public") == ["median"]
    assert not any(b"private suite" in path.read_bytes() for path in (tmp_path / "public").iterdir())
    assert json.loads((tmp_path / "public/assignment.json").read_text())["left_out"] == ["median"]
    with pytest.raises(UnusableInput, match="suites are private"):
        package_classroom50(replace(assignment, exercises=(own,)), tmp_path / "empty")
