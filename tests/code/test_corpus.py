import pytest

from grader.maths.mistakes import CATALOGUE
from tests.code.corpus import CORPORA, judge


@pytest.fixture(scope="module")
def judged(marker):
    return {corpus.name: judge(marker, corpus) for corpus in CORPORA}


def test_verdicts_are_right_and_mistakes_are_named(judged):
    for name, groups in judged.items():
        # That corpus was written to find what the catalogue misses, and keeps those cases.
        may_be_missed = 0.4 if name == "code-subtle.toml" else 0.1
        assert groups["wrong verdict"] == {}
        assert len(groups["not named"]) <= may_be_missed * len(groups["labelled"]), groups["not named"]
        assert len(groups["misnamed"]) <= 0.05 * len(groups["wrong answers"]), groups["misnamed"]


def test_each_mistake_is_drawn_alone_by_some_program(judged):
    alone = {
        id
        for groups in judged.values()
        for names in groups["all"].values()
        for id in CATALOGUE
        if f"named ['{id}']" in names
    }
    assert set(CATALOGUE) - alone == {"index-outside-sum"}  # Which only a typed formula can have.
