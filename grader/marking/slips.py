"""Slips of Python, recognised from one call's exception or result."""

import math
import re

from grader.marking.calls import Call
from grader.maths.derived import LOGISTIC
from grader.maths.mistakes import Mistake
from grader.maths.mistakes.slips import CARET_POWER, LIST_ARITHMETIC, NO_RETURN, OVERFLOW

_ARRAY_MEMBERS = "T|shape|size|ndim|sum|mean|std|var|dot|reshape|flatten|ravel|astype|tolist|transpose|max|min"
_BY_MESSAGE = {
    CARET_POWER: re.compile(r"operand type\(s\) for \^|bitwise_xor"),
    LIST_ARITHMETIC: re.compile(
        r"can't multiply sequence by non-int|can only concatenate list|(operand type|must be real number).*\blist\b"
        r"|list indices must be integers or slices, not (list|tuple)|integer scalar arrays can be converted to a scalar"
        rf"|'list' object has no attribute '({_ARRAY_MEMBERS})'"
    ),
}


def overflowed(call: Call) -> bool:
    fault, value = call.outcome.fault, call.outcome.value
    if call.answer.model(call.arguments) is not LOGISTIC:
        return False
    far_out = any(isinstance(each, float) and abs(each) > 700 for each in call.arguments)
    return far_out and (
        fault.type == "OverflowError" if fault else isinstance(value, float) and not math.isfinite(value)
    )


def of_call(call: Call) -> Mistake | None:
    fault = call.outcome.fault
    if overflowed(call):
        return OVERFLOW
    if fault is None:
        return NO_RETURN if call.outcome.value is None else None
    return next((slip for slip, pattern in _BY_MESSAGE.items() if pattern.search(fault.message)), None)
