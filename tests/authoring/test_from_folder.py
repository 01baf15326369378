import json
import shutil
import subprocess
import sys
import tomllib
from contextlib import nullcontext

import pytest
import yaml

from grader.authoring.roles import Roles
from grader.classroom.assignment import Assignment
from grader.curriculum.materials import MAX_BYTES
from grader.errors import UnusableInput
from grader.submission import Submission, read_folder, submission_of

SOLUTION = '''"""Linear regression."""
from pathlib import Path

from utils import mean

RATE = 0.1


def cost(errors):
    """Half the mean squared error."""
    # BEGIN SOLUTION
    return mean([error * error for error in errors]) / 2
    # END SOLUTION
'''
TESTS = """import pytest
from linreg import cost

SECRET_CASE = [271828.0]


@pytest.mark.public
def test_a_perfect_fit_costs_nothing():
    assert cost([0.0]) == 0


def test_a_large_error():
    assert cost(SECRET_CASE) == pytest.approx(271828.0**2 / 2)
    assert cost([1.0, -3.0]) == pytest.approx(2.5)
"""
UTILS = "def mean(values):\n    return sum(values) / len(values)\n"
PLAIN = {"linreg.py": SOLUTION, "test_linreg.py": TESTS, "utils.py": UTILS}
UNMARKED = "".join(line for line in SOLUTION.splitlines(keepends=True) if "SOLUTION" not in line)
STARTER = "from utils import mean\n\n\ndef cost(errors):\n    pass  # Yours.\n"


def write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def plain_pytest(folder):
    command = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", "--disable-plugin-autoload"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout


@pytest.fixture
def add(gdgrade, tmp_path):
    (tmp_path / "hw").mkdir()
    write(
        tmp_path / "hw", {"assignment.toml": "[exercises]\nexercise1 = 10\n[ci]\nworkflows = []\n", "secret": "s" * 64}
    )

    def run(files, *options, name="linreg", code=0):
        folder = write(tmp_path / f"source-{name}", files)
        before = contents(folder)
        result = gdgrade("add", tmp_path / "hw", name, "--from", folder, *options)
        assert result.exit_code == code, result.output
        assert contents(folder) == before
        return result.output if code else Assignment.load(tmp_path / "hw").exercises[-1]

    return run


@pytest.fixture
def hand_out(gdgrade, tmp_path):
    def run():
        write(tmp_path, {"roster.csv": "id,name\ns1,Ada\n"})
        result = gdgrade("generate", tmp_path / "hw", "--roster", tmp_path / "roster.csv", "--out", tmp_path / "out")
        assert result.exit_code == 0, result.output
        return tmp_path / "out/s1"

    return run


def paths(files):
    return [each.path for each in files]


def importing(line):
    return TESTS.replace("from linreg import cost", line)


