"""What a hand-in would do to a student's grade, before it is made.

The rules are the real ones. The marks that go into them come from a public check, and from results that the student
has seen, so a forecast says nothing of the secret inputs or the private tests.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from grader.classroom.grades import Grade
from grader.classroom.operations import Operations
from grader.curriculum.course import Exercise
from grader.curriculum.earlier import imported_by
from grader.gradebook.records import Override
from grader.report import ExerciseReport, marks
from grader.submission import Submission


@dataclass(frozen=True)
class Outlook:
    now: Grade
    best: Grade  # With full marks wherever a public check cannot tell.
    worst: Grade  # With none there.
    scores: dict[str, float]  # By exercise, where the new attempt's can be told.
    failing: set[str]  # The exercises that fail a public check.

    @property
    def is_lower(self) -> bool:
        return self._is_below_now(self.best)

    @property
    def may_be_lower(self) -> bool:
        return self._is_below_now(self.worst)

    @property
    def lapsing(self) -> list[Override]:
        """Staff's marks that count now, and would not then."""
        return [each for each in self.now.overrides if each not in self.best.overrides]

    def _is_below_now(self, grade: Grade) -> bool:
        return self.now.worth is not None and grade.worth is not None and grade.worth < self.now.worth


class Forecast:
    def __init__(self, operations: Operations, student: str, submission: Submission, moment: datetime) -> None:
        self._operations, exercises = operations, operations.assignment.exercises
        self.cost, self.now = operations.cost(student, moment), operations.grade(student)
        self.earlier = operations.attempts(student)
        self.attempt, self._attempts = operations.rehearse(student, submission, moment)
        self.is_new = all(each.id != self.attempt.id for each in self.earlier)
        last = self.earlier[-1] if self.earlier else None
        held = operations.files(last).files if last else {}
        new = self.attempt.files.items() - (last.files.items() if last else ())
        changed = {name for name, _ in new if name in submission.files}
        after = Submission(held | {name: submission.files[name] for name in changed})
        self.files = {name: data for name, data in after.files.items() if name not in self.attempt.account.parts}
        self.answered = [each for each in exercises if each.file in {*submission.files} - {*submission.account.blank}]
        self.unanswered = [each for each in exercises if not self.attempt.answered([each.file])]
        known = next((each.result for each in self.now.options if each.attempt and each.attempt == last), None)
        self._known, sources = known.scores if known else {}, after.sources

        def is_affected(exercise: Exercise) -> bool:
            used = {exercise.file, *(f"{name}.py" for name in imported_by(exercise.id, sources))}
            return exercise.file in self.files and (exercise.id not in self._known or not used.isdisjoint(changed))

        self.affected = [each for each in exercises if not each.is_question and is_affected(each)]

    @property
    def terms(self) -> str:
        """Changes with anything that a student is shown of the cost. Only the check's verdicts are left out, since
        they follow from the rest."""
        assignment, now = self._operations.assignment, self.now
        shown = (
            (sorted(self.attempt.files.items()), self.attempt.number),
            (assignment.settings_hash, assignment.settings.counts, assignment.settings.max_attempts),
            (self.cost.lateness, self.cost.sentence),
            (now.status, now.worth, [each.id for each in now.overrides]),
        )
        return hashlib.sha256(ascii(shown).encode()).hexdigest()

    def outlook(self, results: Mapping[str, ExerciseReport]) -> Outlook:
        """`results` are a public check's on the `affected` exercises, or empty if none could be made."""
        exercises = self._operations.assignment.exercises
        scores = {each.id: self._known.get(each.id, 0) for each in exercises if not each.is_question}
        unknown = {}
        for exercise in self.affected:
            result = results.get(exercise.id)
            # A handout cannot mark on private tests, nor lend an instructor's solution.
            may_borrow = result and result.status == "failed" and exercise.lenders and not exercise.is_built_in
            if result and (result.status == "not_started" or (result.max_score and not may_borrow)):
                scores[exercise.id] = result.exact_score
            else:
                scores[exercise.id], unknown[exercise.id] = 0, exercise.marks
        blank = dict.fromkeys((each.id for each in exercises), 0.0)
        best, worst = (
            self._operations.grade_with(self.attempt, self._attempts, blank | scores | more) for more in (unknown, {})
        )
        own = next(each for each in best.options if each.attempt is self.attempt)
        open_ones = (unknown.keys() - {each.exercise for each in own.overrides}) | own.unmarked.keys()
        told = {id: marks(score) for id, score in own.scores.items() if id not in open_ones}
        return Outlook(self.now, best, worst, told, {id for id, each in results.items() if each.status == "failed"})
