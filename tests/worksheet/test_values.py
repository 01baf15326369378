import math
from contextlib import suppress

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from grader.marking.worksheet.values import UnreadableValue, read_value


@pytest.mark.parametrize(
    "text",
    [
        *("-26.4", "−26,4", "– 26.4", "-26,400", "-026.40", "-2.64e1", "-26.4.", "-26.4;", "(-26.4)", "≈ -26.4"),
        *("-132/5", "(2/5) * (-66)", "0,4 × −66", "0.4(-66)", "(2/5)(-66)", "2/5 x -66", "-66 ÷ 2.5", "-5^2 - 1.4"),
        *("(2/5) * (-66) = -26.4", "2/5(-66) = -26.4", "(2/n) * sum(e*x) = -132/5", "-132/5 =", "-26.4001 ≈ -26.4"),
        *("-[(-5)² + 1.4]", "1,000.6 - 1027", "1.000,6 - 1027", "-26.4…"),
    ],
)
def test_a_number_as_people_type_it(text):
    assert read_value(text) == pytest.approx(-26.4)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("2/5(-66)", "two ways"),
        ("1/-2(3)", "two ways"),
        ("1 1/2", "side by side"),
        ("1½", "'½'"),
        ("1.2.3", "decimal point"),
        ("-2, -4", "','"),
        ("-26.4 or 26.4", "'o'"),
        ("26.4 = -26.4", "different numbers"),
        ("(1 + 2", "missing"),
        ("7 // 2", "missing"),
        ("()", "missing"),
        ("(*2)", "missing"),
        ("...", "no number"),
        ("1/0", "zero"),
        ("9^9^9^9", "too large"),
        ("(-8)^0.5", "no value"),
        ("1e999", "too large"),
        ("1e999 - 1e999", "too large"),
        ("nan", "'n'"),
        ("__import__('os')", "'_'"),
        ("1+" * 300 + "1", "longer"),
    ],
)
def test_what_cannot_be_read_gets_its_cause(text, cause):
    with pytest.raises(UnreadableValue, match=cause):
        read_value(text)


@given(st.text("0123456789.,eE+-*/^()= ²x٣", max_size=20) | st.text())
@example("-" * 399 + "1")
@example("(" * 400)
@example("1^" * 199 + "1")
@example("(" * 199 + "1" + ")" * 199)
@example("1,000.5e3")
def test_any_text_is_a_finite_number_or_unreadable(text):
    with suppress(UnreadableValue):
        assert math.isfinite(read_value(text))
