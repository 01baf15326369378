"""The trusted end of a link: what a test's values become on their way to the learner's code, and what may come back.

Nothing that comes back names code to run. It is built as data, or as a handle, or it is something of the suite's own.
"""

import builtins
import contextlib
import copy
import dataclasses
import importlib
import io
import sys
import sysconfig
from abc import ABC
from collections import namedtuple
from collections.abc import Collection, Iterator, Sequence
from enum import Enum
from types import FunctionType, MemberDescriptorType, MethodDescriptorType, ModuleType
from typing import TYPE_CHECKING, Any

from grader.sandbox import handles, mocks
from grader.sandbox.child import arrays
from grader.sandbox.child.codec import encodable
from grader.sandbox.child.kinds import Kind, require
from grader.sandbox.child.objects import (
    MISSING,
    PROTOCOLS,
    SPECIAL_METHODS,
    instance_kind,
    is_all_python,
    is_special,
    loaded,
    name_of,
    object_kind,
)
from grader.sandbox.child.wire import Wire, data_kind, inherited_kind, reference
from grader.sandbox.handles import VERDICTS, About, LearnerModule, about, is_remote

if TYPE_CHECKING:
    from grader.sandbox.link import Link

# Their objects have power over the verdict, or over this process.
_TESTING = {"_pytest", "pytest", "pluggy", "unittest", "doctest", "bdb", "hypothesis", "grader", "mock", "__main__"}
_NEVER_RAISED = (KeyboardInterrupt, GeneratorExit, BaseException, BaseExceptionGroup, ExceptionGroup)
_BUILT_IN = {each for each in vars(builtins).values() if isinstance(each, type)}
_RECORDS = {("argparse", "Namespace"), *(("collections", name) for name in ("UserDict", "UserList", "ChainMap"))}
_OFFERED = (PROTOCOLS | {"__contains__"}) - {"__repr__", "__str__", "__format__"}
_METHODS = (FunctionType, MethodDescriptorType, staticmethod, classmethod)
_INSTALLED = tuple({sysconfig.get_path("stdlib"), sysconfig.get_path("platstdlib")})

_OBJECT = object_kind(bool)
_NAMED, _PATH, _WRAPPED = (Kind(name, tuple, bool) for name in ("named", "path", "wrapped"))
_CALLBACK, _RELAY, _STAND_IN, _SUBCLASS, _TUPLE_CLASS, _ENUM, _REBUILT = (
    reference(name, bool) for name in ("callback", "relay", "stand-in", "subclass", "tuple class", "enum", "rebuilt")
)


class Ended(Exception):
    """A handle was used, whose object is no more."""


def _is_library(module: str) -> bool:
    """Whether the learner's process can import it for itself."""
    home = module.partition(".")[0]
    if home in _TESTING or home not in sys.modules:
        return False
    file = str(vars(sys.modules[home]).get("__file__"))
    if home in sys.stdlib_module_names:
        return file == "None" or file.startswith(_INSTALLED)
    return "site-packages" in file or "dist-packages" in file


