"""What is cut out of a solution for its stub, and out of a suite for its public copy."""

import ast

import pytest

from grader.authoring.slips import MAX_SLIPS, slips_of
from grader.authoring.stubs import has_markers, stub_from_markers, stub_from_signatures
from grader.curriculum.materials import Material
from grader.curriculum.public import public_part
from grader.errors import UnusableInput

# In each sample, 777 marks what students must not get, and 555 what they must.
MARKED = [
    "def f(x):\n    y = 555\n    ### BEGIN SOLUTION\n    return 777\n    ### END SOLUTION\n",
    "def f(x):\n    y = g(\n        777,\n    )  # SOLUTION\n    return y + 555\n",
    "def f(x):\n    for i in 555:\n        # BEGIN SOLUTION NO PROMPT\n        x += 777\n        # END SOLUTION\n",
    'def f():\n    # BEGIN SOLUTION\n    777\n    # END SOLUTION\n'
    '    """ # BEGIN PROMPT\n    x = 555\n    """; # END PROMPT\n',
    "# BEGIN SOLUTION\nbest = 777\ndef f(x=555):\n    return 777\n# END SOLUTION\n",
    "class A:\n\tdef f(b=555):\n\t\t### START CODE HERE ### (1 line)\n\t\treturn 777\n\t\t### END CODE HERE ###\n",
    "x = [\n    555,\n    # BEGIN SOLUTION\n    777,\n    # END SOLUTION\n]\n",
    "x = 555\n### BEGIN HIDDEN TESTS\nassert x != 777\n### END HIDDEN TESTS\n",
]  # fmt: skip
UNMARKED = [
    'RATE = 555\n\ndef f(x):  # It is given a list.\n    """Is given x."""\n    # Use 777.\n    return 777 * RATE\n',
    "def _part(x):\n    return 777\n\ndef f(x=555): return _part(777)\n\nw = f(777)\nprint(w, 777)\n",
    "best = 777\nf = lambda x: 777\nN = 555\nif __name__ == '__main__':\n    print(777)\n",
    "class A:\n    size: int = 555\n\n    @property\n    def f(self):\n        return 777\n\nclass E(A): pass\n",
    'def plot(x):\n    """Provided for you."""\n    return 555\n\ndef untested(x):\n    return 777\n',
    "import sys\nTOP = str(777)\nsys.path.append(TOP)\ndef f(x=555):\n    return 777\n",
    "def twice(g):\n    return 777\n\n@twice\ndef f(\n    x=555,\n):\n    return 777\n",
]


def holds_only_what_is_given(stub):
    exec(compile(stub, "stub", "exec"), {})
    return "555" in stub and "777" not in stub


@pytest.mark.parametrize("solution", MARKED)
def test_a_stub_from_markers(solution):
    assert has_markers(solution) and holds_only_what_is_given(stub_from_markers(solution, "f.py"))


@pytest.mark.parametrize("solution", UNMARKED)
def test_a_stub_from_signatures(solution):
    assert not has_markers(solution) and holds_only_what_is_given(stub_from_signatures(solution, {"f", "best", "A"}))


@pytest.mark.parametrize("marker", ["# BEGIN SOLUTION", "# END SOLUTION", "# SOLUTION"])
def test_a_marker_without_its_partner_is_refused_by_line(marker):
    with pytest.raises(UnusableInput, match=r"f\.py, line 3"):
        stub_from_markers(f"x = 1  # SOLUTION\ndef f():\n    {marker}\n    return 777\n", "f.py")


PUBLIC = "@pytest.mark.public\n"
PRIVATE = "def test_private(secret):\n    assert f(B) == 777\n"
SUITES = [
    {"test_m.py": f"A = 555\nB = 777  # 777\n{PUBLIC}def test_a():\n    assert f(A)\n{PRIVATE}"},
    {"test_m.py": f"T = {{'a': 555, 'b': 777}}\nU = [1, 777]\n{PUBLIC}def test_a():\n    assert f(T['a'], U[0])\n"},
    {"test_m.py": "pytestmark = [pytest.mark.public]\ndef test_a():\n    assert 555\n", "test_n.py": PRIVATE},
    {
        "test_m.py": "shown = pytest.mark.public\nclass TestA(TestCase):\n    def setUp(self):\n        self.a = 555\n"
        "        self.b = 777\n    @shown\n    def test_a(self):\n        assert self.a\n"
        "    def test_b(self):\n        assert self.b == 777\n"
    },
    {
        "test_m.py": "@pytest.mark.parametrize('x', [pytest.param(555, marks=pytest.mark.public), 777])\n"
        "def test_a(x):\n    assert f(x)\n"
    },
    {
        "conftest.py": "@pytest.fixture\ndef data():\n    return open('a.csv')\n"
        "@pytest.fixture\ndef secret():\n    return open('b.csv'), 777\n",
        "tests/test_m.py": f"{PUBLIC}def test_a(data):\n    assert f(data)\n{PRIVATE}",
        "a.csv": "555",
        "b.csv": "777",
    },
    {
        "cases.py": "SMALL = 'small'\nLARGE = 777\ndef load(name):\n    return open(f'{name}.csv')\n",
        "test_m.py": f"import cases\n{PUBLIC}def test_a():\n    assert cases.load(cases.SMALL)\n",
        "small.csv": "555",
        "large.csv": "777",
    },
    {
        "test_m.py": f"E = open('expected.json')\n{PUBLIC}def test_a():\n    assert 555\n"
        f"{PUBLIC}def test_b():\n    assert E\ndef test_c():\n    assert E\n",
        "expected.json": "777",
    },
]


