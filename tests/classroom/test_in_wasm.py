"""Grading in WebAssembly gives the grades that Linux gives, or none."""

import random
import sys

import pytest

from grader.errors import GraderFailure
from grader.marking.marker import Marker
from grader.sandbox import Limits, open_runner, proved_runner
from tests.classroom.cohort import HALVED_2, RIGHT_1, RIGHT_2, grades, totals, write
from tests.classroom.term import InThisProcess
from tests.code.corpus import every_case, unlike_the_record
from tests.own.suites import IMPORTED, RIGHT, WRONG, mark, scores

fetches = pytest.mark.installs


@pytest.fixture(scope="module")
def marker():
    with open_runner("wasm", Limits(cpu_seconds=0.3)) as runner:
        yield Marker(runner)


@fetches
def test_a_class_is_graded_and_who_needs_more_is_left_blank(gdgrade, hw, tmp_path):
    answers = {
        "ada": RIGHT_2,
        "bo": HALVED_2,
        "cy": "import matplotlib.pyplot as plt\n" + RIGHT_2,
        "di": "import pandas as pd\n" + RIGHT_2.replace("sum(errors)", "pd.Series(errors).sum()"),
    }
    for student, answer in answers.items():
        write(tmp_path / "work" / student, {"exercise1.py": RIGHT_1, "exercise2.py": answer})
    gdgrade("grade", hw, tmp_path / "work", "--out", out := tmp_path / "out", "--workers", 1, "--sandbox", "wasm")
    assert totals(out) == {"ada": "20", "bo": "10", "cy": "20", "di": ""}
    assert "needs the module pandas" in str(grades(out)["di"])


@fetches
def test_it_is_chosen_where_nothing_else_confines(monkeypatch):
    monkeypatch.setattr("grader.sandbox.native.sys", type("sys", (), {"platform": "darwin"}))
    with proved_runner("auto", Limits(), []) as runner:
        assert "WebAssembly" in runner._guards().names
    with pytest.raises(GraderFailure, match=r"needs Linux.*--sandbox wasm"):
        proved_runner("native", Limits(), [])


def test_without_the_extra_the_refusal_gives_the_command(gdgrade, hw, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "deno", None)
    monkeypatch.setattr("grader.cli.grading.start_workers", lambda *_: InThisProcess())
    write(tmp_path / "work/ada", {"exercise2.py": RIGHT_2})
    refused = gdgrade("grade", hw, tmp_path / "work", "--out", tmp_path / "out", "--sandbox", "wasm")
    assert (refused.exit_code, 'pip install ".[wasm]"' in refused.output) == (2, True)


@fetches
def test_a_sample_of_the_corpus_is_judged_as_recorded(marker):
    """For all of it, run: python -m tests.code.corpus --wasm"""
    assert list(unlike_the_record(marker, random.Random(0).sample(every_case(), 25))) == []


@fetches
def test_an_endless_loop_fails_unless_the_arrays_are_large_enough_to_be_slow_there(marker):
    tests = IMPORTED + "def test_span():\n    np.random.seed(1)\n    assert span(np.arange({}.0))"
    endless = RIGHT + "def span(values):\n    while values @ values: values = values * 1"
    assert mark(marker, tests.format(20), endless).score == 5
    with pytest.raises(GraderFailure, match="slow code from endless code"):
        mark(marker, tests.format(2000), endless)


@fetches
@pytest.mark.unix("paths")
def test_an_instructors_suite_passes_arrays_callbacks_and_files(marker):
    tests = f"""{IMPORTED}from tools import twice
def test_span(tmp_path):
    assert span(np.arange(4.0), pad=1) == (-1, 4)
    (tmp_path / "a").write_text("ab")
    assert twice([tmp_path / "a", lambda: 3]) == ["ab", 3]
"""
    more = "\ndef twice(v): return [v[0].read_text(), v[1]()] if isinstance(v, list) else 2 * v"
    assert scores(marker, tests, [RIGHT + more, WRONG + more]) == [10, 5]


@fetches
@pytest.mark.parametrize(
    ("test", "lack"),
    [
        ("import pandas; assert span(pandas.Series([1, 2])) == (1, 2)", "the module pandas"),
        ("with np.errstate(all='raise'): span([1])", "errors about floats"),
    ],
)
def test_a_suite_that_needs_more_gives_no_score(marker, test, lack):
    with pytest.raises(GraderFailure, match=lack):
        mark(marker, f"{IMPORTED}def test_span():\n    {test}", RIGHT)


@fetches
def test_a_declared_package_that_it_lacks_is_told_once(gdgrade, hw, tmp_path):
    solution = "import pandas\ndef total(x):\n    return pandas.Series(x).sum()\n"
    suite = "from sums import total\ndef test_total():\n    assert total([1, 2]) == 3\n"
    gdgrade("add", hw, "sums", "--from", write(tmp_path / "own", {"sums.py": solution, "test_sums.py": suite}))
    write(tmp_path / "work/ada", {"sums.py": "total = sum"})
    done = gdgrade(
        "grade", hw, tmp_path / "work", "--out", out := tmp_path / "out", "--workers", 1, "--sandbox", "wasm"
    )
    assert done.output.count("declares pandas, which the WebAssembly sandbox lacks") == 1
    assert totals(out) == {"ada": "10"}


@fetches
def test_nobody_is_graded_where_the_solution_fails_only_there(gdgrade, hw, tmp_path):
    solution = "import struct\ndef bits():\n    return 8 * struct.calcsize('P') - 1\n"
    suite = "from words import bits\ndef test_bits():\n    assert bits() == 63\n"
    gdgrade("add", hw, "words", "--from", write(tmp_path / "own", {"words.py": solution, "test_words.py": suite}))
    write(tmp_path / "work/ada", {"words.py": solution})
    refused = gdgrade("grade", hw, tmp_path / "work", "--out", tmp_path / "out", "--workers", 1, "--sandbox", "wasm")
    assert (refused.exit_code, "fails in the sandbox" in refused.output) == (2, True)
