"""A wheel of the gdgrade that is running, made without a network or a build tool."""

import io
import zipfile
from base64 import urlsafe_b64encode
from collections.abc import Iterator, Mapping
from hashlib import sha256
from importlib.metadata import distribution
from pathlib import Path

import grader
from grader.course import MATERIALS

WHEEL_NAME = f"gdgrade-{grader.__version__}-py3-none-any.whl"

_INFO = f"gdgrade-{grader.__version__}.dist-info"
_TAGS = b"Wheel-Version: 1.0\nGenerator: gdgrade\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def build_wheel() -> bytes:
    files = dict(files_under(Path(grader.__file__).parent, "grader")) | dict(files_under(MATERIALS, "grader/exercises"))
    for name in ("METADATA", "entry_points.txt"):
        files[f"{_INFO}/{name}"] = (distribution("gdgrade").read_text(name) or "").encode()
    files[f"{_INFO}/WHEEL"] = _TAGS
    record = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in sorted(files.items())]
    files[f"{_INFO}/RECORD"] = "".join([*record, f"{_INFO}/RECORD,,\n"]).encode()
    return zipped(files)


def files_under(folder: Path, prefix: str) -> Iterator[tuple[str, bytes]]:
    """Each file's name below `prefix`, and its contents. Caches and hidden files stay behind."""
    for path in folder.rglob("*"):
        inside = path.relative_to(folder)
        if path.is_file() and not any(part.startswith((".", "__pycache__")) for part in inside.parts):
            yield f"{prefix}/{inside.as_posix()}", path.read_bytes()


def zipped(files: Mapping[str, bytes]) -> bytes:
    """The same files always give the same bytes. Scripts are executable."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in sorted(files.items()):
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3  # Unix, without which the mode is ignored.
            entry.external_attr = (0o100755 if data.startswith(b"#!") else 0o100644) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _digest(data: bytes) -> str:
    return urlsafe_b64encode(sha256(data).digest()).rstrip(b"=").decode()
