"""The kinds of data that cross by copy: how a value is taken apart, built again, and changed in place.

A builder's parts may come from learner code. `types` is checked first, and any error garbles the message.
"""

import array
import datetime
import decimal
import fractions
import math
import operator
import pathlib
import random
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Sequence
from itertools import chain
from types import NoneType, SimpleNamespace
from typing import Any, NamedTuple

MAX_ITEMS = 2**27  # In a value that claims more than was sent, as a broadcast array does.
_MAX_DIGITS = 10**6
_EXACT = frozenset((str, int, bool, NoneType))  # Unlike a float, which may not equal itself.


class Bytes:
    """A part that crosses as it lies in memory, and arrives as a bytearray."""

    __slots__ = ("view",)

    def __init__(self, data: Any) -> None:
        self.view = memoryview(data)


class Kind(NamedTuple):
    name: str
    parts: Callable[[Any], Sequence[Any]]
    build: Callable[..., Any]
    types: tuple[type, ...] | None = None  # Of the parts, exactly; `object` is any.
    contents: Callable[[Any], list[Any]] | None = None  # Filled in after it is built, so it may hold itself.
    fill: Callable[[Any, list[Any]], None] | None = None
    snapshot: Callable[[Any], Any] | None = None
    changes: Callable[[Any, Any], Sequence[Any] | None] | None = None  # Since a snapshot, as `fill` takes them.
    held: Callable[[Any], bool] | None = None  # Whether it is in use, though no Python name refers to it.
    is_reference: bool = False


def require(condition: object) -> None:
    if not condition:
        raise ValueError


def checked(parts: Sequence[Any], types: tuple[type, ...] | None) -> Sequence[Any]:
    if types is not None:
        for part, wanted in zip(parts, types, strict=True):
            require(wanted is object or type(part) is wanted)
    return parts


def container(
    name: str,
    build: Callable[..., Any],
    contents: Callable[[Any], list[Any]],
    fill: Callable[[Any, list[Any]], None],
    parts: Callable[[Any], Sequence[Any]] = lambda _: (),
    types: tuple[type, ...] | None = (),
) -> Kind:
    """Its items cross as values in their own right."""

    def changes(value: Any, before: list[Any]) -> list[Any] | None:
        now = contents(value)
        return None if len(now) == len(before) and all(map(operator.is_, now, before)) else now

    return Kind(name, parts, build, types, contents, fill, contents, changes)


def whole(
    name: str,
    parts: Callable[[Any], Sequence[Any]],
    build: Callable[..., Any],
    types: tuple[type, ...],
    assign: Callable[[Any, Any], object],
) -> Kind:
    """If any of it changes, all of it crosses again, and `assign` puts the new value into the old."""

    def fill(value: Any, items: list[Any]) -> None:
        new = build(*checked(items, types))
        require(isinstance(value, type(new)))
        assign(value, new)

    def changes(value: Any, before: Any) -> Sequence[Any] | None:
        return None if frozen(now := parts(value)) == before else now

    return Kind(name, parts, build, types, None, fill, lambda value: frozen(parts(value)), changes)


def frozen(part: Any) -> Any:
    """Equal for parts that were made twice from the same value."""
    kind = type(part)
    if kind is tuple:
        if _EXACT.issuperset(map(type, part)):
            return part
        return [each if type(each) in _EXACT else frozen(each) for each in part]
    if kind is Bytes:
        return part.view.tobytes()
    if kind in _EXACT:
        return part
    return repr(part) if kind is float or kind.__module__.startswith(("numpy", "pandas", "datetime")) else id(part)


def flat_items(mapping: Any) -> list[Any]:
    return [*chain.from_iterable(mapping.items())]


