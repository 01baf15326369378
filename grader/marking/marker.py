"""The one path from a submission to its Report, which `check`, `watch`, `grade` and `serve` all take."""

from collections.abc import Sequence
from difflib import get_close_matches

from grader.course import Exercise
from grader.marking.own.public import before_hand_in, judge_of, with_public_suite
from grader.maths.example import EXAMPLE, Points
from grader.report import Check, ExerciseReport, HiddenChecks, Note, Report, total
from grader.sandbox import Sandbox
from grader.submission import Submission
from grader.workspace import Workspace


class Marker:
    """Keep one for many submissions: suites are collected, and expected values worked out, only once.

    With a `secret`, code is also tried on inputs drawn from it. Only with `reveal`, for staff, does a report show them.
    Not for several threads at once.
    """

    def __init__(self, sandbox: Sandbox, secret: str | None = None, reveal: bool = False) -> None:
        self._sandbox, self._secret, self._reveal = sandbox, secret, reveal

    def mark(
        self,
        submission: Submission,
        exercises: Sequence[Exercise],
        student: str | None = None,
        points: Points | None = EXAMPLE,
        borrowed_key: bool = False,
    ) -> Report:
        """`points` are those issued for the worksheet; `borrowed_key` says that it was worked on another student's."""
        code = [each for each in exercises if each.kind == "code" and each.file in submission.files]
        answers, results = {exercise.file for exercise in exercises}, {}
        if self._secret is None:  # Where the score counts, a missing suite is the grader's failure.
            code = list(map(with_public_suite, code))
            results = {each.id: before_hand_in(each, submission, self._sandbox) for each in code if not each.suite}
            code = [each for each in code if each.suite]
        results |= self._mark_code(submission, code) if code else {}
        for exercise in exercises:
            if exercise.file not in submission.files:
                results[exercise.id] = _missing(exercise, submission, answers)
            elif exercise.kind != "code":
                results[exercise.id] = _mark_sheet(exercise, submission.files[exercise.file], points, borrowed_key)
        reports = [results[exercise.id] for exercise in exercises]
        return Report(
            student,
            total(each.score for each in reports),
            total(each.max_score for each in reports),
            reports,
            hidden_checks=_hidden_checks(reports),
            notes=[
                Note(f"{name} was left out: {why}.") for name, why in submission.refused.items() if name not in answers
            ],
        )

    def mark_workspace(self, workspace: Workspace, submission: Submission, exercises: Sequence[Exercise]) -> Report:
        """A learner's own check of their folder, whose score in a handout is provisional."""
        report = self.mark(submission, exercises, workspace.student, workspace.points)
        report.folder = str(workspace.folder)
        if workspace.assignment and any(exercise.kind == "code" for exercise in exercises):
            report.hidden_checks = "pending"
        return report

    def _mark_code(self, submission: Submission, exercises: list[Exercise]) -> dict[str, ExerciseReport]:
        from grader.marking.code import CodeMarking  # Each kind of exercise loads only the libraries that it needs.

        marking = CodeMarking(self._sandbox, submission.sources, exercises, self._secret, self._reveal)
        return {exercise.id: marking.report(exercise) for exercise in exercises}


def _hidden_checks(reports: list[ExerciseReport]) -> HiddenChecks:
    statuses = {check.status for report in reports for check in report.checks if check.hidden}
    return "failed" if "failed" in statuses else "passed" if statuses == {"passed"} else "none"


def _mark_sheet(exercise: Exercise, data: bytes, points: Points | None, borrowed_key: bool) -> ExerciseReport:
    if exercise.kind == "formulas":
        from grader.marking.formulas import mark_formulas

        return mark_formulas(exercise, data, judge_of(exercise.recipe) if exercise.recipe else None)
    from grader.marking.worksheet import mark_worksheet

    return mark_worksheet(exercise, data, points, borrowed_key)


def _missing(exercise: Exercise, submission: Submission, answers: set[str]) -> ExerciseReport:
    name = f"{exercise.file} is there"
    if why := submission.refused.get(exercise.file):
        message = f"{exercise.file} was not read: {why}. Put your answer in an ordinary file of that name."
        return exercise.report([Check(name, "failed", message=message, file=exercise.path)], 0, 1)
    strangers = [
        other
        for other in sorted(submission.files.keys() - answers)
        if not other.removeprefix("exercise").split(".")[0].isdigit()
    ]
    twins = [other for other in (*submission.files, *submission.refused) if other.split(".")[0] == exercise.id]
    near = twins or get_close_matches(exercise.file, strangers, n=1, cutoff=0.8)
    way_on = (
        f"Rename {near[0]} if that is your answer." if near else f"For a fresh one, run: gdgrade reset {exercise.id}"
    )
    return exercise.report(
        [Check(name, "unanswered", message=f"{exercise.file} is missing. {way_on}", file=exercise.path)], 0, 1
    )
