"""The learner's end of a link: doing what a test asks of the learner's objects, and calling the test's functions."""

import _thread
import contextlib
import dataclasses
import io
import os
import sys
import warnings
from collections import namedtuple
from collections.abc import Callable, Iterator, Sequence
from enum import Enum
from pathlib import Path
from types import FunctionType
from typing import TYPE_CHECKING, Any

from . import acts, inspection
from .ambience import Ambience
from .codec import MAX_LINK_TEXT, MAX_PRINTED, Garbled, TooLarge, encode, parse
from .kinds import Kind
from .objects import (
    SPECIAL_METHODS,
    Patches,
    given_modules,
    instance_kind,
    is_all_python,
    is_special,
    name_of,
    object_kind,
)
from .promises import Promises
from .wire import Wire, data_kind, inherited_kind, reference

if TYPE_CHECKING:
    from .interpreter import Interpreter

_MAX_WARNINGS = 20
_MAX_LOGS = 1000
_BITS_IN_A_STUDY = 100_000
_HANDLE, _CLASS, _BLUEPRINT, _ERROR = (reference(name, bool) for name in ("handle", "class", "blueprint", "error"))
_NAMED_TUPLE, _RESULT, _MEMBER = (Kind(name, tuple, bool) for name in ("namedtuple", "result", "member"))
_INSTANCE = instance_kind(lambda _: True)


class _Blueprint:
    """What the other end needs in order to make a class that stands for this one."""

    def __init__(self, cls: type) -> None:
        self.cls = cls