LAYOUTS = {
    "beside": PLAIN,
    "solutions": {"solutions/linreg.py": SOLUTION, "linreg_test.py": TESTS, "utils.py": UTILS},
    "solutions as a package": {
        "solutions/linreg.py": SOLUTION,
        "utils.py": UTILS,
        "test_it.py": importing("from solutions.linreg import cost"),
    },
    "all in solutions": {f"solutions/{path}": text for path, text in PLAIN.items()},
    "src on the path": {"src/linreg.py": UNMARKED, "src/utils.py": UTILS, "tests/test_all.py": TESTS},
    "src as a package": {
        "src/__init__.py": "from .linreg import cost\n",
        "src/linreg.py": SOLUTION.replace("from utils", "from .utils"),
        "src/utils.py": UTILS,
        "tests/__init__.py": "",
        "tests/test_linreg.py": importing("from src import cost"),
    },
    "all one package": {
        "__init__.py": "",
        "linreg.py": SOLUTION.replace("from utils", "from .utils"),
        "utils.py": UTILS,
        "tests/test_it.py": importing("from ..linreg import cost"),
    },
    "a package under src": {
        "src/course/__init__.py": "from .linear.linreg import cost\n",
        "src/course/linear/__init__.py": "",
        "src/course/linear/linreg.py": SOLUTION.replace("from utils", "from ..utils"),
        "src/course/utils.py": UTILS,
        "tests/test_it.py": importing("from course import cost"),
    },
    "packages that gather with a star": {
        "course/__init__.py": "from .tools import *\n",
        "course/tools/__init__.py": "from .other import *\nfrom .utils import mean\n__all__ = ['ONE', 'mean']\n",
        "course/tools/other.py": "ONE = 1\n",
        "course/tools/utils.py": UTILS,
        "course/linreg.py": SOLUTION.replace("from utils", "from course"),
        "tests/test_linreg.py": importing("from course.linreg import cost"),
    },
    "a package with a module of its own name": {
        "course/__init__.py": "from .course import total\n",
        "course/course.py": "from course.linreg import cost\n\ndef total(rows):\n    return sum(map(cost, rows))\n",
        "course/linreg.py": SOLUTION.replace("from utils", "from course.utils"),
        "course/utils.py": UTILS,
        "tests/test_linreg.py": importing("from course.linreg import cost"),
    },
    "src as a package and on the path": {
        "src/linreg.py": SOLUTION,
        "src/tools.py": "from utils import mean\n",
        "src/utils.py": UTILS,
        "tests/test_linreg.py": importing("import src.tools\nfrom src.linreg import cost"),
    },
    "a starter": {"linreg.py": STARTER, ".meta/example.py": UNMARKED, "utils.py": UTILS, "linreg_test.py": TESTS},
    "an older version that refuses less": PLAIN
    | {
        "linreg.py": f"{SOLUTION}\n\ndef other():\n    raise NotImplementedError\n",
        "old.py": "def cost(e):\n    return -e",
    },
    "no such file": {"answers.py": UNMARKED, "utils.py": UTILS, "test_it.py": importing("from submission import cost")},
    "by text": PLAIN | {"test_linreg.py": importing("import importlib\ncost = importlib.import_module('linreg').cost")},
}


@pytest.mark.sampled(3)
@pytest.mark.parametrize("files", LAYOUTS.values(), ids=LAYOUTS)
def test_a_folder_in_any_layout_still_runs_under_plain_pytest_and_gives_nothing_away(add, hand_out, files):
    exercise = add(files, name="week1")
    assert not exercise.packages and "2 passed" in plain_pytest(exercise.folder)
    handout = hand_out()
    for path, data in contents(handout).items():
        assert b"error * error" not in data and b"271828" not in data and b"large_error" not in data, path
    shutil.copy(exercise.solution_file, handout / exercise.path)
    assert "1 passed" in plain_pytest(handout)


NETWORK = {
    "net/__init__.py": "from .layers import relu\nfrom .network import run\n",
    "net/layers.py": "def relu(x):\n    return max(x, 0)\n",
    "net/network.py": "from .layers import relu\n\n\ndef run(x):\n    return relu(x) + 1\n",
    "test_layers.py": "from net import relu\n\n\ndef test_it():\n    assert relu(-1) == 0\n",
    "test_network.py": "from net import run\n\n\ndef test_it():\n    assert run(-1) == 1\n    assert 'relu'\n",
}


def scores(marker, exercises, files):
    submission = Submission({name: text.encode() for name, text in files.items()})
    return [each.score for each in marker.mark(submission, exercises).exercises]


def test_where_the_students_module_is_unclear_nothing_is_written(add, tmp_path):
    before = contents(tmp_path / "hw")
    assert "--module net/layers.py --module net/network.py" in add(NETWORK, name="week", code=2)
    assert "absent.py" in add(NETWORK, "--module", "net/layers.py", "--module", "absent.py", name="week", code=2)
    assert contents(tmp_path / "hw") == before


def test_several_modules_become_exercises_that_import_one_another(add, marker, tmp_path):
    add(NETWORK, "--module", "net/network.py", "--module", "net/layers.py", name="week")
    _, *exercises = Assignment.load(tmp_path / "hw").exercises
    assert {each.title for each in exercises} == {"week: network", "week: layers"}
    assert [sum(file.is_test_module for file in each.suite) for each in exercises] == [1, 1]
    assert not any(b"max(" in file.data for each in exercises for file in each.readable)
    right = {each.file: each.solution_file.read_text() for each in exercises}
    assert scores(marker, exercises, right) == [10, 10]
    assert scores(marker, exercises, right | {"layers.py": "def relu(x): return x"}) == [0, 0]


