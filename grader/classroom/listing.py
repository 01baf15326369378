"""A table of students to find, sort and filter, in which one student's row can be replaced without the others."""

import re
import unicodedata
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Generic, TypeVar

from grader.lms.roster import Student
from grader.lms.table import heading_key

PAGE = 50

Value = TypeVar("Value")

# Unicode takes these for letters of their own, such as ø, ł and æ, and only their names say what they are made from.
_LATIN = re.compile(r"LATIN SMALL (?:LETTER|LIGATURE) (?:DOTLESS )?([A-Z]{1,2})(?: WITH .*)?")


@dataclass(slots=True)
class Row(Generic[Value]):
    student: Student
    value: Value
    numbers: Mapping[str, float | None]  # By column, to sort by.
    tags: Collection[Hashable]  # To filter and to count by.
    name: str = field(init=False)
    words: str = field(init=False)

    def __post_init__(self) -> None:
        student = self.student
        self.name = " ".join(map(plain, student.name.split()))
        aliases = (each.partition(":")[2] for each in student.aliases)
        self.words = " ".join(["", *map(plain, (student.id, student.name, student.email or "", *aliases)), ""])


@dataclass(frozen=True)
class Query:
    q: str = ""  # Each word is part of a name, an id or an email.
    show: str = ""  # A tag.
    sort: str = "id"  # A column, with a minus for the highest first.
    page: int = 1


@dataclass(frozen=True)
class Found(Generic[Value]):
    values: list[Value]  # Those on the page.
    count: int
    page: int
    pages: int


class Listing(Generic[Value]):
    def __init__(self) -> None:
        self.rows: dict[str, Row[Value]] = {}
        self.tagged: defaultdict[Hashable, list[str]] = defaultdict(list)  # Ids, in order. None tags everyone.

    def put(self, student: str, row: Row[Value] | None) -> None:
        old = self.rows.pop(student, None)
        for tag in {None, *old.tags} if old else ():
            del self.tagged[tag][bisect_left(self.tagged[tag], student)]
            if not self.tagged[tag]:
                del self.tagged[tag]
        if row:
            self.rows[student] = row
            for tag in {None, *row.tags}:
                insort(self.tagged[tag], student)

    def count(self, tag: Hashable) -> int:
        return len(self.tagged.get(tag, ()))

    def find(self, query: Query) -> Found[Value]:
        """Blanks come last either way round, and someone whose whole id or email was typed comes first."""
        rows = list(map(self.rows.__getitem__, self.tagged.get(query.show or None, ())))
        words = [word for word in map(plain, re.split(r"[\s,]+", query.q)) if word]
        for word in words:
            rows = [row for row in rows if word in row.words]
        column, is_falling = query.sort.removeprefix("-"), query.sort.startswith("-")
        if column == "id":
            rows = rows[::-1] if is_falling else rows
        else:
            keys: list[Any] = [row.name or None if column == "name" else row.numbers.get(column) for row in rows]
            order = [place for place, key in enumerate(keys) if key is not None]
            order.sort(key=keys.__getitem__, reverse=is_falling)
            rows = [rows[place] for place in order] + [row for row, key in zip(rows, keys, strict=True) if key is None]
        if words:
            whole = f" {''.join(words)} "
            rows.sort(key=lambda row: whole not in row.words)
        pages = max(1, -(-len(rows) // PAGE))
        page = min(max(query.page, 1), pages)
        return Found([row.value for row in rows[(page - 1) * PAGE : page * PAGE]], len(rows), page, pages)


def plain(text: str) -> str:
    """Letters and digits, without case or accents."""
    key = heading_key(text)
    return key if key.isascii() else "".join(map(_base_of, key))


@cache
def _base_of(letter: str) -> str:
    match = _LATIN.fullmatch(unicodedata.name(letter, ""))
    return match[1].lower() if match else letter
