"""gdgrade as users get it: installed outside the checkout, from a wheel and from a git URL."""

import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.code.corpus import ROOT, SOLUTIONS


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=ROOT)
    return next(folder.glob("*.whl"))


def test_the_wheel_has_the_stubs_and_no_solution(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        assert {name.split("/")[0] for name in names if ".dist-info" not in name} == {"grader", "gdgrade"}
        assert {"grader/exercises/exercise3.py", "grader/exercises/lessons/exercise3.md"} <= set(names)
        assert not set(map(archive.read, names)) & set(SOLUTIONS.values())


@pytest.mark.installs
def test_installed_from_a_wheel_and_from_a_git_url(wheel, tmp_path):
    repository, tools = tmp_path / "repository", tmp_path / "venv" / ("Scripts" if os.name == "nt" else "bin")
    shutil.copytree(ROOT, repository, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    for command in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=a", "-c", "user.email=a@example.org", "commit", "-m", "a"],
    ):
        run("git", *command, cwd=repository)
    run(sys.executable, "-m", "venv", tools.parent)

    def check(course):
        command = [tools / "gdgrade", "check", "exercise3", "--format", "json"]
        [exercise] = json.loads(subprocess.run(command, cwd=course, capture_output=True, check=False).stdout)[
            "exercises"
        ]
        return exercise["status"], exercise["checks"][0]["mistakes"]

    for index, source in enumerate([wheel, f"git+{repository.as_uri()}"]):
        run(tools / "pip", "install", "--no-compile", source)
        course = tmp_path / f"gd{index}"
        run(tools / "gdgrade", "init", course, cwd=tmp_path)
        assert check(course) == ("not_started", [])
        for name in ("exercise1.py", "exercise2.py", "exercise3.py"):
            (course / "exercises" / name).write_bytes(SOLUTIONS[name].replace(b"param - ", b"param + "))
        assert check(course) == ("failed", ["ascent"])
        (course / "exercises/exercise3.py").write_bytes(SOLUTIONS["exercise3.py"])
        assert check(course) == ("passed", [])
        run(tools / "pip", "uninstall", "--yes", "gdgrade")
