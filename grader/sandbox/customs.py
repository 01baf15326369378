"""The trusted end of a link: what may come back from the learner's code, and what is built from it.

Nothing that comes back names code to run. It is built as data, or as a handle, or it is something of the suite's own.
"""

import contextlib
import importlib
import sys
from abc import ABC
from collections import namedtuple
from collections.abc import Collection, Sequence
from enum import Enum
from typing import TYPE_CHECKING, Any

from grader.sandbox import handles
from grader.sandbox.child import arrays
from grader.sandbox.child.codec import encodable
from grader.sandbox.child.kinds import Kind, require
from grader.sandbox.child.objects import (
    MISSING,
    SPECIAL_METHODS,
    is_all_python,
    is_special,
    loaded,
)
from grader.sandbox.child.wire import Wire, data_kind, reference
from grader.sandbox.describing import BUILT_IN, CALLBACK, MADE_THERE, Describer, is_library, is_testing
from grader.sandbox.handles import VERDICTS, About, about, is_remote
from grader.sandbox.program import TEMPORARY

if TYPE_CHECKING:
    from grader.sandbox.link import Link

_NEVER_RAISED = (KeyboardInterrupt, GeneratorExit, BaseException, BaseExceptionGroup, ExceptionGroup)


class Customs(Wire):
    def __init__(self, link: "Link", given: Collection[str], most_bytes: int) -> None:
        self._made: set[type] = set()  # The classes that stand for the learner's.
        self.describer = Describer(link, given, self._made)
        own_kinds = [
            self.describer.instance,
            Kind("namedtuple", tuple, self._tuple),
            Kind("result", tuple, self._result),
            Kind("member", tuple, self._enum_member, (object, object)),
            reference("error", self._exception, (object, tuple, str, dict)),
            reference("handle", self._handle, (object, object, str, str)),
            reference("class", self._class, (object,)),
            reference("blueprint", self._blueprint, (object, str, str, tuple, tuple, tuple, object, object)),
        ]
        super().__init__(0, own_kinds, most_bytes)
        self._link, self._given = link, given
        self._has_sent_masks = False

    def is_callback(self, value: Any) -> bool:
        entry = self._by_id.get(id(value))
        return entry is not None and entry.kind is CALLBACK

    def _write_text(self, text: str) -> str:
        return _moved(text, *self._link.folders) if self._link.folders else text

    def _read_text(self, text: str) -> str:
        if (folders := self._link.folders) and (moved := _moved(text, *folders[::-1])) is not text:
            is_temporary = text.startswith(TEMPORARY, len(folders[1]) + 1)
            return encodable(text if is_temporary else moved)
        return encodable(text)

    def _is_left_alone(self, texts: str) -> bool:
        return encodable(texts) == texts and not any(folder in texts for folder in self._link.folders or ())

    def _as_data(self, value: Any, kind: Kind) -> tuple[Kind, Sequence[Any]]:
        self._has_sent_masks |= kind is arrays.MASKED
        return super()._as_data(value, kind)

    def _classify(self, value: Any) -> tuple[Kind, Sequence[Any]]:
        kind, parts = self.describer.describe(value)
        return self._as_data(value, kind) if parts is None else (kind, parts)

    def _build(self, kind: Kind, parts: Sequence[Any]) -> Any:
        if kind is arrays.MASKED and not self._has_sent_masks:  # Masked items are close to everything.
            return arrays.unpacked(parts[0])
        if kind.name == "defaultdict" and not (is_remote(parts[0]) or self.is_callback(parts[0])):
            parts = [parts[0] if isinstance(parts[0], type) and data_kind(parts[0]) else None]
        return super()._build(kind, parts)

    def _fill(self, entry: Any, items: Any) -> None:
        if entry.kind is arrays.MASKED and data_kind(type(entry.value)) is arrays.ARRAY:
            entry.value[...], entry.snapshot = arrays.unpacked(self._read_all(items)[0]), None
            return
        super()._fill(entry, items)
        if entry.kind.name in ("namespace", "instance", "object"):
            attributes = getattr(entry.value, "__dict__", {})
            for name in [name for name in VERDICTS & attributes.keys() if _gives_verdict(name, attributes[name])]:
                del attributes[name]

    def _of_given(self, module: str, name: str) -> Any:
        """Defined there, and not merely imported."""
        if module not in self._given:
            return MISSING
        importlib.import_module(module)
        found = loaded(module, name)
        return found if not is_remote(found) and getattr(found, "__module__", None) == module else MISSING

    def _handle(self, cls: Any, hashed: Any, module: str, name: str) -> Any:
        require(cls in self._made or about(cls).is_tests)
        require(is_remote(cls) and (hashed is None or type(hashed) is int))
        if (module, name) in self.describer.sent_names:
            return self.describer.sent_names[module, name]
        if module == "numpy" and type(function := loaded(module, name)).__name__ == "ufunc":
            return function
        return handles.handle(cls, name, hashed)

    def _class(self, made: Any) -> Any:
        """As a value that a test may call, it is the real class only where that can do no harm."""
        require(isinstance(made, type))
        if not is_remote(made):
            return made
        home = about(made).home
        if isinstance(real := self.describer.sent_names.get(home, self._of_given(*home)), type):
            return real
        real = loaded(*home)
        is_data = isinstance(real, type) and is_library(home[0]) and home[0] != "pathlib" and _is_harmless(real)
        return real if is_data else made

    def _blueprint(
        self, sent: Any, module: str, name: str, bases: Any, specials: Any, members: Any, fields: Any, defaults: Any
    ) -> Any:
        if sent is not None:
            require(isinstance(sent, type) and self._by_id[id(sent)].kind in MADE_THERE)
            return sent
        real = self._of_given(module, name)
        if real is MISSING and is_library(module):
            real = loaded(module, name)
        real = real if isinstance(real, type) and not is_testing(real) else None
        if real and issubclass(real, BaseException):
            return Exception if real in _NEVER_RAISED else real
        require(all(isinstance(base, type) for base in bases))
        require(fields is None or (len(fields) < 1000 and all(type(field) is str for field in fields)))
        cls = self._link.earlier_class(module, name)
        short, own_module = name.rpartition(".")[2], module.removeprefix("exercises.")
        if cls:
            pass
        elif errors := tuple(dict.fromkeys(base for base in bases if issubclass(base, BaseException))):
            require(all(map(self._may_raise, errors)))
            errors = tuple(base for base in errors if not any(base in other.__mro__[1:] for other in errors))
            cls = type(short, errors, {"__module__": own_module, "__qualname__": name})
        elif defaults is not None:
            is_same = real and getattr(real, "_fields", None) == fields
            cls = real if is_same else namedtuple(short, fields, rename=True, defaults=defaults, module=own_module)
        else:
            mirrors = tuple(filter(is_remote, bases))
            is_own = module.startswith("exercises.") and self._link.declares(name)
            known = About(self._link, short, is_own or any(about(base).is_declared for base in mirrors))
            known.home = module, name
            if real and not data_kind(real) and module != "builtins":
                is_base = real is ABC or (self.describer.is_open(real) and _has_plain_layout(real))
                known.real, known.seems = (real, None) if is_base else (None, real)
            require(SPECIAL_METHODS.issuperset(specials))
            usable = [each for each in members if not is_special(each) or each in ("__init__", "__post_init__")]
            cls = handles.mirror(known, mirrors, specials, usable, fields)
        assert cls
        self._made.add(cls)
        self._link.note_class(module, name, cls)
        return cls

    def _may_raise(self, cls: Any) -> bool:
        if not (isinstance(cls, type) and issubclass(cls, BaseException)) or cls in _NEVER_RAISED:
            return False
        return not any(is_testing(base) for base in cls.__mro__ if base not in self._made)

    def _exception(self, cls: Any, arguments: tuple[Any, ...], message: str, attributes: dict[str, Any]) -> Any:
        """No constructor runs, so nothing but its class and these parts decides what it is."""
        if not self._may_raise(cls):
            cls = Exception
        error = _blank(cls, arguments)
        for name, value in attributes.items():
            is_cause = name == "__cause__" and self._may_raise(type(value))
            if is_cause or not (name.startswith("_") or callable(getattr(cls, name, None)) or name in VERDICTS):
                with contextlib.suppress(AttributeError, TypeError):
                    BaseException.__setattr__(error, name, value)
        with contextlib.suppress(Exception):
            if cls not in self._made and all(map(_is_brief, arguments)) and str(error) == message:
                return error
        if cls not in self._made:  # Its class words it from what has not crossed.
            cls, state = type(cls.__name__, (cls,), {"__module__": cls.__module__}), vars(error)
            vars(error := _blank(cls, arguments)).update(state)
        cls.__str__, vars(error)["__message__"] = _message, message
        return error

    def _tuple(self, cls: Any, *items: Any) -> Any:
        require((cls in self._made or self.describer.is_the_suites(cls)) and len(cls._fields) == len(items))
        return tuple.__new__(cls, (None if _gives_verdict(*each) else each[1] for each in zip(cls._fields, items)))  # noqa: B905

    def _result(self, cls: Any, more: Any, *items: Any) -> Any:
        """A library's named tuple with further attributes, as those of scipy.stats have."""
        plain = self._tuple(cls, *items)
        require(all(name.isidentifier() and name[0] != "_" and name not in VERDICTS for name, _ in more))
        data = {name: each for name, each in more if type(each) in (int, float, str) or data_kind(type(each))}
        return tuple.__new__(type(cls.__name__, (cls,), {**data, "__module__": cls.__module__}), plain)

    def _enum_member(self, cls: Any, value: Any) -> Any:
        require(issubclass(cls, Enum) and self.describer.is_the_suites(cls))
        return cls(value)