@pytest.mark.parametrize("files", SUITES)
def test_public_tests_go_with_only_what_they_need(files):
    suite = [Material(path, text.encode()) for path, text in files.items()]
    public = public_part(suite, Material("m.py", b"def f(x): ..."))
    everything = b"".join(each.data for each in public.files)
    assert b"555" in everything and b"test_a" in everything and b"777" not in everything
    assert all(ast.parse(each.data) for each in public.files)
    assert len(public.withheld) == ("expected.json" in files)


@pytest.mark.parametrize(
    ("body", "files"),
    [
        ("### BEGIN HIDDEN TESTS\n    assert 777\n    ### END HIDDEN TESTS", {}),
        ("assert f_ref(1)\ndef f_ref(x):\n    return 777", {}),
        ("assert numpy_f(1)\ndef numpy_f(x):\n    return 777", {}),
        ("assert Old().f(1)\nclass Old:\n    def f(self, x):\n        return 777", {}),
        ("from tools import g\n    assert g(1, 2)", {"tools.py": "def g(x, w):\n    return 777\n"}),
        ("from tools import g\n    assert g(1)", {"tools.py": "def g(a):\n    return (a * a).sum() / 777\n"}),
        ("from reference import g\n    assert g(1)", {"reference.py": "def g(x):\n    return 777\n"}),
    ],
)
def test_a_public_test_that_would_take_an_answer_along_stays_private(body, files):
    files = {"test_solution.py": f"{PUBLIC}def test_a():\n    assert 555\n{PUBLIC}def test_b():\n    {body}\n", **files}
    stub = Material("m.py", b"def f(x, w): ...")
    solution = Material("m.py", b"def f(x, w):\n    return (x * w).sum() / 777")
    [copy], [why], _ = public_part([Material(path, text.encode()) for path, text in files.items()], stub, [solution])
    assert b"555" in copy.data and b"777" not in copy.data and why.startswith("test_b needs")


@pytest.mark.parametrize(
    ("more", "is_whole"),
    [
        ("", True),
        ("def test_b(): ...", False),
        (f"{PUBLIC}def test_b(seed): ...", False),
        ("test_b = lambda: 1", False),
        ("if True:\n    def test_b(): ...", False),
        ("from shared import Base\nclass Mine(Base): ...", False),
    ],
)
def test_public_tests_give_the_verdict_only_if_they_are_all(more, is_whole):
    text = f"from m import f\ndef run_f(x, w):\n    return f(x, w)\n{PUBLIC}def test_a():\n    run_f(1, 2)\n{more}"
    public = public_part([Material("test_m.py", text.encode())], Material("m.py", b"def f(x, w): ..."))
    assert b"run_f" in public.files[0].data and public.is_whole == is_whole


def test_slips_are_single_edits_of_what_the_student_writes():
    given = "def given(x):\n    return x + 1\n"
    solution = given + (
        "def f(X, é):\n    n = 1  # no slips\n    return (é - X.T @ given(é)).sum(axis=0)\n"
        "def untested(x):\n    return x - 1\n"
    )
    slips = slips_of(solution, given, {"f"})
    assert {each.line for each in slips} == {5} and all(ast.parse(each.source) for each in slips)
    assert {"`X` for `X.T`", "`1` for `0`", "the result doubled"} <= {each.edit for each in slips}
    assert any("return ((é + X.T @ given(é))).sum(axis=0)" in each.source for each in slips)


def test_slips_are_capped_and_spread():
    slips = slips_of("def f(x):\n" + "    x = x * 2 + 1\n" * 200, "", {"f"})
    assert len({each.line for each in slips}) == MAX_SLIPS and slips[-1].line > 190