class Customs(Wire):
    def __init__(self, link: "Link", given: Collection[str], most_bytes: int) -> None:
        self._instance = instance_kind(lambda cls: self._is_the_suites(cls) and is_all_python(cls))
        self._error = reference("error", self._exception, (object, tuple, str, dict))
        self._named_tuple = Kind("namedtuple", tuple, self._tuple)
        self._member = Kind("member", tuple, self._enum_member, (object, object))
        own_kinds = [
            *(self._instance, self._error, self._named_tuple, self._member),
            reference("handle", self._handle, (object, object, str, str)),
            reference("class", self._class, (object,)),
            reference("blueprint", self._blueprint, (object, str, str, tuple, tuple, tuple, object, object)),
        ]
        super().__init__(0, own_kinds, most_bytes)
        self._link, self._given = link, given
        self._sent_names: dict[tuple[str, str], Any] = {}
        self._sent_classes: set[type] = set()
        self._made: set[type] = set()  # The classes that stand for the learner's.
        self._has_sent_masks = False

    def is_callback(self, value: Any) -> bool:
        entry = self._by_id.get(id(value))
        return entry is not None and entry.kind is _CALLBACK

    def is_shared(self, value: Any) -> bool:
        """A module, class or function that the learner's process has its own copy of."""
        if is_remote(value) or isinstance(value, LearnerModule) or mocks.is_mock(value):
            return False
        return (name := name_of(value)) is not None and (name[0] in self._given or _is_library(name[0]))

    def _write_text(self, text: str) -> str:
        return _moved(text, *self._link.folders) if self._link.folders else text

    def _read_text(self, text: str) -> str:
        return encodable(_moved(text, *self._link.folders[::-1]) if self._link.folders else text)

    # On the way out.

    def _as_data(self, value: Any, kind: Kind) -> tuple[Kind, Sequence[Any]]:
        self._has_sent_masks |= kind is arrays.MASKED
        return super()._as_data(value, kind)

    def _classify(self, value: Any) -> tuple[Kind, Sequence[Any]]:
        cls = type(value)
        if cls is LearnerModule:
            return _PATH, (vars(value)["__stem__"], "")
        if is_remote(value) and about(value).link is not self._link:
            return _classify_foreign(value)
        if is_remote(value) and not about(value).is_tests:
            if path := about(value).path:
                return _PATH, path
            raise Ended
        if issubclass(cls, type) and (path := self._link.path_of(value)):
            return _PATH, path
        if (callable(value) or issubclass(cls, ModuleType)) and self.is_shared(value) and (name := name_of(value)):
            self._sent_names[name] = value
            return _NAMED, name
        if issubclass(cls, type):
            return self._classify_class(value)
        if mocks.is_mock(value):
            methods = {
                name: _Relay(getattr(value, name))
                for name in SPECIAL_METHODS - {"__hash__", "__eq__", "__ne__"}
                if name in vars(cls)
            }
            calling = {"__call__": _Relay(value)} if callable(value) else {}
            return _STAND_IN, (cls.__name__, methods | calling, mocks.member_finder(value, self.is_shared))
        if cls is _Relay:
            is_mock = mocks.is_mock(value.mock)
            return (_RELAY, (mocks.call_chooser(value.mock),)) if is_mock else (_WRAPPED, (staticmethod, value.mock))
        if cls in (staticmethod, classmethod):
            return _WRAPPED, (cls, value.__func__)
        if cls is property:
            return _WRAPPED, (cls, value.fget, value.fset, value.fdel)
        if issubclass(cls, BaseException):
            simple = all(type(each) in (str, int, float) for each in value.args)
            return self._error, (cls, value.args if simple else (str(value),))
        if issubclass(cls, Enum):
            return self._member, (cls, value.value)
        if issubclass(cls, tuple) and hasattr(cls, "_fields"):
            return self._named_tuple, (cls, *value)
        return self._classify_object(value)

    def _classify_object(self, value: Any) -> tuple[Kind, Sequence[Any]]:
        cls = type(value)
        is_record = dataclasses.is_dataclass(cls) and not callable(value) and not _is_testing(cls)
        if is_all_python(cls) and (is_record or any(map(self._is_open, cls.__mro__))):
            return self._instance, (cls,)
        is_stream = hasattr(cls, "__next__") or isinstance(value, io.IOBase)
        if self.is_shared(cls) and cls is not object and not is_stream and (self._is_open(cls) or not callable(value)):
            with contextlib.suppress(TypeError, ValueError):
                reduced: list[Any] = [*value.__reduce_ex__(4), None, None, None]
                make, arguments, state, items, pairs = reduced[:5]
                return _REBUILT, (make, arguments, state, list(items or ()), list(pairs or ()))
        if kind := inherited_kind(cls):
            return self._as_data(value, kind)
        return _classify_stand_in(value)

    def _is_open(self, cls: type) -> bool:
        """A class of a given module or of a package, whose instances a test hands over to be used in full."""
        if (cls.__module__, cls.__name__) in _RECORDS:
            return True
        return cls.__module__.partition(".")[0] not in sys.stdlib_module_names and self.is_shared(cls)

    def _classify_class(self, cls: type) -> tuple[Kind, Sequence[Any]]:
        if is_remote(cls):
            return _SUBCLASS, (cls.__name__, _usable(cls.__bases__), _members(cls), None)
        if issubclass(cls, BaseException):
            base = next(base for base in cls.__mro__[1:] if self.is_shared(base) or base in self._made)
            return _SUBCLASS, (cls.__name__, (base,), {}, None)
        self._sent_classes.add(cls)
        if issubclass(cls, Enum):
            mixed = next((base for base in (int, str) if issubclass(cls, base)), None)
            return _ENUM, (cls.__name__, mixed, {name: each.value for name, each in cls.__members__.items()})
        if issubclass(cls, tuple) and hasattr(cls, "_fields"):
            return _TUPLE_CLASS, (cls.__name__, cls._fields)
        if dataclasses.is_dataclass(cls) and not _is_testing(cls):
            members = {name: each for name, each in _members(cls).items() if not is_special(name)}
            fields = tuple(each.name for each in dataclasses.fields(cls))
            return _SUBCLASS, (cls.__name__, (), {n: each for n, each in members.items() if n not in fields}, fields)
        if any(map(self._is_open, cls.__mro__)):
            bases = tuple(base for base in cls.__bases__ if any(map(self._is_open, base.__mro__)))
            return _SUBCLASS, (cls.__name__, bases, _members(cls), None)
        self._sent_classes.remove(cls)
        return _CALLBACK, (cls.__name__,)

    # On the way in.

    def _build(self, kind: Kind, parts: Sequence[Any]) -> Any:
        if kind is arrays.MASKED and not self._has_sent_masks:  # Masked items are close to everything.
            return arrays.unpacked(parts[0])
        if kind.name == "defaultdict" and not (is_remote(parts[0]) or self.is_callback(parts[0])):
            parts = [parts[0] if isinstance(parts[0], type) and data_kind(parts[0]) else None]
        return super()._build(kind, parts)

    def _fill(self, entry: Any, items: Any) -> None:
        super()._fill(entry, items)
        if entry.kind.name in ("namespace", "instance", "object"):
            attributes = getattr(entry.value, "__dict__", {})
            for name in [name for name in VERDICTS & attributes.keys() if _gives_verdict(name, attributes[name])]:
                del attributes[name]

    def _is_the_suites(self, cls: type) -> bool:
        return not is_remote(cls) and (cls in self._sent_classes or cls.__module__ in self._given)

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
        if (module, name) in self._sent_names:
            return self._sent_names[module, name]
        if module == "numpy" and type(function := loaded(module, name)).__name__ == "ufunc":
            return function
        return handles.handle(cls, name, hashed)

    def _class(self, made: Any) -> Any:
        """As a value that a test may call, it is the real class only where that can do no harm."""
        require(isinstance(made, type))
        if not is_remote(made):
            return made
        home = about(made).home
        if isinstance(real := self._sent_names.get(home, self._of_given(*home)), type):
            return real
        real = loaded(*home)
        is_data = isinstance(real, type) and _is_library(home[0]) and home[0] != "pathlib" and _is_harmless(real)
        return real if is_data else made

    def _blueprint(
        self, sent: Any, module: str, name: str, bases: Any, specials: Any, members: Any, fields: Any, defaults: Any
    ) -> Any:
        if sent is not None:
            require(isinstance(sent, type) and self._by_id[id(sent)].kind in (_SUBCLASS, _TUPLE_CLASS, _ENUM))
            return sent
        real = self._of_given(module, name)
        if real is MISSING and _is_library(module):
            real = loaded(module, name)
        real = real if isinstance(real, type) and not _is_testing(real) else None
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
                is_base = real is ABC or (self._is_open(real) and _has_plain_layout(real))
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
        return not any(_is_testing(base) for base in cls.__mro__ if base not in self._made)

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
        require((cls in self._made or self._is_the_suites(cls)) and len(cls._fields) == len(items))
        return tuple.__new__(cls, (None if _gives_verdict(*each) else each[1] for each in zip(cls._fields, items)))  # noqa: B905

    def _enum_member(self, cls: Any, value: Any) -> Any:
        require(issubclass(cls, Enum) and self._is_the_suites(cls))
        return cls(value)