def test_an_exercise_never_takes_the_name_of_its_package(add, marker, tmp_path):
    files = {path.replace("network", "net"): text.replace("network", "net") for path, text in NETWORK.items()}
    files["test_net.py"] = files["test_net.py"].replace("from net", "from net.net")
    assert "net_task" in add(files, name="net", code=2)
    add(files, "--module", "net/net.py", "--module", "net/layers.py", name="week")
    _, *exercises = Assignment.load(tmp_path / "hw").exercises
    assert [each.id for each in exercises] == ["week", "layers"]
    assert scores(marker, exercises, {each.file: each.solution_file.read_text() for each in exercises}) == [10, 10]


def test_nor_of_one_from_which_the_tests_take_another_modules_work(add, marker):
    files = {
        "linreg/__init__.py": "from .linreg import cost\nfrom .extras import two\n",
        "linreg/linreg.py": SOLUTION,
        "linreg/extras.py": "def two():\n    return 2\n",
        "utils.py": UTILS,
        "test_it.py": importing("from linreg import cost, two\nassert two() == 2"),
    }
    assert "linreg_task" in add(files, code=2)
    exercise = add(files, "--module", "linreg/linreg.py", name="linreg_task")
    assert scores(marker, [exercise], {exercise.file: SOLUTION}) == [10]


def test_a_subpackage_with_the_exercises_name_is_not_the_students_module(add, marker):
    files = {
        "course/__init__.py": "from .linreg import linreg\n",
        "course/linreg/__init__.py": "",
        "course/linreg/linreg.py": SOLUTION,
        "utils.py": UTILS,
        "test_it.py": importing("from course import linreg\ncost = linreg.cost"),
    }
    exercise = add(files)
    assert scores(marker, [exercise], {"linreg.py": SOLUTION}) == [10]


@pytest.mark.parametrize(("name", "given"), [("result", ["result.py"]), ("solution_steps", [])])
def test_a_module_that_the_solution_imports_is_kept_back_only_if_it_is_called_a_solution(add, name, given):
    files = {"linreg.py": UNMARKED.replace("utils", name), "test_linreg.py": TESTS, f"{name}.py": UTILS}
    exercise = add(files)
    assert (paths(exercise.given), name in exercise.stub) == (given, bool(given))


def test_a_module_that_has_only_untested_functions_of_the_stub_is_lent(add, marker):
    report = "\ndef report():\n    print('done')\n"
    exercise = add({"linreg.py": UNMARKED + report, "test_linreg.py": TESTS, "utils.py": UTILS + report})
    assert (paths(exercise.given), scores(marker, [exercise], {"linreg.py": UNMARKED})) == ([], [10])


def test_the_readme_of_other_work_is_not_the_lesson(add):
    other = {"old/README.md": "The report is report.pdf.", "old/report.pdf": "Results", "old/main.py": "print(1)\n"}
    exercise = add(PLAIN | other)
    assert paths(exercise.given) == ["utils.py"] and not (exercise.folder / "lessons").exists()


def test_other_work_that_is_no_exercise_here_is_lent_to_the_students_code(add, marker):
    exercise = add(NETWORK, "--module", "net/network.py", name="week")
    assert "net/layers.py" not in paths(exercise.given) and "test_layers.py" not in paths(exercise.suite)
    assert scores(marker, [exercise], {"week.py": exercise.solution_file.read_text()}) == [10]
    assert "add the two at once" in add(NETWORK, name="layers", code=2)
    assert "net/layers.py" in paths(add(NETWORK, "--give", "net/layers.py", name="network").given)


@pytest.mark.parametrize(
    ("test", "chosen"),
    [
        ("def test_it():\n    same(fit([1], gap), 1)", "fitting"),  # One only asserts, and one is only passed on.
        ("def test_fit():\n    assert gap(fit([1], max), 1) == 0", "fitting"),
        ("def test_gap():\n    assert gap(fit([1], max), 1) == 0", "metric"),
        ("def test_it():\n    assert gap(fit([1], max), 1) == 0", None),
    ],
)
def test_the_students_module_is_the_one_that_the_tests_are_about(tmp_path, test, chosen):
    files = {
        "main.py": "from fitting import fit\n",
        "fitting.py": "def fit(x, gap):\n    return x[0]\n",
        "metric.py": "def gap(a, b):\n    return a - b\n",
        "safe.py": "def same(a, b):\n    assert a == b\n",
        "test_main.py": f"from main import fit\nfrom metric import gap\nfrom safe import same\n{test}\n",
    }
    with nullcontext() if chosen else pytest.raises(UnusableInput, match="--module"):
        roles = Roles(write(tmp_path, files), "week", None, None)
        assert (roles.module, roles.rivals) == (chosen, ["metric.py" if chosen == "fitting" else "fitting.py"])


