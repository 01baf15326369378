"""The Gradescope zip, unpacked in a scratch root, set up, and run as root without Landlock."""

import json
import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from time import sleep

import psutil
import pytest

from tests.platforms.classwork import ASCENT, SOLUTIONS, succeed
from tests.platforms.contracts import read_gradescope

pytestmark = [pytest.mark.installs, pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="needs root")]

ANN = {"email": "Ann@Example.edu", "id": 1, "name": "Ann Lee", "sid": None}
BO = {"email": "other@example.edu", "id": 2, "name": "Bo Roe", "sid": "s2"}


class Container:
    def __init__(self, root):
        self.root = root
        self.submission = root / "submission"
        self.stdout = ""

    def run(self, *users):
        metadata = {"id": 1, "created_at": "2027-03-01T10:00:00.000000-08:00", "users": users}
        (self.root / "submission_metadata.json").write_text(json.dumps(metadata))
        self.stdout = succeed("./run_autograder", cwd=self.root, GDGRADE_NO_LANDLOCK=1, PATH="/usr/bin:/bin")
        return read_gradescope((self.root / "results/results.json").read_text())


def unpack(gdgrade, assignment, root):
    assert gdgrade("package", "gradescope", assignment, "--out", root / "autograder.zip").exit_code == 0
    shutil.unpack_archive(root / "autograder.zip", root / "source")


@pytest.fixture(scope="module")
def image(gdgrade, classwork, system_path):
    # Not below pytest's own folder, which an unprivileged user cannot enter.
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        root.chmod(0o755)
        unpack(gdgrade, classwork.assignment, root)
        Path(shutil.copy(root / "source/run_autograder", root)).chmod(0o755)
        succeed("bash", root / "source/setup.sh", PATH=system_path)
        yield root


@pytest.fixture
def container(gdgrade, classwork, image):
    unpack(gdgrade, classwork.assignment, image)
    for name in ("submission", "results"):
        shutil.rmtree(image / name, ignore_errors=True)
    (image / "results").mkdir()
    return Container(image)


def scores(results):
    return [test["score"] for test in results["tests"] if "visibility" not in test]


def shows_a_total(results):
    return all(test.get("visibility") != "hidden" for test in results["tests"])


def test_a_right_submission_gets_full_marks(classwork, container):
    classwork.solved(container.submission / "my work")
    results = container.run(ANN)
    assert scores(results) == [10] * 5
    assert results["extra_data"]["student"] == "007"
    assert "hidden inputs" in results["tests"][0]["output"]
    assert "unprivileged user" in container.stdout
    assert "Landlock" not in container.stdout


def test_a_wrong_one_has_its_mistake_named(classwork, container, tmp_path):
    shutil.copytree(classwork.solved(tmp_path / "work", "s2", exercise3=ASCENT) / "exercises", container.submission)
    (container.submission / "manifest.json").write_text("{}")
    results = container.run(BO)
    assert scores(results) == [10, 10, 5, 10, 10]
    assert results["tests"][2]["tags"] == ["ascent"]


def test_an_empty_one_says_so(container):
    container.submission.mkdir()
    results = container.run(ANN)
    assert scores(results) == [0] * 5
    assert "empty" in results["output"]
    assert results["extra_data"]["graded"] and shows_a_total(results)


def test_an_unknown_student_is_marked_on_all_but_the_worksheet(classwork, container):
    classwork.solved(container.submission)
    results = container.run({"email": "new@example.edu", "id": "007", "name": "Ann Lee"})
    assert scores(results) == [10, 10, 10, 10, 0]
    assert "not on this autograder's roster" in results["output"]
    assert not results["extra_data"]["graded"] and not shows_a_total(results)


def test_another_student_s_sheet_counts_only_within_a_group(classwork, container):
    classwork.solved(container.submission, "s2")
    alone = container.run(ANN | {"sid": "s2"})
    assert scores(alone)[4] < 4
    assert "fits the points of s2" in container.stdout
    assert "s2" not in json.dumps(alone)
    assert container.run(ANN, BO)["score"] == 50


def test_an_instructor_s_own_exercises_are_graded(gdgrade, container, tmp_path):
    assignment = tmp_path / "hw2"
    gdgrade("new", assignment, "--exercises", "1")
    gdgrade("add", assignment, "parabola", "--model", "parabola")
    gdgrade("add", assignment, "momentum")
    unpack(gdgrade, assignment, container.root)
    for solutions in assignment.glob("exercises/*/solutions"):
        shutil.copytree(solutions, container.submission, dirs_exist_ok=True)
    shutil.rmtree(assignment)
    assert scores(container.run()) == [0, 10, 10, 10]


def test_learner_code_cannot_read_the_secret_or_write_the_result(classwork, container):
    root = container.root
    [suite] = root.glob("python/lib/python3.13/site-packages/grader/suites/exercise1.py")
    private = [root / "source/secret", root / "source/assignment.json", root / "submission_metadata.json", suite]
    attempts = [(str(path), "r") for path in private] + [(str(root / "results/results.json"), "r+")]
    thief = f"""
for path, mode in {attempts}:
    try:
        print("GOT", open(path, mode).read())
    except OSError:
        print("refused")
"""
    classwork.solved(container.submission, exercise1=(SOLUTIONS / "exercise1.py").read_text() + thief)
    results = container.run(ANN)
    assert results["tests"][0]["output"].count("refused") == len(attempts)
    assert "GOT" not in json.dumps(results)
    assert classwork.secret not in json.dumps(results) + container.stdout


def test_code_that_takes_all_the_memory_it_can_fits_the_container(classwork, container):
    hog = """
import numpy, time
def gradients(x, y, w, b):
    kept = []
    try:
        while True:
            kept.append(b"x" * 2**24)
    except MemoryError:
        time.sleep(0.3)
        raise
"""
    classwork.solved(container.submission, exercise2=hog)
    earlier, peak = set(psutil.Process().children(recursive=True)), 0
    with ThreadPoolExecutor() as pool:
        running = pool.submit(container.run, ANN)
        while not running.done():
            with suppress(psutil.Error):
                started = set(psutil.Process().children(recursive=True)) - earlier
                peak = max(peak, sum(each.memory_full_info().pss for each in started))
            sleep(0.05)
    assert scores(running.result()) == [10, 0, 10, 10, 10]  # One slip costs once.
    assert 400 < peak / 2**20 < 768


def test_the_grader_s_own_failure_leaves_a_result_that_says_so(classwork, container):
    classwork.solved(container.submission)
    (container.root / "source/secret").unlink()
    results = container.run(ANN)
    assert results["output"].startswith("NOT GRADED")
    assert results["extra_data"] == {"graded": False}
    assert not shows_a_total(results)
