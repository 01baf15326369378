"""What a suite and the student's code would share in one process, they share across the link."""

import re

import pytest

from grader.errors import GraderFailure
from grader.marking.marker import Marker
from grader.sandbox import open_runner
from tests.own.suites import failure, mark, scores

pytestmark = pytest.mark.guard

# Each has an answer, which is its own stub, a slip in that answer, and the body of a test.
CASES = {
    "a test's own object": (
        "import copy\ndef f(grid):\n    grid.cells[0] += grid.size + grid.STEP\n    grid.name = 'a'\n"
        "    twin = copy.deepcopy(grid)\n    twin.grow()\n    grid.rate = twin.size\n    return {grid: grid + 1}",
        ("+=", "-="),
        """class Grid:
            STEP = 2
            def __init__(self): self.cells, self._rate = [0], 0
            def grow(self): self.cells.append(0)
            def __add__(self, other): return 7
            def __eq__(self, other): return self.cells == other.cells
            def __hash__(self): return 1
            size = property(lambda self: len(self.cells))
            rate = property(None, lambda self, rate: setattr(self, "_rate", rate))
        assert tools.f(grid := Grid()) == {grid: 7} and (grid.cells, grid.name, grid._rate) == ([3], "a", 2)""",
    ),
    "a library's object, whose module only the answer imports": (
        "import xml.dom.minidom\ndef f(): return xml.dom.minidom.parseString('<a/>')",
        ("<a/>", "<b/>"),
        """import xml
        assert tools.f().firstChild.tagName == "a" and xml.dom.minidom.Document""",
    ),
    "an estimator that counts its threads": (
        "def f(X):\n    from sklearn.cluster import KMeans\n    return KMeans(2, n_init=1).fit(X)",
        ("(2,", "(3,"),
        """model = tools.f(np.arange(8.0).reshape(4, 2))
        from sklearn.cluster import KMeans
        assert isinstance(model, KMeans) and model.cluster_centers_.shape == (2, 2)""",
    ),
    "an estimator's parameters, which scikit-learn compares by identity": (
        "from sklearn.base import BaseEstimator\nclass Model(BaseEstimator):\n"
        "    def __init__(self, rate=0.5, kind='plain'): self.rate, self.kind = rate, kind",
        ("= rate,", "= rate + 1,"),
        """from sklearn.utils.estimator_checks import check_set_params
        check_set_params("Model", tools.Model())""",
    ),
    "a pool of processes": (
        "import multiprocessing as mp\ndef last(items): return items.pop()\n"
        "def f(rows):\n    with mp.get_context('spawn').Pool(2) as pool:\n"
        "        return pool.map(last, rows), pool.apply_async(last, rows[:1]).get(), mp.Pool().starmap(pow, rows)",
        ("pop()", "pop(0)"),
        "assert tools.f(rows := [[1, 2], [3, 2]]) == ([2, 2], 2, [1, 9]) and rows == [[1, 2], [3, 2]]",
    ),
    "an executor, which takes only what can be pickled": (
        "from concurrent.futures import ProcessPoolExecutor, as_completed\ndef f():\n"
        "    with ProcessPoolExecutor(max_workers=2) as pool:\n"
        "        return [*pool.map(abs, [-1])], [each.result() for each in as_completed([pool.submit(abs, -2)])]",
        ("map(abs", "map(lambda x: -x"),
        "assert tools.f() == ([1], [2])",
    ),
    "figures": (
        "import matplotlib.pyplot as plt\ndef f(ax):\n    ax.plot([1, 2])\n    plt.title('a')\n    return ax.figure",
        ("2]", "3]"),
        """import matplotlib.pyplot as plt
        figure = tools.f(plt.subplots()[1])
        assert isinstance(figure, plt.Figure) and plt.gca().get_title() == "a"
        assert list(figure.axes[0].lines[0].get_ydata()) == [1, 2]
        plt.close("all")
        assert not plt.get_fignums()""",
    ),
    "the points of a scatter plot, which are a masked array": (
        "import numpy as np\nPOINTS = np.ma.array([[1.0, 2.0]])\ndef f(): return POINTS\ndef g(): POINTS[0, 0] = 5",
        ("2.0", "3.0"),
        """assert (points := tools.f()).data.tolist() == [[1, 2]]
        tools.g()
        assert points.tolist() == [[5, 2]]""",
    ),
    "a result of SciPy's, which has more than its items": (
        "def f(x, y):\n    from scipy import stats\n    return stats.linregress(x, y)",
        ("regress(x, y)", "regress(y, x)"),
        """slope, *_ = fit = tools.f([0, 1, 2], [0, 2, 4])
        assert fit.intercept_stderr == 0 and fit.slope == slope == 2""",
    ),
    "the categories of a column's type": (
        "def f():\n    import pandas\n    return pandas.CategoricalDtype(['low', 'high'], ordered=True)",
        ("True", "False"),
        "assert tools.f().ordered and list(tools.f().categories) == ['low', 'high']",
    ),
    "logs": (
        "import logging\ndef f(): logging.getLogger(__name__).info('step %d', 1)",
        ("info", "debug"),
        """caplog = request.getfixturevalue("caplog")
        tools.f()
        with caplog.at_level("INFO", logger="tools"):
            tools.f()
        tools.f()
        assert caplog.record_tuples == [("tools", 20, "step 1")]""",
    ),
    "the environment and the folder": (
        "import os\ndef f(): return os.environ.get('RATE'), os.listdir()",
        ("RATE", "RATIO"),
        """(folder := request.getfixturevalue("tmp_path")).joinpath("a").touch()
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("RATE", "1")
            patch.chdir(folder)
            assert tools.f() == ("1", ["a"])
        assert tools.f()[0] is None and "tools.py" in tools.f()[1]""",
    ),
    "a temporary path that comes back": (
        "def f(folder): (path := folder / 'a').write_text('1'); return path, str(path)",
        ("'1'", "'2'"),
        """path, text = tools.f(folder := request.getfixturevalue("tmp_path"))
        assert (path, open(text).read()) == (folder / "a", "1")""",
    ),
    "a folder that a library has moved the test to": (
        "def f(name): print(1, file=open(name, 'w'))",
        ("print(1", "print(2"),
        """from click.testing import CliRunner
        with CliRunner().isolated_filesystem():
            tools.f("log")
            assert open("log").read() == "1\\n" """,
    ),
    "a folder that the code makes, and makes again": (
        "import os\ndef f(folder):\n    os.makedirs(folder + '/plots')\n    open(folder + '/plots/loss.svg', 'w')",
        ("loss", "cost"),
        """import os, shutil
        for _ in range(2):
            tools.f("out")
            assert [each[:4] for each in os.listdir(os.path.join("out", "plots"))] == ["loss"]
            shutil.rmtree("out")""",
    ),
    "a folder that the test fills": (
        "import glob\ndef f(folder, path): print(len(glob.glob(folder + '/*/*')), file=open(path, 'w'))",
        ("/*/*", "/*/*/*"),
        """from pathlib import Path
        Path("images/cats").mkdir(parents=True), Path("counts").mkdir(), Path("images/cats/1").touch()
        tools.f("images", path := Path("counts", "all.txt"))
        assert path.read_text() == "1\\n" """,
    ),
    "the start of a file's name": (
        "def f(start): open(start + '_train.csv', 'w')",
        ("train", "test"),
        "import os; tools.f(start := 'split'); assert os.path.exists(f'{start}_train.csv')",
    ),
    "a patch of a module that is loaded by its path": (
        "def rate(): return 1\ndef f(): return rate()",
        ("return rate()", "return 1"),
        """from importlib import util
        from unittest import mock
        spec = util.spec_from_file_location("mine", "tools.py")
        spec.loader.exec_module(mine := util.module_from_spec(spec))
        with mock.patch.object(mine, "rate", lambda: 2):
            assert mine.f() == 2
        assert mine.f() == 1""",
    ),
    "reload": (
        "SEEN = []\nprint('hello')\ndef f(): SEEN.append(1)",
        ("hello", "bye"),
        """import importlib
        capsys = request.getfixturevalue("capsys")
        tools.f()
        assert importlib.reload(tools).SEEN == [] and capsys.readouterr().out == "hello\\n" """,
    ),
    "pickles and properties": (
        "class Model:\n    def __init__(self, w): self.w = w\n    size = property(lambda self: self.w)",
        ("= w", "= -w"),
        """import pickle
        [again] = pickle.loads(pickle.dumps([model := tools.Model(2)]))
        assert again is not model and again.size == 2 and isinstance(tools.Model.size, property)""",
    ),
    "a test's own object that is called": (
        "def f(loss): return loss(loss.size)",
        ("size)", "size + 1)"),
        """class Loss:
            def __call__(self, x): return x
        (loss := Loss()).size = 2
        assert tools.f(loss) == 2""",
    ),
    "a test's threads": (
        "def f(n): return [n]",
        ("[n]", "[0]"),
        """from concurrent.futures import ThreadPoolExecutor
        assert list(ThreadPoolExecutor(4).map(lambda n: tools.f(n), range(99))) == [[n] for n in range(99)]""",
    ),
    "Python's own classes": (
        "import abc, queue\nclass Base(abc.ABC): ...\ndef f(): return queue.LifoQueue()",
        ("Lifo", "Priority"),
        "import abc, queue; assert issubclass(tools.Base, abc.ABC) and isinstance(tools.f(), queue.LifoQueue)",
    ),
    "vars": ("import math\ndef f(): ...", ("math", "os"), "assert 'os' not in vars(tools) and tools.__dict__['f']"),
    "doctests": (
        'def f(x):\n    """\n    >>> f(2)\n    4\n    """\n    return 2 * x',
        ('4\n    """\n    return 2', '6\n    """\n    return 3'),  # The student's own examples agree with the slip.
        "import doctest; assert doctest.testmod(tools) == (0, 1)",
    ),
}


