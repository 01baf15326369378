"""A student's slip days go to their late hand-ins in the order of those hand-ins' times.

So they follow from the times and the settings alone: not from marks, nor from the order in which downloads were read,
and work that is handed in now never changes what earlier work cost.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING

from grader.classroom.attempts import Attempt
from grader.classroom.deadlines import Deadlines
from grader.gradebook.database import Whose

if TYPE_CHECKING:
    from grader.classroom.course import Course

Spending = tuple[Deadlines, Mapping[str, Sequence[Attempt]]]  # An assignment's, with the attempts by student.


@dataclass
class Balance:
    budget: int
    spent: dict[str, int] = field(default_factory=dict)  # By assignment.
    doubt: str = ""  # Why more may have been spent.

    @property
    def left(self) -> int:
        return self.budget - sum(self.spent.values())


class SlipDays:
    """It reads these students' attempts in every assignment once, when first asked."""

    def __init__(self, course: "Course", students: Whose) -> None:
        self._course, self._students = course, students

    def available(self, assignment: str, student: str, moment: datetime) -> tuple[int, str]:
        balance = self.balance(student, (moment, assignment))
        return balance.left + balance.spent.get(assignment, 0), balance.doubt

    def balance(self, student: str, before: tuple[datetime, str] | None = None) -> Balance:
        balance = Balance(self._course.settings.slip_days)
        for moment, name, days in sorted(self._late(student)) if balance.budget else ():
            if before and (moment, name) >= before:
                break
            own = balance.spent.get(name, 0)
            if not days and balance.left and not balance.doubt:
                balance.doubt = f"their slip days are not known until their late work on {name} has a time"
            if (used := self._assignments[name][0].priced(days, balance.left + own).slip_days) > own:
                balance.spent[name] = used
        return balance

    def _late(self, student: str) -> Iterator[tuple[datetime, str, int]]:
        """Each late hand-in with its days. One that nothing dates has none, and may have come as the deadline fell."""
        for name, (deadlines, attempts) in self._assignments.items():
            for each in attempts.get(student, ()):
                if each.fault == "missing" or each.first.account.over_limit:
                    continue
                if (each.is_late or deadlines.lacks_zone(each)) and (due := deadlines.due(student)):
                    yield due.astimezone(UTC), name, 0
                elif each.time and (days := deadlines.days_late(student, each.time)):
                    yield each.time, name, days

    @cached_property
    def _assignments(self) -> dict[str, Spending]:
        return {name: each.spending(self._students) for name, each in self._course.all().items()}
