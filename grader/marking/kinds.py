"""All that differs between code, formulas, a worksheet and a question. Each loads its libraries only when used."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from grader.curriculum.course import Exercise, KindName, Recipe
from grader.maths.points import Dataset
from grader.report import Check, ExerciseReport, without_shares
from grader.sandbox import Runner
from grader.submission import Submission
from grader.submission.documents import INVITATION, is_untouched, sealed
from grader.text import decode, source_text

if TYPE_CHECKING:
    from grader.curriculum.student_data import StudentData
    from grader.formulas.judge import Judge
    from grader.marking.lending import Loan


# By exercise, the student's own table. A group has each member's, and may work on any of them.
Tables = Mapping[str, Sequence["StudentData"]]


class Origin(NamedTuple):
    """Whose points a worksheet that was handed in is marked on."""

    author: str
    dataset: Dataset
    key_of: str | None  # The outsider whose key it matches instead.


class Context(NamedTuple):
    """What an answer is marked with: see Marker."""

    runner: Runner
    secret: str | None
    reveal: bool
    dataset: Dataset | None
    origins: Mapping[str, Origin]
    tables: Tables
    locates: bool
    exercises: Sequence[Exercise]  # All that are being marked, answered or not.


class Kind(ABC):
    runs_code = False
    is_personal = False  # Set on each learner's own dataset.
    sample = b""  # An answer that makes marking load its slow libraries.

    @abstractmethod
    def mark(self, exercises: Sequence[Exercise], submission: Submission, context: Context) -> list[ExerciseReport]:
        """The exercises are of this kind, and the submission has a file for each."""

    @abstractmethod
    def entries(self, exercise: Exercise) -> Sequence[str]:
        """The names of what a learner fills in."""

    @abstractmethod
    def read(self, exercise: Exercise, data: bytes) -> dict[str, str]:
        """The text of each entry."""

    @abstractmethod
    def write(self, exercise: Exercise, stub: bytes, entries: Mapping[str, str]) -> bytes:
        """The file that has these entries."""

    @abstractmethod
    def may_answer(self, exercise: Exercise, data: bytes) -> bool:
        """Whether a file of any name has the look of an answer to the exercise, right or wrong."""

    def stub(self, exercise: Exercise, dataset: Dataset | None) -> bytes:
        return exercise.stub.encode()

    def judge(self, exercise: Exercise) -> "Judge | None":
        """What reads its entries as formulas, if they are."""
        return None


class _Code(Kind):
    runs_code = True
    sample = b"import numpy\n"
    _FUNCTION = re.compile(r"^def ([a-z]\w*)", re.MULTILINE)

    def mark(self, exercises: Sequence[Exercise], submission: Submission, context: Context) -> list[ExerciseReport]:
        reports = [self._on_own_table(each, submission.sources, context) for each in exercises if each.data_file]
        reports += self._mark([each for each in exercises if not each.data_file], submission.sources, context, {})
        may_borrow = {each.id for each in exercises if each.lenders}
        if all(each.status == "passed" or each.id not in may_borrow for each in reports):
            return list(map(without_shares, reports))
        from grader.marking.lending import with_marks_lent

        def mark_own(exercise: Exercise, loan: "Loan") -> ExerciseReport:
            if exercise.data_file:
                return self._on_own_table(exercise, submission.sources, context, loan)
            return self._mark([exercise], submission.sources, context, {}, loan)[0]

        return with_marks_lent(reports, context.exercises, submission.sources, context.runner, context.secret, mark_own)

    def _mark(
        self,
        exercises: Sequence[Exercise],
        sources: Mapping[str, bytes],
        context: Context,
        fixtures: Mapping[str, object],
        loan: "Loan | None" = None,
    ) -> list[ExerciseReport]:
        given = sources, context.runner, context.secret, context.reveal, fixtures, context.locates and not loan
        ours = [each for each in exercises if (each.is_built_in or each.recipe) and not loan]
        reports = []
        if theirs := [each for each in exercises if each not in ours]:
            from grader.marking.own import mark_own

            reports += [mark_own(each, *given, loan) for each in theirs]
        if ours:
            from grader.marking.code import mark_code

            reports += mark_code(ours, *given)
        return reports

    def _on_own_table(
        self, exercise: Exercise, sources: Mapping[str, bytes], context: Context, loan: "Loan | None" = None
    ) -> ExerciseReport:
        """On the best of a group's tables. Staff who try an answer that is nobody's get a sample."""
        from grader.curriculum.student_data import sample_of

        is_nobodys = exercise.folder and exercise.id not in context.tables
        reports: list[ExerciseReport] = []
        for data in [sample_of(exercise)] if is_nobodys else context.tables.get(exercise.id, ()):
            reports += self._mark(
                [exercise], {**sources, exercise.data_file: data.table.encode()}, context, data.fixtures(), loan
            )
            if reports[-1].status == "passed":
                break
        if not reports:
            message = f"{exercise.data_file} is missing. Restore it, or in a shared handout run: gdgrade start ID"
            return exercise.report([Check("your own data is there", "unanswered", message=message)], 0, 1)
        return max(reports, key=lambda each: each.exact_score)

    def entries(self, exercise: Exercise) -> Sequence[str]:
        return ["code"]

    def read(self, exercise: Exercise, data: bytes) -> dict[str, str]:
        return {"code": source_text(data)}

    def write(self, exercise: Exercise, stub: bytes, entries: Mapping[str, str]) -> bytes:
        return entries["code"].replace("\r\n", "\n").encode(errors="replace")

    def may_answer(self, exercise: Exercise, data: bytes) -> bool:
        return not set(self._FUNCTION.findall(exercise.stub)).isdisjoint(self._FUNCTION.findall(source_text(data)))


class _Sheet(Kind):
    """Lines of `name = value`."""

    def read(self, exercise: Exercise, data: bytes) -> dict[str, str]:
        from grader.marking.sheet import read_sheet

        sheet = read_sheet(data, self.entries(exercise))
        return {name: sheet.entries[name].text if name in sheet.entries else "" for name in sheet.names}

    def write(self, exercise: Exercise, stub: bytes, entries: Mapping[str, str]) -> bytes:
        """The stub with its blanks filled in, so that staff see what they would in a handout."""
        from grader.marking.sheet import read_sheet

        lines = decode(stub).splitlines()
        for name, number in read_sheet(stub, self.entries(exercise)).blanks.items():
            lines[number - 1] = " ".join([lines[number - 1], *entries[name].split()])
        return "\n".join([*lines, ""]).encode(errors="replace")


class _Formulas(_Sheet):
    sample = b"mse = w\ndw = w\ndb = w"

    def mark(self, exercises: Sequence[Exercise], submission: Submission, context: Context) -> list[ExerciseReport]:
        from grader.marking.formulas import mark_formulas

        return [mark_formulas(each, submission.files[each.file], self.judge(each)) for each in exercises]

    def entries(self, exercise: Exercise) -> Sequence[str]:
        return self.judge(exercise).entries

    def may_answer(self, exercise: Exercise, data: bytes) -> bool:
        return re.search(r"^ *(d\w+|mse|cost) *= *\S", decode(data), re.MULTILINE) is not None

    def judge(self, exercise: Exercise) -> "Judge":
        return _judge_of(exercise.recipe)


class _Worksheet(_Sheet):
    is_personal = True

    def mark(self, exercises: Sequence[Exercise], submission: Submission, context: Context) -> list[ExerciseReport]:
        from grader.marking.worksheet import mark_worksheet

        def mark(exercise: Exercise) -> ExerciseReport:
            origin = context.origins.get(exercise.id)
            dataset, is_borrowed = (origin.dataset, bool(origin.key_of)) if origin else (context.dataset, False)
            return mark_worksheet(exercise, submission.files[exercise.file], dataset, is_borrowed)

        return list(map(mark, exercises))

    def entries(self, exercise: Exercise) -> Sequence[str]:
        from grader.marking.worksheet import worksheet_of

        return worksheet_of(exercise, None).names

    def may_answer(self, exercise: Exercise, data: bytes) -> bool:
        """Whoever's dataset it is on."""
        from grader.maths.worksheet import SECTIONS

        has_heading = f"[{SECTIONS[0]}]" in decode(data)
        return has_heading and sum(map(bool, self.read(exercise, data).values())) > len(self.entries(exercise)) / 2

    def stub(self, exercise: Exercise, dataset: Dataset | None) -> bytes:
        from grader.marking.worksheet import worksheet_text

        return worksheet_text(exercise, dataset).encode()


