"""Who is asking: by a bearer token for the API, and by a cookie for the pages."""

import hmac
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from typing import Annotated, NamedTuple

from fastapi import Depends, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from grader.classroom.course import Course
from grader.classroom.tokens import digest
from grader.gradebook.records import Holder
from grader.service.course import Service
from grader.service.submissions import Refusal, Submissions
from grader.submission.record import MAX_DOCUMENTS

SIGN_IN_LASTS = timedelta(days=1)
UNKNOWN_TOKEN = "That token is not known here, or it was revoked. Ask your instructor for yours."
NAME = "assignment_name"  # In a course, the first part of a path.
_MAX_FIELDS = 100


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


TheService = Annotated[Service, Depends(_service)]
_Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def _addressed(request: Request, service: Service, holder: Holder, otherwise: str | None = None) -> Submissions:
    """Every way to an assignment leads through here, and only after the person is known."""
    course = service.live.last
    name = course.names[0] if course.is_single else request.path_params.get(NAME, otherwise)
    if name is None:
        raise Refusal(HTTPStatus.NOT_FOUND, "This is a course's address. Add the assignment's name, as in /hw1.")
    submissions = service.submissions(holder, name)
    request.state.assignment = name
    return submissions


class Caller(NamedTuple):
    """Of the API."""

    holder: Holder
    submissions: Submissions


def _caller(request: Request, service: TheService, credentials: _Credentials) -> Caller:
    tokens, sent = service.live.now().tokens, digest(credentials.credentials if credentials else "")
    if (holder := tokens.holder(sent)) is None:
        problem = UNKNOWN_TOKEN if credentials else "Send your token in the header `Authorization: Bearer TOKEN`."
        raise Refusal(HTTPStatus.UNAUTHORIZED, problem, {"WWW-Authenticate": "Bearer"})
    request.state.holder = holder
    # A handout from before its assignment joined the course has the address without a name.
    first = None if NAME in request.path_params or service.live.last.is_single else tokens.first_for(sent)
    return Caller(holder, _addressed(request, service, holder, first))


Bearer = Annotated[Caller, Depends(_caller)]


class NotSignedIn(Exception):
    """Answered with the way to the sign-in page."""


@dataclass(frozen=True)
class CourseVisit:
    """A signed-in person's request for a page."""

    request: Request
    service: Service
    course: Course
    holder: Holder
    csrf: str  # Every form carries it back.


@dataclass(frozen=True)
class Visit(CourseVisit):
    """For a page of one assignment."""

    submissions: Submissions


class Cookie:
    """Names a sign-in that the server keeps, which ends on signing out, after a day, or with its token."""

    def __init__(self, course: Course) -> None:
        # Browsers share cookies between ports, so each course's has its own name.
        self._name = f"gdgrade_{course.derived('cookie name')[:8]}"
        self._sign_ins, self._server = course.book.sign_ins, course.settings.server or ""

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


def _course_visit(request: Request, service: TheService) -> CourseVisit:
    course = service.live.now()
    token_digest = Cookie(course).token_digest(request)
    if (holder := course.tokens.holder(token_digest)) is None:
        raise NotSignedIn
    request.state.holder = holder
    request.state.visit = visit = CourseVisit(request, service, course, holder, course.derived(f"form:{token_digest}"))
    return visit


AnyCourseVisit = Annotated[CourseVisit, Depends(_course_visit)]


def _visit(visit: AnyCourseVisit) -> Visit:
    return Visit(**vars(visit), submissions=_addressed(visit.request, visit.service, visit.holder))


AnyVisit = Annotated[Visit, Depends(_visit)]


async def _learner(visit: AnyVisit) -> Visit:
    if visit.holder.is_staff:
        raise Refusal(HTTPStatus.FORBIDDEN, "This page is for students. To try it, sign in with a student's token.")
    return visit


async def _course_staff(visit: AnyCourseVisit) -> CourseVisit:
    if not visit.holder.is_staff:
        raise Refusal(HTTPStatus.FORBIDDEN, "This page is for staff.")
    return visit


StaffCourseVisit = Annotated[CourseVisit, Depends(_course_staff)]


async def _staff(_: StaffCourseVisit, visit: AnyVisit) -> Visit:
    return visit


LearnerVisit = Annotated[Visit, Depends(_learner)]
StaffVisit = Annotated[Visit, Depends(_staff)]


async def _chosen_files(visit: LearnerVisit) -> list[tuple[str, bytes]]:
    """Ask for these before the form, which is read only once, and otherwise takes no files."""
    async with visit.request.form(max_files=MAX_DOCUMENTS, max_fields=_MAX_FIELDS) as form:
        files = (each for each in form.getlist("files") if not isinstance(each, str))
        return [(each.filename, await each.read()) for each in files if each.filename]


ChosenFiles = Annotated[list[tuple[str, bytes]], Depends(_chosen_files)]


async def _form(request: Request) -> dict[str, str]:
    """Browsers say where a request comes from, which protects the sign-in form too."""
    if request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
        raise Refusal(HTTPStatus.FORBIDDEN, "That form came from another site, so nothing was done.")
    form = await request.form(max_files=0, max_fields=_MAX_FIELDS)
    return {name: value for name, value in form.items() if isinstance(value, str)}


OpenForm = Annotated[dict[str, str], Depends(_form)]


async def _signed_form(visit: AnyCourseVisit, form: OpenForm) -> dict[str, str]:
    if not hmac.compare_digest(form.get("csrf", "").encode(errors="replace"), visit.csrf.encode()):
        raise Refusal(HTTPStatus.FORBIDDEN, "That form is from another sign-in, so nothing was done. Reload its page.")
    return form


SignedForm = Annotated[dict[str, str], Depends(_signed_form)]
