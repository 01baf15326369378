"""Handing in, in two steps: the student sees what would go and what it would cost, and then confirms just that."""

from contextlib import suppress
from difflib import unified_diff
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool

from grader.classroom.answers import Answer, Answers
from grader.classroom.forecast import Forecast
from grader.curriculum.earlier import imported_by
from grader.learner.web import listing_of
from grader.report import ExerciseReport
from grader.service.access import ChosenFiles, LearnerVisit, SignedForm, Visit
from grader.service.arrival import arrival
from grader.service.checks import checks_of
from grader.service.pages.learner.overview import home_page
from grader.service.pages.responses import go_to, page
from grader.service.submissions import NOTEBOOK_ROUTE, Refusal
from grader.submission.record import notes

_NOTEBOOK = "-notebook"  # No exercise has this id.
_CHECK_SECONDS = 8  # A busy server must not keep anybody from a deadline.

router = APIRouter()


@router.post(NOTEBOOK_ROUTE)
def choose_notebook(visit: LearnerVisit, chosen: ChosenFiles, _: SignedForm) -> Response:
    try:
        if not chosen:
            raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, "Choose your notebook first. Nothing was handed in.")
        visit.submissions.sorted_out(chosen)
    except Refusal as refusal:
        return home_page(visit, refusal)
    visit.submissions.gradebook.drafts.keep_files(visit.holder.name, _NOTEBOOK, dict(chosen))
    return go_to(visit.request, f"/hand-in?send={_NOTEBOOK}")


@router.get("/hand-in")
async def show(visit: LearnerVisit, then: str = "", send: Annotated[list[str] | None, Query()] = None) -> Response:
    """`then` is the exercise that they come from, and `send` those that they have ticked."""
    return await (await run_in_threadpool(_Proposal, visit, then, send)).page()


@router.post("/hand-in")
async def confirm(visit: LearnerVisit, form: SignedForm) -> Response:
    proposal = await run_in_threadpool(_Proposal, visit, form.get("then", ""), form.get("send", "").split())
    if attempt := await run_in_threadpool(proposal.hand_in, form.get("terms", "")):
        return go_to(visit.request, f"/attempts/{attempt}?then={proposal.then}")
    return await proposal.page(was_confirmed=True)


class _Proposal:
    def __init__(self, visit: Visit, then: str, send: list[str] | None) -> None:
        self._visit, self._now = visit, arrival(visit.request)
        submissions, student = visit.submissions, visit.holder.name
        self._answers = answers = Answers(submissions.operations, student)
        self._grading = submissions.live.now().grading
        self.then = then if then in answers.by_id else ""
        self._notebook = submissions.gradebook.drafts.files(student, _NOTEBOOK) if _NOTEBOOK in (send or ()) else {}
        ticked = self._suggested() if send is None else send
        self._sent = [each for each in answers.changed if each.exercise.id in ticked and each.is_answered]
        self._forecast: Forecast | None = None
        self._refusal: Refusal | None = None
        if files := self._notebook or self._files():
            try:
                self._sending, self._submission = files, submissions.sorted_out(files.items())
                self._forecast = Forecast(answers.operations, student, self._submission, self._now)
                if self._forecast.is_new:
                    submissions.admit(student, self._now, self._forecast.attempt, self._forecast.earlier)
            except Refusal as refusal:
                self._refusal = refusal

    def _suggested(self) -> list[str]:
        """The exercise that they come from, with what it imports and would otherwise lack. From none, everything."""
        imported = imported_by(self.then, self._answers.sources())
        return [
            each.exercise.id
            for each in self._answers.changed
            if self.then in ("", each.exercise.id) or (each.exercise.id in imported and not each.handed_in)
        ]

    def _files(self) -> dict[str, bytes]:
        files = dict(file for each in self._sent for file in each.to_send())
        exercises = self._answers.operations.assignment.exercises
        if files and all(each.exercise not in exercises for each in self._sent):
            # What is only there to be imported is no hand-in by itself.
            others = (self._answers.by_id[each.id] for each in exercises if each.is_code)
            files |= {each.exercise.file: each.handed_in for each in others if each.handed_in}
        return files

    def hand_in(self, terms: str) -> int | None:
        """Gives the attempt's id, unless it is refused or these are no longer its terms."""
        for attempt in self._answers.attempts:
            if any(each.key == terms for each in attempt.hand_ins):  # As after a double click.
                return attempt.id
        if self._refusal or not self._forecast or self._forecast.terms != terms:
            return None
        student, submissions = self._answers.student, self._visit.submissions
        try:
            receipt = submissions.hand_in(student, self._sending, self._now, key=terms)
        except Refusal as refusal:
            self._refusal = refusal
            return None
        if self._notebook:
            submissions.gradebook.drafts.keep_files(student, _NOTEBOOK, {})
        for answer in self._sent:
            answer.note_handed_in()
        return receipt.attempt.id

    async def page(self, was_confirmed: bool = False) -> Response:
        forecast, results = self._forecast, None
        if forecast and forecast.is_new and forecast.affected and not self._refusal:
            checks, ids = checks_of(self._visit.request, self._grading), [each.id for each in forecast.affected]
            with suppress(Refusal):
                checking = checks.run(self._grading, self._answers.student, forecast.files, ids, False, _CHECK_SECONDS)
                results = (await checking).results
        return await run_in_threadpool(self._page, results, was_confirmed)

    def _page(self, results: dict[str, ExerciseReport] | None, was_confirmed: bool) -> Response:
        forecast, refusal = self._forecast, self._refusal
        return page(
            self._visit,
            "hand_in.html",
            (refusal.status if refusal else HTTPStatus.CONFLICT) if was_confirmed else HTTPStatus.OK,
            then=self.then,
            attempts=self._answers.attempts,
            choices=[(each, _changes(each)) for each in self._answers.changed],
            sent=self._sent,
            selection=_NOTEBOOK if self._notebook else " ".join(each.exercise.id for each in self._sent),
            notebook=list(self._notebook),
            notes=notes(self._submission.account) if forecast else [],
            refusal=refusal,
            has_moved=was_confirmed and not refusal,
            forecast=forecast,
            cost=forecast and forecast.cost,
            outlook=forecast.outlook(results or {}) if forecast and forecast.is_new and not refusal else None,
            is_untried=results is None and bool(forecast and forecast.affected),
        )


def _changes(answer: Answer) -> list[tuple[str, str]]:
    """Each line after its sign."""
    old, new = (listing_of(answer.read(each)).splitlines() for each in (answer.handed_in or answer.stub, answer.data))
    lines = list(unified_diff(old, new, n=2))[3:]
    return [("…", "") if line.startswith("@@") else (line[0], line[1:]) for line in lines]