class Host(Wire):
    """Made before the fork, like its interpreter."""

    def __init__(self, interpreter: "Interpreter", ambience: Ambience) -> None:
        own_kinds = [
            _INSTANCE,
            object_kind(acts.make_object),
            Kind("named", tuple, acts.imported),
            Kind("path", tuple, lambda module, name: acts.imported(f"exercises.{module}", name)),
            Kind("namedtuple", tuple, lambda cls, *items: tuple.__new__(cls, items)),
            Kind("member", tuple, lambda cls, value: cls(value)),
            Kind("wrapped", tuple, lambda wrapper, *functions: wrapper(*functions)),
            reference("callback", self._callback),
            reference("relay", acts.make_relay),
            reference("stand-in", acts.make_stand_in),
            reference("subclass", acts.make_subclass),
            reference("tuple class", lambda name, fields: namedtuple(name, fields, rename=True)),
            reference("enum", lambda name, mixed, members: Enum(name, members, type=mixed)),
            reference("rebuilt", acts.make_rebuilt),
            reference("error", acts.make_exception),
        ]
        super().__init__(1, own_kinds, 0)
        self._interpreter, self._ambience = interpreter, ambience
        self._blueprints: dict[int, _Blueprint] = {}
        self._patches = Patches()
        self._promises = Promises(lambda key: entry.value if (entry := self._by_id.get(key)) else None)
        self._acts: dict[str, Any] = acts.ACTS | {
            "get": self._promises.get,
            "call": interpreter.study.call,
            "study": lambda module, request: interpreter.studied(module, *parse(request)[0]),
        }
        self._warnings: dict[tuple[type, str], None] = {}
        self._errors = _Errors()
        self._is_busy = False
        self._turn = _thread.allocate_lock()  # Held except while learner code runs, whose threads may call back.

    def serve(
        self, requests: Iterator[bytes | bytearray], given: list[str], declared: list[str] | None, most_bytes: int
    ) -> None:
        self._requests, self._most_bytes = requests, most_bytes
        self._given, self._declared = given_modules(given), declared
        self._surroundings, sys.stderr = _Surroundings(), self._errors
        warnings.simplefilter("always")
        warnings.filterwarnings("ignore", category=ResourceWarning)
        warnings.showwarning = self._note_warning
        with self._turn:
            self._say("return", [None])
            self._until_answered()

    def _until_answered(self) -> Any:
        while True:
            verb, values = self._hear()
            if verb == "return":
                return values[0]
            if verb == "raise":
                raise values[0]
            self._answer(verb, values)

    def _answer(self, verb: str, values: list[Any]) -> None:
        self._interpreter.stream.make_room(MAX_PRINTED)
        try:
            values[:] = [self._run(self._acts[verb], values)]
            self._say("return", values)
        except MemoryError:
            raise
        except BaseException as error:
            fault = inspection.describe(error)
            if verb == "call" and type(error) is TypeError and not fault[3] and len(values) > 1:
                fault = (*fault[:3], inspection.defined_at(values[0]))
            values[:] = [None if isinstance(error, TooLarge) else error]
        else:
            return
        try:
            self._say("raise", values, fault)
        except (TooLarge, Exception):  # Perhaps for something that was put in a shared list.
            self.end(lambda value: not data_kind(type(value)))
            self._say("raise", [None], inspection.describe(TooLarge()))

    def _run(self, act: Callable[..., Any], values: list[Any]) -> Any:
        self._patches.swap()
        self._turn.release()
        try:
            return act(*values)
        finally:
            self._turn.acquire()
            self._patches.swap()

    def _callback(self, name: str) -> Callable[..., Any]:
        def callback(*arguments: Any, **keywords: Any) -> Any:
            if name == "__eq__" and self.is_reading:  # Two keys of a set have one hash.
                return NotImplemented
            with self._turn, self._patches.swapped():
                self._say("call", [callback, arguments, keywords])
                return self._until_answered()

        callback.__name__ = callback.__qualname__ = name
        return callback

    def _hear(self) -> tuple[str, list[Any]]:
        buffers = []
        while isinstance(request := next(self._requests), bytearray):
            buffers.append(request)
        if len(request) > 100_000:
            self._on_much_work()
        verb, body, ended = parse(request.decode())[0]
        try:
            asides, *values = self.read(body, buffers, ended)
        except Garbled as error:  # The two ends are out of step, so this one can only say why it stops.
            if isinstance(cause := error.__cause__, ImportError):
                print(f"What the test passed needs a module that is not given to this code: {cause}")
            raise
        news, patches, surroundings = asides or ((), (), None)
        if surroundings:
            self._surroundings.adopt(*surroundings)
        self._ambience.adopt(news)
        self._patches.others = list(patches)
        self._rest()
        return verb, values

    def _say(self, verb: str, values: list[Any], fault: object = None) -> None:
        """It empties `values`, so that what only they held is seen to be finished with."""
        stream = self._interpreter.stream
        said = self._errors.take(), tuple(self._warnings), tuple(self._surroundings.logs)
        asides = self._ambience.news(), *said, self._promises.news()
        self._warnings.clear()
        self._surroundings.logs.clear()
        body, buffers = self.write([asides if any(asides) else None, *values])
        if len(text := encode(body)) > MAX_LINK_TEXT:
            self.end(lambda value: not data_kind(type(value)))
            raise TooLarge
        values.clear()
        stream.send_buffers(buffers)
        del buffers
        ended = self.sweep()
        self._rest()
        stream.tell_parent(f'["link","{verb}",{text},{encode(ended)},{encode(fault)}]')

    def _on_much_work(self) -> None:
        if not self._is_busy:
            self._is_busy = True
            self._interpreter.stream.tell_parent('["importing",true]')

    def _rest(self) -> None:
        if self._is_busy:
            self._is_busy = False
            self._interpreter.stream.tell_parent('["importing",false]')

    def _note_warning(self, message: Any, category: type, *_: Any, **__: Any) -> None:
        if len(self._warnings) < _MAX_WARNINGS:
            self._warnings[category, str(message)] = None

    def _read(self, item: Any) -> Any:
        value = super()._read(item)
        return value.cls if type(value) is _Blueprint else value

    def _as_data(self, value: Any, kind: Kind) -> tuple[Kind, Sequence[Any]]:
        """An edit can make whole numbers double in length at each step, and a test's function would work on them."""
        if kind.name == "int" and self._interpreter.study.has_rewritten and int.bit_length(value) > _BITS_IN_A_STUDY:
            raise OverflowError
        return super()._as_data(value, kind)

    def _classify(self, value: Any) -> tuple[Kind, Sequence[Any]]:
        cls = type(value)
        if cls is _Blueprint:
            return _BLUEPRINT, self._description(value.cls)
        if issubclass(cls, type):
            return _CLASS, (self._blueprint(value),)
        if issubclass(cls, BaseException):
            return _ERROR, (self._blueprint(cls), value.args, _text(value), _error_attributes(value))
        is_shared = cls.__module__ in self._given or self._came_from_test(cls)
        if is_shared and issubclass(cls, Enum):
            return _MEMBER, (cls, value.value)
        if is_shared and is_all_python(cls):
            return _INSTANCE, (cls,)
        if _fields(cls) is not None and (is_shared or not self._is_declared(cls) or not _has_methods(cls)):
            more = tuple(each for each in getattr(value, "__dict__", {}).items() if each[0][0] != "_")
            if more and not (is_shared or _is_learners(cls)):
                return _RESULT, (self._blueprint(cls), more, *tuple.__iter__(value))
            return _NAMED_TUPLE, (cls if is_shared else self._blueprint(cls), *tuple.__iter__(value))
        if (kind := inherited_kind(cls)) and not self._is_declared(cls) and not _is_more_than_data(cls):
            return self._as_data(value, kind)
        name = name_of(value) if callable(value) else None
        return _HANDLE, (self._blueprint(cls), _hash(value), *(name or ("", "")))

    def _came_from_test(self, cls: type) -> bool:
        """A test's own record, and not its subclass of the learner's class, whose instances stay here."""
        entry = self._by_id.get(id(cls))
        is_made_here = entry and entry.kind.name in ("subclass", "tuple class", "enum")
        return bool(is_made_here) and not any(map(_is_learners, cls.__mro__))

    def _is_declared(self, cls: type) -> bool:
        own = filter(_is_learners, cls.__mro__)
        return any(self._declared is None or base.__qualname__ in self._declared for base in own)

    def _blueprint(self, cls: type) -> _Blueprint:
        return self._blueprints.setdefault(id(cls), _Blueprint(cls))

    def _description(self, cls: type) -> tuple[Any, ...]:
        members = {name: member for base in cls.__mro__[-2::-1] for name, member in vars(base).items()}
        entry = self._by_id.get(id(cls))
        is_copied = _fields(cls) is not None and not (self._is_declared(cls) and _has_methods(cls))
        return (
            cls if entry and entry.kind.name in ("subclass", "tuple class", "enum") else None,
            str(cls.__module__),
            cls.__qualname__,
            tuple(self._blueprint(base) for base in cls.__bases__ if base is not object),
            tuple(name for name in SPECIAL_METHODS if members.get(name) is not None),
            tuple(name for name in vars(cls) if not is_special(name) or name in ("__init__", "__post_init__")),
            _fields(cls) if is_copied else _record_fields(cls),
            tuple(getattr(cls, "_field_defaults", {}).values()) if is_copied else None,
        )


