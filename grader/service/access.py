"""Who is asking: by a bearer token for the API, and by a cookie for the pages."""

import hmac
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from typing import Annotated

from fastapi import Depends, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from grader.classroom.assignment import Assignment
from grader.classroom.tokens import digest
from grader.gradebook import Gradebook
from grader.gradebook.records import Holder
from grader.service.submissions import Refusal, Submissions
from grader.submission.record import MAX_DOCUMENTS

SIGN_IN_LASTS = timedelta(days=1)
UNKNOWN_TOKEN = "That token is not one of this assignment's, or it was revoked. Ask your instructor for yours."
_MAX_FIELDS = 100


async def _submissions(request: Request) -> Submissions:
    submissions: Submissions = request.app.state.submissions
    return submissions


TheSubmissions = Annotated[Submissions, Depends(_submissions)]
_Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def _bearer(request: Request, submissions: TheSubmissions, credentials: _Credentials) -> Holder:
    holder = submissions.gradebook.tokens.holder(digest(credentials.credentials)) if credentials else None
    if holder is None:
        problem = UNKNOWN_TOKEN if credentials else "Send your token in the header `Authorization: Bearer TOKEN`."
        raise Refusal(HTTPStatus.UNAUTHORIZED, problem, {"WWW-Authenticate": "Bearer"})
    request.state.holder = holder
    return holder


Bearer = Annotated[Holder, Depends(_bearer)]


class NotSignedIn(Exception):
    """Answered with the way to the sign-in page."""


@dataclass(frozen=True)
class Visit:
    """A signed-in person's request for a page."""

    request: Request
    submissions: Submissions
    holder: Holder
    csrf: str  # Every form carries it back.


class Cookie:
    """Names a sign-in that the server keeps, which ends on signing out, after a day, or with its token."""

    def __init__(self, assignment: Assignment, book: Gradebook) -> None:
        # Browsers share cookies between ports, so each assignment's has its own name.
        self._name = f"gdgrade_{assignment.derived('cookie name')[:8]}"
        self._sign_ins, self._server = book.sign_ins, assignment.settings.server or ""

    def begin(self, request: Request, response: Response, token: str) -> None:
        if self._name in request.cookies:
            self._sign_ins.end(self._digest(request))
        value, now = secrets.token_urlsafe(32), datetime.now(UTC)
        self._sign_ins.begin(digest(value), digest(token), now, now + SIGN_IN_LASTS)
        secure = request.url.scheme == "https" or self._server.startswith(f"https://{request.url.netloc}")
        response.set_cookie(self._name, value, secure=secure, httponly=True, samesite="lax")

    def token_digest(self, request: Request) -> str:
        if (found := self._sign_ins.token(self._digest(request), datetime.now(UTC))) is None:
            raise NotSignedIn
        return found

    def end(self, request: Request, response: Response) -> None:
        self._sign_ins.end(self._digest(request))
        response.delete_cookie(self._name)

    def _digest(self, request: Request) -> str:
        return digest(request.cookies.get(self._name, ""))


def _visit(request: Request, submissions: TheSubmissions) -> Visit:
    assignment = submissions.assignment
    token_digest = Cookie(assignment, submissions.gradebook).token_digest(request)
    holder = submissions.gradebook.tokens.holder(token_digest)
    if holder is None:
        raise NotSignedIn
    request.state.holder = holder
    return Visit(request, submissions, holder, assignment.derived(f"form:{token_digest}"))


AnyVisit = Annotated[Visit, Depends(_visit)]


async def _learner(visit: AnyVisit) -> Visit:
    if visit.holder.is_staff:
        raise Refusal(HTTPStatus.FORBIDDEN, "This page is for students. To try it, sign in with a student's token.")
    return visit


async def _staff(visit: AnyVisit) -> Visit:
    if not visit.holder.is_staff:
        raise Refusal(HTTPStatus.FORBIDDEN, "This page is for staff.")
    return visit


LearnerVisit = Annotated[Visit, Depends(_learner)]
StaffVisit = Annotated[Visit, Depends(_staff)]


async def _chosen_files(visit: LearnerVisit) -> list[tuple[str, bytes]]:
    """Ask for these before the form, which is read only once, and otherwise takes no files."""
    form = await visit.request.form(max_files=MAX_DOCUMENTS, max_fields=_MAX_FIELDS)
    files = (each for each in form.getlist("files") if not isinstance(each, str))
    return [(each.filename, await each.read()) for each in files if each.filename]


ChosenFiles = Annotated[list[tuple[str, bytes]], Depends(_chosen_files)]


async def _form(request: Request) -> dict[str, str]:
    """Browsers say where a request comes from, which protects the sign-in form too."""
    if request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
        raise Refusal(HTTPStatus.FORBIDDEN, "That form came from another site, so nothing was done.")
    async with request.form(max_files=0, max_fields=_MAX_FIELDS) as form:
        return {name: value for name, value in form.items() if isinstance(value, str)}


OpenForm = Annotated[dict[str, str], Depends(_form)]


async def _signed_form(visit: AnyVisit, form: OpenForm) -> dict[str, str]:
    if not hmac.compare_digest(form.get("csrf", "").encode(errors="replace"), visit.csrf.encode()):
        raise Refusal(HTTPStatus.FORBIDDEN, "That form is from another sign-in, so nothing was done. Reload its page.")
    return form


SignedForm = Annotated[dict[str, str], Depends(_signed_form)]
