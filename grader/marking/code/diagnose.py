"""Which known mistakes explain a failed function, judged by what it does on all of its suite's calls."""

import ast
import math
from collections.abc import Collection, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from typing import Any

from grader.marking.code.run import Arguments, Call, Failure, Probes, Trial, worked_out
from grader.marking.code.suite import Test
from grader.marking.code.wording import leaves
from grader.marking.locating.draws import DRAWING
from grader.marking.locating.functions import words_in
from grader.maths.method import Change
from grader.maths.mistakes import CATALOGUE, Mistake
from grader.maths.mistakes.entry import Behaviour, Observation, Rank, Symptom
from grader.maths.model import agree
from grader.maths.recognition import Explanation, Recogniser, alone, shown_by
from grader.suites.spec import RightAnswer

_MASKED = object()  # Agrees with any result, so that a second mistake can be seen behind one such as an overflow.
_BY_PRECEDENCE = sorted(CATALOGUE.values(), key=lambda mistake: -mistake.precedence)
_UNREPEATABLE = {*DRAWING, "Random", "default_rng", "time", "empty", "empty_like"}
_MOST_HALVES = 8
_MASKING = [mistake for mistake in CATALOGUE.values() if mistake.masks_result]


@dataclass
class Evidence:
    explanations: set[Explanation] = field(default_factory=set)
    calls: list[Call] = field(default_factory=list)  # One for each probe, if the function came through them all.
    remark: str = ""
    seed: str = ""  # The one on which it failed.
    words: Set[str] = frozenset()  # Of the code that ran.
    recogniser: Recogniser[Arguments] | None = None
    results: list[Any] = field(default_factory=list)  # Of the calls, as the recogniser takes them.
    halves: dict[Change, None] = field(default_factory=dict)  # Forms that may be one of two mistakes.

    def in_order_of_study(self, shown: Call) -> list[Call]:
        """First the wrong calls that are quick, and whose numbers are too unlike to agree by chance."""
        if not (self.recogniser and any(each.is_wrong for each in self.calls)):
            return [shown]
        return sorted(map(self.calls.__getitem__, _plainest_last(self.recogniser)), key=lambda call: not call.is_wrong)

    def note_halves(self, call: Call, result: Any) -> bool:
        """Whether a changed function's result on that call is a known mistake's, which is then what the change left."""
        if not self.recogniser or self.explanations or call not in self.calls:
            return False
        forms = _by_result(self.recogniser, self.calls.index(call)).get(_rounded(result), ())
        self.halves |= dict.fromkeys(forms)
        return bool(forms)

    def pairs(self, ids: Collection[str] = ()) -> set[Explanation]:
        """Two mistakes that explain every call. One is among `ids`, or there is a sign of it."""
        if not (self.recogniser and self.results):
            return set()
        inherited = [form for id in ids for form in CATALOGUE[id].changes]
        halves = inherited or [*list(self.halves)[:_MOST_HALVES], *self._resembling(self.recogniser)[:_MOST_HALVES]]
        return _likeliest(self.recogniser.explain_beside(self.results, set(halves)), self.words)

    def _resembling(self, recogniser: Recogniser[Arguments]) -> list[Change]:
        """The forms that give one of the wrong numbers, in any place, and but for its sign and a power of 2."""
        call = self.in_order_of_study(self.calls[0])[0]
        pairs = zip(leaves(call.outcome.value), leaves(call.expected), strict=False)
        wrong = _digits([got for got, right in pairs if not agree(got, right)])
        shared = {form: len(wrong & its) for form, its in _digits_of_forms(recogniser, self.calls.index(call)).items()}
        return sorted(filter(shared.__getitem__, shared), key=lambda form: -shared[form])


@lru_cache(maxsize=64)
def _digits_of_forms(recogniser: Recogniser[Arguments], index: int) -> dict[Change, set[str]]:
    return {form: _digits(result) for form, result in recogniser.results_on(index).items()}


def _digits(result: Any) -> set[str]:
    return {f"{abs(math.frexp(each)[0]):.5f}" for each in leaves(result) if isinstance(each, float) and each}


@lru_cache(maxsize=64)
def _plainest_last(recogniser: Recogniser[Arguments]) -> list[int]:
    return sorted(recogniser.cheapest_first, key=lambda index: _is_special(recogniser.probes[index]))


def _is_special(arguments: Arguments) -> tuple[bool, bool]:
    numbers = [each for each in leaves(arguments) if isinstance(each, float)]
    is_round = 0 in numbers or all(each == round(each, 2) for each in numbers)
    return is_round, isinstance(arguments[0], list) and len(arguments[0]) < 3


@lru_cache(maxsize=64)
def _by_result(recogniser: Recogniser[Arguments], index: int) -> dict[str, list[Change]]:
    forms: dict[str, list[Change]] = {}
    for form, result in recogniser.results_on(index).items():
        if any(leaves(result)):
            forms.setdefault(_rounded(result), []).append(form)
    return forms


def _rounded(result: Any) -> str:
    return " ".join(f"{each:.5g}" if isinstance(each, float) else str(each) for each in leaves(result))