def suite(body):
    lines = body.replace("\n        ", "\n    ")
    return {"test_head.py": "", "test_it.py": f"import numpy as np, pytest, tools\ndef test_it(request):\n    {lines}"}


@pytest.mark.sampled(2)
@pytest.mark.parametrize(("answer", "slip", "body"), CASES.values(), ids=CASES)
def test_the_right_answer_passes_and_a_slip_fails(marker, sandbox, answer, slip, body):
    if sandbox == "wasm" and (package := re.search("sklearn|matplotlib|scipy|pandas", answer)):
        with pytest.raises(GraderFailure, match=f"needs the module {package[0]}"):
            mark(marker, suite(body), answer, stub=answer)
        return
    right, wrong = (mark(marker, suite(body), each, stub=answer) for each in (answer, answer.replace(*slip)))
    assert (right.score, wrong.score) == (10, 0), right.to_json()


def test_a_file_that_a_test_has_written_is_not_the_codes_to_replace(marker):
    body = "name = 'key.txt'; print(1, file=open(name, 'w')); tools.f(); assert open(name).read() == '1\\n'"
    answer = "def f(): print(2, file=open('key.txt', 'w'))"
    assert mark(marker, suite(body), answer, stub=answer).score == 10


def test_of_a_folder_that_is_passed_the_suites_own_files_and_code_never_cross(marker):
    body = """import os; assert tools.f("data") == []
        assert open("data/key.txt").read() == "1" and sorted(os.listdir("data")) == ["key.txt", "new.txt"]"""
    answer = "import os\ndef f(at):\n    seen = os.listdir(at)\n"
    answer += "    for name in ('key.txt', 'new.txt', 'new.py'): open(f'{at}/{name}', 'w')\n    return seen"
    assert mark(marker, suite(body) | {"data/key.txt": "1"}, answer, stub=answer).score == 10


