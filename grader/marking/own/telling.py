"""What a student is told of a failed test: their own call and its result, and the instructor's own words.

An error's text is shown only if the instructor wrote it. That of a library or of Python may hold the expected value.
"""

import ast
import inspect
import traceback
import unittest
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, wraps
from itertools import islice
from pathlib import Path
from typing import Any

import pytest

from grader.curriculum.course import Exercise
from grader.marking.own.records import Case
from grader.report import Check, Note
from grader.sandbox import Crossing, Fault, Program
from grader.text import parsed, place, shortened

_ITEMS_SHOWN = 12
_LONGEST = 400
_LONGEST_ERROR = 2000
_SHOWN_SPECIAL = ("__init__", "__call__")  # Other special methods, such as __eq__, may be given the expected value.
_BY_HAND = "Work this call out on paper as far as that line. What does the exercise ask for there?"


class TooLong(BaseException):
    def __str__(self) -> str:
        return "the test's own code was still running at its limit of time"


@dataclass(frozen=True)
class Failure:
    error: BaseException | None  # What ended the test.
    fault: Fault | None  # If that came from the student's code.
    calls: tuple[Crossing, ...]
    changes: bool = False  # It fails only because the call changed an argument.


class Teller:
    """With `reveal`, which is for staff, and in a handout, it also shows the test's own error and line."""

    def __init__(
        self, exercise: Exercise, sources: Mapping[str, bytes], program: Program, root: Path, reveal: bool
    ) -> None:
        self._exercise, self._sources, self._program, self._reveal = exercise, sources, program, reveal
        self._told: dict[str, str] = {}  # The title of each share's first failure.
        self._root = root

    def unloaded(self) -> Check | None:
        faults = self._program.load_faults
        if self._program.functions or not any(each.kind == "syntax" for each in faults):
            return None
        from grader.marking.code.checks import not_loaded

        return not_loaded(self._exercise, faults[-1], self._sources)

    def notes(self) -> list[Note]:
        if not self._program.load_faults:
            return []
        from grader.marking.code.checks import skipped_line

        return [skipped_line(self._exercise, each) for each in self._program.load_faults]

    def failed(self, case: Case, failure: Failure, again: bool = False) -> Check:
        fault, call = failure.fault, _call_to_show(failure)
        file, line = fault.frames[-1][:2] if fault and fault.frames else self._start_of(call, case)
        check = Check(case.title, "failed", file=f"exercises/{file}", line=line, function=case.subject)
        share, is_open = case.subject if case.marks is None else case.test, self._reveal or self._exercise.is_handed_out
        if fault and fault.type == "NotImplementedError" and not self._reveal:
            name = fault.frames[-1].function if fault.frames else case.subject
            message = f"{name} is not written yet. Replace its `raise NotImplementedError` line with your code."
            return replace(check, status="unanswered", message=message)
        if share in self._told and not (is_open or again):  # Each call that is shown gives a private input away.
            return Check(case.title, "failed", message=f"Start with: {self._told[share]}", file=check.file)
        self._told[share] = case.title
        details: dict[str, str] = {}
        with suppress(Exception):  # The verdict is in, and no value that cannot be told may cost it.
            details = self._details(case, failure, call)
            check.behaviour = self._behaviour(case, failure, call)
        if is_open and failure.error:
            details["Test"] = own_error(failure.error, self._root)
        details |= {"Where": place(f"exercises/{file}", line), "Next": details.pop("Next", _BY_HAND)}
        return replace(check, details=details, shows_call="Call" in details)

    def _behaviour(self, case: Case, failure: Failure, call: Crossing | None) -> str:
        """From nothing but what the student is shown."""
        from grader.marking.code.remarks import behaviour_key

        if fault := failure.fault or (call and call.fault):
            return behaviour_key([self._exercise.id, case.id, fault.kind, fault.type])
        return behaviour_key([self._exercise.id, case.id, _plain(call.value)]) if call else ""

    def _details(self, case: Case, failure: Failure, call: Crossing | None) -> dict[str, str]:
        from grader.marking.code.wording import advice_on, fault_text

        details = (
            {"Call": self._call_text(call)} if call else {"Next": "Hold your code against what the stub asks for."}
        )
        if fault := failure.fault or (call and call.fault):
            details["Error"] = fault_text(fault)
            if fault.kind == "crash" and call and call.printed:
                details["Printed"] = shortened(call.printed.strip(), _LONGEST_ERROR)
        elif call and not (isinstance(failure.error, TooLong) and call.value is None):  # It may have been cut short.
            printed = " (it printed something instead)" if call.value is None and call.printed else ""
            details["Got"] = value_text(call.value) + printed
        if failure.fault:
            details["Next"] = advice_on(failure.fault)
        elif failure.changes and call:
            names = dict(enumerate(self._parameters(call)))
            changed = (str(names.get(each, each) if isinstance(each, int) else each) for each in call.changed)
            details["Seen"] = f"It changes {' and '.join(changed)}, which this exercise does not allow."
            details["Next"] = "Work on a copy, and leave the arguments as they were."
        elif seen := self._seen(failure.error):
            details["Seen"] = seen
        if type(failure.error).__name__ == "Mismatch":  # Of a model-made suite, whose right values are no secret.
            details["Expected"] = value_text(getattr(failure.error, "expected", None))
        if not call and case.subject and not self._definition(case.subject) and self._is_function(case.subject):
            details["Problem"] = f"{self._exercise.file} has no function named {case.subject}."
            details["Next"] = "Define it, not indented, with exactly the name that it has in the stub."
        return details

    def _seen(self, error: BaseException | None) -> str:
        if isinstance(error, TooLong):
            return "The test never finished with what your code gave it."
        if isinstance(error, pytest.fail.Exception):
            return shortened(error.msg or "", _LONGEST_ERROR)
        if isinstance(error, AssertionError):
            return shortened(_instructors_words(error, self._root), _LONGEST_ERROR)
        return f"The test could not go on with what your code gave it ({type(error).__name__})." if error else ""

    def _call_text(self, call: Crossing) -> str:
        names = [f"{name}=" for name in self._parameters(call)] + [""] * len(call.args)
        given = [name + value_text(value, digits=12) for name, value in zip(names, call.args, strict=False)]
        given += [f"{name}={value_text(value, digits=12)}" for name, value in call.kwargs.items()]
        return f"{call.name}({', '.join(given)})"

    def _parameters(self, call: Crossing) -> list[str]:
        definition = self._definition(call.name)
        if isinstance(definition, ast.ClassDef):
            definition = self._definition(f"{call.name}.__init__")
        if not isinstance(definition, ast.FunctionDef):
            return []
        names = [each.arg for each in (*definition.args.posonlyargs, *definition.args.args)]
        return [each for each in names if each not in ("self", "cls")]

    def _start_of(self, call: Crossing | None, case: Case) -> tuple[str, int | None]:
        definition = (call and self._definition(call.name)) or self._definition(case.subject)
        return self._exercise.file, definition.lineno if definition else None

    def _definition(self, name: str) -> ast.FunctionDef | ast.ClassDef | None:
        """In the student's file, by a name such as `Model.fit`."""
        found: Any = self._tree
        for part in name.split("."):
            definitions = (each for each in getattr(found, "body", ()) if getattr(each, "name", None) == part)
            *_, found = None, *definitions
        return found if isinstance(found, ast.FunctionDef | ast.ClassDef) else None

    @cached_property
    def _tree(self) -> ast.Module | None:
        return parsed(self._sources[self._exercise.file])

    def _is_function(self, name: str) -> bool:
        return f"def {name}(" in self._exercise.stub and name not in self._program.functions


