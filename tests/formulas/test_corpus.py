"""Every labelled formula, marked as a line of a sheet."""

import tomllib
from pathlib import Path

import pytest

from tests.formulas.sheets import mark

CORPUS = Path(__file__).parents[1] / "corpus"
STATUS = {"pass": "passed", "fail": "failed", "invalid": "unreadable"}


def load(name):
    return tomllib.loads((CORPUS / name).read_text(encoding="utf-8"))


CASES = load("formulas.toml")["case"] + [
    {**group, "text": text}
    for group in load("formulas-notations.toml")["group"]
    for text in group["texts"].splitlines()
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['field']} = {case['text']}")
def test_verdict_and_mistakes(case):
    check = mark(case["field"], case["text"])
    fair = set(case.get("mistakes", ()))
    assert check.status == STATUS[case["verdict"]], check.message
    assert set(check.mistakes) <= fair, check.message
    assert check.mistakes or not fair, check.message
