"""Finds the student whose answer key a sheet matches, when it is not the one who handed it in."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice

from grader.curriculum.course import Exercise
from grader.marking.kinds import Origin, worksheets_among
from grader.marking.sheet import read_sheet
from grader.marking.worksheet.blank import worksheet_of
from grader.marking.worksheet.following import agrees
from grader.marking.worksheet.values import read_values
from grader.maths.points import Dataset
from grader.maths.worksheet import ERRORS, SIZE, Worksheet

_FIRST_ERRORS = slice(SIZE, 2 * SIZE)
_FEWEST_TELLING_CELLS = len(ERRORS) + 2
_SHARE_OF_TELLING_CELLS = 0.8

_Run = tuple[float | None, ...]


class Keys:
    """The answer keys of a class, for each of an assignment's worksheets."""

    def __init__(self, exercises: Iterable[Exercise], datasets: Mapping[str, Dataset]) -> None:
        self._datasets = datasets
        self._indices = {each: KeyIndex(each, datasets) for each in worksheets_among(exercises)}

    def origins(self, files: Mapping[str, bytes], members: Sequence[str]) -> dict[str, Origin]:
        """Of each worksheet that was handed in, by its id. A group may work each on any member's dataset."""
        members, origins = [each for each in members if each in self._datasets], {}
        for exercise, index in self._indices.items():
            if members and exercise.file in files:
                author = index.closest(files[exercise.file], members)
                origins[exercise.id] = Origin(author, self._datasets[author], index.whose(files[exercise.file], author))
        return origins


class KeyIndex:
    def __init__(self, exercise: Exercise, datasets: Mapping[str, Dataset]) -> None:
        self._exercise, self._datasets = exercise, datasets
        blank = worksheet_of(exercise, None)
        self._names, second = blank.names, len(blank.cells)
        # Keys are looked up by these: the first errors, the first cost and gradients, and the second predictions.
        # A copy is found as long as one of them is whole.
        self._slices = _FIRST_ERRORS, slice(2 * SIZE, second - len(blank.start)), slice(second, second + SIZE)

    def closest(self, data: bytes, students: Sequence[str]) -> str:
        """The first of these students whose key the sheet matches best."""
        if len(students) == 1:
            return students[0]
        values, _ = read_values(read_sheet(data, self._names))
        return max(students, key=lambda student: len(self._matched(values, student)))

    def whose(self, data: bytes, student: str) -> str | None:
        """The other student whose key this sheet matches, if it does not match its own."""
        values, _ = read_values(read_sheet(data, self._names))
        if student not in self._datasets:
            return None
        own = self._matched(values, student)
        if len(values) - len(own) < _FEWEST_TELLING_CELLS:
            return None
        runs = self._runs(map(values.get, self._names))
        suspects = {other for each in runs for other in self._students.get(each, ())}
        matches = {other: self._matched(values, other) for other in sorted(suspects)}
        best = max(matches, key=lambda other: len(matches[other]), default=None)
        return best if best is not None and self._is_a_copy(set(values), own, matches[best]) else None

    @cached_property
    def _students(self) -> dict[_Run, list[str]]:
        """Built when the first sheet strays from its own key."""
        students = defaultdict(list)
        for student in self._datasets:
            for run in self._runs(self._worksheet(student).working()):
                students[run].append(student)
        return students

    def _worksheet(self, student: str) -> Worksheet:
        return worksheet_of(self._exercise, self._datasets[student])

    def _runs(self, values: Iterable[float | None]) -> Iterator[_Run]:
        rounded = [value and round(value, 3) for value in islice(values, self._slices[-1].stop)]
        return (tuple(rounded[run]) for run in self._slices)

    def _matched(self, values: Mapping[str, float], student: str) -> set[str]:
        key = zip(self._names, self._worksheet(student).working(), strict=True)
        return {name for name, value in key if name in values and agrees(values[name], value)}

    def _is_a_copy(self, answered: set[str], own: set[str], other: set[str]) -> bool:
        telling = other - own
        if len(own.intersection(self._names[_FIRST_ERRORS])) >= SIZE - 2:
            # Two honest slips can lead to a neighbour's first iteration, but not on through the second.
            return len(telling) >= _FEWEST_TELLING_CELLS and len(other) >= len(self._names) - 1
        return len(telling) >= max(_FEWEST_TELLING_CELLS, _SHARE_OF_TELLING_CELLS * len(answered - (own & other)))
