"""Who is in the class: one permanent id for each student, and the other identifiers that platforms know them by."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from grader.errors import UnusableInput, notify
from grader.lms.columns import Columns, listed, read_columns
from grader.lms.table import Row, heading_key
from grader.text import printable

MAX_ID_BYTES = 100

_UNSAFE = re.compile(r'[<>:"/\\|?*]|^[. ]|[. ]$|^$|^(con|prn|aux|nul|com\d|lpt\d) *(\.|$)', re.IGNORECASE)
_PLAINLY_WESTERN = re.compile("[ -~áâäçéëíîóôöúüýß]*", re.IGNORECASE)  # Windows-1250 has the same bytes for these.
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)


class Student(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str
    name: str
    email: str | None = None
    aliases: tuple[str, ...] = ()  # Each is "kind:value", such as "canvas:1042"; the kinds are columns.KINDS.
    group: str = ""  # The name of their team, for work that is handed in together.

    def known_as(self, kind: str) -> list[str]:
        return [alias.partition(":")[2] for alias in self.aliases if alias.startswith(f"{kind}:")]

    def tags(self) -> set[str]:
        """The aliases and the email, folded for comparison."""
        return {folded(alias) for alias in (*self.aliases, *([f"email:{self.email}"] if self.email else []))}

    def identifiers(self) -> set[tuple[str, str]]:
        """Each kind and folded value that they are known by. A permanent id that is no alias is of the kind `id`."""
        pairs = {(kind, value) for kind, _, value in (tag.partition(":") for tag in self.tags())}
        return pairs if folded(self.id) in {value for _, value in pairs} else pairs | {("id", folded(self.id))}

    @property
    def is_anonymous(self) -> bool:
        """Whether only a participant number is known, as in Moodle's blind marking."""
        return not self.name and not self.email and self.aliases == (f"moodle:{self.id}",)


class Directory:
    """Finds students in constant time. What fits two students finds neither."""

    def __init__(self, students: Iterable[Student]) -> None:
        self._by_id = {folded(student.id): student for student in students}
        self._by_alias: dict[str, Student | None] = {}
        for student in self:
            tags = student.tags()
            for key in tags | {tag.partition(":")[2] for tag in tags}:
                self._by_alias[key] = None if key in self._by_alias else student

    def __iter__(self) -> Iterator[Student]:
        return iter(self._by_id.values())

    def find(self, text: str) -> Student | None:
        """By permanent id, which always wins, or by an alias or email, bare or with its kind (`canvas:1042`)."""
        return self.with_id(text) or self._by_alias.get(folded(text))

    def with_id(self, text: str) -> Student | None:
        return self._by_id.get(folded(text))

    def with_alias(self, kind: str, value: str) -> Student | None:
        return self._by_alias.get(folded(f"{kind}:{value}"))

    def is_shared(self, kind: str, value: str) -> bool:
        """Whether several students have this alias."""
        key = folded(f"{kind}:{value}")
        return key in self._by_alias and self._by_alias[key] is None

    def with_value(self, value: str) -> list[Student]:
        """Everyone with this identifier of any kind, give or take the leading zeros that a spreadsheet drops."""
        return self._by_value.get(folded(value).lstrip("0"), [])

    def named(self, name: str) -> list[Student]:
        """Everyone of this name, in any order of its words."""
        return self._by_name.get(name_words(name), [])

    def in_group(self, name: str) -> list[Student]:
        """The members of a group, as named or as an LMS mangles its name. What could be two groups is neither."""
        groups = self._by_group.get(heading_key(name), {})
        if len(groups) == 1 and heading_key(name):
            return next(iter(groups.values()))
        # Beside `Team 1.1`, a file's `team11` could be either group, but `Team 11` shows that its spaces were kept.
        return groups.get(name, []) if name != heading_key(name) else []

    @property
    def has_groups(self) -> bool:
        return bool(self._by_group)

    @cached_property
    def _by_group(self) -> dict[str, dict[str, list[Student]]]:
        index: dict[str, dict[str, list[Student]]] = defaultdict(dict)
        for student in self:
            if student.group:
                index[heading_key(student.group)].setdefault(student.group, []).append(student)
        return index

    @cached_property
    def _by_value(self) -> dict[str, list[Student]]:
        index = defaultdict(list)
        for student in self:
            for value in {value.lstrip("0") for _, value in student.identifiers()}:
                index[value].append(student)
        return index

    @cached_property
    def _by_name(self) -> dict[tuple[str, ...], list[Student]]:
        index = defaultdict(list)
        for student in self:
            index[name_words(student.name)].append(student)
        return index


