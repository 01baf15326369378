"""Finds the mistakes, one or two, whose results are the learner's on every probe."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, groupby
from typing import Any, Generic, TypeVar

from grader.maths.method import Change, Method
from grader.maths.mistakes import CATALOGUE, Mistake, forms_in
from grader.maths.mistakes.entry import ANY_LOOP, Rank, Symptom, times
from grader.maths.model import Model, agree

_Probe = TypeVar("_Probe")
Explanation = frozenset[str]  # The ids of mistakes that together give the learner's results.

_USUAL_FORMS = 5
_UNDEFINED = object()
_MISTAKE_OF = {change: mistake for mistake in CATALOGUE.values() for change in mistake.changes}
_VANISHED = (*times(ANY_LOOP, lambda n: 0), Change("optimised", lambda m, right, rule, gradient, start, *_: start))
_STAGES = {change.stage for change in _MISTAKE_OF}


@dataclass(frozen=True)
class Diagnosis:
    """`certain` are all present. Of `rivals`, which give the same numbers, one is."""

    certain: tuple[Mistake, ...] = ()
    rivals: tuple[Mistake, ...] = ()

    @classmethod
    def of(cls, explanations: Collection[Explanation]) -> "Diagnosis":
        if not explanations:
            return cls()
        shared = frozenset.intersection(*explanations)
        others = frozenset.union(*explanations) - shared
        # A mistake that some explanation does without is no more than possible.
        two_rivals = len(others) == 2 and all(len(each - shared) == 1 for each in explanations)
        return cls(_in_order(shared), _in_order(others) if two_rivals else ())

    @property
    def ids(self) -> list[str]:
        return [mistake.id for mistake in self.certain or self.rivals]

    @property
    def key(self) -> str:
        """The same for diagnoses that say the same, and empty if this names nothing."""
        rivals = " or ".join(each.id for each in self.rivals)
        return " and ".join(filter(None, [*(each.id for each in self.certain), rivals]))

    def details(self, model: Model) -> dict[str, str]:
        """The labelled parts of a Check that name the mistakes and say what to do next."""
        named = [mistake.worded_for(model) for mistake in self.certain or self.rivals]
        if not named:
            return {}
        lines = [f"{mistake.title}. {mistake.why}" for mistake in named]
        if not self.certain:
            lines.insert(0, "One of these two, which give the same numbers here:")
        elif self.rivals:
            one, other = (mistake.worded_for(model).title for mistake in self.rivals)
            lines.append(f"And one of these two: {one}, or {other}.")
        elif len(named) == 2:
            lines.insert(0, "Both of these:")
        return {"Mistake": "\n".join(lines), "Next": "\n".join(mistake.next_step for mistake in named)}


def alone(mistake: Mistake) -> set[Explanation]:
    return {frozenset([mistake.id])}


def shown_by(symptom: Symptom) -> set[Explanation]:
    return {frozenset([each.id]) for each in CATALOGUE.values() if each.symptom is symptom}


def ranked(*ranks: Rank) -> frozenset[str]:
    """The ids of the mistakes of those ranks."""
    return frozenset(each.id for each in CATALOGUE.values() if each.rank in ranks)


def _in_order(ids: Collection[str]) -> tuple[Mistake, ...]:
    return tuple(mistake for mistake in CATALOGUE.values() if mistake.id in ids)


class Recogniser(Generic[_Probe]):
    """Recognises mistakes in one quantity, which `work(method, probe)` works out. Keep it: it remembers results."""

    def __init__(
        self,
        model: Callable[[_Probe], Model],
        work: Callable[[Method, _Probe], Any],
        probes: Sequence[_Probe],
        same: Callable[[Any, Any], bool] = agree,
        among: Sequence[Change] | None = None,
    ) -> None:
        """`among` limits the search to those changes, in catalogue order; by default, to all that matter in code."""
        self._models = [model(probe) for probe in probes]
        self._work, self.probes, self._same = work, probes, same
        self._results: list[dict[tuple[Change, ...], Any]] = [{} for _ in probes]
        self.cheapest_first = list(range(len(probes)))
        self.changes = self._survey() if among is None else among

    def explain(self, observed: Sequence[Any], pairs: bool = True) -> set[Explanation]:
        """Every single mistake that gives the observed result on each probe; failing that, every such pair."""
        singles = self._matching(observed, ((change,) for change in self.changes))
        return singles if singles or not pairs else self._among_pairs(observed, self._pairs)

    def explain_beside(self, observed: Sequence[Any], halves: Collection[Change]) -> set[Explanation]:
        """Every pair of mistakes that does so and has one of these forms in it."""
        places = [place for place, change in enumerate(self.changes) if change in halves]
        pairs = {tuple(sorted((one, other))) for one in places for other in range(len(self.changes)) if one != other}
        return self._among_pairs(observed, ((self.changes[one], self.changes[other]) for one, other in pairs))

    def results_on(self, index: int) -> dict[Change, Any]:
        """What each form gives on one probe."""
        results = {change: self._result((change,), index) for change in self.changes}
        return {change: result for change, result in results.items() if result is not _UNDEFINED}

    def _among_pairs(self, observed: Sequence[Any], pairs: Iterable[tuple[Change, ...]]) -> set[Explanation]:
        # Many pairs cancel a mean altogether (the first point only, and the first point skipped), so 0 proves none.
        found = self._matching(observed, pairs)
        return (
            set()
            if found and any(self._fits((each,), observed, self._wrong(observed)) for each in _VANISHED)
            else found
        )

    def _matching(self, observed: Sequence[Any], candidates: Iterable[tuple[Change, ...]]) -> set[Explanation]:
        if not (wrong := self._wrong(observed)):
            return set()
        fitting = (changes for changes in candidates if self._fits(changes, observed, wrong))
        return {frozenset(_MISTAKE_OF[change].id for change in changes) for changes in fitting}

    def _wrong(self, observed: Sequence[Any]) -> set[int]:
        return {index for index, got in enumerate(observed) if not self._same(got, self._result((), index))}

    @cached_property
    def _pairs(self) -> list[tuple[Change, ...]]:
        """A form far down its entry's list, or of a rare mistake, is tried only beside another mistake's first form."""
        ranks: dict[Change, int] = {}
        for mistake, forms in groupby(self.changes, _MISTAKE_OF.__getitem__):
            ranks |= {form: _USUAL_FORMS if mistake.rank is Rank.RARE else rank for rank, form in enumerate(forms)}
        return [
            (one, other)
            for one, other in combinations(self.changes, 2)
            if not (ranks[one] and ranks[other]) or max(ranks[one], ranks[other]) < _USUAL_FORMS
        ]

    def _fits(self, changes: tuple[Change, ...], observed: Sequence[Any], wrong: set[int]) -> bool:
        # Where a mistake divides by zero or runs off the data, programs differ in what they do, so anything fits.
        undefined = set()
        for index in self.cheapest_first:
            result = self._result(changes, index)
            if result is _UNDEFINED:
                undefined.add(index)
            elif not self._same(observed[index], result):
                return False
        return len(undefined) <= len(observed) * 0.7 and not wrong <= undefined

    def _result(self, changes: tuple[Change, ...], index: int) -> Any:
        known = self._results[index]
        if changes not in known:
            try:
                known[changes] = self._work(Method(self._models[index], changes), self.probes[index])
            except (ArithmeticError, LookupError, TypeError, ValueError):
                known[changes] = _UNDEFINED
        return known[changes]

    def _survey(self) -> list[Change]:
        """Sorts the probes by their cost, and gives the changes to stages that they reach."""
        uses = [self._stages_used(index) for index in range(len(self.probes))]
        self.cheapest_first.sort(key=lambda index: uses[index].total())
        used = {name for each in uses for name in each}
        return [
            change
            for change in forms_in("code")
            if not used.isdisjoint(change.quantities or [change.stage]) and change.suits(self._models[0])
        ]

    def _stages_used(self, index: int) -> Counter[str]:
        """How often the right method goes through each stage, and takes each kind of mean."""
        uses: Counter[str] = Counter()

        def counted(stage: str) -> Change:
            def count(method: Method, right: Callable[..., Any], *arguments: Any) -> Any:
                uses[arguments[1] if stage == "mean" else stage] += 1
                return right(*arguments)

            return Change(stage, count)

        self._work(Method(self._models[index], map(counted, _STAGES)), self.probes[index])
        return uses
