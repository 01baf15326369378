import shutil

import pytest

from tests.classroom.cohort import configure, roster, write
from tests.service.browser import WIDE, browser, look  # noqa: F401
from tests.site.hosting import PREFIX, Learner, hosted, require_runtime

SOLUTION = """\
from helpers import STEP

def slope(f, x):
    return (f(x + STEP) - f(x - STEP)) / (STEP + STEP)

def total(path):
    return sum(map(float, open(path).read().split()))
"""
SUITE = """\
import pytest
from slopes import slope, total

@pytest.mark.public
def test_a_square():
    assert slope(lambda x: x * x, 3) == pytest.approx(6)

@pytest.mark.public
def test_a_file(tmp_path):
    for number in (1, 2):
        (tmp_path / "numbers.txt").write_text(f"{number} 2")
        assert total(tmp_path / "numbers.txt") == number + 2

def test_a_private_line():
    assert slope(lambda x: 73519 * x, 1) == pytest.approx(73519)
"""
EXERCISES = "exercise1 = 10\nexercise2 = 10\nexercise4 = 10\nexercise5 = 10\nslopes = 10\nwriteup = 5"


@pytest.fixture(scope="module")
def root(gdgrade, tmp_path_factory):
    """Has the assignment hw and its handouts."""
    root = tmp_path_factory.mktemp("site")
    write(root / "from", {"slopes.py": SOLUTION, "test_slopes.py": SUITE, "helpers.py": "STEP = 1e-4\n"})
    for command in (
        ["new", root / "hw", "--exercises", "1"],
        ["add", root / "hw", "slopes", "--from", root / "from"],
        ["add", root / "hw", "writeup", "--question", "Why does it diverge?"],
    ):
        assert (result := gdgrade(*command)).exit_code == 0, result.output
    configure(root / "hw", exercises=EXERCISES)
    students = roster(root / "roster.csv", "ada", "bo")
    for command in (
        ["generate", root / "hw", "--roster", students, "--out", root / "handouts"],
        ["generate", root / "hw", "--roster", students, "--shared", "--out", root / "shared"],
    ):
        assert (result := gdgrade(*command)).exit_code == 0, result.output
    shutil.make_archive(root / "ada", "zip", root / "handouts", "ada")
    shutil.make_archive(root / "shared", "zip", root / "shared")
    return root


@pytest.fixture(scope="module")
def www(gdgrade, root):
    """Has its site. A test that takes this is marked `installs`."""
    require_runtime()
    assert (result := gdgrade("site", root / "www" / PREFIX, "--assignment", root / "hw")).exit_code == 0, result.output
    return root / "www"


@pytest.fixture(scope="module")
def host(www):
    with hosted(www) as running:
        yield running


@pytest.fixture
def learner(browser, host):  # noqa: F811
    """In a new profile. No page may raise an error, or ask for anything from beyond the site."""
    troubles, context = [], browser.new_context(viewport=WIDE)
    context.on("weberror", lambda error: troubles.append(error.error))
    context.on("request", lambda it: it.url.startswith((host.address, "blob:")) or troubles.append(it.url))
    host.is_up = True
    host.asked.clear()
    yield Learner(context.new_page(), host.address)
    context.close()
    assert not troubles, troubles
