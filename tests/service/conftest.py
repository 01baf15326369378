from itertools import count

import pytest

from grader.classroom.assignment import Assignment
from tests.classroom.cohort import configure
from tests.service.browser import browser, look, visit  # noqa: F401
from tests.service.postgres import postgres_server, postgres_url  # noqa: F401
from tests.service.serving import Server, enrolled, issued
from tests.service.student import editor_packages, tab  # noqa: F401

_numbers = count(1)


@pytest.fixture
def hw(tmp_path):
    """The folder of a new assignment of exercises 1 and 2."""
    Assignment.create(tmp_path / "hw", ["1", "2"])
    return tmp_path / "hw"


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("service") / "hw"
    Assignment.create(folder, ["1", "2"])
    with Server(folder, "--workers", 2) as running:
        yield running


@pytest.fixture
def server(shared_server):
    """Serves exercises 1 and 2 with the default settings. Tests share it, and each has students of its own."""
    configure(shared_server.folder)
    return shared_server


@pytest.fixture
def new_student(server):
    """Each call gives a new student's id and token."""
    return lambda: enrolled(server.folder, f"s{next(_numbers)}").popitem()


@pytest.fixture
def token(new_student):
    return new_student()[1]


@pytest.fixture
def staff_token(server):
    return issued(server.folder, "head-ta", "--staff")["head-ta"]
