"""The class as a whole, and the files that tell of it: grades.csv, each student's report and the class report."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from datetime import UTC, tzinfo
from itertools import pairwise
from pathlib import Path
from statistics import fmean, median
from urllib.parse import quote

from grader.classroom.assignment import Assignment
from grader.classroom.grades import UNTIMED, Grade
from grader.curriculum.course import Exercise
from grader.errors import UnusableInput
from grader.gradebook import Gradebook
from grader.gradebook.database import batches
from grader.gradebook.records import Unmatched
from grader.lms.roster import Student
from grader.lms.table import write_csv
from grader.maths.mistakes import CATALOGUE
from grader.render.html import Cover, page, with_id
from grader.report import Check, Report, marks
from grader.workers import jobs
from grader.workers.pool import as_finished

BANDS = 10
_MOST_GROUPS = 30
GRADES, INDEX, REPORTS = "grades.csv", "index.html", "reports"
_OUR_MARKS = {GRADES: b"percent_off", INDEX: b"class report"}  # What tells our own files from others of their names.


@dataclass(frozen=True)
class ExerciseSummary:
    exercise: Exercise
    mean: float
    full_marks: int


@dataclass(frozen=True)
class CommonMistake:
    id: str
    title: str
    exercises: list[str]
    students: list[Student]


@dataclass(frozen=True)
class SharedBug:
    """It has no name, and makes these students' functions go wrong alike. The example is the first one's."""

    students: list[Student]
    exercise: str
    example: Check


@dataclass(frozen=True)
class Summary:
    title: str
    zone: tzinfo
    max_score: float
    grades: list[Grade]
    unmatched: list[Unmatched]
    totals: list[float]  # Of those who have one, lowest first.
    exercises: list[ExerciseSummary]
    mistakes: list[CommonMistake]  # In the attempts that count, commonest first.

    @property
    def mean(self) -> float:
        return marks(fmean(self.totals or [0]))

    @property
    def median(self) -> float:
        return marks(median(self.totals or [0]))

    @property
    def distribution(self) -> list[int]:
        return distribution(self.totals, self.max_score)

    @property
    def ungraded(self) -> list[Grade]:
        return [grade for grade in self.grades if grade.exact is None and not grade.is_exempt]

    @property
    def waiting(self) -> list[Student]:
        """Those whose total waits for a person's mark."""
        return [grade.student for grade in self.grades if grade.status == "needs_mark"]

    @property
    def flagged(self) -> list[Grade]:
        return [grade for grade in self.grades if grade.flags and grade.exact is not None]

    @property
    def untimed(self) -> list[Student]:
        return [grade.student for grade in self.grades if UNTIMED in grade.remarks]

    def rows(self) -> Iterator[list[object]]:
        """The table of grades, header first. None is an empty cell. Work that is nobody's has a row with no id."""
        names = [each.exercise.id for each in self.exercises]
        details = ["attempt", "submitted_at", "percent_off", "commit", "extension", "slip_days"]
        yield ["id", "name", *names, "total", "status", "reason", *details]
        for grade in self.grades:
            attempt = grade.attempt if grade.attempt and not grade.attempt.fault else None
            yield [
                grade.student.id,
                grade.student.name,
                *map(grade.shown_scores.get, names),
                grade.total,
                grade.status,
                grade.reason,
                attempt and attempt.number,
                attempt and attempt.time and attempt.time.isoformat(timespec="seconds"),
                grade.percent_off or None,
                attempt and attempt.first.commit,
                grade.extension and grade.extension.isoformat(timespec="seconds"),
                grade.lateness.slip_days or None,
            ]
        for work in self.unmatched:
            yield [None, work.label, *[None] * len(names), None, "unmatched", work.reason, *[None] * len(details)]


def distribution(totals: Sequence[float], max_score: float) -> list[int]:
    """How many of these sorted totals lie in each tenth of the marks. The last includes full marks, and any above."""
    edges = [bisect_left(totals, round(max_score * band / BANDS, 9)) for band in range(BANDS)]
    return [end - start for start, end in pairwise([*edges, len(totals)])]


def summarise(assignment: Assignment, grades: list[Grade], unmatched: list[Unmatched]) -> Summary:
    exercises = []
    for exercise in assignment.exercises:
        scores = [each.scores[exercise.id] for each in grades if each.scores and each.exact is not None]
        full_marks = sum(marks(score) == exercise.marks for score in scores)
        exercises.append(ExerciseSummary(exercise, marks(fmean(scores or [0])), full_marks))
    totals = sorted(total for grade in grades if (total := grade.total) is not None)
    mistakes = _common_mistakes(assignment, grades)
    title, zone = assignment.settings.title, assignment.settings.zone or UTC
    return Summary(title, zone, assignment.max_score, grades, unmatched, totals, exercises, mistakes)