def _gives_verdict(name: str, member: Any) -> bool:
    """Whether a record that has it could pass for data that equals anything."""
    return name in VERDICTS and callable(member) and is_remote(member)


def _moved(text: str, source: str, target: str) -> str:
    is_inside = text.startswith(source) and text[len(source) : len(source) + 1] in ("", "/", "\\")
    return target + text[len(source) :] if is_inside else text


def _is_harmless(cls: type) -> bool:
    if cls.__module__ == "builtins":
        return cls in (bool, object, type(None)) or data_kind(cls) is not None
    if cls.__module__ == "numpy":
        return issubclass(cls, sys.modules["numpy"].number | sys.modules["numpy"].bool_)
    return cls.__module__ in ("collections", "fractions", "decimal", "datetime") and data_kind(cls) is not None


def _has_plain_layout(cls: type) -> bool:
    """Only such a class can be named among the bases of one that stands for it."""
    return is_all_python(cls) and not any(vars(base).get("__slots__") for base in cls.__mro__)


def _blank(cls: type[BaseException], arguments: tuple[Any, ...]) -> BaseException:
    native: Any = next(base for base in cls.__mro__ if base in BUILT_IN)
    error: BaseException = native.__new__(cls)
    error.args = arguments
    if isinstance(error, StopIteration):  # `yield from` would crash Python on one that has no value.
        error.value = None
    return error


def _is_brief(argument: Any) -> bool:
    return type(argument) in (str, int, float, bool, type(None))


def _message(error: BaseException) -> str:
    return vars(error)["__message__"] if "__message__" in vars(error) else BaseException.__str__(error)
