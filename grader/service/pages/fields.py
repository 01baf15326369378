"""An answer file as the fields of a form, and back."""

import re
from collections.abc import Mapping, Sequence
from http import HTTPStatus

from grader.course import Exercise
from grader.marking.sheet import read_sheet
from grader.maths import datasets
from grader.maths.formulas.judge import how_read, line_judge
from grader.maths.formulas.tree import Unreadable
from grader.service.pages.responses import TEMPLATES
from grader.service.uploads import Refusal
from grader.text import decode

CODE = "code"

# An editor shows text, which is saved as UTF-8 whatever the file that it came from declared.
_ENCODING = re.compile(r"\A((?:[ \t]*(?:#.*)?\n)??[ \t]*#.*?coding[:=][ \t]*)[-\w.]+")


def fields_of(exercise: Exercise, data: bytes) -> dict[str, str]:
    if exercise.kind == "code":
        return {CODE: decode(data)}
    entries = read_sheet(data, _names(exercise)).entries
    return {name: entries[name].text if name in entries else "" for name in _names(exercise)}


def file_of(exercise: Exercise, stub: bytes, form: Mapping[str, str]) -> bytes:
    """A sheet is its stub with the blanks filled in, so that staff see what they would in a handout."""
    if not form.keys() >= set(_names(exercise)):
        raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, "The form is incomplete, so nothing was saved. Reload its page.")
    if exercise.kind == "code":
        return _ENCODING.sub(r"\1utf-8", form[CODE].replace("\r\n", "\n")).encode(errors="replace")
    lines = decode(stub).splitlines()
    for name, number in read_sheet(stub, _names(exercise)).blanks.items():
        lines[number - 1] = " ".join([lines[number - 1], *form[name].split()])
    return "\n".join([*lines, ""]).encode(errors="replace")


def readings(exercise: Exercise, fields: Mapping[str, str]) -> dict[str, str]:
    """How each formula is read, as HTML. It says nothing of whether the formula is right."""
    if exercise.kind != "formulas":
        return {}
    template = TEMPLATES.get_template("reading.html")

    def reading(text: str) -> str:
        try:
            return template.render(reading=how_read(text), problem=None) if text else ""
        except Unreadable as problem:
            return template.render(reading=None, problem=problem)

    return {name: reading(text) for name, text in fields.items()}


def _names(exercise: Exercise) -> Sequence[str]:
    if exercise.kind == "code":
        return [CODE]
    return line_judge().entries if exercise.kind == "formulas" else datasets.NAMES
