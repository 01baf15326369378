"""What every staff page has: tabs, addresses, news of what was just done, and the server's view of the class."""

import re
from datetime import datetime
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, urlencode

from fastapi import Response

from grader.classroom.actions import shown
from grader.classroom.course import Course
from grader.classroom.ledger import Ledger
from grader.gradebook.history import Entry
from grader.lms.table import MAX_BYTES
from grader.service.access import CourseVisit, Visit
from grader.service.course import MAX_UPLOAD_BYTES
from grader.service.pages.responses import HEADERS, TEMPLATES, page
from grader.service.pages.staff.pending import Waiting

HISTORY_PAGE = 30
MOST_EFFECTS = 100  # Shown until all are asked for.

# Messages are written for the commands, whose options are fields here.
_IN_PAGE_WORDS = {
    "--roster FILE": "a roster",
    "(?<=a )--roster": "roster",
    "--roster": "the roster",
    "grade it again with --times": "upload it again with the times",
    "--times": "the times",
    "--id-column": "“Column of ids”",
    r"--column \S+=HEADING": "“Column to fill”, for one assignment at a time",
    "--column": "“Column to fill”",
    "--out-of": "“Scale to this maximum”",
    "add --anyway": "tick “It belongs to this assignment”",
    "run gdgrade regrade": "it is being marked again",
    r" Run: gdgrade grade .* --out results": "",
    "what `gdgrade grade` has read": "a download",
}


def in_page_words(text: str) -> str:
    for pattern, words in _IN_PAGE_WORDS.items():
        text = re.sub(pattern, words, text)
    return text


TEMPLATES.filters.update(in_page_words=in_page_words, combined=dict.__or__, shown=shown)


def ledger_of(visit: CourseVisit) -> Ledger:
    """A change of settings gives a new Course, and so a new ledger."""
    state = visit.request.app.state
    ledger: Ledger | None = getattr(state, "ledger", None)
    if ledger is None or ledger.course is not visit.course:
        ledger = state.ledger = Ledger(visit.course)
    return ledger


def waiting_of(visit: CourseVisit) -> Waiting:
    waiting: Waiting = visit.request.app.state.waiting
    return waiting


def staff_page(visit: CourseVisit, template: str, status: int = HTTPStatus.OK, **context: Any) -> Response:
    course, request, top = visit.course, visit.request, visit.request.scope["root_path"]
    name = visit.submissions.assignment.name if isinstance(visit, Visit) else ""
    query = {key: value for key, value in request.query_params.items() if key != "done"}
    path = request.scope["path"]
    here = quote(path if path.startswith(f"{top}/") else top + path)  # A proxy may keep the course's part, or strip it.

    def root_for(assignment: str) -> str:
        return top if course.is_single else f"{top}/{assignment}"

    def student_address(student: str, assignment: str = "") -> str:
        root = root_for(assignment or name or next(iter(course.names), ""))
        return f"{root}/staff/student?{urlencode({'id': student})}"

    def with_query(**changes: object) -> str:
        return f"{here}?{urlencode({key: value for key, value in (query | changes).items() if value})}".rstrip("?")

    tabs = {}
    if own := name or (course.is_single and course.names[0]):
        tabs["Class"] = f"{root_for(own)}/staff"
        tabs |= {"Marking": f"{root_for(own)}/staff/marking"} if course.operations(own).assignment.questions else {}
        tabs["Upload and regrade"] = f"{root_for(own)}/staff/downloads"
    else:
        tabs["Assignments"] = f"{top}/"
    tabs |= {} if course.is_single else {"Term": f"{top}/staff/term"}
    tabs |= {"Roster and tokens": f"{top}/staff/people", "Export": f"{top}/staff/export"}
    tabs["History"] = f"{top}/staff/history"
    done = waiting_of(visit).get(request.query_params.get("done", ""), visit.holder.name)
    frame = {
        "tabs": tabs,
        "here": here,
        "address": with_query(),
        "name": name,
        "is_single": course.is_single,
        "fault": visit.service.live.fault,
        "done": done if done and done.is_taken else None,
        "max_upload": MAX_UPLOAD_BYTES,
        "max_table": MAX_BYTES,
        "in_page_words": in_page_words,
        "root_for": root_for,
        "student_address": student_address,
        "with_query": with_query,
    }
    return page(visit, f"staff/{template}", status, **frame, **context)


def attachment(name: str, data: bytes) -> Response:
    """The name may be a user's own."""
    plain = re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)
    disposition = f'attachment; filename="{plain}"' + f"; filename*=UTF-8''{quote(name, safe='')}" * (plain != name)
    kind = "text/csv" if name.endswith(".csv") else "application/octet-stream"
    return Response(data, media_type=kind, headers=HEADERS | {"Content-Disposition": disposition})


def history_of(course: Course, student: str | None, before: datetime | None = None) -> dict[str, Any]:
    """A page of the entries of all the gradebooks, newest first, and where the next page begins."""
    books = {name: each.gradebook for name, each in course.all().items()}
    books |= {} if course.is_single else {"": course.book}
    entries: list[tuple[str, Entry]] = [
        (name, entry)
        for name, book in books.items()
        for entry in book.history.entries(HISTORY_PAGE + 1, before, student)
    ]
    entries.sort(key=lambda pair: pair[1].made_at, reverse=True)
    older = entries[HISTORY_PAGE - 1][1].made_at.isoformat() if entries[HISTORY_PAGE:] else None
    return {"entries": entries[:HISTORY_PAGE], "older": older}
