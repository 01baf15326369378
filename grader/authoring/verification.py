"""`verify`: marks right, blank and wrong answers to each exercise as grading would, and searches the handouts."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from grader.authoring.leaks import LeakSearch
from grader.authoring.simulation import Simulation, filled_worksheet
from grader.authoring.slips import slips_of, weakly_tested
from grader.authoring.summary import shares_of, sharing_of
from grader.classroom.assignment import Assignment
from grader.classroom.handouts import Handouts
from grader.classroom.operations import Progress
from grader.classroom.preflight import faults_in, solution_of
from grader.curriculum.course import SOLUTIONS, Exercise
from grader.curriculum.packages import unmet
from grader.curriculum.usage import as_imported, words_in
from grader.errors import GdgradeError, UnusableInput
from grader.marking.code import with_made_suite
from grader.marking.code.suite import load_suite
from grader.marking.kinds import stub_bytes
from grader.marking.marker import Marker
from grader.marking.worksheet import worksheet_of
from grader.maths.datasets import draw_dataset
from grader.maths.derivation import LINE, formula_sheet
from grader.maths.method import Method
from grader.maths.mistakes import CATALOGUE
from grader.maths.points import Dataset
from grader.maths.worksheet import Worksheet
from grader.report import ExerciseReport
from grader.sandbox import Runner, open_runner
from grader.submission import Submission
from grader.submission.record import listed
from grader.suites.own.design import design_of
from grader.text import counted, source_text

_WORKSHEETS_TRIED = 20
_PLAIN_TO_SEE = 0.02


@dataclass(frozen=True)
class Requirement:
    """One row of what `verify` reports."""

    subject: str
    topic: str
    summary: str
    faults: Sequence[str] = ()
    notes: Sequence[str] = ()  # Worth knowing, and no fault.


def verify_assignment(assignment: Assignment, handouts: Path | None, progress: Progress) -> Iterator[Requirement]:
    """`progress` is for the slips of each solution, every one of which is a run of its suite."""
    if packages := assignment.settings.packages:
        faults = list(unmet(packages))
        yield Requirement("packages", "", f"{len(packages) - len(faults)} of {len(packages)} installed", faults)
        if faults:
            return
    with open_runner(limits=assignment.limits) as runner:
        verifier = _Verifier(assignment, runner, progress)
        for exercise in assignment.exercises:
            try:
                yield from getattr(verifier, exercise.kind)(exercise)
                yield verifier.stub(exercise)
            except GdgradeError as error:
                yield Requirement(exercise.id, "suite", "cannot be run", [str(error)])
        yield verifier.handouts(handouts)


class _Verifier:
    """Has a method for each kind of exercise, which proves its solution and its mistakes."""

    def __init__(self, assignment: Assignment, runner: Runner, progress: Progress) -> None:
        self._progress = progress
        self._assignment, self._runner, self._secret = assignment, runner, assignment.secret
        self._marker = Marker(runner, self._secret, reveal=True)
        with assignment.gradebook() as gradebook:
            self._issued = gradebook.datasets()

    def code(self, exercise: Exercise) -> Iterator[Requirement]:
        if exercise.is_built_in:
            suite = load_suite(exercise)
            simulation = Simulation(suite, suite, self._secret)
            yield Requirement(exercise.id, "solution", *simulation.derivation_passes())
            yield Requirement(exercise.id, "mistakes", *simulation.mistakes_are_named())
            return
        solution = solution_of(exercise)
        faults = faults_in(self._mark(exercise, solution), "the solution")
        public = with_made_suite(replace(exercise, suite=exercise.public, is_handed_out=True))
        if public.suite and not faults:
            has = "follows exercise.toml" if exercise.recipe else "has only the public tests and what they name"
            faults = faults_in(self._mark(public, solution), f"in a student's own check, which {has}, the solution")
        notes = [] if exercise.recipe else [*sharing_of(exercise), *shares_of(exercise)]
        yield Requirement(exercise.id, "solution", _passes(faults), faults, notes)
        if faults:
            return
        if exercise.recipe:
            mistakes = Simulation(load_suite(exercise), load_suite(public), self._secret).mistakes_are_named()
            yield Requirement(exercise.id, "mistakes", *mistakes)
        else:
            yield self._slips(exercise, solution)
            if exercise.mistakes:
                wrong = {
                    each.id: Submission(solution.files | {exercise.file: each.source}) for each in exercise.mistakes
                }
                results = [(id, self._marker.mark(each, [exercise]).exercises[0]) for id, each in wrong.items()]
                yield _named(exercise, results)

    def _slips(self, exercise: Exercise, solution: Submission) -> Requirement:
        def passes(source: str) -> bool:
            result = self._mark(exercise, Submission(solution.files | {exercise.file: source.encode()}))
            advance()
            return result.status == "passed"

        tested = words_in(statement for each in exercise.suite for statement in as_imported(each))
        slips = slips_of(source_text(solution.files[exercise.file]), exercise.stub, tested)
        with self._progress(len(slips)) as advance:
            missed, faults = [each for each in slips if passes(each.source)], []
        if weak := weakly_tested(slips, missed, tested):
            faults.append(
                f"the suite lets too many slips in {', '.join(weak)} through. Add tests that would notice those above. "
                "Where none can change a result, end that line of the solution with `# no slips`."
            )
        notes = [f"{SOLUTIONS}/{exercise.file}:{each.line}: still passes with {each.edit}" for each in missed]
        summary = f"{len(slips) - len(missed)} of {counted(len(slips), 'slip')} caught"
        return Requirement(exercise.id, "mistakes", summary, faults, notes)

    def formulas(self, exercise: Exercise) -> Iterator[Requirement]:
        definition, cost = (design_of(exercise.recipe).definition, "cost") if exercise.recipe else (LINE, "mse")
        right = solution_of(exercise) if exercise.recipe else _handed_in(exercise, formula_sheet(LINE, cost))
        faults = faults_in(self._mark(exercise, right), "the solution")
        summary = _passes(faults) if exercise.recipe or faults else "the derivation's formulas pass"
        yield Requirement(exercise.id, "solution", summary, faults)
        sheets = {
            id: formula_sheet(definition, cost, each.sample_formula)
            for id, each in CATALOGUE.items()
            if each.sample_formula
        }
        yield _named(exercise, [(id, self._mark(exercise, _handed_in(exercise, text))) for id, text in sheets.items()])

    def worksheet(self, exercise: Exercise) -> Iterator[Requirement]:
        def marked(dataset: Dataset, mistake: str | None = None) -> ExerciseReport:
            sheet = filled_worksheet(worksheet_of(exercise, dataset), CATALOGUE[mistake].changes[:1] if mistake else ())
            return self._mark(exercise, _handed_in(exercise, sheet), dataset)

        everyone = self._issued or {"a sample student": self._sample}
        faults = [
            fault for who, dataset in everyone.items() for fault in faults_in(marked(dataset), f"the key of {who}")
        ]
        whose = counted(len(self._issued), "student") if self._issued else "a sample student"
        yield Requirement(exercise.id, "solution", f"the derivation's values pass, for {whose}", faults)
        some = list(everyone.values())[:_WORKSHEETS_TRIED]
        ids = [id for id, each in CATALOGUE.items() if each.sample_worksheet]
        tried = [(id, dataset) for dataset in some for id in ids if _shows(worksheet_of(exercise, dataset), id)]
        yield _named(exercise, [(id, marked(dataset, id)) for id, dataset in tried], must_name=not exercise.recipe)

    def question(self, exercise: Exercise) -> Iterator[Requirement]:
        faults = (
            [] if exercise.stub.strip() else [f"{exercise.home / exercise.file} is empty. Write the question there."]
        )
        yield Requirement(exercise.id, "prompt", "a person marks the answers", faults)

    def stub(self, exercise: Exercise) -> Requirement:
        result = self._mark(exercise, Submission({exercise.file: stub_bytes(exercise, self._sample)}))
        faults = []
        if result.score:
            passed = listed([repr(each.name) for each in result.checks if each.status == "passed"])
            faults.append(
                f"{exercise.file} earns {result.score} marks untouched, and passes {passed}. Take the answer out of "
                "it, start a helper's name with _, add a test that it fails, or remove one that needs no answer."
            )
        return Requirement(exercise.id, "stub", f"earns {result.score or 'nothing'}", faults)

    def handouts(self, given: Path | None) -> Requirement:
        search = LeakSearch(self._assignment, self._marker)
        with TemporaryDirectory() as scratch:
            if given is None:
                Handouts(self._assignment, Path(scratch)).write_personal("sample", self._sample)
            faults = list(search.within(given or Path(scratch)))
        if not search.files:
            raise UnusableInput(f"{given} holds no files to search. Give the folder that `gdgrade generate` wrote.")
        searched = f"{counted(search.files, 'file')} of {given or 'a sample handout'}"
        summary = counted(len(faults), "leak") if faults else "no suite, solution, key or secret"
        return Requirement("handouts", "leaks", f"{summary} in {searched}", faults)

    @cached_property
    def _sample(self) -> Dataset:
        return draw_dataset(self._assignment.derived("verify"))

    def _mark(self, exercise: Exercise, submission: Submission, dataset: Dataset | None = None) -> ExerciseReport:
        return self._marker.mark(submission, [exercise], dataset=dataset or self._sample, locates=False).exercises[0]


def _handed_in(exercise: Exercise, text: str) -> Submission:
    return Submission({exercise.file: text.encode()})


def _passes(faults: list[str]) -> str:
    return "does not pass" if faults else "passes"


def _shows(sheet: Worksheet, mistake: str) -> bool:
    """Whether the mistake can be made on this model, and plainly changes a cell."""
    change = CATALOGUE[mistake].changes[0]
    try:
        pairs = list(zip(sheet.working(Method(sheet.model, [change])), sheet.working(), strict=True))
        return (
            change.suits(sheet.model) and _PLAIN_TO_SEE < max(math.fabs(wrong - right) for wrong, right in pairs) < 1e9
        )
    except (ArithmeticError, TypeError, ValueError):
        return False


def _named(exercise: Exercise, results: list[tuple[str, ExerciseReport]], must_name: bool = True) -> Requirement:
    """On five points of an instructor's model, mistakes may give the same numbers. Each must still cost marks."""
    missed = [id for id, result in results if not any(id in each.mistakes and each.is_wrong for each in result.checks)]
    passed = [id for id, result in results if result.status == "passed"]
    faults = [f"the mistake {id} is not caught and named." for id in dict.fromkeys(missed if must_name else passed)]
    return Requirement(
        exercise.id, "mistakes", f"{len(results) - len(missed)} of {len(results)} caught and named", faults
    )
