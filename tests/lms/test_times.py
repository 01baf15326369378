import json
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from babel.dates import format_datetime
from hypothesis import given
from hypothesis import strategies as st

from grader.errors import Notice, UnusableInput
from grader.lms.roster import Directory, Student, read_roster
from grader.lms.times import Timing, read_moment, read_times
from tests.lms.samples import CANVAS, PLAIN, saved

pytestmark = pytest.mark.filterwarnings("ignore:.*has no row for:grader.errors.Notice")
BERLIN = ZoneInfo("Europe/Berlin")


def times_of(tmp_path, rows, header="id,submitted_at"):
    (tmp_path / "times.csv").write_text(f"{header}\n{rows}\n")
    students = [Student(id="ada", name="Ada", email="a@x.edu"), Student(id="bo", name="Bo")]
    timings = read_times(tmp_path / "times.csv", Directory(students))
    return {student: timing.time.replace(tzinfo=timing.time.tzinfo or BERLIN) for student, timing in timings.items()}


@pytest.mark.parametrize(
    "typed",
    [
        "2027-03-15 17:05",
        "2027-03-15T16:05:00Z",
        "2027-03-15 11:05:00 -0500",
        "2027-03-15 17:05 UTC+1",
        "15.03.2027 17:05",
        "15. März 2027 um 17:05 Uhr",
        '"lun., 15 mar. 2027 5:05 p. m."',
        "3/15/2027 5:05 PM",
        '"Monday, 15 March 2027, 5:05 PM"',
    ],
)
def test_times_as_they_are_written(tmp_path, typed):
    expected = {"ada": datetime(2027, 3, 15, 16, 5, tzinfo=UTC)}
    assert times_of(tmp_path, f"ada,{typed}") == times_of(tmp_path, f"A@x.edu,{typed}", "Email,Submitted") == expected


@pytest.mark.parametrize("rows", ["ada,02/03/2027 17:05\nbo,15/03/2027 9:00", "ada,3/2/2027 17:05\nbo,3/15/2027 9:00"])
def test_other_rows_settle_the_order_of_day_and_month(tmp_path, rows):
    assert times_of(tmp_path, rows)["ada"] == datetime(2027, 3, 2, 16, 5, tzinfo=UTC)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("ada,01/03/2027 17:05", "day and month could be swapped"),
        ("ada,2027-03-01", "time of day"),
        ("ada,2027-03-01 17:05 CST", "cannot be read"),
        ("ada,2027-03-01 17:05 CET", "cannot be read"),
        ("ada,2 listopada 2027 17:05", "cannot be read"),  # November in Poland, October in Croatia.
        ("ada,46447.5", "line 2: the time"),
        ("eve,2027-03-01 17:05", "'eve' is not one known student"),
        ("ada,2027-03-01 17:05\nada,2027-03-02 17:05", "line 3: ada has a second time"),
    ],
)
def test_a_doubtful_time_is_never_guessed(tmp_path, rows, message):
    with pytest.raises(UnusableInput, match=message):
        times_of(tmp_path, rows)


def test_an_id_that_lost_its_leading_zeros_is_refused_with_that_cause(tmp_path):
    (tmp_path / "times.csv").write_text("id,submitted_at\n61,2027-03-01 17:05\n")
    with pytest.raises(UnusableInput, match=r"dropped the leading zeros of Ada \(0061\)"):
        read_times(tmp_path / "times.csv", Directory([Student(id="0061", name="Ada", aliases=("sis:0061",))]))


@given(
    st.datetimes(datetime(2020, 1, 1), datetime(2040, 1, 1)),
    st.sampled_from(["en", "de", "es", "fr", "nl", "it", "pt", "pl", "hr", "fi", "ru", "tr"]),
    st.sampled_from(["EEEE, d MMMM y, HH:mm", "EEEE d. MMMM y H:mm"]),
)
def test_a_date_in_any_language_is_read_back(moment, language, pattern):
    assert read_moment(format_datetime(moment, pattern, locale=language)) == moment.replace(second=0, microsecond=0)


def test_a_heading_can_say_that_its_times_are_in_utc(tmp_path):
    assert times_of(tmp_path, "ada,2027-03-01 17:05", "id,Submitted (UTC)")["ada"].tzinfo == UTC


def test_an_id_can_say_its_kind(tmp_path):
    assert list(times_of(tmp_path, "email:a@x.edu,2027-03-01 17:05")) == ["ada"]


def test_students_without_a_row_are_named(tmp_path):
    with pytest.warns(Notice, match="no row for 1 student: 'Bo .bo.'"):
        times_of(tmp_path, "ada,2027-03-01 17:05")


SUBMISSIONS = [
    {"id": 1043, "user_id": 1042, "submitted_at": "2027-03-01T17:05:00Z", "workflow_state": "submitted", "files": [{}]},
    {"id": 1042, "user_id": 1043, "submitted_at": None, "workflow_state": "unsubmitted"},
    {"id": 9, "user_id": 1099, "submitted_at": "2027-02-01T09:00:00Z", "workflow_state": "submitted"},
]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(SUBMISSIONS, indent=2),
        f"while(1);{json.dumps(SUBMISSIONS[:1])}\nwhile(1);{json.dumps(SUBMISSIONS[1:])}[]",
        "user_id,submitted_at\n1042.0,2027-03-01T17:05:00Z\n1043,\n1099,2027-02-01T09:00:00Z\n",
    ],
    ids=["json", "pages", "csv"],
)
def test_canvas_s_list_of_submissions_is_read_as_it_comes(tmp_path, text):
    """Zoë's Canvas ID, 1042, is also a classmate's student number, and 1099 is the Test Student."""
    directory = Directory(read_roster(saved(tmp_path, CANVAS)))
    with pytest.warns(Notice, match="1 time of people not on the roster: '1099'"):
        times = read_times(saved(tmp_path, text), directory)
    assert times == {"0042": Timing(datetime(2027, 3, 1, 17, 5, tzinfo=UTC)), "0043": Timing(None)}


def test_canvas_s_list_needs_canvas_s_roster(tmp_path):
    """Even where a Canvas ID happens to be somebody's student number."""
    directory = Directory(read_roster(saved(tmp_path, PLAIN)))
    with pytest.raises(UnusableInput, match="Canvas gradebook export as --roster"):
        read_times(saved(tmp_path, json.dumps(SUBMISSIONS)), directory)


def test_json_that_is_cut_short_is_refused(tmp_path):
    with pytest.raises(UnusableInput, match="cannot be read as JSON"):
        read_times(saved(tmp_path, json.dumps(SUBMISSIONS)[:-9]), Directory([]))
