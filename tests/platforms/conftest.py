import pytest

from tests.platforms.classwork import fresh_python, make_classwork


@pytest.fixture(scope="session")
def classwork(gdgrade, tmp_path_factory):
    """Shared, so no test may change it."""
    return make_classwork(gdgrade, tmp_path_factory.mktemp("classwork"))


@pytest.fixture(scope="session")
def system_path(tmp_path_factory):
    """A platform's own Python, into which an autograder must install nothing."""
    return fresh_python(tmp_path_factory.mktemp("system"))


@pytest.fixture(autouse=True)
def outside_any_job(monkeypatch):
    for name in ("GITHUB_STEP_SUMMARY", "GITHUB_WORKSPACE", "CI_PROJECT_DIR"):
        monkeypatch.delenv(name, raising=False)
