"""Runs that were passed, kept so that a student whose code gives the very same answers need not have pytest run again.

Their code is still asked every question. A run is kept only if the suite learnt of its student through the link alone,
so that those answers decide it. Anyone who differs in a single bit gets a run of their own.
"""

from typing import NamedTuple

from grader.marking.own.outline import Outline
from grader.marking.own.records import Grounds, Request, Result, Run
from grader.sandbox import Given, Runner, followed
from grader.text import printable

_MOST_KEPT = 48
_ALLOWANCE = 1 / 4  # Of the limits on one call, for all calls together. In slower code, pytest is not what takes time.
# A student who follows none has been run in vain, which costs half of what one who does saves.
_MOST_CREDIT, _FOR_A_HIT, _FOR_WAITING = 30, 2, 0.05


class _Precedent(NamedTuple):
    setting: object
    grounds: Grounds
    results: list[Result]


class Precedents:
    """Of one suite."""

    def __init__(self, outline: Outline, given: Given) -> None:
        self._outline, self._given = outline, given
        self._kept: list[_Precedent] = []  # The last to be used comes first.
        self._credit: float = _MOST_CREDIT

    def noted(self, request: Request, run: Run) -> Run:
        """The run, without its grounds."""
        if run.grounds:
            self._kept = [_Precedent(_setting(request), run.grounds, run.results), *self._kept[: _MOST_KEPT - 1]]
        return run._replace(grounds=None)

    def run_for(self, request: Request, runner: Runner) -> Run | None:
        alike = [each for each in self._kept if each.setting == _setting(request)]
        self._credit = min(self._credit + _FOR_WAITING, _MOST_CREDIT)
        if not alike or self._credit < 1:
            return None
        with runner.load(request.sources, request.exercise, given=self._given) as program:
            undefined = self._outline.undefined_in(program.functions)
            alike = [each for each in alike if each.grounds.undefined == undefined and not program.load_faults]
            transcript = followed(program, [each.grounds.transcript for each in alike], _ALLOWANCE)
        self._credit += _FOR_A_HIT if transcript else -1
        if not transcript:
            return None
        self._kept.sort(key=lambda each: each.grounds.transcript is not transcript)
        return Run(self._kept[0].results, [], printable(program.output))


def _setting(request: Request) -> object:
    """All that a suite is given but the student's files."""
    return request.secret, request.only, request.fixtures, request.reveal, request.watched
