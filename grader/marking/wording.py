"""Calls and values as a learner reads them."""

from typing import Any

from grader.marking.calls import Call
from grader.sandbox import Fault, Opaque
from grader.suites.spec import Answer
from grader.text import counted, shortened

_ITEMS_SHOWN = 12
_LONGEST = 400


def value_text(value: Any, digits: int = 6, depth: int = 0) -> str:
    """Six digits show any difference beyond the tolerance, and hide float noise."""
    if isinstance(value, list | tuple):
        room = _ITEMS_SHOWN if depth < 3 else 0
        more = [f"... {len(value)} in all"] if len(value) > room else []
        return shortened(
            f"[{', '.join([*(value_text(item, digits, depth + 1) for item in value[:room]), *more])}]", _LONGEST
        )
    if isinstance(value, Opaque):
        return f"<{value.type_name}>"
    if isinstance(value, float):
        return f"{round(value, 12) + 0.0:.{digits}g}"  # Adding 0.0 turns -0.0 into 0.
    return shortened(repr(value), 60)


def call_text(call: Call) -> str:
    names = [f"{name}=" for name in call.answer.parameters] + [""] * len(call.arguments)
    arguments = (name + value_text(value, digits=12) for name, value in zip(names, call.arguments, strict=False))
    return f"{call.answer.name}({', '.join(arguments)})"


def has_parts(answer: Answer, value: Any) -> bool:
    """Whether the value is one of each named part, and not a history of them."""
    is_sized = isinstance(value, list | tuple) and len(value) == len(answer.returns) > 0
    return is_sized and not isinstance(value[-1], list | tuple)


def result_text(answer: Answer, value: Any) -> str:
    if has_parts(answer, value):
        return "   ".join(f"{name} = {value_text(part)}" for name, part in zip(answer.returns, value, strict=True))
    return value_text(value)


def form_text(value: Any) -> str:
    """What kind of thing a value is. Right and wrong values of one shape read the same."""
    if isinstance(value, list | tuple):
        forms = [form_text(item) for item in value[:_ITEMS_SHOWN]]
        if set(forms) <= {"a number"}:
            return counted(len(value), "number")
        if len(set(forms)) == 1:
            return (
                f"{counted(len(value), 'item')}, each {forms[0]}" if len(value) > 1 else f"a list that holds {forms[0]}"
            )
        return shortened(f"{len(value)} items ({'; '.join(forms)})", _LONGEST)
    if isinstance(value, Opaque):
        return f"an object of type {value.type_name}"
    return "None" if value is None else "text" if isinstance(value, str) else "a number"


def fault_text(fault: Fault) -> str:
    return f"{fault.type}: {fault.message}".strip(": ") if fault.kind in ("exception", "syntax") else fault.message
