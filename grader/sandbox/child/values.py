"""Turning whatever a function returns into plain data."""

import math
import numbers
from collections.abc import Iterator, Sequence, ValuesView
from typing import Any

from .stream import encode
from .wire import MAX_DEPTH, MAX_INT, MAX_TEXT


class TooLarge(BaseException):
    pass


def as_json(value: object, reply_bytes: int) -> str:
    text = encode(_Converter(reply_bytes).convert(value, MAX_DEPTH))
    if len(text) > reply_bytes:
        raise TooLarge
    return text


class _Converter:
    def __init__(self, reply_bytes: int) -> None:
        self._room = reply_bytes  # Counted down by the least that each part needs, to end an endless generator.

    def convert(self, value: Any, depth: int) -> object:
        kind = type(value)
        if kind is float or value is None:
            return value
        if kind is list or kind is tuple:
            return self._items(value, depth)
        if isinstance(value, str):
            self._use(len(value))
            return str.__str__(value)
        if isinstance(value, bool | bytes | bytearray):
            return _opaque(value)
        if isinstance(value, numbers.Integral):
            return int(value) if abs(int(value)) <= MAX_INT else _float(value)
        if isinstance(value, numbers.Real):
            return _float(value)
        if isinstance(value, numbers.Number):  # Decimal is a Number, but neither Real nor Complex.
            return _opaque(value) if isinstance(value, numbers.Complex) else _float(value)
        if hasattr(kind, "tolist") and depth > 0:
            size = getattr(value, "size", 0)
            if isinstance(size, int) and size > self._room:
                raise TooLarge
            return self.convert(value.tolist(), depth - 1)
        if isinstance(value, Sequence | Iterator | ValuesView):
            return self._items(value, depth)
        return _opaque(value)

    def _items(self, value: Any, depth: int) -> object:
        if depth == 0:
            return _opaque(value)
        items = []
        for item in value:
            self._use(2)
            items.append(item if type(item) is float else self.convert(item, depth - 1))
        return items

    def _use(self, size: int) -> None:
        self._room -= size
        if self._room < 0:
            raise TooLarge


def _float(value: Any) -> float:
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def _opaque(value: object) -> dict[str, str]:
    return {"opaque": type(value).__name__[:MAX_TEXT]}
