"""The pages' scripts and styles. A browser keeps them until any one changes."""

import gzip
import logging
from functools import cache
from http import HTTPStatus
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, Response

from grader import npm
from grader.errors import UnusableInput
from grader.learner.assets import EDITOR, Assets, assets_with

_TYPES = {".js": "text/javascript", ".css": "text/css"}

_log = logging.getLogger(__name__)
router = APIRouter()


def fetch_editor() -> None:
    """Without it the pages do all the same in a plain text box, so a server with no network still starts."""
    try:
        npm.fetch(list(EDITOR), "the editor")
    except UnusableInput as error:
        cause = f"{error} Until the next start with it, students type in a plain text box."
        _log.warning("editor not fetched", extra={"fields": {"cause": cause}})


@cache
def assets() -> Assets:
    return assets_with(Path(__file__).with_name("static"))


def address_of(name: str) -> str:
    """For templates, which put it after `course_root`."""
    return f"static/{assets().version}/{name}"


@router.get("/static/{version}/{name}")
def asset(request: Request, version: str, name: str) -> Response:
    if name not in assets().files:
        raise HTTPException(HTTPStatus.NOT_FOUND)
    lasts = "public, max-age=31536000, immutable" if version == assets().version else "no-store"
    headers = {"Cache-Control": lasts, "Vary": "Accept-Encoding", "X-Content-Type-Options": "nosniff"}
    if "gzip" in request.headers.get("Accept-Encoding", ""):
        return Response(_zipped(name), 200, headers | {"Content-Encoding": "gzip"}, _TYPES[Path(name).suffix])
    return Response(assets().files[name], 200, headers, _TYPES[Path(name).suffix])


@cache
def _zipped(name: str) -> bytes:
    return gzip.compress(assets().files[name], 6)
