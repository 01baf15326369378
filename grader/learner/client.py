"""The learner's side of the API. It needs no extra, and uses urllib because httpx takes longer to load than to mark."""

import base64
import json
import os
import ssl
import time
from collections.abc import Callable
from dataclasses import fields
from http import HTTPStatus
from http.client import HTTPException
from typing import Any, NamedTuple, TypeVar
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import BaseHandler, HTTPRedirectHandler, HTTPSHandler, ProxyHandler, Request, build_opener

from grader.errors import GraderFailure, UnusableInput
from grader.report import Check, ExerciseReport, Note, Report, SourceLine
from grader.text import is_loopback, printable, shortened

RETRY_PAUSES = (0.5, 1, 2, 4, 8)  # Long enough for a server to restart.
POLL_SECONDS = 20  # Shorter than proxies allow an answer to take.

_Record = TypeVar("_Record", SourceLine, Check, Note, ExerciseReport, Report)


class Receipt(NamedTuple):
    id: int
    student: str
    attempt: int
    is_new: bool
    kept: list[str]


class _NoRedirects(HTTPRedirectHandler):
    """urllib would take the token along to wherever it is sent."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


class Client:
    """`say` is told of each retry."""

    def __init__(self, server: str, token: str, say: Callable[[str], None], allow_http: bool = False) -> None:
        self._server, self._token, self._say = server.strip().rstrip("/"), token.strip(), say
        scheme, host = _scheme_and_host(self._server)
        if scheme == "http" and not (allow_http or is_loopback(host)):
            raise UnusableInput(
                f"{self._server} is not encrypted, so others could read your token. Use its https:// address, "
                "or pass --allow-http on a network that you trust."
            )
        if not (self._token.isascii() and self._token.replace("_", "").isalnum()):
            raise UnusableInput("That is not a token. Copy only the part that starts with gdg_, with no quotes.")
        handlers: list[BaseHandler] = [_NoRedirects(), ProxyHandler({} if is_loopback(host) else None)]
        handlers.append(
            HTTPSHandler(context=_trust() if scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
        )
        self._opener = build_opener(*handlers)

    def hand_in(self, files: dict[str, bytes]) -> Receipt:
        texts, others = {}, {}
        for name, data in files.items():
            try:
                texts[name] = data.decode()
            except UnicodeDecodeError:  # Sent as it is, so that it is marked exactly as `check` marks it.
                others[name] = base64.b64encode(data).decode()
        body = json.dumps({"files": texts, "files_base64": others, "whole": True}, ensure_ascii=False).encode()
        headers = {"Content-Type": "application/json", "Idempotency-Key": os.urandom(16).hex()}
        answer = self._ask("/api/submissions", body, headers)
        return Receipt(answer["id"], answer["student"], answer["attempt"], answer["new"], answer["kept"])

    def report(self, receipt: Receipt, seconds: float) -> Report:
        give_up = time.monotonic() + seconds
        while (left := give_up - time.monotonic()) > 0:
            asked = time.monotonic()
            answer = self._ask(f"/api/submissions/{receipt.id}?wait={min(left, POLL_SECONDS):.2f}")
            if answer["status"] == "graded":
                return _report(answer["report"])
            if answer["problem"]:
                raise GraderFailure(printable(answer["problem"]))
            time.sleep(max(0, asked + 1 - time.monotonic()))  # A server that is stopping answers at once.
        raise GraderFailure(
            f"Your work is stored, but was not marked within {seconds:g} s. "
            "Run this again later for the feedback: unchanged work uses no attempt."
        )

    def _ask(self, path: str, body: bytes | None = None, headers: dict[str, str] | None = None) -> dict[str, Any]:
        request = Request(self._server + path, body, {"Authorization": f"Bearer {self._token}", **(headers or {})})
        pauses = iter(RETRY_PAUSES)
        while True:
            try:
                with self._opener.open(request, timeout=POLL_SECONDS + 20) as response:
                    return self._fields(response.read())
            except HTTPError as error:
                cause = _explanation(error)
                if error.code < HTTPStatus.INTERNAL_SERVER_ERROR:
                    raise UnusableInput(f"{self._server} refused: {cause}") from error
            except (OSError, HTTPException) as error:
                reason = getattr(error, "reason", error)
                cause = printable(str(reason))
                if isinstance(reason, ssl.SSLCertVerificationError):
                    raise UnusableInput(f"{self._server} is not trusted: {cause}. Tell your instructor.") from error
            if (pause := next(pauses, None)) is None:
                state = "may not have arrived" if body else "is stored"
                raise GraderFailure(
                    f"{self._server} is not available ({cause}). Your work {state}. "
                    "Run this again later: unchanged work uses no further attempt."
                )
            self._say(f"{self._server} is not available ({cause}). Trying again in {pause:g} s.")
            time.sleep(pause)

    def _fields(self, body: bytes) -> dict[str, Any]:
        try:
            answer = dict(json.loads(body))
            answer["id"], answer["attempt"]
        except (ValueError, TypeError, KeyError) as error:
            raise UnusableInput(f"{self._server} did not answer as gdgrade does. Check the address.") from error
        return answer


def _scheme_and_host(server: str) -> tuple[str, str]:
    try:
        parts = urlsplit(server)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and " " not in server:
            return parts.scheme, parts.hostname
    except ValueError:
        pass
    raise UnusableInput(f"{server!r} is not a server's address. Give one such as https://grader.example.edu")


def _trust() -> ssl.SSLContext:
    """The system's authorities, and certifi's too, since Python on macOS comes with none."""
    import certifi

    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    return context


def _explanation(error: HTTPError) -> str:
    try:
        with error:
            detail = str(json.loads(error.read())["detail"])
    except (ValueError, TypeError, KeyError, OSError, HTTPException):
        moved = error.headers.get("Location")
        detail = f"{error.code} {error.reason}" + (f", to {moved}. Check the address." if moved else "")
    return printable(shortened(detail, 500))


def _report(report: dict[str, Any]) -> Report:
    exercises = [
        _record(ExerciseReport, each, checks=list(map(_check, each["checks"])), notes=_notes(each))
        for each in report["exercises"]
    ]
    return _record(Report, report, exercises=exercises, notes=_notes(report))


def _check(check: dict[str, Any]) -> Check:
    return _record(Check, check, excerpt=[_record(SourceLine, line) for line in check.get("excerpt", ())])


def _notes(holder: dict[str, Any]) -> list[Note]:
    return [_record(Note, note) for note in holder["notes"]]


def _record(kind: type[_Record], given: dict[str, Any], **parts: Any) -> _Record:
    """A later server may send more fields."""
    return kind(**{each.name: given[each.name] for each in fields(kind) if each.name in given} | parts)