class _Question(Kind):
    """A person marks it, so all that can be said here is whether it is answered."""

    def mark(self, exercises: Sequence[Exercise], submission: Submission, context: Context) -> list[ExerciseReport]:
        return [self._report(each, submission.files[each.file]) for each in exercises]

    def _report(self, exercise: Exercise, data: bytes) -> ExerciseReport:
        if is_untouched(exercise, data):
            message = (
                f"A person marks this. Write your answer in {exercise.path}, or put a PDF, Word file or picture "
                f"beside it, such as {exercise.id}.pdf."
            )
            return exercise.report([Check("there is an answer", "unanswered", message=message)], 0, 1)
        check = Check("a person marks this, once it is handed in", "skipped")
        return ExerciseReport(exercise.id, exercise.title, "awaiting_mark", 0, exercise.marks, [check])

    def entries(self, exercise: Exercise) -> Sequence[str]:
        return ["text"]

    def read(self, exercise: Exercise, data: bytes) -> dict[str, str]:
        return {"text": decode(data)}

    def write(self, exercise: Exercise, stub: bytes, entries: Mapping[str, str]) -> bytes:
        return entries["text"].replace("\r\n", "\n").encode(errors="replace")

    def may_answer(self, exercise: Exercise, data: bytes) -> bool:
        return False

    def stub(self, exercise: Exercise, dataset: Dataset | None) -> bytes:
        return sealed(exercise.stub, INVITATION).encode()


_KINDS: dict[KindName, Kind] = {
    "code": _Code(),
    "formulas": _Formulas(),
    "worksheet": _Worksheet(),
    "question": _Question(),
}


def kind_of(exercise: Exercise) -> Kind:
    return _KINDS[exercise.kind]


def stub_bytes(exercise: Exercise, dataset: Dataset | None) -> bytes:
    """The file that a learner starts an exercise from."""
    return kind_of(exercise).stub(exercise, dataset)


def worksheets_among(exercises: Iterable[Exercise]) -> list[Exercise]:
    return [exercise for exercise in exercises if kind_of(exercise).is_personal]


@cache
def _judge_of(recipe: Recipe | None) -> "Judge":
    from grader.formulas.judge import Judge, line_judge

    if recipe is None:
        return line_judge()
    from grader.suites.own.design import design_of  # SymPy is slow to load, and the line's judge needs none of it.

    design = design_of(recipe)
    return Judge(design.model, design.definition.inputs, cost="cost")
