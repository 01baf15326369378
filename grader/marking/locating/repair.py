"""The search for up to three small edits with which a function passes. Only their places are ever shown."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple, Protocol

from grader.marking.locating.edits import ADDITIONS, PLAINEST_ADDITION, Edit, Editor, Kind
from grader.marking.locating.functions import Function
from grader.marking.locating.tracing import Trace

Rewriting = list[tuple[str, int, str]]
RIGHT = 1_000_000
PART = 2  # Of progress, for each part of the result that is right. Less is no more than a hint.

_MOST_EDITS = 3
_GROWTH, _LARGEST_BATCH = 1.25, 16  # Most repairs come early, and the rest of their batch is wasted.
_FOLLOWING_UP = 48
_RAREST = 6


class Judge(Protocol):
    full_tries: int  # How often `passes` may be asked.
    at_first: int  # The progress of the code as it is. With RIGHT, no more than one edit is looked for.

    def progress(self, rewritings: list[Rewriting]) -> list[int] | None:
        """How near each comes on a call or two: RIGHT, or less. None if no more can be tried."""

    def passes(self, rewriting: Rewriting) -> bool:
        """Whether all of the function's public tests do."""


class Suspect(NamedTuple):
    function: Function
    statement: ast.stmt
    distance: int  # From where the fault most likely is.


class Repair(NamedTuple):
    edits: list[Edit]
    is_whole: bool  # Otherwise they mend a part of the result.


class Search:
    """It ends after so many `tries`, and not after so long, so that it finds the same on every machine."""

    def __init__(self, judge: Judge, trace: Trace, tries: int) -> None:
        self._judge, self._tries, self._full_tries = judge, tries, judge.full_tries
        self._editor = cache(lambda function: Editor(function, trace.values_in(function)))

    def repair(self, suspects: Sequence[Suspect]) -> Repair:
        return self._from([], suspects, self._judge.at_first, 0)

    def _from(self, made: list[Edit], suspects: Sequence[Suspect], progress: int, spared: int) -> Repair:
        """An edit that brings the result nearer is followed up at once. So many tries are `spared` for the caller."""
        edits, size, found = self._edits(suspects, made), 1.0 if made else 2.0, Repair(made, False)
        while self._full_tries and (batch := list(islice(edits, min(int(size), self._tries - spared)))):
            self._tries, size = self._tries - len(batch), min(size * _GROWTH, _LARGEST_BATCH)
            rewritings = [_rewriting([*made, each]) for each in batch]
            if (scores := self._judge.progress(rewritings)) is None:
                self._full_tries = 0
                break
            for edit, rewriting, score in zip(batch, rewritings, scores, strict=True):
                if score == RIGHT and self._full_tries:
                    self._full_tries -= 1
                    if self._judge.passes(rewriting):
                        return Repair([*made, edit], True)
            score, edit = max(zip(scores, batch, strict=True), key=lambda pair: pair[0] % RIGHT)
            if progress < score < RIGHT and len(made) + 1 < _MOST_EDITS:
                further = self._from(
                    [*made, edit], _after(edit, suspects), score, max(spared, self._tries - _FOLLOWING_UP)
                )
                if further.is_whole:
                    return further
                progress, found = score, further if score // PART > progress // PART else found
        return found

    def _edits(self, suspects: Sequence[Suspect], made: list[Edit]) -> Iterator[Edit]:
        """The likeliest first, and none written before it is needed. A slip is often made twice, as in dw and db."""
        for edit in made[-1:]:
            for function, statement, _ in sorted(
                suspects, key=lambda each: abs(each.statement.lineno - edit.node.lineno)
            )[:4]:
                editor = self._editor(function)
                is_move, is_addition = edit.kind is Kind.PLACE, edit.kind in ADDITIONS
                similar = editor.additions(statement) if is_addition else editor.changes(statement, is_move)
                yield from (each for each in similar if _is_twin(each, edit))
        ranked: dict[int, list[Edit]] = defaultdict(list)
        for rank in range(_RAREST + 1):
            for function, statement, distance in suspects:
                if rank - distance in (0, PLAINEST_ADDITION):
                    editor = self._editor(function)
                    for edit in editor.changes(statement) if rank == distance else editor.additions(statement):
                        if edit.rarity + distance <= rank:
                            yield edit
                        else:
                            ranked[edit.rarity + distance].append(edit)
                yield from ranked.pop(rank, ())


def _is_twin(edit: Edit, other: Edit) -> bool:
    if edit.kind is Kind.NUMBER:
        return edit.new == other.new
    if edit.kind in ADDITIONS:
        return edit.kind is other.kind and edit.new.rpartition(") ")[2] == other.new.rpartition(") ")[2]
    return edit.kind is other.kind and edit.rarity == other.rarity


def _rewriting(edits: list[Edit]) -> Rewriting:
    """A later edit of a function is of the text that the earlier ones left."""
    return list(
        {(each.function.file, each.function.origin): each.function.rewritten(each.text) for each in edits}.values()
    )


def _after(edit: Edit, suspects: Sequence[Suspect]) -> list[Suspect]:
    """The same suspects, with those of the edited function found again in its changed copy."""
    distances = {each.statement.lineno: each.distance for each in suspects if each.function is edit.function}
    others = [each for each in suspects if each.function is not edit.function]
    if not (changed := edit.function.changed(edit.text)):
        return others
    return [
        Suspect(changed, each, distances[each.lineno]) for each in changed.statements if each.lineno in distances
    ] + others