class _Relay:
    def __init__(self, mock: Any) -> None:
        self.mock = mock


def _gives_verdict(name: str, member: Any) -> bool:
    """Whether a record that has it could pass for data that equals anything."""
    return name in VERDICTS and callable(member) and is_remote(member)


def _classify_stand_in(value: Any) -> tuple[Kind, Sequence[Any]]:
    """An object that stays here. Its public methods become callbacks, and a function is no more than that."""
    cls = type(value)
    own = dict(_own_members(cls))
    names = {name for name in _OFFERED if any(vars(base).get(name) for base in cls.__mro__)}
    names |= {name for name, each in own.items() if isinstance(each, _METHODS)}
    is_own = is_all_python(cls) and not (_is_library(cls.__module__) or any(map(_is_testing, cls.__mro__)))
    if callable(value) and not is_own and (cls.__module__ == "builtins" or names <= {"__call__"}):
        return _CALLBACK, (str(getattr(value, "__name__", cls.__name__)),)
    methods = {name: getattr(value, name) for name in names - {"__hash__"}}
    if not is_own:
        return _STAND_IN, (cls.__name__, methods, None)

    def forwarded(name: str, member: Any) -> property:
        setter = (lambda _, item: setattr(value, name, item)) if hasattr(member, "__set__") else None
        return property(lambda _: getattr(value, name), setter)

    members = {
        name: forwarded(name, each) if hasattr(type(each), "__get__") else each
        for name, each in own.items()
        if name not in names and name[0] != "_" and not isinstance(each, MemberDescriptorType)
    }
    hashed = hash(value) if "__hash__" in names else None
    return _OBJECT, (cls.__name__, methods, members, hashed, lambda deep: (copy.deepcopy if deep else copy.copy)(value))


