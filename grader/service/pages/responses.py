"""Turning templates into responses, with the headers that keep a page to itself, and the pages that are open to all."""

from datetime import UTC, datetime
from http import HTTPStatus
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse, HTMLResponse, RedirectResponse

from grader.classroom.tokens import digest
from grader.render.html import environment_with
from grader.service.access import UNKNOWN_TOKEN, Cookie, OpenForm, SignedForm, TheSubmissions, Visit

TEMPLATES = environment_with(Path(__file__).with_name("templates"))
HEADERS = {
    # Styles are inline, in the plots too. Scripts never are.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; "
    "img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def root_of(request: Request) -> str:
    """The path under which the service is reached, such as /hw1. It is empty if the service has a host to itself."""
    return str(request.scope["root_path"])


def public_page(request: Request, template: str, status: int = HTTPStatus.OK, **context: Any) -> Response:
    text = TEMPLATES.get_template(template).render({"root": root_of(request), "visit": None} | context)
    return HTMLResponse(text.encode(errors="replace"), status, HEADERS)


def page(visit: Visit, template: str, status: int = HTTPStatus.OK, **context: Any) -> Response:
    assignment = visit.submissions.assignment
    zone = assignment.settings.zone or UTC

    def when(moment: datetime | None) -> str:
        return f"{moment.astimezone(zone):%a %d %b %Y, %H:%M:%S %Z}" if moment else "not known"

    return public_page(visit.request, template, status, visit=visit, assignment=assignment, when=when, **context)


def go_to(request: Request, path: str) -> Response:
    return RedirectResponse(root_of(request) + path, HTTPStatus.SEE_OTHER, HEADERS)


_UNSENT = "Your sign-in had ended, so nothing was saved or handed in. Sign in, open that page, and send it again."

router = APIRouter()


@router.get("/sign-in")
def sign_in_page(request: Request, submissions: TheSubmissions, unsent: bool = False) -> Response:
    return public_page(request, "sign_in.html", title=submissions.assignment.settings.title, error=unsent and _UNSENT)


@router.post("/sign-in")
def sign_in(request: Request, submissions: TheSubmissions, form: OpenForm) -> Response:
    token = form.get("token", "")
    if submissions.gradebook.tokens.holder(digest(token)) is None:
        title = submissions.assignment.settings.title
        return public_page(request, "sign_in.html", HTTPStatus.FORBIDDEN, title=title, error=UNKNOWN_TOKEN)
    response = go_to(request, "/")
    Cookie(submissions.assignment, submissions.gradebook).begin(request, response, token)
    return response


@router.post("/sign-out")
def sign_out(request: Request, submissions: TheSubmissions, _: SignedForm) -> Response:
    response = go_to(request, "/sign-in")
    Cookie(submissions.assignment, submissions.gradebook).end(request, response)
    return response


@router.get("/editor.js")
def editor_script() -> Response:
    path = Path(__file__).with_name("static") / "editor.js"
    return FileResponse(path, media_type="text/javascript", headers={"Cache-Control": "no-cache"})
