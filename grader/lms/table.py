"""Tables as people and spreadsheets really save them, and our own CSV files."""

import codecs
import csv
import io
import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from grader.errors import UnusableInput
from grader.text import decode

MAX_BYTES = 16 * 2**20
MAX_ROWS = 100_000
MAX_CELLS = 2_000_000
HEADER_WITHIN = 50  # Rows that are not empty.

_SEPARATORS = ",;\t|"
_ZIP, _OLD_WORKBOOK = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_WIDE_ENCODINGS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_JSON_LIST = re.compile(r"\s*(?:while\(1\);)?\s*(?=\[\s*[{\]])")  # Canvas may guard its JSON with a loop.


@dataclass(frozen=True, slots=True)
class Row:
    line: int  # Where it starts, counted from 1.
    last_line: int
    cells: list[str]  # Without the spaces around them.

    def __getitem__(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]
    rows: list[Row]  # Those below the header that are not empty.
    separator: str = ""  # Of a text table. Only such a one can be written back.
    data: bytes = b""

    @property
    def is_unicode(self) -> bool:
        return self.data[:2] in _WIDE_ENCODINGS or self.data.decode("utf-8", "ignore").encode() == self.data

    def column(self, *spellings: str) -> int | None:
        """The first column with one of these headings, whatever its case, accents and punctuation."""
        keys = [heading_key(heading) for heading in self.header]
        return next((keys.index(key) for key in map(heading_key, spellings) if key in keys), None)

    def with_cells(self, values: Mapping[int, Mapping[int, str]]) -> bytes:
        """The file with new cells, given by their row's line and their column. Every other byte stays as it was."""
        # Latin-1 gives back the very bytes of any encoding in which separators and digits are ASCII.
        encoding = _WIDE_ENCODINGS.get(self.data[:2], "latin-1")
        if not self.separator or "\0" in (text := self.data.decode(encoding, "replace")) or "\ufffd" in text:
            raise UnusableInput(
                f"{self.path} cannot be filled in as it is. Download the gradebook as CSV, or save it as CSV UTF-8."
            )
        lines = _lines(text)
        for row in reversed(self.rows):
            if row.line in values:
                span = slice(row.line - 1, row.last_line)
                lines[span] = [_with_cells("".join(lines[span]), self.separator, values[row.line])]
        return "".join(lines).encode(encoding)


def heading_key(text: str) -> str:
    """Letters and digits only, so that `E-Mail address` and `email_address` are one heading."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text.casefold())))


def read_table(path: Path, is_heading: Callable[[str], bool]) -> Table:
    """The header is the row with the most headings that the caller knows; `is_heading` gets each cell's heading_key."""
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise UnusableInput(
            f"{path} is larger than {MAX_BYTES // 2**20} MB. Leave out the columns that you don't need."
        )

    def likeness(row: Row) -> tuple[int, int]:
        known, filled = len(set(filter(is_heading, map(heading_key, row.cells[:200])))), sum(map(bool, row.cells))
        return known, min(filled, 2) if known else filled  # In an unknown language, it is the first full row.

    if data.startswith((_ZIP, _OLD_WORKBOOK)):
        return _workbook_table(path, data, likeness)
    text = decode(data)
    if "\0" in text:
        raise UnusableInput(f"{path} is not text, or is UTF-16 without a byte order mark. Save it as CSV UTF-8.")
    if max(map(text.count, "\r\n")) > 2 * MAX_ROWS or max(map(text.count, _SEPARATORS)) > MAX_CELLS:
        raise _too_long(path)
    if _JSON_LIST.match(text):
        return _json_table(path, text)
    lines = _lines(text)
    candidates = [(each, row) for each in _SEPARATORS for row in islice(_rows(path, lines, each), HEADER_WITHIN)]
    if not candidates:
        raise _empty(path)
    separator, header = max(candidates, key=lambda candidate: likeness(candidate[1]))
    rows = _below(path, header, _rows(path, lines, separator))
    for row in rows:
        _check_shape(path, row, header, "".join(lines[row.line - 1 : row.last_line]), separator)
    return Table(path, header.cells, rows, separator, data)


def write_csv(path: Path, rows: Iterable[Sequence[object]]) -> None:
    path.write_bytes(csv_bytes(rows))


def csv_bytes(rows: Iterable[Sequence[object]]) -> bytes:
    """None is an empty cell. Excel needs a byte order mark to show accents; scripts are spared it otherwise."""
    text = io.StringIO()
    csv.writer(text).writerows(map(as_text, row) for row in rows)
    return text.getvalue().encode("utf-8" if text.getvalue().isascii() else "utf-8-sig", "backslashreplace")


