"""Which known mistakes explain a failed function, judged by what it does on all of its suite's calls."""

import re
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from grader.marking import slips
from grader.marking.calls import Arguments, Call, Failure, Trial, derived
from grader.marking.patterns import by_pattern
from grader.marking.suite import Test
from grader.maths.mistakes import Mistake
from grader.maths.mistakes.counting import BROADCAST_SHAPE, INTEGER_DIVISION, ROUNDED_EARLY
from grader.maths.mistakes.descent import ACCUMULATOR_NOT_RESET
from grader.maths.mistakes.formula import MISPLACED_PARENTHESES
from grader.maths.mistakes.slips import MUTATES_INPUT
from grader.maths.recognition import Explanation, Recogniser, agree
from grader.suites.spec import Answer

_OVERFLOWED = object()  # Agrees with any result, so that a second mistake can be seen behind an overflow.
# What a source must hold to make each of these mistakes.
_TRACES = {
    BROADCAST_SHAPE.id: rb"reshape|newaxis|None ?[],]|expand_dims|\[\[|matrix|c_\[|stack|ndmin|atleast_2d",
    INTEGER_DIVISION.id: rb"//|\bint\(|floor|trunc|=int\b",
    ROUNDED_EARLY.id: rb"round\(",
}


@dataclass
class Evidence:
    explanations: set[Explanation] = field(default_factory=set)
    calls: list[Call] = field(default_factory=list)  # One for each probe, if the function came through them all.
    remark: str = ""


@dataclass
class Probes:
    """Stands in for the learner, to learn which calls a function's tests make."""

    answer: Answer
    arguments: list[Arguments] = field(default_factory=list)
    example_results: list[Any] = field(default_factory=list)

    def __call__(self, *arguments: Any) -> Any:
        if (result := self.derived(*arguments)) is not None and arguments not in self.arguments:
            self.arguments.append(arguments)
        return result

    def derived(self, *arguments: Any) -> Any:
        return derived(self.answer, arguments)


@cache
def probes_of(
    answer: Answer, tests: tuple[Test, ...], seeds: tuple[str, ...]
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
        lambda got, result: got is _OVERFLOWED or agree(got, result),
    )


def diagnose(trial: Trial, failure: Failure, seeds: tuple[str, ...], source: bytes) -> Evidence:
    call, answer, fault = failure.call, failure.call.answer, failure.call.outcome.fault
    if call.was_stopped:
        return Evidence()
    if not fault and _remembers_calls(trial, call, source):
        return Evidence(_alone(ACCUMULATOR_NOT_RESET))
    if slip := slips.of_call(call) or (failure.reason if isinstance(failure.reason, Mistake) else None):
        return Evidence(_alone(slip))
    probes, recogniser = probes_of(answer, tuple(trial.suite.tests[answer.name]), seeds)
    evidence = Evidence(calls=_call_all(trial, answer, probes.arguments) if call.arguments in probes.arguments else [])
    if recogniser and evidence.calls:
        observed = [_OVERFLOWED if slips.overflowed(each) else each.outcome.value for each in evidence.calls]
        # The plainest explanation first: one listed mistake, then a pattern, and only then a pair.
        found = recogniser.explain(observed, pairs=False)
        if not found:
            mistake, evidence.remark = by_pattern(evidence.calls, probes.example_results, source)
            found = _alone(mistake) if mistake else recogniser.explain(observed)
        evidence.explanations = _likeliest(found, source)
    if call.outcome.changed:
        singles = {each for each in evidence.explanations if len(each) == 1}
        evidence.explanations = {each | {MUTATES_INPUT.id} for each in singles} or _alone(MUTATES_INPUT)
    return evidence


def _alone(mistake: Mistake) -> set[Explanation]:
    return {frozenset([mistake.id])}


def _likeliest(explanations: set[Explanation], source: bytes) -> set[Explanation]:
    """Among mistakes that give the very same numbers, the source may show which cannot be the one."""
    odds = {id: 1 if re.search(trace, source) else -1 for id, trace in _TRACES.items()}
    odds[MISPLACED_PARENTHESES.id] = -1  # It has so many forms that one of them often coincides with a plainer mistake.
    likelihood = {each: sum(odds.get(id, 0) for id in each) for each in explanations}
    return {each for each in explanations if likelihood[each] == max(likelihood.values())}


def _call_all(trial: Trial, answer: Answer, probes: list[Arguments]) -> list[Call]:
    calls = []
    for arguments in probes:
        calls.append(trial.call(answer, arguments))
        if calls[-1].was_stopped:
            return []  # One time limit is enough to spend on a diagnosis.
    return calls


def _remembers_calls(trial: Trial, call: Call, source: bytes) -> bool:
    """Whether the same call, made again, shows that something was kept from the first."""
    before, after = call.outcome.value, trial.call(call.answer, call.arguments).outcome.value
    if isinstance(before, list) and isinstance(after, list) and after[: len(before)] == before != after:
        return True
    # By repr, so that NaN is the same as NaN.
    return repr(after) != repr(before) and after is not None and not re.search(rb"random|time|\.empty", source)
