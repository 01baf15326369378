"""The staff's pages of one assignment: the class, one student, hand marking, and what is printed or downloaded."""

import base64
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Response
from fastapi.responses import HTMLResponse

from grader.classroom.export import feedback_zip
from grader.classroom.grades import Grade
from grader.classroom.listing import Query
from grader.classroom.questions import Answer, answers_of, find_question, notes_on
from grader.classroom.summary import cover_of, feedback_for, mistake_titles, shared_bugs
from grader.classroom.term import standing
from grader.errors import UnusableInput
from grader.lms.table import csv_bytes
from grader.render import html
from grader.service.access import StaffVisit, Visit
from grader.service.pages.responses import HEADERS, go_to, root_of
from grader.service.pages.staff.forms import seen
from grader.service.pages.staff.frame import attachment, history_of, ledger_of, staff_page
from grader.service.submissions import Refusal
from grader.submission import MAX_FILE_BYTES
from grader.submission.names import TEXTS, suffix_of
from grader.text import decode, printable

_PICTURES = {".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg"}

router = APIRouter()


@router.get("/staff")
def class_page(visit: StaffVisit, query: Annotated[Query, Depends()]) -> Response:
    submissions = visit.submissions
    view = ledger_of(visit).classes[submissions.assignment.name].view(query)
    unmatched, queued = submissions.gradebook.hand_ins.unmatched(), len(submissions.queue)
    links = _links(visit, view.found.values)
    return staff_page(visit, "class.html", view=view, query=query, links=links, unmatched=unmatched, queued=queued)


@router.get("/staff/report")
def class_report(visit: StaffVisit) -> Response:
    summary = visit.submissions.operations.summary()
    bugs, links = shared_bugs(summary, visit.submissions.gradebook), _links(visit, summary.grades)
    return staff_page(visit, "report.html", summary=summary, bugs=bugs, links=links, now=datetime.now(UTC))


@router.get("/staff/grades.csv")
def grades(visit: StaffVisit) -> Response:
    return attachment("grades.csv", csv_bytes(visit.submissions.operations.summary().rows()))


@router.get("/staff/feedback.zip")
def feedback(visit: StaffVisit) -> Response:
    operations = visit.submissions.operations
    return attachment("feedback.zip", feedback_zip(operations, operations.grades())[0])


@router.get("/staff/downloads")
def downloads_page(visit: StaffVisit) -> Response:
    return staff_page(visit, "downloads.html")


@router.get("/staff/student")
def student_page(visit: StaffVisit, id: str) -> Response:
    operations, course, now = visit.submissions.operations, visit.course, datetime.now(UTC)
    table = ledger_of(visit).classes[operations.assignment.name]
    if not (found := operations.grades(id)):
        fits = table.view(Query(id)).found.values
        only = f"/student?{urlencode({'id': fits[0].student.id})}" if len(fits) == 1 else ""
        return go_to(visit.request, "/staff" + (only or f"?{urlencode({'q': id})}"))
    [grade], attempts = found, operations.attempts(id)
    grade.flags = table.flags(id)
    held = (operations.gradebook.in_force(kind, id) for kind in ("extension", "excusal"))
    return staff_page(
        visit,
        "student.html",
        grade=grade,
        due=operations.cost(id, now).due,
        attempts=attempts,
        overrides=operations.overrides(id),
        rulings=[each[id] for each in (*held, course.book.in_force("drop", id)) if each],
        answers=[answer for each in operations.assignment.questions for answer in reversed(answers_of(grade, each))],
        standing=standing(course, id, now),
        seen=seen(attempts),
        titles=mistake_titles(operations.assignment),
        **history_of(course, id),
    )


@router.get("/staff/student/report")
def student_report(visit: StaffVisit, id: str) -> Response:
    grade, settings = _grade(visit, id), visit.submissions.assignment.settings
    if not grade.result:
        raise Refusal(HTTPStatus.NOT_FOUND, f"There is no report: {grade.cause}.")
    [report] = feedback_for([grade], visit.submissions.gradebook)
    text = html.render(report, cover_of(grade, settings.title, settings.zone))
    return HTMLResponse(text.encode(errors="replace"), headers=HEADERS)


@router.get("/staff/marking")
def marking_page(visit: StaffVisit, question: str = "", id: str = "", answer: str = "", after: str = "") -> Response:
    """With no `id`, it leads to the next student after this one whose answer waits, and from the last to the first."""
    operations, marker = visit.submissions.operations, visit.holder.name
    table = ledger_of(visit).classes[operations.assignment.name]
    unmarked = table.unmarked()
    try:
        chosen = find_question(operations, question or max(unmarked, key=lambda it: bool(unmarked[it]), default=""))
    except UnusableInput as error:
        raise Refusal(HTTPStatus.NOT_FOUND, "This assignment has no such question for a person to mark.") from error
    if not id and (student := table.next_unmarked(chosen.id, after, marker)):
        query = {"question": chosen.id, "id": student}
        query |= {"done": done} if (done := visit.request.query_params.get("done")) else {}
        return go_to(visit.request, f"/staff/marking?{urlencode(query)}")
    answers = answers_of(_grade(visit, id), chosen) if id else []
    shown = max(reversed(answers), key=lambda it: (it.code == answer, it.is_needed, not it.mark), default=None)
    contents = _contents(visit, shown, answers) if shown else {}
    others = table.open_answer(chosen.id, id, marker)
    return staff_page(visit, "marking.html", question=chosen, answer=shown, left=unmarked, others=others, **contents)


def _contents(visit: Visit, answer: Answer, theirs: list[Answer]) -> dict[str, Any]:
    """Those of its files that can be shown on the page."""
    held = visit.submissions.operations.files(answer.attempt).documents(answer.question.file).items()
    texts = [printable(decode(data)) for path, data in held if suffix_of(path) in TEXTS and len(data) <= MAX_FILE_BYTES]
    pictures = {
        path: f"data:{kind};base64,{base64.b64encode(data).decode()}"
        for path, data in held
        if (kind := _PICTURES.get(suffix_of(path)))
    }
    return {"texts": texts, "pictures": pictures, "notes": list(notes_on(answer, theirs, visit.submissions.operations))}


def _links(visit: Visit, grades: list[Grade]) -> dict[str, str]:
    root = root_of(visit.request)
    return {each.student.id: f"{root}/staff/student?{urlencode({'id': each.student.id})}" for each in grades}


def _grade(visit: Visit, student: str) -> Grade:
    if found := visit.submissions.operations.grades(student):
        return found[0]
    raise Refusal(HTTPStatus.NOT_FOUND, "No student has that id.")