@cache
def probes_of(
    answer: RightAnswer, tests: tuple[Test, ...], seeds: tuple[str, ...]
) -> tuple[Probes, Recogniser[Arguments] | None]:
    probes = Probes(answer)
    for test in tests:
        known = len(probes.arguments)
        for seed in seeds:
            test.run(lambda name: probes, seed)
        if not test.seeded:
            probes.example_results += [probes.derived(*arguments) for arguments in probes.arguments[known:]]
    if not probes.arguments:
        return probes, None
    return probes, Recogniser(
        answer.model,
        lambda method, arguments: answer.work(method, *arguments),
        probes.arguments,
        lambda got, result: got is _MASKED or agree(got, result),
    )


def diagnose(trial: Trial, failure: Failure, seeds: tuple[str, ...], code: Sequence[ast.AST]) -> Evidence:
    """`code` has the nodes of the learner's code that took part."""
    call, answer = failure.call, failure.call.answer
    evidence = Evidence(seed=seeds[-1], words=(words := words_in(code)))
    if call.was_stopped:
        return evidence
    if not call.outcome.fault and _remembers_calls(trial, call, words):
        return replace(evidence, explanations=shown_by(Symptom.REMEMBERS_CALLS))
    seen = _observation(call)
    if isinstance(slip := next((each for each in _BY_PRECEDENCE if each.in_call(seen)), failure.reason), Mistake):
        return replace(evidence, explanations=alone(slip))
    probes, evidence.recogniser = probes_of(answer, tuple(trial.suite.tests[answer.name]), seeds)
    evidence.calls = _call_all(trial, answer, probes.arguments) if call.arguments in probes.arguments else []
    if evidence.recogniser and evidence.calls:
        behaviour = _behaviour(evidence.calls, probes, code)
        evidence.results = [
            _MASKED if any(mask.in_call(each) for mask in _MASKING) else each.value for each in behaviour.calls
        ]
        # The plainest explanation first: one mistake's form, and then a pattern.
        evidence.explanations = _likeliest(evidence.recogniser.explain(evidence.results, pairs=False), words)
        if not evidence.explanations and behaviour.wrong:
            evidence.explanations, evidence.remark = _by_pattern(behaviour, words)
    if call.outcome.changed:
        changes = shown_by(Symptom.CHANGES_AN_ARGUMENT)
        evidence.explanations = {each | change for each in evidence.explanations for change in changes} or changes
    return evidence


def _observation(call: Call) -> Observation:
    fault, arguments = call.outcome.fault, dict(zip(call.answer.parameters, call.arguments, strict=False))
    error, message = (fault.type, fault.message) if fault else (None, "")
    return Observation(call.answer.model(call.arguments), arguments, call.outcome.value, error, message)


def _behaviour(calls: list[Call], probes: Probes, code: Sequence[ast.AST]) -> Behaviour:
    def right(arguments: dict[str, Any]) -> Any:
        return worked_out(probes.answer, list(arguments.values()))

    seen = [(_observation(call), call.expected) for call in calls]
    wrong = [(call, expected) for call, expected in seen if not agree(call.value, expected)]
    written = (each.value for each in code if isinstance(each, ast.Constant))
    literals = [*dict.fromkeys(each for each in written if isinstance(each, int | float) and each < 1e6)]
    return Behaviour([call for call, _ in seen], wrong, right, probes.answer.returns, probes.example_results, literals)


def _by_pattern(behaviour: Behaviour, words: Set[str]) -> tuple[set[Explanation], str]:
    """The mistake that a detector finds, if any, and its remark."""
    for mistake in _BY_PRECEDENCE:
        if shown := mistake.may_be_in(words) and mistake.in_behaviour(behaviour):
            return alone(mistake), shown if isinstance(shown, str) else ""
    return set(), ""


def _likeliest(explanations: set[Explanation], words: Set[str]) -> set[Explanation]:
    """Of mistakes that give the very same numbers, those that the code could make, and makes most readily."""

    def odds(mistake: Mistake) -> int:
        return 1 if mistake.words else 0 if mistake.rank is Rank.USUAL else -1

    explanations = {each for each in explanations if all(CATALOGUE[id].may_be_in(words) for id in each)}
    likelihood = {each: sum(odds(CATALOGUE[id]) for id in each) for each in explanations}
    return {each for each in explanations if likelihood[each] == max(likelihood.values())}


def _call_all(trial: Trial, answer: RightAnswer, probes: list[Arguments]) -> list[Call]:
    calls = []
    for arguments in probes:
        calls.append(trial.call(answer, arguments))
        if calls[-1].was_stopped:
            return []  # One time limit is enough to spend on a diagnosis.
    return calls


def _remembers_calls(trial: Trial, call: Call, words: Set[str]) -> bool:
    """Whether the same call, made again, shows that something was kept from the first."""
    before, after = call.outcome.value, trial.call(call.answer, call.arguments).outcome.value
    if isinstance(before, list) and isinstance(after, list) and after[: len(before)] == before != after:
        return True
    # By repr, so that NaN is the same as NaN.
    return repr(after) != repr(before) and after is not None and _UNREPEATABLE.isdisjoint(words)
