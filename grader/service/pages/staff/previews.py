"""The way of every action on the pages: its form is sent, its effect is shown, and it is confirmed."""

import re
from collections.abc import AsyncIterator
from functools import partial
from http import HTTPStatus
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import APIRouter, Depends, Response
from fastapi.responses import RedirectResponse
from starlette.datastructures import UploadFile

from grader.classroom.actions import Action, Run
from grader.service.access import CourseVisit, SignedForm, StaffCourseVisit
from grader.service.course import UPLOAD_ROUTE
from grader.service.pages.responses import HEADERS, go_to
from grader.service.pages.staff.forms import ACTS, Form
from grader.service.pages.staff.frame import MOST_EFFECTS, attachment, staff_page, waiting_of
from grader.service.pages.staff.pending import Pending
from grader.service.pages.staff.uploads import Uploads
from grader.service.submissions import Refusal

PATIENCE_SECONDS = 2  # What takes longer gets a page of progress.

router = APIRouter()


async def _uploads(visit: StaffCourseVisit) -> AsyncIterator[dict[str, UploadFile]]:
    """Ask for these before the form, which is read only once, and otherwise takes no files."""
    async with visit.request.form(max_files=3, max_fields=20) as form:
        yield {name: each for name, each in form.items() if not isinstance(each, str) and each.filename}


@router.post("/staff/actions")
def begin(visit: StaffCourseVisit, form: SignedForm) -> Response:
    return _begin(visit, form, {})


@router.post(UPLOAD_ROUTE)
def begin_with_files(
    visit: StaffCourseVisit, uploads: Annotated[dict[str, UploadFile], Depends(_uploads)], form: SignedForm
) -> Response:
    return _begin(visit, form, uploads)


@router.get("/staff/actions/{id}")
def preview(visit: StaffCourseVisit, id: str, whole: bool = False) -> Response:
    pending = _pending(visit, id)
    is_working = pending.is_working
    if pending.is_taken and not is_working:
        return RedirectResponse(
            f"{pending.back}{'&' if '?' in pending.back else '?'}done={id}", HTTPStatus.SEE_OTHER, HEADERS
        )
    status = HTTPStatus.UNPROCESSABLE_ENTITY if pending.refusal and not is_working else HTTPStatus.OK
    return staff_page(
        visit, "action.html", status, pending=pending, is_working=is_working, whole=whole, most=MOST_EFFECTS
    )


@router.post("/staff/actions/{id}")
def confirm(visit: StaffCourseVisit, id: str, form: SignedForm) -> Response:
    return _run(visit, _pending(visit, id), form.get("agreed"))


@router.get("/staff/actions/{id}/file")
def file(visit: StaffCourseVisit, id: str) -> Response:
    run = _pending(visit, id).run
    if not (run and run.is_taken and run.outcome.file):
        raise Refusal(HTTPStatus.NOT_FOUND, "That action has given no file.")
    return attachment(*run.outcome.file)


def _begin(visit: CourseVisit, fields: dict[str, str], uploads: dict[str, UploadFile]) -> Response:
    kind, name, course = fields.get("kind", ""), fields.get("assignment") or None, visit.course
    back = fields.get("back", "")
    if kind not in ACTS or name not in (None, *course.names) or not re.fullmatch(r"/\w[!-~]*", back):
        raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, "That is no form of these pages. Reload the page.")
    within = course.operations(name).assignment.folder if name else course.folder
    saved = Uploads(within, uploads) if uploads else None
    files = saved.files if saved else {}
    action = Action(partial(ACTS[kind], Form(fields, files, name, visit.holder.name)), name, visit.holder.name)
    referrer = urlsplit(visit.request.headers.get("Referer", ""))
    origin = f"{referrer.path}?{referrer.query}" if re.match(r"/\w", referrer.path) else back
    pending = Pending(action, kind, origin.rstrip("?"), back, saved)
    waiting_of(visit).add(pending)
    return _run(visit, pending, None)


def _run(visit: CourseVisit, pending: Pending, agreed: str | None) -> Response:
    def work() -> Run:
        name = pending.action.name
        grading = visit.service.submissions(visit.holder, name).live.last.grading if name else None
        return pending.action.run(visit.course, grading, agreed)

    pending.start(work, PATIENCE_SECONDS)
    return go_to(visit.request, f"/staff/actions/{pending.id}")


def _pending(visit: CourseVisit, id: str) -> Pending:
    if pending := waiting_of(visit).get(id, visit.holder.name):
        return pending
    problem = "That preview is no longer kept. The history shows whether it was confirmed. If not, send its form again."
    raise Refusal(HTTPStatus.NOT_FOUND, problem)
