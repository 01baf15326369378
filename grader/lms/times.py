"""The instructor's file of when each student handed in, and dates as an LMS spells them."""

import re
import unicodedata
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from itertools import islice, product
from pathlib import Path

from dateutil import parser

from grader.errors import UnusableInput, notify
from grader.lms.columns import KINDS, Columns, listed, read_columns
from grader.lms.grading_worksheet import is_draft
from grader.lms.merge import described, recognise
from grader.lms.roster import Directory, Student, student_in
from grader.lms.table import heading_key
from grader.text import counted

_HEADINGS = ("submitted_at", "submitted", "submitted date", "submission time", "submission date", "handed in")
_VAGUE_HEADINGS = ("timestamp", "time", "date")
_NO_TIME = ("", "-", "null", "None")
_COMMON_LANGUAGES = ("de", "es", "fr", "nl")
_AROUND_TIME = re.compile(r"\b(um|om|à|às|a las?)\s(?=\d\d?:)|\b(uhr|uur)\b")
_WORD = re.compile(r"[^\W\d_]+")


@dataclass(frozen=True)
class Timing:
    time: datetime | None  # Naive, unless the file gives an offset.
    is_draft: bool = False


def read_times(path: Path, directory: Directory) -> dict[str, Timing]:
    """By student id. A row with an empty time is a student who has not handed in."""
    columns = _by_canvas_id(read_columns(path), directory)
    column = _time_column(columns)
    is_utc = heading_key(columns.table.header[column]).endswith("utc")
    day_first = _day_first([row[column] for row in columns.table.rows])
    times: dict[str, Timing] = {}
    strangers = []
    for row in columns.students():
        where, person = f"{path}, line {row.line}", student_in(columns, row)
        says_kind = person.id.partition(":")[0] in KINDS and directory.find(person.id)  # As canvas:1042 does.
        student = says_kind or recognise([person], directory)[0]
        if row[column] in _NO_TIME:
            if isinstance(student, Student):
                times.setdefault(student.id, Timing(None))
            continue
        if not isinstance(student, Student):
            # Canvas lists staff and its Test Student by number alone, as Moodle does everyone in blind marking.
            if person.is_anonymous or columns.places.keys() == {"canvas"}:
                strangers.append(person.id)
                continue
            cause = f": {student.reason}" if student else ""
            if not cause and (padded := [each for each in directory.with_value(person.id) if each.id.startswith("0")]):
                cause = f": a spreadsheet may have dropped the leading zeros of {described(padded[0])}"
            raise UnusableInput(
                f"{where}: {listed([person.id])} is not one known student{cause}. Correct or remove the row."
            )
        try:
            time = read_moment(row[column], day_first)
        except ValueError as error:
            raise UnusableInput(f"{where}: the time {listed([row[column]])} cannot be used: {error}.") from error
        time = time.replace(tzinfo=UTC) if is_utc and not time.tzinfo else time
        if times.get(student.id, Timing(None)).time not in (None, time):
            raise UnusableInput(f"{where}: {student.id} has a second time. Keep the one of the work being graded.")
        times[student.id] = Timing(time, is_draft(columns.cell(row, "status")))
    if strangers:
        notify(f"{path} has {counted(len(strangers), 'time')} of people not on the roster: {listed(strangers, 10)}.")
    if omitted := [described(student) for student in directory if student.id not in times]:
        notify(f"{path} has no row for {counted(len(omitted), 'student')}: {listed(omitted, 10)}.")
    return times


def worksheet_times(path: Path, directory: Directory, id_column: str | None = None) -> dict[str, Timing]:
    """The times in a roster, which has none unless it is Moodle's grading worksheet. One that is unclear is None."""
    columns = read_columns(path, id_column)
    if "moodle" not in columns.places:
        return {}
    rows = columns.students()
    day_first = _day_first([columns.cell(row, "submitted") for row in rows])
    times = {}
    for row, student in zip(rows, recognise([student_in(columns, row) for row in rows], directory), strict=True):
        if isinstance(student, Student):
            time = None
            with suppress(ValueError):
                time = read_moment(columns.cell(row, "submitted"), day_first)
            times[student.id] = Timing(time, is_draft(columns.cell(row, "status")))
    return times


def read_moment(text: str, day_first: bool | None = None) -> datetime:
    """One date and time, in any language. It is naive unless the text has an offset. ValueError says what is wrong."""
    text = re.sub(r"(?:UTC|GMT)(?=[+-]\d)", "", text[:100])  # dateutil would turn the sign of UTC+1 round.
    readings = {_parsed(text, day_first)} - {None}
    for is_common in (True, False):
        readings = readings or {_parsed(each, day_first) for each in _in_english(text, is_common)} - {None}
    if len(readings) == 1 and (moment := readings.pop()):
        return moment
    raise ValueError(
        "it cannot be read as one moment: it may lack the year or the time of day, or its day and month could be "
        "swapped. Write it as 2027-03-01 17:05, with an offset such as +01:00 unless it is in the assignment's zone"
    )