def as_text(cell: object) -> object:
    """The cell, with an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def _workbook_table(path: Path, data: bytes, likeness: Callable[[Row], tuple[int, int]]) -> Table:
    """The one sheet that has a header. Sheets of notes have at most one known heading by chance."""
    from grader.lms.workbook import read_sheets

    sheets = {
        title: [Row(line, line, cells) for line, cells in rows.items()]
        for title, rows in read_sheets(path, data, MAX_CELLS).items()
        if rows
    }
    if not sheets:
        raise _empty(path)
    headers = {title: max(rows[:HEADER_WITHIN], key=likeness) for title, rows in sheets.items()}
    known = {title: min(likeness(header)[0], 2) for title, header in headers.items()}
    title, *others = [title for title in sheets if known[title] == max(known.values())]
    if others and known[title]:
        raise UnusableInput(
            f"{path} has several sheets that could be the one: {', '.join(map(repr, [title, *others[:10]]))}. "
            "Hide the others, or save that sheet as CSV UTF-8."
        )
    return Table(path, headers[title].cells, _below(path, headers[title], sheets[title]))


def _json_table(path: Path, text: str) -> Table:
    """Lists of objects, one page after another, as an LMS's API gives them. Each object counts as a line."""
    records: list[dict[str, object]] = []
    end = 0
    try:
        while start := _JSON_LIST.match(text, end):
            page, end = json.JSONDecoder().raw_decode(text, start.end())
            records += page
        if text[end:].strip() or not all(isinstance(record, dict) for record in records):
            raise ValueError("it holds more than lists of objects")
    except (ValueError, RecursionError) as error:
        raise UnusableInput(f"{path} cannot be read as JSON: {error}. Save it again, unchanged.") from error
    header = list(dict.fromkeys(key for record in records for key in record))
    if len(records) > MAX_ROWS or len(records) * len(header) > MAX_CELLS:
        raise _too_long(path)
    cells = (
        [str(value) if isinstance(value, str | int) else "" for value in map(each.get, header)] for each in records
    )
    return Table(path, header, [Row(line, line, each) for line, each in enumerate(cells, 1)])


def _below(path: Path, header: Row, rows: Iterable[Row]) -> list[Row]:
    below = [row for row in rows if row.line > header.line and row.cells != header.cells]
    if len(below) > MAX_ROWS:
        raise _too_long(path)
    return below


def _empty(path: Path) -> UnusableInput:
    return UnusableInput(f"{path} is empty. It needs a header row, and a row for each student.")


def _too_long(path: Path) -> UnusableInput:
    return UnusableInput(f"{path} has more than {MAX_ROWS:,} rows or {MAX_CELLS:,} cells. Split it by class.")


def _lines(text: str) -> list[str]:
    return io.StringIO(text, newline="").readlines()


def _rows(path: Path, lines: list[str], separator: str) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                yield Row(line, reader.line_num, stripped)
            line = reader.line_num + 1
    except csv.Error as error:
        raise UnusableInput(f"{path}, line {line}: {error}. Look for a quotation mark that is not closed.") from error


def _check_shape(path: Path, row: Row, header: Row, record: str, separator: str) -> None:
    """Either fault would move one student's cells to another column or into another's row."""
    if row.last_line > row.line:
        try:
            list(csv.reader(_lines(record), delimiter=separator, skipinitialspace=True, strict=True))
        except csv.Error as error:
            raise UnusableInput(f"{path}, line {row.line}: a quotation mark is not closed.") from error
    if any(row.cells[len(header.cells) :]):
        raise UnusableInput(
            f"{path}, line {row.line}: there are more cells than the {len(header.cells)} headings on line "
            f"{header.line}. Put quotation marks around a cell that holds {separator!r}."
        )


def _with_cells(record: str, separator: str, values: Mapping[int, str]) -> str:
    body = record.rstrip("\r\n")
    between = re.escape(separator)
    cells = re.findall(f'( *"(?:[^"]|"")*"[^{between}]*|[^{between}]*){between}', body + separator)
    cells += [""] * (max(values) + 1 - len(cells))
    all_are_quoted = all(cell.startswith('"') for cell in cells if cell)
    for column, value in values.items():
        cells[column] = f'"{value}"' if all_are_quoted or cells[column].startswith('"') or separator in value else value
    return separator.join(cells) + record[len(body) :]
