"""`check --format` for each CI format."""

import json
import shutil

import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from grader.render import classroom50, github, gradescope, junit
from grader.report import Check, ExerciseReport, Note, Report, marks, total
from tests.platforms.classwork import ASCENT, ASCENT_LINE
from tests.platforms.contracts import errors_in, read_classroom50, read_commands, read_gradescope, read_junit

TRICKS = [
    "\n::error::forged", "\r::add-mask::x", "\n \t::stop-commands::x", "##[error]forged", "%0A::warning::forged",
    "\x1b[2J", "\x00", "\ud800", "\uffff", "]]>", "</failure>", "</pre>", "<img src=x>", "\n\n```\n", "\n# Score: 99",
    "[link](https://example.edu)", "![x](y)", "| a |", "**bold**", "[[ATTACHMENT|/etc/hosts]]", ",line=1", "&amp;", "é",
]  # fmt: skip
hostile = st.lists(st.sampled_from(TRICKS) | st.text(max_size=3), min_size=1, max_size=6).map("".join)


def report_of(*exercises, notes=()):
    scores, maxima = [each.score for each in exercises], [each.max_score for each in exercises]
    return Report(None, total(scores), total(maxima), list(exercises), notes=list(notes))


def exercise_of(checks, name="exercise1", **fields):
    return ExerciseReport(name, "a title", "failed", 0, 10, checks, **fields)


def test_every_format_has_the_same_totals(gdgrade, classwork, tmp_path, monkeypatch):
    folder = classwork.solved(tmp_path / "work", exercise3=ASCENT)
    summary = tmp_path / "summary.md"
    summary.write_text("An earlier step.\n")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))

    def check(form):
        result = gdgrade("check", "--dir", folder, "--format", form)
        assert result.exit_code == 1
        return result.stdout

    assert json.loads(check("json"))["score"] == 45
    assert read_gradescope(check("gradescope"))["score"] == 45
    assert read_classroom50(check("classroom50"))["score"] == 45
    xml = read_junit(check("junit"))
    assert [each.get("value") for each in xml.find("properties")] == ["45", "50"]
    assert "45 / 50" in xml.find(".//failure").text
    assert xml.find(".//failure").get("message") == "ascent"
    assert "45 / 50" in read_commands(check("github"))[-1]["message"]
    assert summary.read_text().startswith("An earlier step.\n## Score: 45 / 50\n\nThis score is provisional")


@pytest.mark.parametrize("place", ["exercises", "week 1, part: 2/exercises", "."])
@pytest.mark.parametrize("has_git", [True, False])
def test_paths_count_from_the_repository_s_root(gdgrade, classwork, tmp_path, monkeypatch, place, has_git):
    work, repository = classwork.solved(tmp_path / "work", exercise3=ASCENT), tmp_path / "repository"
    shutil.copytree(work / "exercises", repository / place)
    if has_git:
        (repository / ".git").mkdir()
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path if has_git else repository))
    path = f"{place}/exercise3.py".removeprefix("./")

    [error] = errors_in(gdgrade("check", "3", "--dir", repository / place, "--format", "github").stdout)
    assert (error["file"], error["line"]) == (path, str(ASCENT_LINE))
    assert "ascent" in error["title"]
    xml = read_junit(gdgrade("check", "3", "--dir", repository / place, "--format", "junit").stdout)
    assert xml.find(".//failure/..").get("file") == path


def test_what_real_code_prints_and_raises_stays_text(gdgrade, classwork, tmp_path):
    noise = "".join(TRICKS)
    source = f"def gradients(x, y, w, b):\n    print({noise!a})\n    raise ValueError({noise!a})\n"
    folder = classwork.solved(tmp_path / "work", exercise2=source)
    readers = {"github": errors_in, "junit": read_junit, "gradescope": read_gradescope, "classroom50": read_classroom50}
    for form, read in readers.items():
        text = gdgrade("check", "2", "--dir", folder, "--format", form).stdout
        assert "forged" in text
        read(text)
        assert len(read_commands(text)) == (2 if form == "github" else 0)


@given(name=hostile, message=hostile, output=hostile)
def test_any_text_stays_text(name, message, output):
    checks = [Check(name, "failed", message=message, file="exercises/exercise1.py", line=3)] * 2
    exercise = exercise_of(checks, output=output, notes=[Note(message)])
    exercise.title = name
    report = report_of(exercise, notes=[Note(output)])

    levels = [command["level"] for command in read_commands(github.log(report))]
    assert levels == ["error", "error", "warning", "warning", "notice"]
    read_junit(junit.render(report))
    assert read_commands(junit.render(report)) == []
    read_gradescope(gradescope.render(report))
    read_classroom50(classroom50.render(report))
    page = BeautifulSoup(MarkdownIt().enable("table").render(github.summary(report)), "html.parser")
    tags = ["h2", "p", "table", "thead", "tr", "th", "th", "th", "tbody", "tr", "td", "td", "td", "pre", "pre"]
    assert [tag.name for tag in page.find_all()] == tags


def test_github_s_limits_leave_room_for_each_exercise():
    many = [Check(f"cell {number}", "failed", message="é<<< " * 1000, file="exercises/a.txt") for number in range(12)]
    exercises = [exercise_of(many, f"exercise{number}", notes=[Note("a note")] * 3) for number in range(12)]
    report = report_of(*exercises)
    errors = errors_in(github.log(report))
    assert [error["title"] for error in errors] == [f"exercise{number}: cell 0" for number in range(10)]
    assert max(len(error["message"]) for error in errors) <= 4096
    summary = github.summary(report)
    assert len(summary.encode()) < 125_000
    assert summary.count("<pre>") == summary.count("</pre>") > 0


@given(st.lists(st.tuples(st.sampled_from([0.25, 1, 2.5, 3.33, 10, 15]), st.integers(0, 30)), min_size=1, max_size=8))
def test_classroom50_s_whole_numbers_keep_the_totals(worths):
    exercises = [
        ExerciseReport("e", "t", "passed" if cells == 30 else "failed", marks(worth * cells / 30), worth, [])
        for worth, cells in worths
    ]
    report = report_of(*exercises)
    result = read_classroom50(classroom50.render(report))
    assert abs(result["max-score"] - report.max_score) <= 0.5
    assert abs(result["score"] - report.score) <= (0.5 if result["score"] < result["max-score"] - 1 else 1.5)
    assert not result["max-score"] or (result["score"] == result["max-score"]) == (report.score == report.max_score)
    for test, exercise in zip(result["tests"], exercises, strict=True):
        if all(float(worth).is_integer() for worth, _ in worths):
            assert test["max-score"] == exercise.max_score
            assert abs(test["score"] - exercise.score) < 1