def _call_to_show(failure: Failure) -> Crossing | None:
    def is_shown(call: Crossing) -> bool:
        name = call.name.rpartition(".")[2]
        return not name.endswith("__") or name in _SHOWN_SPECIAL

    calls = [each for each in failure.calls if is_shown(each) and (not failure.fault or each.fault == failure.fault)]
    return calls[-1] if calls else None


def value_text(value: Any, digits: int = 6, depth: int = 0) -> str:
    """Short, and by type alone where the text would be the student's or the suite's own to make."""
    kind = type(value)
    if value is None or kind in (bool, int, complex, str, bytes, range):
        with suppress(ValueError):  # A whole number may be too long to print.
            return shortened(repr(value), 80)
    if kind is float:
        return f"{round(value, 12) + 0.0:.{digits}g}"  # Adding 0.0 turns -0.0 into 0.
    if kind in (list, tuple, set, frozenset, dict):
        room = _ITEMS_SHOWN if depth < 3 else 0
        texts = [value_text(each, digits, depth + 1) for each in islice(value, room)]
        if kind is dict:
            texts = [
                f"{key}: {value_text(each, digits, depth + 1)}"
                for key, each in zip(texts, value.values(), strict=False)
            ]
        text = ", ".join([*texts, f"... {len(value)} in all"] if len(value) > room else texts)
        brackets = "[]" if kind is list else "()" if kind is tuple else "{}"
        return shortened(brackets[0] + text + "," * (kind is tuple and len(value) == 1) + brackets[1], _LONGEST)
    library = kind.__module__.partition(".")[0]
    if _is_array(value):
        return _array_text(value, digits, depth)
    if library in ("pandas", "torch") and hasattr(kind, "shape"):
        return f"<{kind.__name__} of shape {tuple(value.shape)}>"
    if library in ("fractions", "decimal") or kind.__module__ == "numpy.dtypes":
        with suppress(ValueError):
            return shortened(repr(value), 80)
    return f"<{'function' if inspect.isroutine(value) else kind.__name__}>"


