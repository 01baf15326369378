"""The staff's pages of the whole course: the term's table, the roster and tokens, export, and the history."""

from datetime import UTC, datetime
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Depends, Response
from pydantic import AwareDatetime

from grader.classroom.listing import Query
from grader.classroom.term import term_table
from grader.lms.table import csv_bytes
from grader.service.access import StaffCourseVisit
from grader.service.pages.staff.frame import MOST_EFFECTS, attachment, history_of, ledger_of, staff_page
from grader.service.submissions import Refusal, typed_number

router = APIRouter()


@router.get("/staff/term")
def term_page(visit: StaffCourseVisit, query: Annotated[Query, Depends()], zeros: bool = False) -> Response:
    found, filters, weights = ledger_of(visit).terms[zeros].view(query, datetime.now(UTC))
    return staff_page(visit, "term.html", query=query, zeros=zeros, found=found, filters=filters, weights=weights)


@router.get("/staff/term.csv")
def term_file(visit: StaffCourseVisit, zeros: bool = False) -> Response:
    return attachment("term.csv", csv_bytes(term_table(visit.course, datetime.now(UTC), zeros).rows()))


@router.get("/staff/people")
def people_page(visit: StaffCourseVisit) -> Response:
    nonces = visit.course.book.tokens.nonces(only_staff=True)
    staff = {each: not nonces[each] for each in sorted(nonces, key=lambda each: each.name)}
    return staff_page(visit, "people.html", staff=staff)


@router.get("/staff/export")
def export_page(visit: StaffCourseVisit) -> Response:
    titles = {name: each.assignment.settings.title for name, each in visit.course.all().items()}
    return staff_page(visit, "export.html", titles=titles)


@router.get("/staff/history")
def history_page(visit: StaffCourseVisit, student: str | None = None, before: AwareDatetime | None = None) -> Response:
    return staff_page(visit, "history.html", student=student, **history_of(visit.course, student, before))


@router.get("/staff/history/{id}")
def entry_page(visit: StaffCourseVisit, id: str, assignment: str = "", whole: bool = False) -> Response:
    course = visit.course
    book = course.operations(assignment).gradebook if assignment in course.names else course.book
    if entry := book.history.entry(typed_number(id) or 0, None if whole else MOST_EFFECTS):
        return staff_page(visit, "entry.html", entry=entry, is_cut=not whole and len(entry.effects) == MOST_EFFECTS)
    raise Refusal(HTTPStatus.NOT_FOUND, "The history has no such entry.")
