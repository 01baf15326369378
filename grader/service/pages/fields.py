"""An answer file as the fields of a form, and back."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus

from grader.course import Exercise
from grader.marking.own.public import judge_of
from grader.marking.sheet import read_sheet
from grader.maths import datasets
from grader.maths.formulas.judge import Judge, line_judge
from grader.maths.formulas.tree import Unreadable
from grader.service.pages.responses import TEMPLATES
from grader.service.uploads import Refusal
from grader.text import decode

CODE = "code"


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
        return form[CODE].replace("\r\n", "\n").encode(errors="replace")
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
            return template.render(reading=_judge(exercise).read(text), problem=None) if text else ""
        except Unreadable as problem:
            return template.render(reading=None, problem=problem)

    return {name: reading(text) for name, text in fields.items()}


def _names(exercise: Exercise) -> Sequence[str]:
    if exercise.kind == "code":
        return [CODE]
    return _judge(exercise).entries if exercise.kind == "formulas" else datasets.NAMES


def _judge(exercise: Exercise) -> Judge:
    return judge_of(exercise.recipe) if exercise.recipe else line_judge()