def test_students_get_the_data_that_their_code_reads_and_none_that_only_tests_do(add):
    reads = "\n\ndef points():\n    return (Path(__file__).parent.parent / 'data' / 'train.csv').read_text()\n"
    reads += "\n\ndef lines(path):\n    return open(path).readlines()\n"
    tests = TESTS + (
        "\n\ndef test_files():\n    assert lines('data/small.csv') == open('data/small_lines.txt').readlines()\n"
        "    assert lines('data/hidden.csv') == [open(f'data/case{n}.npy').read() for n in range(2)]\n"
    )
    data = ["train.csv", "small.csv", "small_lines.txt", "hidden.csv", "case1.npy", "told.csv", "expected.csv"]
    files = {"src/linreg.py": UNMARKED + reads, "utils.py": UTILS, "test_linreg.py": tests, "make.py": "print(1)\n"}
    files |= {f"data/{name}": name for name in data} | {"README.md": "See told.csv, and not expected.csv."}
    exercise = add(files)
    assert paths(exercise.given) == ["data/small.csv", "data/told.csv", "data/train.csv", "utils.py"]
    assert exercise.inputs == ("data/hidden.csv",)
    assert "parent / 'data'" in (solution := exercise.solution_file.read_text()) and "parent.parent" not in solution
    assert (exercise.folder / "lessons/linreg.md").is_file() and not (exercise.folder / "make.py").exists()


def test_a_test_reads_the_file_that_the_student_saves_and_not_the_solutions(add, marker):
    saves = "def save():\n    with open('fit.csv', 'w') as file:\n        file.write('1')\n"
    tests = "from linreg import save\n\n\ndef test_it():\n    save()\n    assert open('fit.csv').read() == '1'\n"
    exercise = add({"linreg.py": saves, "test_linreg.py": tests, "fit.csv": "1"})
    answers = (saves, "def save(): ...", saves.replace("1", "2"))
    assert [scores(marker, [exercise], {"linreg.py": each}) for each in answers] == [[10], [0], [0]]


@pytest.mark.parametrize("path", ["data/clean.csv", "tables/clean.csv"])
def test_nor_the_solutions_where_the_test_says_where_to_save(add, marker, path):
    saves = "def clean(source, target):\n    print(open(source).read().strip(), file=open(target, 'w'))\n"
    tests = f"from linreg import clean\nPATH = '{path}'\n\n\ndef test_it():\n    clean('data/raw.csv', target=PATH)\n"
    tests += "    assert open(PATH).read() == '1\\n'\n"
    saves += f"if __name__ == '__main__':\n    clean('data/raw.csv', '{path}')\n"
    exercise = add({"linreg.py": saves, "test_linreg.py": tests, "data/raw.csv": " 1", path: "1\n"})
    assert paths(exercise.given) == ["data/raw.csv"]
    answers = (saves, saves.replace(".strip()", ""))
    assert [scores(marker, [exercise], {"linreg.py": each}) for each in answers] == [[10], [0]]


@pytest.mark.parametrize("week", ["weeks/03_lines", "week-3"])
def test_tests_may_load_modules_by_their_paths(add, marker, week):
    tests = f"""from importlib import util
from pathlib import Path


def load(path):
    spec = util.spec_from_file_location(path.stem, Path(__file__).parents[1] / path)
    spec.loader.exec_module(module := util.module_from_spec(spec))
    return module


def test_double():
    assert load(Path("{week}") / "problems.py").double(load(Path("shared/data.py")).ONE) == 2
"""
    right = "def double(x):\n    return 2 * x\n"
    files = {f"{week}/problems.py": right, "week-4/problems.py": "def halve(x): ...", "shared/data.py": "ONE = 1"}
    exercise = add(files | {"tests/test_week.py": tests})
    assert [scores(marker, [exercise], {"linreg.py": each}) for each in (right, right.replace("2", "3"))] == [[10], [0]]