def _classify_foreign(value: Any) -> tuple[Kind, Sequence[Any]]:
    """An object of another process, such as a solution that is lent. No way leads from it to that process's code."""
    cls = type(value)
    is_pythons = cls is handles.Mirror or about(cls).home[0].partition(".")[0] in sys.stdlib_module_names
    if is_pythons and callable(value):
        return _CALLBACK, (about(value).name,)

    def attribute(name: str) -> str:
        if is_pythons or type(name) is not str or is_special(name):
            raise AttributeError(name)
        return name

    def special(name: str) -> Any:
        return lambda *given, **named: about(value).link.ask("special", value, name, given, named)

    names = {name for base in cls.__mro__[:-2] for name in SPECIAL_METHODS if vars(base).get(name)}
    methods = {name: special(name) for name in names - {"__hash__"}}
    methods["__setattr__"] = lambda name, item: setattr(value, attribute(name), item)
    return _STAND_IN, (about(cls).name, methods, lambda name: getattr(value, attribute(name)))


def _own_members(cls: type) -> Iterator[tuple[str, Any]]:
    """The public and special ones that the suite has written, and the public ones of a stream."""
    for base in cls.__mro__[-2::-1]:
        if not (_is_library(base.__module__) or _is_testing(base)):
            yield from (each for each in vars(base).items() if each[0][0] != "_" or each[0] in SPECIAL_METHODS)
        elif issubclass(cls, io.IOBase):
            yield from (each for each in vars(base).items() if each[0][0] != "_" and each[0] != "detach")


def _moved(text: str, source: str, target: str) -> str:
    is_inside = text.startswith(source) and text[len(source) : len(source) + 1] in ("", "/", "\\")
    return target + text[len(source) :] if is_inside else text


def _is_testing(cls: type) -> bool:
    """pytest's outcomes claim to be built in."""
    home = str(cls.__module__).partition(".")[0]
    return home in _TESTING or (issubclass(cls, BaseException) and home == "builtins" and cls not in _BUILT_IN)


def _is_harmless(cls: type) -> bool:
    if cls.__module__ == "builtins":
        return cls in (bool, object, type(None)) or data_kind(cls) is not None
    if cls.__module__ == "numpy":
        return issubclass(cls, sys.modules["numpy"].number | sys.modules["numpy"].bool_)
    return cls.__module__ in ("collections", "fractions", "decimal", "datetime") and data_kind(cls) is not None


def _has_plain_layout(cls: type) -> bool:
    """Only such a class can be named among the bases of one that stands for it."""
    return is_all_python(cls) and not any(vars(base).get("__slots__") for base in cls.__mro__)


def _usable(bases: tuple[type, ...]) -> tuple[type, ...]:
    return tuple(base for base in bases if is_remote(base))


def _members(cls: type) -> dict[str, Any]:
    """What the test wrote in its class."""
    wanted = SPECIAL_METHODS | {"__init__", "__post_init__"}
    members = {name: each for name, each in vars(cls).items() if name in wanted or not is_special(name)}
    return {name: each for name, each in members.items() if name != "_abc_impl"}


def _blank(cls: type[BaseException], arguments: tuple[Any, ...]) -> BaseException:
    native: Any = next(base for base in cls.__mro__ if base in _BUILT_IN)
    error: BaseException = native.__new__(cls)
    error.args = arguments
    if isinstance(error, StopIteration):  # `yield from` would crash Python on one that has no value.
        error.value = None
    return error


def _is_brief(argument: Any) -> bool:
    return type(argument) in (str, int, float, bool, type(None))


def _message(error: BaseException) -> str:
    return vars(error)["__message__"] if "__message__" in vars(error) else BaseException.__str__(error)