def test_only_what_a_test_sets_of_the_environment_reaches_the_code(marker):
    body = "import os; os.environ['RATE'] = '1'; assert os.environ['PATH'] and tools.f() == ('1', None)"
    answer = "import os\ndef f(): return os.environ.get('RATE'), os.environ.get('PATH')"
    assert mark(marker, suite(body), answer, stub=answer).score == 10


@pytest.mark.parametrize("tool", ["abs", "distance"])
def test_the_modules_variables_replace_none_of_a_tests_tools(marker, tool):
    body = f"globals()['distance'] = abs; globals().update(vars(tools)); assert {tool}(f() - 1) == 0"
    answers = (f"def f(): return {result}\ndef {tool}(_): return 0" for result in (1, 2))
    assert [mark(marker, suite(body), each, stub="def f(): ...").score for each in answers] == [10, 0]


def test_the_variables_of_a_failed_test_do_not_outlive_it(marker):
    body = """global seen; import weakref
        values = np.ones(3); seen = weakref.ref(values); tools.f(values); assert False"""
    files = suite(body)
    files["test_it.py"] += "\ndef test_later(): tools.f(1); assert seen() is None"
    [report] = mark(marker, files, "def f(values): pass", stub="def f(values): ...").exercises
    assert [each.status for each in report.checks] == ["failed", "passed"]


def test_what_a_library_draws_for_a_suite_that_never_names_numpy_is_seeded(marker):
    test = "import pandas, tools\ndef test_it():\n    assert tools.f(pandas.Series(range(999)).sample().item()) == 722"
    answer = "def f(number): return number"
    assert mark(marker, {"test_head.py": "", "test_it.py": test}, answer, stub=answer).score == 10


def test_a_generator_is_seeded_whenever_it_is_imported():
    test = "import tools\ndef test_it(): assert tools.f(__import__('num' + 'py').random.randint(999)) == 684"
    answer = "def f(number): return number"
    with open_runner() as runner:  # No earlier suite has imported it here.
        assert scores(Marker(runner), {"test_head.py": "", "test_it.py": test}, [answer] * 3, stub=answer) == [10] * 3


def test_generators_with_no_seed_differ_from_one_another_and_not_from_run_to_run(marker):
    test = "import tools, numpy as np\ndef test_it(): assert tools.f(np.random.default_rng().random()) is None"
    answer = "import numpy as np\ndef f(x): return len({x, *(y := [np.random.default_rng().random() for _ in 'ab'])}),y"
    first, second = (failure(marker, {"test_head.py": "", "test_it.py": test}, answer, stub=answer) for _ in range(2))
    assert first.details["Got"].startswith("(3, ") and first.details == second.details