def _time_column(columns: Columns) -> int:
    table = columns.table
    headings = [each + zone for each in (*_HEADINGS, *_VAGUE_HEADINGS) for zone in ("", " UTC")]
    column = columns.places.get("submitted", table.column(*headings))
    if column is None:
        raise UnusableInput(f"{table.path} needs a column submitted_at. Its columns are: {listed(table.header)}.")
    return column


def _by_canvas_id(columns: Columns, directory: Directory) -> Columns:
    """In Canvas's list of submissions, `user_id` is the Canvas ID and `id` is the submission's. Elsewhere, a login."""
    table = columns.table
    column = table.column("user_id")
    if column is None or "canvas" in columns.places:
        return columns
    by_canvas_id = replace(columns, places={"canvas": column})
    values = {value for row in table.rows for value in by_canvas_id.identifiers(row).values()}
    as_canvas = sum(directory.with_alias("canvas", value) is not None for value in values)
    as_any = sum(directory.find(value) is not None for value in values)
    if table.column("assignment_id", "workflow_state") is None and as_canvas < max(as_any, 1):
        return columns
    # A plain roster may have Canvas IDs for its ids, but a few of its ids can equal them by chance.
    if not as_canvas and 2 * as_any <= len(values):
        raise UnusableInput(
            f"The roster does not have the Canvas IDs of {table.path}. "
            "Give this course's Canvas gradebook export as --roster."
        )
    return by_canvas_id


def _day_first(texts: list[str]) -> bool | None:
    """The order of day and month, if some dates in the column settle it and none says otherwise."""
    dates = filter(None, (re.match(r"(\d\d?)[./-](\d\d?)[./-]\d{4}", text) for text in texts))
    orders = {int(date[1]) > 12 for date in dates if max(map(int, date.groups())) > 12}
    return orders.pop() if len(orders) == 1 else None


def _parsed(text: str, day_first: bool | None) -> datetime | None:
    """The text is read twice, with opposite guesses for whatever it leaves open, and the readings must agree."""
    if re.match(r"\W*\d{4}", text):
        day_first = False
    try:
        first: datetime = parser.parse(text, default=datetime(2000, 1, 1, 0), dayfirst=day_first is True, tzinfos=_zone)
        second = parser.parse(text, default=datetime(2004, 3, 3, 1), dayfirst=day_first is not False, tzinfos=_zone)
        return first if first.isoformat() == second.isoformat() and str(first.year) in text else None
    except (ValueError, OverflowError):
        return None


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    if offset is None and name:
        raise ValueError(name)  # CST and IST each mean several zones.
    return None if offset is None else timezone(timedelta(seconds=offset))


def _in_english(text: str, is_common: bool) -> set[str]:
    """The text as each language that knows all of its words would mean it. Spanish `mar` is Tuesday or March."""
    text = re.sub(r"\b([ap])\.\s?m\b\.?", r"\1m", _AROUND_TIME.sub(" ", unicodedata.normalize("NFC", text).lower()))
    text = re.sub(r"[،、()（）'’]|(?<=[^\W\d])(\.|-(?!\d))|(?<=\d)\.(?=\s)", " ", text)
    words, between = _WORD.findall(text), _WORD.split(text)
    # A word after the time names a zone, even if it is some language's Thursday, as CET is.
    if not re.search(r"\d{4}", text) or set(_WORD.findall(text.rpartition(":")[2])) - {"am", "pm"}:
        return set()
    return {
        " ".join(part for pair in zip(between, (*meanings, ""), strict=True) for part in pair)
        for language in _languages(is_common)
        for meanings in islice(product(*(language.get(word, ()) for word in words)), 16)
    }


@cache
def _languages(is_common: bool) -> list[dict[str, set[str]]]:
    """For each language, its words for dates and what they are in English. Loading them all takes a second."""
    from babel import Locale, localedata

    english = Locale("en").months["format"]["wide"]
    codes = _COMMON_LANGUAGES if is_common else [code for code in localedata.locale_identifiers() if len(code) == 2]
    languages: list[dict[str, set[str]]] = []
    for locale in map(Locale, codes):
        meanings = defaultdict(set, {"am": {"am"}, "pm": {"pm"}})
        patterns = [*locale.date_formats.values(), *locale.datetime_formats.values()]
        # Letters that are quoted in a pattern, or are not ASCII, stand for themselves: `de` or `年`.
        fillers = re.findall(r"'[^']*'|[^\x00-\x7f]+", " ".join(map(str, patterns)))
        for context, width in product(("format", "stand-alone"), ("wide", "abbreviated")):
            fillers += locale.days[context][width].values()
            for month, name in locale.months[context][width].items():
                if not re.search(r"\d", name):
                    *others, word = _WORD.findall(name.lower()) or [""]
                    meanings[word].add(english[month])
                    fillers += others
        for word in _WORD.findall(" ".join(fillers).lower()):
            meanings[word].add("")
        languages.append(meanings)
    return languages
