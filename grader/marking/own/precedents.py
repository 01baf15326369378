"""Runs that were passed, kept so that a student whose code gives the very same answers need not have pytest run again.

Their code is still asked every question. A run is kept only if the suite learnt of its student through the link alone,
so that those answers decide it. Anyone who differs in a single bit gets a run of their own, which begins with the
answers that they have given so far.
"""

from typing import NamedTuple

from grader.marking.own.outline import Outline
from grader.marking.own.records import Grounds, Request, Result, Run
from grader.sandbox import Hearing, Program, followed
from grader.text import printable

_MOST_KEPT = 48
_ALLOWANCE = 1 / 4  # Of the limits on one call, for all calls together. In slower code, pytest is not what takes time.
# A hearing that no run can begin with has cost about half of what a precedent saves.
_MOST_CREDIT, _FOR_A_HIT, _FOR_WAITING = 10, 2, 0.05


class _Precedent(NamedTuple):
    setting: object
    grounds: Grounds
    results: list[Result]


class Precedents:
    """Of one collected suite."""

    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        self._kept: list[_Precedent] = []  # The last to be used comes first.
        self._credit: float = _MOST_CREDIT

    def noted(self, request: Request, run: Run) -> Run:
        """The run, without its grounds."""
        if run.grounds:
            self._kept = [_Precedent(_setting(request), run.grounds, run.results), *self._kept[: _MOST_KEPT - 1]]
        return run._replace(grounds=None)

    def hear(self, request: Request, program: Program) -> Run | Hearing | None:
        """The whole run if there is one like it. None if the program has been stopped."""
        undefined, setting = self._outline.undefined_in(program.functions), _setting(request)
        alike = [each.grounds for each in self._kept if (each.setting, each.grounds.undefined) == (setting, undefined)]
        self._credit = min(self._credit + _FOR_WAITING, _MOST_CREDIT)
        if not alike or program.load_faults or self._credit < 1:
            return Hearing()
        hearing = followed(program, [each.transcript for each in alike], _ALLOWANCE)
        if not (hearing and hearing.agreed):
            return hearing
        self._credit += _FOR_A_HIT
        self._kept.sort(key=lambda each: each.grounds.transcript is not hearing.agreed)
        return Run(self._kept[0].results, [], printable(program.output))

    def note_waste(self) -> None:
        self._credit -= 1


def _setting(request: Request) -> object:
    """All that a suite is given but the student's files."""
    return request.secret, request.only, request.fixtures, request.reveal, request.watched
