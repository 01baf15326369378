import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.errors import UnusableInput
from grader.lms import table
from grader.lms.table import read_table, write_csv
from tests.lms.samples import saved, zipped

CELLS = st.text('aé ,;\t"\n=0', max_size=6)


def read(path):
    return read_table(path, {"id", "name", "grade"}.__contains__)


@given(
    rows=st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=4),
    delimiter=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ending=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "windows-1252"]),
)
def test_writing_back_changes_only_the_chosen_cells(tmp_path, rows, delimiter, quoting, ending, encoding):
    def text(grade):
        out = io.StringIO()
        writer = csv.writer(out, delimiter=delimiter, quoting=quoting, lineterminator=ending)
        writer.writerows([["Term 1"], [], ["id", "name", "grade", "note"], *(["s", a, grade, b] for a, b in rows)])
        return out.getvalue()

    found = read(saved(tmp_path, text(""), encoding))
    assert [row.cells for row in found.rows] == [["s", a.strip(), "", b.strip()] for a, b in rows]
    assert found.with_cells({row.line: {2: "7,5"} for row in found.rows}) == text("7,5").encode(encoding)


def test_a_short_last_row_is_lengthened(tmp_path):
    found = read(saved(tmp_path, "id,name,grade\rs1"))
    assert found.with_cells({2: {2: "3"}}) == b"id,name,grade\rs1,,3"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (zipped({"xl/workbook.xml": ""}), "workbook"),
        (b"\n \n", "is empty"),
        ("id,name".encode("utf-16-le"), "UTF-16"),
        (b'id,name\ns1,"Ann\ns2,Bob\n', "line 2: a quotation mark"),
        (b"id,name\ns1,Lee, Ann\n", "line 2: there are more cells"),
        (b"id\n" + b"s\n" * 250_000, "100,000 rows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_table_is_refused_with_its_cause(tmp_path, data, cause):
    (tmp_path / "t.csv").write_bytes(data)
    with pytest.raises(UnusableInput, match=cause):
        read(tmp_path / "t.csv")


def test_a_file_past_the_size_limit_is_refused(tmp_path):
    with (tmp_path / "t.csv").open("wb") as file:
        file.truncate(table.MAX_BYTES + 1)
    with pytest.raises(UnusableInput, match="16 MB"):
        read(tmp_path / "t.csv")


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    write_csv(tmp_path / "t.csv", [["=1+1", " @x", "-2", -2, None, "Zoë"]])
    assert (tmp_path / "t.csv").read_bytes() == "'=1+1,' @x,'-2,-2,,Zoë\r\n".encode("utf-8-sig")
