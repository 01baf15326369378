import json
import shutil

import pytest

MODELS = {
    "ridge": ["--model", "w*x + b", "--loss", "(y_hat - y)^2 + 0.1*w^2"],
    "parabola": ["--model", "parabola"],
    "growth": ["--model", "a*log(x) + sqrt(x)/b"],
    "mine": [],
}


@pytest.fixture(scope="session")
def course(gdgrade, tmp_path_factory):
    """An assignment with three models and a hand-written exercise, and its handouts. Nothing may change it."""
    root = tmp_path_factory.mktemp("own")
    (root / "roster.csv").write_text("id,name,email\ns1,Ada,ada@example.edu\ns2,Bo,bo@example.edu\n")
    assert gdgrade("new", root / "hw", "--exercises", "2,5").exit_code == 0
    for name, options in MODELS.items():
        result = gdgrade("add", root / "hw", name, *options)
        assert result.exit_code == 0, result.output
    assert gdgrade("generate", root / "hw", "--roster", root / "roster.csv", "--out", root / "handouts").exit_code == 0
    return root


@pytest.fixture
def copy(course, tmp_path):
    """The same, to change."""
    return shutil.copytree(course, tmp_path / "copy")


@pytest.fixture(scope="session")
def checked(gdgrade):
    def check(folder, *names):
        result = gdgrade("check", *names, "--dir", folder, "--format", "json")
        return result.exit_code, {each["id"]: each for each in json.loads(result.stdout)["exercises"]}

    return check