def shared_bugs(summary: Summary, gradebook: Gradebook) -> list[SharedBug]:
    """In the attempts that count, largest group first. Only the examples' reports are read."""
    who: defaultdict[str, list[Grade]] = defaultdict(list)
    for grade in summary.grades:
        for behaviour in grade.result.behaviours if grade.result else ():
            who[behaviour].append(grade)
    shared = sorted((each for each in who if len(who[each]) > 1), key=lambda each: -len(who[each]))[:_MOST_GROUPS]
    return bugs_of({each: who[each] for each in shared}, gradebook)


def bugs_of(who: Mapping[str, Sequence[Grade]], gradebook: Gradebook) -> list[SharedBug]:
    """`who` has the grades that show each behaviour."""
    reports = gradebook.results.reports(result for grades in who.values() if (result := grades[0].result))

    def bug(behaviour: str, report: Report) -> SharedBug:
        failures = ((each.id, check) for each in report.exercises for check in each.checks)
        example = next(pair for pair in failures if pair[1].behaviour == behaviour)
        return SharedBug([grade.student for grade in who[behaviour]], *example)

    return list(map(bug, who, reports))


def feedback_for(grades: Sequence[Grade], gradebook: Gradebook) -> list[Report]:
    """Each of these grades has a result."""
    reports = gradebook.results.reports(grade.result for grade in grades if grade.result)
    return [grade.feedback(report) for grade, report in zip(grades, reports, strict=True)]


def cover_of(grade: Grade, title: str, zone: tzinfo | None) -> Cover:
    student, attempt = grade.student, grade.attempt
    dates = [f"Attempt {attempt.number}"] if attempt else []
    if attempt and attempt.time:
        dates.append(f"handed in {attempt.time.astimezone(zone or UTC):%d %B %Y, %H:%M %Z}")
    if grade.result:
        dates.append(f"marked {grade.result.marked_at.astimezone(zone or UTC):%d %B %Y}")
    return Cover(title, with_id(student.name, student.id), ", ".join(dates) + ".")


def check_folder(out: Path, inputs: Iterable[Path | None] = ()) -> None:
    """Before any work is done: `publish` must overwrite only what it wrote itself."""
    for name, mark in _OUR_MARKS.items():
        if (path := out / name).is_file():
            with path.open("rb") as file:
                start = file.read(2**16)
            if (start and mark not in start) or any(each and path.samefile(each) for each in inputs):
                raise UnusableInput(f"The results would overwrite {path}. Rename that file, or choose another --out.")


def publish(summary: Summary, gradebook: Gradebook, out: Path, executor: Executor) -> None:
    """Writes everything anew, so the folder never mixes two runs."""
    (out / REPORTS).mkdir(parents=True, exist_ok=True)
    write_csv(out / GRADES, summary.rows())
    marked = [grade for grade in summary.grades if grade.result]
    links = {grade.student.id: f"{REPORTS}/{quote(grade.student.id)}.html" for grade in marked}

    def start(batch: list[Grade]) -> Future[list[tuple[str, str]]]:
        covers = (cover_of(each, summary.title, summary.zone) for each in batch)
        return executor.submit(jobs.render_pages, list(zip(feedback_for(batch, gradebook), covers, strict=True)))

    for batch, rendered in as_finished(start, batches(marked, 32), window=8):
        for grade, texts in zip(batch, rendered.result(), strict=True):
            for path, text in zip(_report_files(out, grade.student.id), texts, strict=True):
                path.write_text(text, encoding="utf-8")
    for student in (*(each.student.id for each in summary.grades if not each.result), *gradebook.former_students()):
        for path in _report_files(out, student):
            path.unlink(missing_ok=True)
    report = page("class.html", summary=summary, bugs=shared_bugs(summary, gradebook), links=links)
    (out / INDEX).write_text(report, encoding="utf-8")


def mistake_titles(assignment: Assignment) -> dict[str, str]:
    titles = {id: each.title for id, each in CATALOGUE.items()}
    return titles | {own.id: own.sentence for exercise in assignment.exercises for own in exercise.mistakes}


def _report_files(out: Path, student: str) -> list[Path]:
    return [out / REPORTS / f"{student}.{extension}" for extension in ("json", "html")]


def _common_mistakes(assignment: Assignment, grades: Sequence[Grade]) -> list[CommonMistake]:
    who: defaultdict[str, dict[str, Student]] = defaultdict(dict)
    where = set()
    for grade in grades:
        for exercise, mistakes in grade.result.mistakes.items() if grade.result else ():
            for mistake in mistakes:
                who[mistake][grade.student.id] = grade.student
                where.add((mistake, exercise))
    titles = mistake_titles(assignment)
    return [
        CommonMistake(
            mistake,
            titles.get(mistake, mistake),
            [exercise.id for exercise in assignment.exercises if (mistake, exercise.id) in where],
            list(who[mistake].values()),
        )
        for mistake in sorted(who, key=lambda mistake: (-len(who[mistake]), mistake))
    ]
