"""A student's slip days go to their late hand-ins in the order of those hand-ins' times.

So they follow from the times and the settings alone: not from marks, nor from the order in which downloads were read,
and work that is handed in now never changes what earlier work cost.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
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
    undated: set[str] = field(default_factory=set)  # The assignments whose late work has no time, so may take more.

    @property
    def left(self) -> int:
        return self.budget - sum(self.spent.values())

    @property
    def doubt(self) -> str:
        names = ", ".join(sorted(self.undated))
        return names and f"the slip days left are not known until late work on {names} has a time"


class SlipDays:
    """It reads these students' attempts in every assignment once, when first asked."""

    def __init__(self, course: "Course", students: Whose) -> None:
        self._course, self._students = course, students

    def available(self, assignment: str, student: str, moment: datetime) -> tuple[int, str]:
        balance = self.balance(student, (moment, assignment))
        return balance.left + balance.spent.get(assignment, 0), balance.doubt

    def balance(self, student: str, before: tuple[datetime, str] | None = None) -> Balance:
        """With `before`, as it was for a hand-in at that moment to that assignment."""
        balance, has_spread = Balance(self._course.settings.slip_days), False
        for moment, name, days in sorted(self._late(student)) if balance.budget else ():
            if before and (moment, name) >= before:
                break
            if not days:
                balance.undated |= {name} if balance.left or balance.undated else set()
                continue
            own = balance.spent.get(name, 0)
            lateness = self._assignments[name][0].priced(days, balance.left + own)
            balance.spent |= {name: lateness.slip_days} if lateness.slip_days > own else {}
            # Later work takes all that undated work before it could have, unless another assignment's came between.
            has_spread |= bool(balance.undated - {name})
            if lateness.accepted and not has_spread:
                balance.undated.clear()
        if before and not has_spread:
            balance.undated.discard(before[1])
        return balance

    def _late(self, student: str) -> Iterator[tuple[datetime, str, int]]:
        """Each late hand-in with its days. One that nothing dates has none, and stands as early as it may have come."""
        for name, (deadlines, attempts) in self._assignments.items():
            undated = []
            for each in attempts.get(student, ()):
                if each.fault == "missing" or each.first.account.over_limit:
                    continue
                if (each.is_late or deadlines.lacks_zone(each)) and (due := deadlines.due(student)):
                    undated.append((max(due, each.time or due).astimezone(UTC) + timedelta.resolution, name, 0))
                elif each.time and (days := deadlines.days_late(student, each.time)):
                    yield each.time, name, days
                elif each.first.time:  # It is on time, and so is all before it.
                    undated = []
            yield from undated

    @cached_property
    def _assignments(self) -> dict[str, Spending]:
        return {name: each.spending(self._students) for name, each in self._course.all().items()}
