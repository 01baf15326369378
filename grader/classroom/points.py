"""Points as JSON, and the public table in which `start` finds a student's."""

import hashlib
import json
import unicodedata
from collections.abc import Mapping
from typing import Any

from grader.maths.example import Points

TABLE = "points.json"
TABLE_FORMAT = 1


def points_from(stored: Mapping[str, Any]) -> Points:
    return Points(tuple(stored["x"]), tuple(stored["y"]), stored["w"], stored["b"], stored["learning_rate"])


def public_table(salt: str, points_by_name: Mapping[str, Points]) -> str:
    """The names, which are ids and emails, appear only as salted hashes, in an order that tells nothing."""
    table = {_hashed(salt, name): vars(points) for name, points in points_by_name.items()}
    return json.dumps({"format": TABLE_FORMAT, "salt": salt, "points": dict(sorted(table.items()))}) + "\n"


def look_up(table: bytes, name: str) -> Points | None:
    fields = json.loads(table)
    found = fields["points"].get(_hashed(fields["salt"], name))
    return points_from(found) if found else None


def _hashed(salt: str, name: str) -> str:
    plain = unicodedata.normalize("NFKC", name).strip().casefold()
    return hashlib.sha256(f"{salt}:{plain}".encode(errors="replace")).hexdigest()[:24]
