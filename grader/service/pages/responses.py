"""Turning templates into responses, with the headers that keep a page to itself."""

from datetime import UTC, datetime
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import quote

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from grader.learner.web import templates_with
from grader.service.access import NAME, CourseVisit, Visit
from grader.service.pages.assets import address_of

TEMPLATES = templates_with(Path(__file__).with_name("templates"))
TEMPLATES.globals.update(static=address_of, suffix="", is_graded=True)
HEADERS = {
    # Styles are inline, in the plots too. Scripts never are.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "style-src 'self' 'unsafe-inline'; img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def root_of(request: Request) -> str:
    """The path of the assignment that was asked for, or else the course's. It is empty if that has a host to itself."""
    name = request.path_params.get(NAME)
    return str(request.scope["root_path"]) + (f"/{quote(name, safe='')}" if name else "")


def public_page(request: Request, template: str, status: int = HTTPStatus.OK, **context: Any) -> Response:
    roots = {"root": root_of(request), "course_root": request.scope["root_path"]}
    text = TEMPLATES.get_template(template).render(roots | {"visit": None} | context)
    return HTMLResponse(text.encode(errors="replace"), status, HEADERS)


def page(visit: CourseVisit, template: str, status: int = HTTPStatus.OK, **context: Any) -> Response:
    assignment = visit.submissions.assignment if isinstance(visit, Visit) else None
    zone = (assignment or visit.course).settings.zone or UTC

    def when(moment: datetime | None) -> str:
        return f"{moment.astimezone(zone):%a %d %b %Y, %H:%M:%S %Z}" if moment else "not known"

    known = {"visit": visit, "course": visit.course, "assignment": assignment, "when": when}
    return public_page(visit.request, template, status, **known | context)


def go_to(request: Request, path: str) -> Response:
    return RedirectResponse(root_of(request) + path, HTTPStatus.SEE_OTHER, HEADERS)