def _is_learners(cls: type) -> bool:
    return str(cls.__module__).startswith("exercises.")


def _fields(cls: type) -> tuple[str, ...] | None:
    fields = getattr(cls, "_fields", getattr(cls, "__match_args__", None)) if issubclass(cls, tuple) else None
    return fields if type(fields) is tuple else None


def _record_fields(cls: type) -> tuple[str, ...] | None:
    return tuple(each.name for each in dataclasses.fields(cls)) if dataclasses.is_dataclass(cls) else None


def _has_methods(cls: type) -> bool:
    members = (member for base in cls.__mro__ for member in vars(base).values())
    functions = (getattr(each, "fget", getattr(each, "__func__", each)) for each in members)
    return any(type(each) is FunctionType and inspection.place(each.__code__) for each in functions)


def _is_more_than_data(cls: type) -> bool:
    """A library's subclass with attributes that plain data lacks, such as SciPy's results or a GeoDataFrame."""
    return not _is_learners(cls) and hasattr(cls, "__getattr__")


def _hash(value: Any) -> int | None:
    """Sent ahead, because a set of handles is built while nothing can be asked. None is by identity."""
    cls: Any = type(value)
    try:
        return None if cls.__hash__ is object.__hash__ else hash(value)
    except Exception:
        return None


def _text(error: BaseException) -> str:
    try:
        return str(error).replace(inspection.FOLDER, "")
    except BaseException:
        return ""


def _error_attributes(error: BaseException) -> dict[str, Any]:
    found = dict(vars(error))
    for name in ("errno", "strerror", "filename", "code", "value", "name", "__cause__"):
        with contextlib.suppress(Exception):
            if (item := getattr(error, name, None)) is not None and item is not error:
                found[name] = item
    return found


class _Surroundings:
    """The environment, the folder and the levels of loggers, as a test has set them."""

    def __init__(self) -> None:
        self.logs: list[tuple[str, int, str]] = []
        self._home = os.getcwd()  # noqa: PTH109 (pathlib is slow in a new fork)
        self._variables: dict[str, str] = {}
        self._levels: dict[str, int] | None = None  # The learner's own, of the loggers that a test has set.

    def adopt(self, variables: Any, folder: str, levels: Any) -> None:
        import logging

        for name in self._variables:
            os.environ.pop(name, None)
        self._variables = dict(variables)
        os.environ.update(self._variables)
        with contextlib.suppress(OSError):
            (place := Path(folder or self._home)).mkdir(parents=True, exist_ok=True)
            os.chdir(place)
        if self._levels is None:
            handler = logging.Handler()
            vars(handler)["emit"] = self._note
            logging.root.addHandler(handler)
        earlier = self._levels or {}
        self._levels = {name: earlier.get(name, logging.getLogger(name).level) for name, _ in levels}
        for name, level in (earlier | dict(levels)).items():
            logging.getLogger(name).setLevel(level)

    def _note(self, record: Any) -> None:
        if len(self.logs) < _MAX_LOGS:
            self.logs.append((str(record.name), int(record.levelno), record.getMessage()))


class _Errors(io.StringIO):
    """The learner's sys.stderr, which a test tells apart from sys.stdout."""

    def write(self, text: str) -> int:
        return super().write(text[:MAX_PRINTED]) if self.tell() < MAX_PRINTED else len(text)

    def take(self) -> str:
        text = self.getvalue()
        self.truncate(self.seek(0))
        return text

    def close(self) -> None:
        """Stay open."""

    def fileno(self) -> int:
        return 2
