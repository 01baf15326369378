"""Runs a suite's tests on a learner's program: each call, and the test that it failed."""

import pickle
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from grader.errors import GraderFailure
from grader.marking.code.suite import Suite, Test
from grader.maths.method import Method
from grader.maths.model import agree
from grader.sandbox import Batch, Outcome, Program
from grader.suites.spec import Mismatch, RightAnswer

Arguments = tuple[Any, ...]
_Key = tuple[RightAnswer, bytes]

# What a test raises when the learner's result is not of the form that it takes for granted.
_WRONG_FORM = (AssertionError, ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
_derived: dict[_Key, Any] = {}


def _key(answer: RightAnswer, arguments: Sequence[Any]) -> _Key:
    return answer, pickle.dumps(arguments)  # Several times quicker than repr, and never loaded.


def worked_out(answer: RightAnswer, arguments: Sequence[Any]) -> Any:
    return answer.work(Method(answer.model(arguments)), *arguments)


def derived(answer: RightAnswer, arguments: Sequence[Any]) -> Any:
    """The right result, worked out once for a whole class."""
    if (key := _key(answer, arguments)) not in _derived:
        _derived[key] = worked_out(answer, arguments)
    return _derived[key]


class Call(NamedTuple):
    answer: RightAnswer
    arguments: Arguments
    outcome: Outcome

    @property
    def is_broken(self) -> bool:
        """Whether it fails any test, whatever it returned."""
        return bool(self.outcome.fault or self.outcome.changed)

    @property
    def was_stopped(self) -> bool:
        """Whether something other than an exception ended it, such as a limit that another call would spend again."""
        return self.outcome.fault is not None and self.outcome.fault.kind != "exception"

    @property
    def expected(self) -> Any:
        return derived(self.answer, self.arguments)

    @property
    def is_wrong(self) -> bool:
        return self.is_broken or not agree(self.outcome.value, self.expected)


class Failure(NamedTuple):
    test: Test
    call: Call  # The last one that the test made.
    expected: Any = None
    reason: object = None  # The assertion's message: a sentence, or a Mistake.


class Trial:
    """One exercise's suite against one loaded program."""

    def __init__(self, suite: Suite, program: Program) -> None:
        self.suite, self.program = suite, program
        self._last: Call | None = None
        self._ahead: dict[_Key, Outcome | None] = {}

    def call_ahead(self, names: Iterable[str], seed: str) -> bool:
        """Makes in one go the calls that these functions' tests make of a right answer. Only for a pure program.

        False if that failed, and the program will start again.
        """
        tests, answers = self.suite.tests, self.suite.answers
        keys, batch = _batch_of(tuple((test, answers[name]) for name in names for test in tests[name]), seed)
        self._ahead = dict(zip(keys, self.program.try_batch(batch), strict=False))
        return bool(self._ahead)

    def call(self, answer: RightAnswer, arguments: Arguments, trace: bool = False) -> Call:
        made = self._ahead.get(_key(answer, arguments)) if self._ahead and not trace else None
        outcome = made or self.program.call(answer.name, arguments, trace, answer.takes_arrays)
        self._last = Call(answer, arguments, outcome)
        return self._last

    def first_failure(self, tests: Sequence[Test], seed: str) -> Failure | None:
        for test in tests:
            self._last = None
            if error := test.run(lambda name: _LearnerFunction(self, self.suite.answers[name]), seed):
                return self._failure(test, error)
        return None

    def _failure(self, test: Test, error: BaseException) -> Failure:
        if isinstance(error, GraderFailure):
            raise error
        is_verdict = isinstance(error, _WRONG_FORM) or not isinstance(error, Exception)  # pytest.fail raises none.
        if self._last is None or not is_verdict:
            raise GraderFailure(f"The test {test.item.name} in {test.item.path} broke: {error!r}") from error
        if isinstance(error, Mismatch):
            return Failure(test, self._last, error.expected, error.reason)
        has_reason = error.args and isinstance(error, AssertionError)
        return Failure(test, self._last, reason=error.args[0] if has_reason else getattr(error, "msg", None))


@dataclass
class _LearnerFunction:
    trial: Trial
    answer: RightAnswer

    def __call__(self, *arguments: Any) -> Any:
        call = self.trial.call(self.answer, arguments)
        if call.is_broken:
            raise AssertionError
        return call.outcome.value

    def attempt(self, *arguments: Any) -> Outcome:
        return self.trial.call(self.answer, arguments).outcome

    def derived(self, *arguments: Any) -> Any:
        return derived(self.answer, arguments)


@dataclass
class Probes:
    """Stands in for the learner, to learn which calls a function's tests make."""

    answer: RightAnswer
    arguments: list[Arguments] = field(default_factory=list)
    example_results: list[Any] = field(default_factory=list)
    attempts: list[Arguments] = field(default_factory=list)  # Every call, even those that diagnosis does not replay.

    def __call__(self, *arguments: Any) -> Any:
        self.attempt(*arguments)
        if (result := self.derived(*arguments)) is not None and arguments not in self.arguments:
            self.arguments.append(arguments)
        return result

    def attempt(self, *arguments: Any) -> None:
        self.attempts.append(arguments)

    def derived(self, *arguments: Any) -> Any:
        return derived(self.answer, arguments)


@cache
def _batch_of(tests: tuple[tuple[Test, RightAnswer], ...], seed: str) -> tuple[list[_Key], Batch]:
    calls = {
        _key(answer, each): (answer.name, each, answer.takes_arrays)
        for test, answer in tests
        for each in _attempts(test, seed, Probes(answer))
    }
    return list(calls), Batch(list(calls.values()))


def _attempts(test: Test, seed: str, probes: Probes) -> list[Arguments]:
    test.run(lambda name: probes, seed)
    return probes.attempts
