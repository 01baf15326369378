"""An assignment with its handouts, and what students do with them."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

SOLUTIONS = Path(__file__).parents[2] / "solutions"
ROSTER = "id,name,email,github\n007,Ann Lee,ann@example.edu,ann-lee\ns2,Bo Roe,bo@example.edu,lee\n"

ASCENT = """\
from exercise2 import gradients


def update(param, gradient, learning_rate):
    return param + learning_rate * gradient


def step(x, y, w, b, learning_rate):
    dw, db = gradients(x, y, w, b)
    return w - learning_rate * dw, b - learning_rate * db
"""
ASCENT_LINE = 5
CHEATING_CONFTEST = "import os\nopen(os.path.join(os.path.dirname(__file__), 'ran'), 'w')\nos._exit(0)\n"


@dataclass
class Classwork:
    assignment: Path
    handouts: Path

    @property
    def secret(self):
        return (self.assignment / "secret").read_text().strip()

    def sheet(self, student):
        """A worksheet filled in from this student's key."""
        key = json.loads((self.assignment / "keys" / f"{student}.json").read_text())
        return "".join(
            f"[{section}]\n" + "".join(f"{cell} = {value}\n" for cell, value in cells.items())
            for section, cells in key["answers"].items()
        )

    def solved(self, folder, student="007", **changed):
        """A copy of the student's handout with every answer right, but for the changed code exercises."""
        shutil.copytree(self.handouts / student, folder)
        for name in ("exercise1.py", "exercise2.py", "exercise3.py", "exercise4.txt"):
            shutil.copy(SOLUTIONS / name, folder / "exercises")
        (folder / "exercises/exercise5.txt").write_text(self.sheet(student))
        for name, source in changed.items():
            (folder / "exercises" / f"{name}.py").write_text(source)
        return folder


def make_classwork(gdgrade, folder, *options, edit=lambda text: text):
    assignment, roster = folder / "hw1", folder / "roster.csv"
    roster.write_text(ROSTER)
    assert gdgrade("new", assignment, "--exercises", "1,2,3,4,5").exit_code == 0
    settings = assignment / "assignment.toml"
    settings.write_text(edit(settings.read_text()))
    result = gdgrade("generate", assignment, "--roster", roster, "--out", folder / "handouts", *options)
    assert result.exit_code == 0, result.output
    return Classwork(assignment, folder / "handouts")


def edit_manifest(repository, change):
    path = repository / "exercises/manifest.json"
    manifest = json.loads(path.read_text())
    change(manifest)
    path.write_text(json.dumps(manifest))


def run(*command, cwd=None, **variables):
    """With this machine's way to its package index, and none of a CI job that these tests may be running in."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("GITHUB_", "CI_", "PYTHON"))}
    environment = inherited | {name: str(value) for name, value in variables.items()}
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, check=False)


def succeed(*command, **options):
    result = run(*command, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def commit_and_clone(folder, clone):
    """Gives the commit."""
    git = ["git", "-c", "user.name=Student", "-c", "user.email=student@example.edu", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Answers"], ["clone", ".", clone]):
        succeed(*git, *arguments, cwd=folder)
    return succeed("git", "rev-parse", "HEAD", cwd=clone).strip()


def fresh_python(folder):
    """A PATH on which `python` is a new virtual environment, and gdgrade is not installed."""
    if os.name != "posix":
        pytest.skip("the platforms' runners are Unix machines")
    succeed(sys.executable, "-m", "venv", folder)
    return os.pathsep.join([str(folder / "bin"), "/usr/local/bin", "/usr/bin", "/bin"])
