"""The pages' scripts and styles, with CodeMirror's modules among them. A browser keeps them until any one changes."""

import gzip
import hashlib
import logging
import re
from functools import cache
from http import HTTPStatus
from pathlib import Path
from typing import NamedTuple

from fastapi import APIRouter, HTTPException, Request, Response

from grader import npm
from grader.errors import UnusableInput

_HERE = Path(__file__).parent
_PINS = (line.split() for line in (_HERE / "editor_packages.txt").read_text().splitlines() if line[0] != "#")
EDITOR = {npm.Package(name, version, integrity): module for name, version, module, integrity in _PINS}
_IMPORT = re.compile(r"""(?m)^((?:import|export) .* from )['"]([^.'"][^'"]*)['"]""")
_TYPES = {".js": "text/javascript", ".css": "text/css"}

_log = logging.getLogger(__name__)
router = APIRouter()


class Assets(NamedTuple):
    version: str
    files: dict[str, bytes]
    has_editor: bool


def fetch_editor() -> None:
    """Without it the pages do all the same in a plain text box, so a server with no network still starts."""
    try:
        npm.fetch(list(EDITOR), "the editor")
    except UnusableInput as error:
        cause = f"{error} Until the next start with it, students type in a plain text box."
        _log.warning("editor not fetched", extra={"fields": {"cause": cause}})


@cache
def assets() -> Assets:
    """Imports of packages are turned into paths here, since an import map would be an inline script."""
    paths = {path.name: path for path in sorted((_HERE / "static").iterdir()) if path.suffix in _TYPES}
    if has_editor := all(each.folder.is_dir() for each in EDITOR):
        paths |= {_file_of(each.name): each.folder / module for each, module in EDITOR.items()}
    texts = {name: path.read_text(encoding="utf-8") for name, path in paths.items()}
    files = {
        name: _IMPORT.sub(lambda each: f'{each[1]}"./{_file_of(each[2])}"', text).encode()
        for name, text in texts.items()
    }
    return Assets(hashlib.sha256(b"".join(files.values())).hexdigest()[:12], files, has_editor)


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


def _file_of(package: str) -> str:
    return f"npm-{package.lstrip('@').replace('/', '-')}.js"
