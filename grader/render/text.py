"""A Report for the terminal. Colour only repeats what the words say, and the layout is plain ASCII."""

import shutil
import textwrap
from itertools import groupby

from click import style

from grader.report import Check, ExerciseReport, Note, Report
from grader.text import counted, printable

_MARKS = {
    "passed": ("ok", "green"),
    "failed": ("FAILED", "red"),
    "unreadable": ("UNREAD", "red"),
    "unanswered": ("to do", "yellow"),
    "skipped": ("skipped", "yellow"),
}
_COLOURS = {"passed": "green", "failed": "red", "not_started": "yellow"}
_HIDDEN = {
    "pending": "This score is provisional: checks on hidden inputs come when you hand in.",
    "failed": "A check on hidden inputs failed.",
}
_OUTPUT_LINES = 12
_LONG_LIST = 10  # With more checks than this, a run of like verdicts takes one line.
_EXPLAINED = 4  # Later cells of a worksheet mostly follow from the first wrong ones.


def render(report: Report) -> str:
    lines = [f"Checked {printable(report.folder)}", ""] if report.folder else []
    for exercise in report.exercises:
        brief = len(report.exercises) > 1 and not _needs_words(exercise)
        lines += (
            [summary_line(exercise)]
            if brief
            else [*([""] if lines and lines[-1] else []), render_exercise(exercise), ""]
        )
    lines += [*([""] if lines[-1] else []), *(line for note in report.notes for line in _note(note))]
    lines.append(f"Score: {report.score:g} of {report.max_score:g}. {_way_on(report)}")
    if report.hidden_checks in _HIDDEN:
        lines.append(_HIDDEN[report.hidden_checks])
    return "\n".join(lines) + "\n"


def _needs_words(exercise: ExerciseReport) -> bool:
    is_missing = exercise.status == "not_started" and len(exercise.checks) == 1
    return exercise.status == "failed" or is_missing or bool(exercise.notes)


def summary_line(exercise: ExerciseReport) -> str:
    return f"{exercise.id:<11} {_status(exercise, 12)} {exercise.score:>5g}/{exercise.max_score:<4g} {exercise.title}"


def render_exercise(exercise: ExerciseReport) -> str:
    lines = [
        f"{style(f'{exercise.id}: {exercise.title}', bold=True)} ({_status(exercise)})",
        *_check_lines(
            [each for each in exercise.checks if exercise.status != "not_started" or each.status != "skipped"]
        ),
    ]
    explained = [check for check in exercise.checks if check.is_wrong]
    unanswered = [check for check in exercise.checks if check.status == "unanswered" and check.message]
    shown = [check for index, check in enumerate(explained) if index < _EXPLAINED or _is_its_own_cause(check)]
    first_with: dict[str, str] = {}
    for check in shown or unanswered[:1]:
        details = _details(check)
        if "Mistake" in details and (first := first_with.setdefault(details["Mistake"], check.name)) != check.name:
            details["Mistake"] = f"The same as for: {first}"
            details.pop("Next", None)
        lines += ["", *([f"  {style(check.name, bold=True)}"] if len(explained) > 1 else [])]
        lines += [line for label, text in details.items() for line in _labelled(label, text)]
    if later := len(explained) - len(shown):
        lines += ["", f"  Mend these first: {counted(later, 'more failure')} may follow from them."]
    for note in exercise.notes:
        lines += ["", *_note(note)]
    if printed := exercise.output.splitlines():
        more = [f"... and {counted(len(printed) - _OUTPUT_LINES, 'more line')}"] if len(printed) > _OUTPUT_LINES else []
        lines += ["", "  Your code printed:", *(f"  | {line}" for line in [*printed[:_OUTPUT_LINES], *more])]
    return "\n".join(lines)


def _is_its_own_cause(check: Check) -> bool:
    return "Mistake" in check.details or "Call" in check.details or check.status == "unreadable"


def _status(exercise: ExerciseReport, width: int = 0) -> str:
    return style(exercise.status.replace("_", " ").ljust(width), fg=_COLOURS[exercise.status])


def _check_lines(checks: list[Check]) -> list[str]:
    lines = []
    for (status, remark), group in groupby(checks, key=lambda check: (check.status, _remark(check))):
        run, (word, colour) = list(group), _MARKS[status]
        names = [f"{check.name} ({remark})" if remark else check.name for check in run]
        if status == "skipped" and len(run) > 1:
            names = [f"{len(run)} checks that wait for the one above"]
        elif len(run) > 2 and len(checks) > _LONG_LIST:
            names = [f"{len(run)} checks, from '{run[0].name}' to '{run[-1].name}'"]
        lines += [f"  {style(word.ljust(8), fg=colour)} {printable(name)}" for name in names]
    return lines


def _remark(check: Check) -> str:
    """What a check that passed has to say, such as how a formula was read."""
    return check.message if check.status == "passed" else ""


def _details(check: Check) -> dict[str, str]:
    details = dict(check.details) or {"Problem" if check.is_wrong else "Next": check.message}
    if check.file:
        details.setdefault("Where", _place(check.file, check.line))
    return details


def _note(note: Note) -> list[str]:
    return _labelled("Note", f"{_place(note.file, note.line)}: {note.message}" if note.file else note.message)


def _place(file: str, line: int | None) -> str:
    return printable(file) + (f":{line}" if line else "")


def _labelled(label: str, text: str) -> list[str]:
    width = max(30, min(shutil.get_terminal_size((110, 24)).columns, 110) - 13)
    wrapped = [line for part in text.splitlines() for line in textwrap.wrap(part, width, break_on_hyphens=False)] or [
        ""
    ]
    return [f"  {style(label.ljust(9), bold=True)} {wrapped[0]}", *(f"{'':12}{line}" for line in wrapped[1:])]


def _way_on(report: Report) -> str:
    present = next((exercise for exercise in report.exercises if exercise.status != "passed"), None)
    if present is None:
        return "All checks passed."
    if present.status == "not_started":
        return f"To begin, run: gdgrade lesson {present.id}"
    return f"For a hint, run: gdgrade hint {present.id}"