def _keys(items: Sequence[Any]) -> Sequence[Any]:
    """Keys that were chosen to collide would take hours to put in."""
    require(len(items) < 1000 or len(set(map(hash, items))) > len(items) // 100)
    return items


def _fill_mapping(mapping: Any, items: list[Any]) -> None:
    mapping.clear()
    for key, item in zip(_keys(items[::2]), items[1::2], strict=True):
        mapping[key] = item


def _fill_set(value: set[Any], items: list[Any]) -> None:
    value.clear()
    value.update(_keys(items))


def _fill_sequence(value: Any, items: list[Any]) -> None:
    value.clear()
    value.extend(items)


def _fill_namespace(value: SimpleNamespace, items: list[Any]) -> None:
    require(all(type(name) is str and not name.startswith("__") for name in items[::2]))
    _fill_mapping(vars(value), items)


def _overwrite(value: Any, new: Any) -> None:
    value[:] = new


def _integer_parts(value: int) -> tuple[Bytes]:
    return (Bytes(value.to_bytes(value.bit_length() // 8 + 1, "little", signed=True)),)


def _integer(data: bytearray) -> int:
    return int.from_bytes(data, "little", signed=True)


def _fraction(numerator: int, denominator: int) -> fractions.Fraction:
    require(min(numerator.bit_length(), denominator.bit_length()) < _MAX_DIGITS)  # Reducing it takes quadratic time.
    return fractions.Fraction(numerator, denominator)


def _decimal(text: str) -> decimal.Decimal:
    require(abs((value := decimal.Decimal(text)).adjusted()) <= _MAX_DIGITS)
    return value


def _zone(key: str) -> datetime.tzinfo:
    from zoneinfo import ZoneInfo

    return ZoneInfo(key)


def _random_parts(generator: random.Random) -> tuple[Bytes, float | None]:
    _, words, spare = generator.getstate()
    return Bytes(array.array("I", words).tobytes()), spare


def random_state(words: bytearray, spare: float | None) -> tuple[Any, ...]:
    require(spare is None or (type(spare) is float and math.isfinite(spare)))
    return 3, tuple(array.array("I", words)), spare


def _random(words: bytearray, spare: float | None) -> random.Random:
    generator = random.Random(0)
    generator.setstate(random_state(words, spare))
    return generator


def _fields(name: str, cls: Any, fields: str, types: tuple[type, ...]) -> Kind:
    return Kind(name, operator.attrgetter(*fields.split()), cls, types)


def _text(name: str, build: Callable[[str], Any]) -> Kind:
    return Kind(name, lambda value: (str(value),), build, (str,))


def _view(name: str, build: Callable[[Any], Any]) -> Kind:
    return Kind(name, list, lambda *items: build(items))


_CONSTANTS = (Ellipsis, NotImplemented)
_CONSTANT = Kind("constant", lambda value: (value is NotImplemented,), _CONSTANTS.__getitem__, (bool,))
_CLOCK = "hour minute second microsecond tzinfo"
RANDOM = whole("Random", _random_parts, _random, (bytearray, object), lambda old, new: old.setstate(new.getstate()))

# By the module and the name of a class, so that no library is imported for the sake of this table.
KINDS = {
    ("builtins", "int"): Kind("int", _integer_parts, _integer, (bytearray,)),
    ("builtins", "float"): Kind("float", lambda value: (float.__float__(value),), float, (float,)),
    ("builtins", "str"): Kind("str", lambda value: (str.__str__(value),), str, (str,)),
    ("builtins", "complex"): _fields("complex", complex, "real imag", (float, float)),
    ("builtins", "bytes"): Kind("bytes", lambda value: (Bytes(value),), bytes, (bytearray,)),
    ("builtins", "bytearray"): whole(
        "bytearray", lambda value: (Bytes(bytes(value)),), bytearray, (bytearray,), _overwrite
    ),
    ("builtins", "range"): _fields("range", range, "start stop step", (int, int, int)),
    ("builtins", "slice"): _fields("slice", slice, "start stop step", (object, object, object)),
    ("builtins", "ellipsis"): _CONSTANT,
    ("builtins", "NotImplementedType"): _CONSTANT,
    ("builtins", "tuple"): _view("tuple", tuple),
    ("builtins", "frozenset"): _view("frozenset", lambda items: frozenset(_keys(items))),
    ("builtins", "dict_keys"): _view("keys", lambda items: dict.fromkeys(_keys(items)).keys()),
    ("builtins", "dict_values"): _view("values", lambda items: dict(enumerate(items)).values()),
    ("builtins", "dict_items"): Kind(
        "items",
        lambda view: [*chain.from_iterable(view)],
        lambda *items: dict(zip(_keys(items[::2]), items[1::2], strict=True)).items(),
    ),
    ("builtins", "list"): container("list", list, list, _fill_sequence),
    ("builtins", "set"): container("set", set, list, _fill_set),
    ("builtins", "dict"): container("dict", dict, flat_items, _fill_mapping),
    ("collections", "OrderedDict"): container("OrderedDict", OrderedDict, flat_items, _fill_mapping),
    ("collections", "Counter"): container("Counter", Counter, flat_items, _fill_mapping),
    ("collections", "defaultdict"): container(
        "defaultdict", defaultdict, flat_items, _fill_mapping, lambda value: (value.default_factory,), (object,)
    ),
    ("collections", "deque"): container(
        "deque", lambda most: deque(maxlen=most), list, _fill_sequence, lambda value: (value.maxlen,), (object,)
    ),
    ("types", "SimpleNamespace"): container(
        "namespace", SimpleNamespace, lambda value: flat_items(vars(value)), _fill_namespace
    ),
    ("array", "array"): whole(
        "array", lambda value: (value.typecode, Bytes(value.tobytes())), array.array, (str, bytearray), _overwrite
    ),
    ("fractions", "Fraction"): _fields("Fraction", _fraction, "numerator denominator", (int, int)),
    ("decimal", "Decimal"): _text("Decimal", _decimal),
    ("datetime", "date"): _fields("date", datetime.date, "year month day", (int,) * 3),
    ("datetime", "time"): _fields("time", datetime.time, _CLOCK, (*(int,) * 4, object)),
    ("datetime", "datetime"): _fields("datetime", datetime.datetime, f"year month day {_CLOCK}", (*(int,) * 7, object)),
    ("datetime", "timedelta"): _fields("timedelta", datetime.timedelta, "days seconds microseconds", (int,) * 3),
    ("datetime", "timezone"): Kind(
        "timezone", lambda zone: (zone.utcoffset(None),), datetime.timezone, (datetime.timedelta,)
    ),
    ("zoneinfo", "ZoneInfo"): _text("ZoneInfo", _zone),
    ("pathlib", type(pathlib.Path()).__name__): _text("Path", pathlib.Path),
    ("pathlib", "PurePosixPath"): _text("PurePosixPath", pathlib.PurePosixPath),
    ("random", "Random"): RANDOM,
}
