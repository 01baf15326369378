"""What the autograders of Gradescope and Classroom 50 run: `python -m grader.platforms.autograder PLATFORM FOLDER`."""

import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict

from grader.curriculum.course import Exercise
from grader.curriculum.student_data import StudentData
from grader.curriculum.workspace import find_workspace
from grader.errors import UnusableInput
from grader.files import write_whole
from grader.lms.roster import Directory, Student
from grader.marking.kinds import kind_of
from grader.marking.marker import Marker
from grader.marking.worksheet import Keys
from grader.maths.points import Dataset
from grader.render import classroom50, github, gradescope
from grader.report import Note, Report
from grader.sandbox import Limits, open_runner
from grader.submission import Submission, Upload, submission_from
from grader.submission.tree import OnDisk
from grader.text import printable

BUNDLE = "assignment.json"
SECRET = "secret"

_RESULT, _RELEASE = "result.json", "release-body.md"
_UNKNOWN = (
    "Your email and student ID on Gradescope are not on this autograder's roster, so {sheet} could not be marked "
    "and this score is not final. Please tell your instructor, who can add you and run the autograder again."
)


class Bundle(BaseModel):
    """What an autograder knows of its assignment. Only the gdgrade that is packed beside it ever reads it."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    exercises: list[Exercise]
    limits: Limits
    students: list[Student] = []
    datasets: dict[str, Dataset] = {}
    tables: dict[str, dict[str, StudentData]] = {}  # By student and exercise.
    left_out: list[str] = []  # The assignment's exercises that this autograder cannot grade.

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls.model_validate_json((folder / BUNDLE).read_bytes())


class _User(BaseModel):
    """Its `id` is Gradescope's own number, which says nothing about the roster."""

    email: str | None = None
    sid: str | int | None = None


class _Metadata(BaseModel):
    users: list[_User] | None = None


def on_classroom50(package: Path) -> None:
    """It runs in the student's checkout."""
    checkout = Path.cwd()
    for name in (_RESULT, _RELEASE):  # One that was committed must not outlive a failure here.
        (checkout / name).unlink(missing_ok=True)
    bundle = Bundle.read(package)
    submission = _handed_in(checkout, bundle)
    # A public folder cannot hold the class's points, so these alone come from the student's manifest.
    student, dataset = None, None
    with suppress(UnusableInput):
        workspace = find_workspace(checkout)
        if workspace.assignment:
            student, dataset = workspace.student, workspace.dataset
    with open_runner(limits=bundle.limits) as runner:
        report = Marker(runner).mark(submission, bundle.exercises, student, dataset)
    home = checkout / "exercises"
    report.folder = str(home if home.is_dir() and not home.is_symlink() else checkout)
    if unsettled := _unsettled(submission, bundle):
        report.notes.insert(0, Note(f"NOT FULLY GRADED: {' '.join(unsettled)}"))
    if left_out := ", ".join(bundle.left_out):
        report.notes.append(Note(f"Not in this score, as only your instructor can grade them: {left_out}."))
    write_whole(checkout / _RESULT, classroom50.render(report).encode())
    write_whole(checkout / _RELEASE, github.summary(report).encode())
    print(github.log(report), end="")


def on_gradescope(root: Path) -> None:
    """If this fails, the "not graded" result that `run_autograder` wrote first stays."""
    source, metadata = root / "source", root / "submission_metadata.json"
    bundle = Bundle.read(source)
    submission = _handed_in(root / "submission", bundle)
    members, flags = _members(bundle, metadata)
    origins = Keys(bundle.exercises, bundle.datasets).origins(submission.files, members)
    student = next(iter([*(each.author for each in origins.values()), *members]), None)
    tables = {
        each.id: [bundle.tables[member][each.id] for member in members] for each in bundle.exercises if each.data_file
    }
    private = [source, root / "results", root / "submission", metadata]
    with open_runner("required", replace(bundle.limits, public_writes=True), private) as runner:
        print(f"Learner code is {runner.prove()}.")
        marker = Marker(runner, (source / SECRET).read_text(encoding="utf-8"))
        report = marker.mark(submission, bundle.exercises, student, bundle.datasets.get(student or ""), origins, tables)
    if not submission.account.arrived:
        report.notes.append(Note("Please check what you handed in: it is empty."))
    unfinished = _unsettled(submission, bundle)
    if student not in bundle.datasets:
        unfinished += _explain_unmarked_sheets(bundle, report)
    write_whole(root / "results" / "results.json", gradescope.render(report, " ".join(unfinished)).encode())
    # Only staff see what is printed.
    print(f"Student: {student or 'not on the roster'}", *flags, sep="\n")
    for exercise in report.exercises:
        for flag in exercise.flags:
            print(f"Flag on {exercise.id}: {flag}")
    for key_of in dict.fromkeys(each.key_of for each in origins.values() if each.key_of):
        print(f"The worksheet fits the points of {key_of}.")


def _handed_in(folder: Path, bundle: Bundle) -> Submission:
    return submission_from([Upload(OnDisk("", "folder", str(folder)), "")], bundle.exercises)


def _unsettled(submission: Submission, bundle: Bundle) -> list[str]:
    """Why `grade` would leave this work's grade blank."""
    account = submission.account
    reasons = account.unsettled(submission.files, [each.file for each in bundle.exercises]).values()
    return [f"{why}." for why in dict.fromkeys(reasons or [account.over_limit]) if why]


def _members(bundle: Bundle, metadata: Path) -> tuple[list[str], list[str]]:
    """Their ids, and flags for staff. A student signs in with the email, but may have typed the student ID."""
    users = _Metadata.model_validate_json(metadata.read_bytes()).users if metadata.exists() else None
    directory = Directory(bundle.students)
    members, flags = [], []
    for user in users or []:
        if student := directory.find(user.email or ""):
            members.append(student.id)
        elif student := directory.find(str(user.sid or "")):
            members.append(student.id)
            flags.append(
                f"Flag: {printable(user.email or 'the email')} is not on the roster, and was taken for {student.id} "
                "only by the student ID, which students can type themselves. Check that it is theirs."
            )
    return members, flags


def _explain_unmarked_sheets(bundle: Bundle, report: Report) -> list[str]:
    """A learner's own advice, to run `gdgrade start`, would not help here."""
    reasons = []
    for exercise, result in zip(bundle.exercises, report.exercises, strict=True):
        if kind_of(exercise).is_personal or exercise.data_file:
            reasons.append(_UNKNOWN.format(sheet=exercise.id))
            result.checks, result.notes = [], [Note(reasons[-1])]
    return reasons


if __name__ == "__main__":
    {"gradescope": on_gradescope, "classroom50": on_classroom50}[sys.argv[1]](Path(sys.argv[2]))