def _plain(value: Any, depth: int = 0) -> Any:
    """The start of a result as lists and numbers, so that an array is like the list of its values."""
    kind = type(value)
    if _is_array(value):
        return _plain(value.flat[:_ITEMS_SHOWN].tolist() if value.shape else _item(value), depth + 1)
    if kind in (list, tuple, dict) and depth < 4:
        return [_plain(each, depth + 1) for each in islice(value.items() if kind is dict else value, _ITEMS_SHOWN)]
    return value if kind in (int, float) else value_text(value)


def _is_array(value: object) -> bool:
    """Or one of NumPy's numbers."""
    kind = type(value)
    return kind.__module__.partition(".")[0] == "numpy" and hasattr(kind, "flat")


def _item(number: Any) -> Any:
    """A long double has no Python number to be, and gives itself."""
    item = number.item()
    return {"f": float, "c": complex}[number.dtype.kind](item) if number.dtype.char in "gG" else item


def _array_text(array: Any, digits: int, depth: int) -> str:
    if not array.shape:
        return value_text(_item(array), digits, depth + 1)
    if array.size <= _ITEMS_SHOWN:
        return f"array({value_text(array.tolist(), digits)})"
    start = ", ".join(value_text(each, 6, 3) for each in array.flat[:3].tolist())
    return f"<array of shape {array.shape}, {array.dtype}: {start}, ...>"


def own_error(error: BaseException | None, root: Path) -> str:
    """A test's error with its file and line, for those who may read the test."""
    frames = traceback.extract_tb(error.__traceback__) if error else []
    text = shortened(f"{type(error).__name__}: {str(error).strip()}".strip(": "), _LONGEST_ERROR)
    for frame in reversed(frames):
        if Path(frame.filename).is_relative_to(root):
            return f"{Path(frame.filename).relative_to(root).as_posix()}:{frame.lineno}: {frame.line}\n{text}"
    return text


def _instructors_words(error: AssertionError, root: Path) -> str:
    if hasattr(error, "instructors_words"):
        return str(error.instructors_words or "")
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    own = [index for index, frame in enumerate(frames) if frame.f_code.co_filename.startswith(str(root))]
    if not own:
        return ""
    if own[-1] == len(frames) - 1:
        return error.args[0] if error.args and isinstance(error.args[0], str) else str(error)
    called = frames[own[-1] + 1]
    if called.f_code.co_name == "assert_array_compare":  # It adds the values to its message.
        return ""
    return str(called.f_locals.get("msg" if called.f_code.co_name == "assert_" else "err_msg") or "")


def keep_unittest_messages() -> None:
    """unittest joins an assertion's `msg` to its own words, which hold both values. This keeps it apart too."""

    def keeping(method: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(method)
        def assertion(*arguments: Any, **keywords: Any) -> Any:
            try:
                return method(*arguments, **keywords)
            except AssertionError as error:
                vars(error)["instructors_words"] = (
                    inspect.signature(method).bind(*arguments, **keywords).arguments.get("msg")
                )
                raise

        return assertion

    for name, method in list(vars(unittest.TestCase).items()):
        if name.startswith("assert") or name == "fail":
            setattr(unittest.TestCase, name, keeping(method))