def test_a_module_that_a_package_only_lists_is_not_needed(add):
    files = {"course/__init__.py": "__all__ = ['linreg', 'plots']\n", "course/plots.py": "import not_installed\n"}
    files |= {"course/linreg.py": SOLUTION, "utils.py": UTILS}
    assert not add(files | {"test_it.py": importing("from course.linreg import cost")}).packages


def test_a_helper_that_the_readme_names_is_given_and_a_module_of_another_week_is_left_alone(add):
    files = {"README.md": "Use plots.py. Next comes week2/loading.py.", "plots.py": "def draw(): ..."}
    exercise = add(PLAIN | files | {"week2/loading.py": "import not_installed\n"})
    assert paths(exercise.given) == ["plots.py", "utils.py"] and not exercise.packages


def test_unused_data_is_given_unless_its_name_says_that_it_is_held_back(add):
    exercise = add(PLAIN | dict.fromkeys(["data/latest.csv", "data/y_test.csv", "data/roster_2025.csv"], "1\n"))
    assert [each for each in paths(exercise.given) if each.endswith(".csv")] == ["data/latest.csv"]


def test_no_handout_is_made_without_the_public_tests_of_a_suite_that_cannot_be_read(gdgrade, add, tmp_path):
    exercise = add(PLAIN)
    (exercise.home / "test_more.py").write_text("def test_public(:\n")
    (tmp_path / "roster.csv").write_text("id,name\ns1,Ada\n")
    result = gdgrade("generate", exercise.home.parents[1], "--roster", tmp_path / "roster.csv", "--out", tmp_path / "o")
    assert result.exit_code == 2 and "test_more.py" in result.output


def test_a_library_that_reads_is_not_taken_for_the_students_function_of_that_name(add):
    solution = UNMARKED + "\n\ndef load(path):\n    return open(path).read()\n"
    tests = TESTS + "\nimport numpy as np\nW = np.load('w.npy')\n"
    exercise = add(PLAIN | {"linreg.py": solution, "test_linreg.py": tests, "w.npy": "1"})
    assert paths(exercise.readable) == ["utils.py"]


def test_of_a_package_students_get_only_what_their_module_needs(add):
    files = LAYOUTS["src as a package"] | {"src/later.py": "def step(w):\n    return w - 1\n"}
    files["src/__init__.py"] += "from .later import step\n"
    assert paths(add(files).given) == ["src/__init__.py", "src/utils.py"]


def test_a_folder_past_the_limit_is_refused_before_it_is_read(gdgrade, add, tmp_path):
    with (write(tmp_path / "large", PLAIN) / "data.bin").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    result = gdgrade("add", tmp_path / "hw", "large", "--from", tmp_path / "large")
    assert result.exit_code == 2 and "256 MB" in result.output and not (tmp_path / "hw/exercises").exists()


def test_a_readme_with_the_answer_is_no_lesson(add):
    assert not (add(PLAIN | {"README.md": f"```\n{SOLUTION}```\n"}).folder / "lessons").exists()


def test_a_hand_written_exercise_gives_only_what_is_named(gdgrade, add, hand_out, tmp_path):
    gdgrade("add", tmp_path / "hw", "mine")
    folder, hashes = tmp_path / "hw/exercises/mine", set()
    old = (folder / "solutions/mine.py").read_text()
    for path, text in {"utils.py": UTILS, "points.csv": "1\n", "expected.csv": "2\n", "old.py": old}.items():
        write(folder, {path: text})
        hashes.add(Assignment.load(tmp_path / "hw").settings_hash)
    assert len(hashes) == 4
    assert paths(Assignment.load(tmp_path / "hw").exercises[-1].given) == []
    write(folder, {"lessons/mine.md": "Use utils.py and points.csv, but not old.py or expected.csv."})
    assert paths(Assignment.load(tmp_path / "hw").exercises[-1].given) == ["points.csv", "utils.py"]
    assert (hand_out() / "exercises/points.csv").read_text() == "1\n"
    with (folder / "exercise.toml").open("a") as settings:
        settings.write('given = ["util*"]\n')
    assert not (hand_out() / "exercises/points.csv").exists()


