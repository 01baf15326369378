"""What a student, and what staff, are told of a failed test."""

import pytest

from grader.marking.marker import Marker
from grader.sandbox import open_runner
from tests.own.suites import RIGHT, UNITTEST, WRONG, failure, mark, materials

ASSERTIONS = [
    "assert span([v])[0] == pytest.approx(e), 'Our words.'",
    "np.testing.assert_equal(span([v])[0], e)",
    "np.testing.assert_allclose(span([v]), [e, e], err_msg='Our words.')",
    "np.testing.assert_array_equal(span([v]), [e, e], 'Our words.')",
    "self.assertEqual(span([v]), (e, e))",
    "self.assertEqual(span([v]), (e, e), 'Our words.')",
    "self.assertAlmostEqual(span([v])[0], e, msg='Our words.')",
    "self.assertTrue(span([v])[0] == e and e, msg='Our words.')",
    "with self.subTest(e=e): self.assertIn(span([v])[0], [e], 'Our words.')",
    "span([v]) == e or self.fail('Our words.')",
    "span([v]) == e or pytest.fail('Our words.')",
    "dict([span([v])])[e]",
]


@pytest.mark.parametrize("assertion", ASSERTIONS)
def test_a_student_sees_the_call_and_the_message_but_not_what_was_expected(marker, assertion):
    shown = mark(marker, f"{UNITTEST}    def test_a(self, v=5, e=98765):\n        {assertion}", WRONG).to_json()
    assert "span(values=[5])" in shown and "(7, 7)" in shown
    assert "98765" not in shown and "assert" not in shown
    assert ("Our words." in shown) == ("Our words." in assertion)


def test_only_a_functions_first_failure_shows_its_call(marker):
    tests = "@pytest.mark.parametrize('v', [7, 1234, 98765])\ndef test_lowest(span, v):\n    assert span([v])[0] == v"
    report = mark(marker, tests, WRONG)
    assert [(each.name, each.status) for each in report.exercises[0].checks[1:]] == [
        ("lowest (case 1)", "passed"),
        ("lowest (case 2)", "failed"),
        ("lowest (case 3)", "failed"),
    ]
    assert "1234" in report.to_json() and "98765" not in report.to_json()


def test_a_test_that_raises_on_the_result_fails_and_staff_see_its_line(marker):
    tests, answer = "def test_a(span):\n    assert span([1]).shape", WRONG.replace("7, 7", "None")
    assert "shape" not in failure(marker, tests, answer).message
    assert "shape" in failure(marker, tests, answer, is_handed_out=True).message
    with open_runner(start=False) as runner:
        shown = failure(Marker(runner, reveal=True), tests, answer).details["Test"]
    assert shown.startswith("test_tools.py:5: assert span([1]).shape\nAttributeError: 'NoneType'")


def test_a_call_of_a_method_with_arrays_and_keywords_is_readable(marker):
    stub = "class Model:\n    def fit(self, X, y, rate=1):\n        return 1 / rate\n"
    tests = "from tools import Model\ndef test_a():\n    Model().fit(np.ones((50, 3)), np.arange(2), rate=0)"
    checks = mark(marker, tests, stub + RIGHT, stub=stub + RIGHT).exercises[0].checks
    assert checks[1].details["Call"] == (
        "Model.fit(X=<array of shape (50, 3), float64: 1, 1, 1, ...>, y=array([0, 1]), rate=0)"
    )
    assert (checks[1].details["Error"], checks[1].line) == ("ZeroDivisionError: division by zero", 3)


def test_a_result_that_has_a_shape_and_is_no_array_is_shown(marker):
    answer = "import numpy as np\ndef span(values): return {'a': np.dtype(float), 'b': np.ndarray}\n"
    check = failure(marker, "def test_a(span): assert not span([1])", RIGHT + answer)
    assert check.details["Got"].startswith("{'a': dtype('float64'), 'b': <")


def test_a_result_of_any_of_numpys_types_is_shown(marker):
    answer = "import numpy as np\ndef span(code): return (x := np.ones(99, code)), x[:2], x[0]\n"
    cases = "".join(f"def test_{n}(span): assert not span({code!r})\n" for n, code in enumerate("?bQefgDGSU"))
    checks = mark(marker, cases, RIGHT + answer, is_handed_out=True).exercises[0].checks
    assert [each.details["Got"][:20] for each in checks if each.is_wrong] == ["(<array of shape (99"] * 10


def test_an_untouched_stub_is_not_started_and_a_syntax_error_has_its_line(marker):
    blank = "def twice(value):\n    raise NotImplementedError"
    assert mark(marker, "", blank).exercises[0].status == "not_started"
    assert failure(marker, "", "\ndef twice(:").line == 2


def test_answers_that_go_wrong_alike_have_one_behaviour(marker):
    def behaviour(result):
        answer = "import numpy as np\n" + WRONG.replace("7, 7", result)
        return failure(marker, "def test_a(span):\n    assert tuple(span([1, 2])) == (1, 2)", answer).behaviour

    assert behaviour("0.3, 7") == behaviour("np.array([0.1 + 0.2, 7])") != behaviour("0.4, 7")
    assert behaviour("low") == behaviour("high") != behaviour("1 / 0")


def test_a_given_class_that_needs_a_private_module_says_which(marker):
    files = {"hidden.py": "", "test_it.py": "import tools, shapes\ndef test_it(): tools.twice(shapes.Box())"}
    check = failure(marker, files, RIGHT, given=materials({"shapes.py": "import hidden\nclass Box: pass"}))
    assert "not given to this code: No module named 'hidden'" in check.message
