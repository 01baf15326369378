"""A student who answers as an earlier one did is spared pytest, where that changes no verdict."""

import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.own.suites import IMPORTED, RIGHT, WRONG, mark, scores

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux keeps a collected suite")
SPAN = "assert span([1, 2]) == (1, 2)"
EARLIER = [RIGHT] * 4  # By then a run is kept.
EXPIRING = "from time import time; assert time() < globals().setdefault('first', time()) + 0.09"


def span(body):
    return f"{RIGHT}\ndef span(values, pad=0):\n    {body}\n    return min(values), max(values)"


def runs(marker, answers, first=SPAN):
    """For each answer, the number of the run that judged it."""
    tests = f"{IMPORTED}import os\ndef test_span():\n    {first}\n"
    tests += "def test_run():\n    pytest.skip(span([1]) and os.readlink('/proc/self'))"
    reports = [mark(marker, tests, answer).exercises[0] for answer in answers]
    return [next(each.message for each in report.checks if each.status == "skipped") for report in reports]


def test_other_code_with_the_same_answers_has_no_run_of_its_own(marker):
    *_, one, other, third = runs(marker, [*EARLIER, span("values = sorted(values)"), span("return 1.0, 2")])
    assert one == other != third


def test_each_way_of_answering_is_kept(marker):
    floats, printing = span("return 1.0, 2.0"), span("print(values)")
    found = runs(marker, [WRONG, WRONG, *EARLIER, floats, printing, WRONG, RIGHT, printing, floats, WRONG])[2:]
    assert found[7:10] == [found[3], found[5], found[4]]
    assert found[6] != found[10]


def test_what_a_file_prints_as_it_loads_and_its_failed_lines_are_its_own(marker):
    tests = f"{IMPORTED}def test_span():\n    {SPAN}"
    *_, printing, failing = (
        mark(marker, tests, answer).exercises[0] for answer in (*EARLIER, f"print('mine'){RIGHT}", f"1 / 0{RIGHT}")
    )
    assert (printing.score, printing.output, printing.notes) == (10, "mine\n", [])
    assert (failing.score, failing.output, [each.line for each in failing.notes]) == (10, "", [1])


@pytest.mark.parametrize(
    ("check", "body"),
    [
        ("assert 'sorted' not in open('tools.py').read()", "sorted(values)"),
        ("assert b'sorted' not in open(b'tools.py', 'rb').read()", "sorted(values)"),
        ("import inspect; assert 'sorted' not in inspect.getsource(span)", "sorted(values)"),
        ("import tools; assert 'sorted' not in open(tools.__file__).read()", "sorted(values)"),
        ("assert 'sorted' not in span.__code__.co_names", "sorted(values)"),
        ("import os; span([1]); assert not os.path.exists('out.csv')", "open('out.csv', 'w').close()"),
        ("import time; a = time.time(); span([1]); assert time.time() < a + 0.1", "import time; time.sleep(0.1)"),
        ("import os; a = os.times()[4]; span([1]); assert os.times()[4] < a + 0.1", "import time; time.sleep(0.12)"),
        ("from time import sleep; span([1]); sleep(0.1)", EXPIRING),
        ("values = [2, 1]; span(values); assert values == [2, 1]", "values.sort()"),
        ("import random; span([1]); assert random.random() > 0.8", "import random; random.random()"),
        ("import warnings; warnings.simplefilter('error'); span([1])", "import warnings; warnings.warn('old')"),
        ("pass", "while True: pass"),
    ],
)
def test_what_else_a_test_can_see_of_a_student_still_counts(marker, check, body):
    tests = f"{IMPORTED}def test_span():\n    {check}\n    {SPAN}"
    assert scores(marker, tests, [*EARLIER, span(body), RIGHT])[-2:] == [5, 10]


def test_a_suite_that_draws_anew_each_time_judges_each_student_on_whole_draws(marker):
    tests = f"{IMPORTED}def test_span():\n    x = [*__import__('os').urandom(9)]\n"
    tests += "    assert span(x) == (min(x), max(x))\n    assert span(x, 0) == (min(x), max(x))"
    other = span("import numpy; values = numpy.array(values)")
    assert scores(marker, tests, [*EARLIER, other, WRONG, other, RIGHT])[-4:] == [10, 5, 10, 10]


@pytest.mark.parametrize("last", ["return 1.0, 2.0", "return 0, 0", "1 / 0", "import os; os._exit(1)"])
def test_one_who_differs_late_is_asked_each_question_once_and_told_as_if_alone(marker, last):
    tests = f"{IMPORTED}def test_span():\n    for _ in range(3):\n        {SPAN}\n"
    tests += "def test_span_again():\n    assert span([1, 2], 1) == (1, 2)"
    answer = "calls = []\n" + span(f"calls.append(1)\n    if pad and len(calls) == 4: {last}")
    in_a_class = [mark(marker, tests, each).exercises for each in (*EARLIER, answer)][-1]
    assert in_a_class == mark(marker, f"{tests}\n# Another suite, which nobody has answered.", answer).exercises


def test_slow_code_is_not_stopped_for_a_precedent(marker):
    tests = f"{IMPORTED}def test_span():\n    for _ in range(4):\n        {SPAN}"
    slow = [span(f"import time; time.sleep({seconds})") for seconds in (0.06, 0.4)]
    assert scores(marker, tests, [*EARLIER, *slow]) == [10] * 6


_BODIES = {"pass": 10, "print(1)": 10, "if pad: return 1.0, 2": 5, "if len(values) == 3: return 1, 2": 5, "1 / 0": 5}


@settings(max_examples=8)
@given(st.lists(st.sampled_from(sorted(_BODIES)), min_size=3, max_size=6))
def test_a_score_does_not_depend_on_who_came_before(marker, bodies):
    tests = f"{IMPORTED}def test_span():\n    {SPAN}\n    assert span([1, 2], 0.0) == span([1, 2, 2])\n"
    tests += "def test_span_of_three():\n    assert span([1, 2, 3], 1e-99) == (1, 3)"
    assert scores(marker, tests, map(span, bodies)) == [_BODIES[each] for each in bodies]