def test_two_exercises_may_share_the_names_of_their_tests_but_not_of_their_helpers(add, hand_out):
    first = add(PLAIN, name="first")
    second = add({path: text.replace("cost", "loss") for path, text in PLAIN.items()}, name="second")
    assert "rename one" in add(PLAIN | {"utils.py": UTILS + "X = 1\n"}, name="third", code=2)
    handout = hand_out()
    for each in (first, second):
        shutil.copy(each.solution_file, handout / each.path)
    assert "2 passed" in plain_pytest(handout / "exercises")


def test_what_was_handed_out_may_come_back(gdgrade, add, hand_out, tmp_path):
    reads = "\nWORDS = 'data/words.txt', 'big.csv'\n"
    exercise = add(PLAIN | {"linreg.py": SOLUTION + reads, "data/words.txt": "a = b\n", "big.csv": "1,2\n" * 10**6})
    handout, exercises = hand_out(), Assignment.load(tmp_path / "hw").exercises
    shutil.copy(exercise.solution_file, handout / exercise.path)
    write(handout, {"exercises/utils.py": UTILS.replace("\n", "\r\n")})
    for submission in (read_folder(handout / "exercises", exercises), submission_of(contents(handout), exercises)):
        account = submission.account
        assert (account.left_out, account.strays, account.doubts, account.over_limit) == ({}, [], {}, "")
    assert "left out" not in gdgrade("submit", "--dir", handout).output
    write(handout, {"exercises/utils.py": UTILS + "X = 1\n"})
    assert "your instructor's own copy" in gdgrade("submit", "--dir", handout).output
    assert gdgrade("reset", "linreg", "--dir", handout, "--yes").exit_code == 0
    assert (handout / exercise.path).read_text() == exercise.stub


def test_packages_are_found_and_installed_everywhere(gdgrade, add, hand_out, tmp_path):
    imports = (
        "import numpy, scipy.stats\nfrom sklearn import svm\ntry:\n    import numba\nexcept ImportError:\n    pass\n"
    )
    pinned = "scipy>=1.0; python_version > '3'"
    add(PLAIN | {"utils.py": imports + UTILS, "requirements.txt": f"{pinned}\nflake8\n"})
    settings = tmp_path / "hw/assignment.toml"
    assert tomllib.loads(settings.read_text())["packages"] == ["scikit-learn", pinned]
    settings.write_text(settings.read_text().replace("workflows = []", ""))
    handout = hand_out()
    assert (handout / "requirements.txt").read_text().splitlines() == ["scikit-learn", pinned]
    command = yaml.safe_load((handout / ".gitlab-ci.yml").read_text())["provisional-score"]["script"][0]
    words = subprocess.run(["sh", "-c", f"printf '%s\\n' {command}"], capture_output=True, text=True).stdout
    assert words.splitlines()[-2:] == ["scikit-learn", pinned]
    assert json.loads((handout / "exercises/manifest.json").read_text())["exercises"][1]["packages"][1] == pinned
    assert gdgrade("package", "classroom50", tmp_path / "hw", "--out", tmp_path / "c50").exit_code == 0
    assert pinned in (tmp_path / "c50/requirements.txt").read_text()
    assert not any(b"271828" in data or b"def mean" in data for data in contents(tmp_path / "c50").values())


@pytest.mark.parametrize(
    ("package", "said"),
    [
        ("gdgrade-has-no-such-package", "which is not installed"),
        ("scipy<0.1", "is installed"),
        ("sklearn", "scikit-learn"),
        ("--index-url x", "is no requirement"),
        ("x @ https://me:word@example.edu/x.zip", "no password"),
    ],
)
def test_a_package_that_cannot_be_had_is_named(gdgrade, add, tmp_path, package, said):
    settings = tmp_path / "hw/assignment.toml"
    settings.write_text(f'packages = ["{package}"]\n' + settings.read_text())
    write(tmp_path, {"class/s1/exercise1.py": "x = 1\n"})
    for command in (["verify"], ["grade", tmp_path / "class", "--out", tmp_path / "results"]):
        result = gdgrade(command[0], tmp_path / "hw", *command[1:])
        assert result.exit_code in (1, 2) and said in result.output


