"""One call of a failed test, kept in the student's process to be watched and tried again."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from grader.marking.locating.departure import Watched
from grader.marking.locating.functions import Function
from grader.marking.locating.repair import PART, RIGHT, Rewriting
from grader.marking.locating.tracing import MOST_LINES, MOST_NUMBERS, ROOM, Trace, Tracer, Value, read_value
from grader.marking.locating.working import Working
from grader.marking.own.records import Call
from grader.marking.own.telling import Failure
from grader.sandbox import Fault, Plain

if TYPE_CHECKING:
    from grader.sandbox import Link

Parts = dict[str, Value]

LINES_OF_A_TEST = 300_000
_MOST_CALLS = 8


def recorded(link: "Link", run_test: Callable[[], Failure | None]) -> tuple[list[Call], Failure | None]:
    """The first calls that the test makes, and how it ends."""
    _in_turn(link, ("rewrite", [], LINES_OF_A_TEST), ("record", _MOST_CALLS))
    failure = run_test()
    calls, (described, _) = [], _in_turn(link, ("rewrite", [], 0), ("recorded",))
    for each in described if isinstance(described, list) else ():
        match each:
            case [str(name), int(later), given, left]:
                calls.append(Call(name, later, _parts(given) or {}, _parts(left)))
    return calls, failure


def traced(link: "Link", tracer: Tracer, index: int) -> tuple[Trace, str]:
    """The steps of a recorded call, and what it printed."""
    rewrite = "rewrite", tracer.rewriting, MOST_LINES, ROOM, MOST_NUMBERS
    seen, printed = _in_turn(link, rewrite, ("again", index), ("seen",))
    return tracer.read(seen), printed


def _in_turn(link: "Link", *acts: tuple[object, ...]) -> tuple[Plain, str]:
    """The last one's result, and what they all printed."""
    results, printed = link.study("in_turn", *acts)
    return results[-1] if isinstance(results, list) and results else None, printed


def differing(got: Parts, expected: Parts) -> list[str]:
    """The wrong parts of the result or, if there are none, of what else the call left."""
    wrong = [name for name, right in expected.items() if name in got and not is_same(got[name], right)]
    wrong += [name for name in expected if is_result(name) and name not in got]
    return [name for name in wrong if is_result(name)] or wrong


def is_result(part: str) -> bool:
    return part[:1] in ("", ".")


def is_same(got: Value, expected: Value, factor: float = 1) -> bool:
    if (got.shape, len(got.leaves)) != (expected.shape, len(expected.leaves)):
        return False
    return all(
        one == other
        if isinstance(one, str) or isinstance(other, str)
        else math.isclose(one, other * factor, rel_tol=1e-5, abs_tol=1e-10) or (math.isnan(one) and math.isnan(other))
        for one, other in zip(got.leaves, expected.leaves, strict=True)
    )


class TestBench:
    """`expected` is what the solution left. Without it, any edit that changes the outcome is put to the tests."""

    def __init__(
        self,
        link: "Link",
        index: int,
        call: Call,
        expected: Parts | None,
        tests_pass: Callable[[], bool],
        full_tries: int,
    ) -> None:
        self._link, self._index, self._call, self._expected, self._tests_pass = link, index, call, expected, tests_pass
        self.wrong = differing(call.left, expected) if call.left and expected else []
        self._outcomes = {repr(call.left)}
        self._lines, self.full_tries = MOST_LINES, full_tries
        self.at_first = 0 if self.wrong else RIGHT
        self.output = ""

    def watch(self, tracer: Tracer, function: Function, working: Working | None, fault: Fault | None) -> Watched:
        trace, self.output = traced(self._link, tracer, self._index)
        self._lines = (
            LINES_OF_A_TEST if trace.lines >= MOST_LINES and not fault else min(MOST_LINES, 500 + 10 * trace.lines)
        )
        got, expected = self._call.left or {}, self._expected or {}
        return Watched(
            function,
            trace,
            working,
            fault,
            [name in self.wrong for name in got if is_result(name)],
            [got[name] for name in self.wrong if not is_result(name)],
            all(name in got and got[name].shape == expected[name].shape for name in self.wrong),
            [number for name in self.wrong for number in expected[name].numbers],
        )

    def progress(self, rewritings: list[Rewriting]) -> list[int] | None:
        with_state = not (self.wrong and all(map(is_result, self.wrong)))
        results, _ = self._link.study("each_again", rewritings, self._lines, self._index, with_state)
        if not isinstance(results, list) or len(results) != len(rewritings):
            return None
        return [0 if left is None else self._nearness(left) for left in map(_parts, results)]

    def passes(self, rewriting: Rewriting) -> bool:
        self._link.study("rewrite", rewriting, LINES_OF_A_TEST * any("while" in text for _, _, text in rewriting))
        return self._tests_pass()

    def _nearness(self, left: Parts) -> int:
        if self._expected is None:
            is_new = repr(left) not in self._outcomes
            self._outcomes.add(repr(left))
            return RIGHT * is_new
        wrong = differing(left, self._expected)
        if not any(name in self.wrong or is_result(name) for name in wrong):
            return RIGHT
        return PART * len({*self.wrong} - {*wrong})


def _parts(reported: Any) -> Parts | None:
    if not isinstance(reported, list):
        return None
    pairs = (each for each in reported if isinstance(each, list) and len(each) == 2)
    return {str(name): read_value(value) for name, value in pairs}