def find_students(names: Iterable[str], students: Iterable[Student]) -> list[Student]:
    directory = Directory(students)

    def find(name: str) -> Student:
        if student := directory.find(name):
            return student
        alike = "".join(
            f" {printable(each.name)} has the id {each.id}." for each in directory.named(name)[:5] if each.name
        )
        raise UnusableInput(f"No one student has the id or email {name!r}.{alike or ' grades.csv lists the ids.'}")

    return list(map(find, names))


def folded(text: str) -> str:
    """Some file systems ignore letter case and how an accent is stored, so ids are compared without them."""
    return unicodedata.normalize("NFC", text.strip()).casefold()


def name_words(name: str) -> tuple[str, ...]:
    """`Doe, Zoë` and `zoe doe` give the same words."""
    return tuple(sorted(filter(None, map(heading_key, re.split(r"[\s,_]+", name)))))


def read_roster(path: Path, id_column: str | None = None) -> list[Student]:
    columns = read_columns(path, id_column)
    _check_spelling(columns)
    students = []
    lines: dict[str, int] = {}
    for row in columns.students():
        student = student_in(columns, row)
        where = f"{path}, line {row.line}"
        if not student.id or ("id" in columns.places and "id" not in columns.identifiers(row)):
            raise UnusableInput(
                f"{where}: {listed([student.name or ' '.join(row.cells)])} has no id. "
                "Fill it in, remove the row, or name another column with --id-column."
            )
        if fault := id_fault(student.id):
            raise UnusableInput(
                f"{where}: the id {listed([student.id])} {fault}, or name another column with --id-column."
            )
        if (first := lines.setdefault(folded(student.id), row.line)) != row.line:
            raise UnusableInput(
                f"{where}: the id {listed([student.id])} is a duplicate of the one on line {first} (letter case "
                "does not count). Give each student one row and their own id, or name another column with --id-column."
            )
        students.append(student)
    groups = {student.group for student in students if student.group}
    keys = Counter(map(heading_key, groups))
    if alike := sorted(group for group in groups if keys[heading_key(group)] > 1):
        notify(f"{path} has groups whose names are nearly the same, and are kept apart: {listed(alike)}.")
    return students


def student_in(columns: Columns, row: Row) -> Student:
    """The person in a row. The id is empty if the row has no identifier at all."""
    identifiers = columns.identifiers(row)
    chosen = next(iter(identifiers.values()), "")
    student = Student(
        id=chosen,
        name="" if columns.garbled else printable(unicodedata.normalize("NFC", columns.name(row))),
        email=identifiers.get("email"),
        aliases=tuple(f"{kind}:{value}" for kind, value in identifiers.items() if kind != "id"),
    )
    return student.model_copy(update={"group": printable(columns.group(row))}) if "group" in columns.places else student


def id_fault(student_id: str) -> str | None:
    """Why this cannot be a permanent id, if it cannot."""
    if _ROUNDED.fullmatch(student_id):
        return "was rounded by a spreadsheet. Download the file again and use it without saving it"
    if _UNSAFE.search(student_id) or not student_id.isprintable() or len(student_id.encode()) > MAX_ID_BYTES:
        return (
            f"cannot be a folder's name on every system (at most {MAX_ID_BYTES} bytes, none of <>:\"/\\|?*, "
            "no dot at either end, no device name such as CON). Change it"
        )
    return None


def _check_spelling(columns: Columns) -> None:
    """A file does not say which of the older encodings it is in, and a few names are too little to guess it from."""
    table, advice = columns.table, "open it in the spreadsheet that made it, and save it as CSV UTF-8 or .xlsx"
    if row := columns.garbled:
        raise UnusableInput(
            f"{table.path}, line {row.line}: {listed([columns.name(row)])} is garbled, since the file's encoding is "
            f"neither UTF-8 nor Windows-1252: {advice}."
        )
    names = [] if table.is_unicode else map(columns.name, table.rows)
    if doubtful := [name for name in names if not _PLAINLY_WESTERN.fullmatch(name)]:
        notify(
            f"{table.path} is not UTF-8, so it was read as Windows-1252. Are these names right: {listed(doubtful, 5)}? "
            f"If not, {advice}."
        )