@pytest.mark.parametrize("layout", ["solutions as a package", "src as a package"])
def test_from_add_to_a_students_check_and_the_grade(gdgrade, add, hand_out, checked, tmp_path, layout, in_this_process):
    exercise, handout = add(LAYOUTS[layout], name="week1"), hand_out()
    verified = gdgrade("verify", tmp_path / "hw", "--handouts", handout)
    assert verified.exit_code == 0, verified.output
    (handout / exercise.path).write_text("def cost(errors):\n    return 0\n")
    checks = checked(handout, "week1")[1]["week1"]["checks"]
    assert [each["name"] for each in checks if each["status"] == "passed"] == ["a perfect fit costs nothing"]
    shutil.copy(exercise.solution_file, shutil.copytree(handout, tmp_path / "class/s1") / exercise.path)
    assert gdgrade("grade", tmp_path / "hw", tmp_path / "class", "--out", tmp_path, "--workers", 1).exit_code == 0
    report = json.loads((tmp_path / "reports/s1.json").read_text())
    assert (report["score"], report["notes"]) == (10, [])


def test_a_solutions_failure_is_told_once(gdgrade, add, tmp_path):
    add(PLAIN | {"test_more.py": "from linreg import cost\n\ndef test_wrong():\n    assert cost([0]) == 9\n"})
    assert gdgrade("regrade", tmp_path / "hw").output.count("Call: cost") == 1


def test_verify_shows_a_broken_tests_own_error_and_line(gdgrade, add, tmp_path):
    add(PLAIN | {"test_linreg.py": TESTS + "    assert cost([1.0]).shpae\n"})
    result = gdgrade("verify", tmp_path / "hw")
    assert result.exit_code == 1 and "shpae" in result.output
    assert f"test_linreg.py:{len(TESTS.splitlines()) + 1}" in result.output


def test_verify_finds_private_files_of_every_kind_in_a_handout(gdgrade, add, hand_out, tmp_path):
    more = {"tests/test_more.py": TESTS.replace("@pytest.mark.public\n", "").replace("27", "31"), "expected.csv": "7\n"}
    exercise, handout = add(PLAIN | more), hand_out()
    for path in (*more, "test_linreg.py"):
        shutil.copy(exercise.folder / path, handout / path.replace("/", "-"))
    said = gdgrade("verify", tmp_path / "hw", "--handouts", handout).output
    assert "3 leaks" in said and "(expected.csv)" in said and "(tests/test_more.py)" in said, said


def test_the_stubs_and_lesson_of_a_package_of_exercises_are_no_leak(gdgrade, tmp_path):
    lines = "".join(f"    Line {number} of a long account.\n" for number in range(5))
    names = "(\n    first_helper,\n    second_helper)\n"
    files = {
        "README.md": f"Use these:\n\nfrom pack import {names}",
        "pack/__init__.py": f"from .up import up\nfrom .down import down\nfrom .utils import {names}",
        "pack/utils.py": "first_helper = second_helper = None\n",
    }
    for name, sign, result in (("up", "+", 6), ("down", "-", 4)):
        files[f"pack/{name}.py"] = f'def {name}(x):\n    """{name}\n{lines}    """\n    return x {sign} 1\n'
        files[f"test_{name}.py"] = f"from pack import {name}\n\ndef test_it():\n    assert {name}(5) == {result}\n"
    assert gdgrade("new", tmp_path / "hw", "--exercises", "none").exit_code == 0
    modules = ("--module", "pack/up.py", "--module", "pack/down.py")
    assert gdgrade("add", tmp_path / "hw", "both", "--from", write(tmp_path / "old", files), *modules).exit_code == 0
    assert "All of it holds" in gdgrade("verify", tmp_path / "hw").output


def test_verify_says_which_tests_share_their_marks(gdgrade, add, tmp_path):
    add(PLAIN)
    assert "each for passing all of its tests: cost (2 tests)" in gdgrade("verify", tmp_path / "hw").output


def test_a_demonstration_is_not_tested_by_unittests_main(gdgrade, add, tmp_path):
    solution = SOLUTION + "\ndef main():\n" + "".join(f"    x{n} = {n} * 2 + {n}\n" for n in range(30))
    ending = "if __name__ == '__main__':\n    pytest.main()\n"
    add({**PLAIN, "linreg.py": solution.replace("SOLUTION", ""), "test_linreg.py": TESTS + ending})
    assert "All of it holds." in gdgrade("verify", tmp_path / "hw").output
