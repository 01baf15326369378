from pathlib import Path

from grader.curriculum.course import Exercise
from grader.marking.kinds import stub_bytes
from grader.marking.worksheet import mark_worksheet, worksheet_text
from grader.maths.points import EXAMPLE, Dataset
from grader.render.html import worksheet_page
from tests.worksheet.learners import WORKSHEET

POINTS = Dataset((2, 3, 6, 7, 8), (1, 4, 9, 11, 9), 0, 0, 0.01)


def test_the_repository_s_sheet_is_the_worked_example_s():
    assert WORKSHEET.stub == worksheet_text(WORKSHEET, EXAMPLE)


def test_the_solution_passes():
    solution = Path(__file__).parents[2] / "solutions" / WORKSHEET.file
    report = mark_worksheet(WORKSHEET, solution.read_bytes(), EXAMPLE, False)
    assert (report.status, report.score, report.notes) == ("passed", 10, [])


def test_a_fresh_sheet_shows_its_points_and_is_not_started():
    stub = stub_bytes(WORKSHEET, POINTS)
    assert b"x = 2, 3, 6, 7, 8" in stub and b"y = 1, 4, 9, 11, 9" in stub
    report = mark_worksheet(WORKSHEET, stub, POINTS, False)
    assert (report.status, report.notes) == ("not_started", [])
    assert all(check.line for check in report.checks)


def test_a_shared_sheet_says_how_to_get_points():
    stub = stub_bytes(WORKSHEET, None)
    report = mark_worksheet(WORKSHEET, stub, None, False)
    assert b"gdgrade start ID" in stub
    assert report.status == "not_started"
    assert "gdgrade start ID" in report.checks[0].message


def test_other_exercises_start_from_their_stub():
    assert stub_bytes(Exercise("ridge", "ridge regression", "code", stub="# To do\r\n"), POINTS) == b"# To do\r\n"


def test_the_page_has_the_points_and_keeps_names_as_text():
    page = worksheet_page([WORKSHEET], POINTS, "Week <3>", "<script>")
    assert "<td>7</td><td>11</td>" in page
    assert "<script>" not in page and "Week &lt;3&gt;" in page
