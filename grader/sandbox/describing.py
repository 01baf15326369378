"""How a test's own classes, functions and objects are described to the learner's process, so that it can use them.

What both ends can import is named, a record is copied, and the rest stays here behind callbacks.
"""

import builtins
import contextlib
import copy
import dataclasses
import io
import sys
import sysconfig
from collections.abc import Collection, Iterator, Sequence
from enum import Enum
from types import FunctionType, MemberDescriptorType, MethodDescriptorType, ModuleType
from typing import TYPE_CHECKING, Any

from grader.sandbox import handles, mocks
from grader.sandbox.child.kinds import Kind
from grader.sandbox.child.objects import (
    PROTOCOLS,
    SPECIAL_METHODS,
    instance_kind,
    is_all_python,
    is_special,
    name_of,
    object_kind,
)
from grader.sandbox.child.wire import inherited_kind, reference
from grader.sandbox.handles import LearnerModule, about, is_remote

if TYPE_CHECKING:
    from grader.sandbox.link import Link

# Their objects have power over the verdict, or over this process.
_TESTING = {"_pytest", "pytest", "pluggy", "unittest", "doctest", "bdb", "hypothesis", "grader", "mock", "__main__"}
BUILT_IN = {each for each in vars(builtins).values() if isinstance(each, type)}
_RECORDS = {("argparse", "Namespace"), *(("collections", name) for name in ("UserDict", "UserList", "ChainMap"))}
_OFFERED = (PROTOCOLS | {"__contains__"}) - {"__repr__", "__str__", "__format__"}
_METHODS = (FunctionType, MethodDescriptorType, staticmethod, classmethod)
_INSTALLED = tuple({sysconfig.get_path("stdlib"), sysconfig.get_path("platstdlib")})

_OBJECT = object_kind(bool)
_NAMED, _PATH, _WRAPPED, _NAMED_TUPLE, _MEMBER = (
    Kind(name, tuple, bool) for name in ("named", "path", "wrapped", "namedtuple", "member")
)
_ERROR = reference("error", bool)
CALLBACK, _RELAY, _STAND_IN, _SUBCLASS, _TUPLE_CLASS, _ENUM, _REBUILT = (
    reference(name, bool) for name in ("callback", "relay", "stand-in", "subclass", "tuple class", "enum", "rebuilt")
)
MADE_THERE = (
    _SUBCLASS,
    _TUPLE_CLASS,
    _ENUM,
)  # A test's classes, of which the learner's process makes its own.


class Ended(Exception):
    """A handle was used, whose object is no more."""


def is_library(module: str) -> bool:
    """Whether the learner's process can import it for itself."""
    home = module.partition(".")[0]
    if home in _TESTING or home not in sys.modules:
        return False
    file = str(vars(sys.modules[home]).get("__file__"))
    if home in sys.stdlib_module_names:
        return file == "None" or file.startswith(_INSTALLED)
    return "site-packages" in file or "dist-packages" in file


class Describer:
    """Of one link. It remembers what it has sent, since only that may come back as itself."""

    def __init__(self, link: "Link", given: Collection[str], mirrors: Collection[type]) -> None:
        """`mirrors` grows: it holds the classes that stand for the learner's."""
        self.instance = instance_kind(lambda cls: self.is_the_suites(cls) and is_all_python(cls))
        self.sent_names: dict[tuple[str, str], Any] = {}
        self._link, self._given, self._mirrors = link, given, mirrors
        self._sent_classes: set[type] = set()

    def is_shared(self, value: Any) -> bool:
        """A module, class or function that the learner's process has its own copy of."""
        if is_remote(value) or isinstance(value, LearnerModule) or mocks.is_mock(value):
            return False
        return (name := name_of(value)) is not None and (name[0] in self._given or is_library(name[0]))

    def is_the_suites(self, cls: type) -> bool:
        return not is_remote(cls) and (cls in self._sent_classes or cls.__module__ in self._given)

    def describe(self, value: Any) -> tuple[Kind, Sequence[Any] | None]:
        """Its kind and its parts. It has none of its own if it is to cross as data of that kind."""
        cls = type(value)
        if cls is LearnerModule:
            return _PATH, (vars(value)["__stem__"], "")
        if is_remote(value) and about(value).link is not self._link:
            if about(value).link.has_ended:
                raise Ended
            return _describe_foreign(value)
        if is_remote(value) and not about(value).is_tests:
            if path := about(value).path:
                return _PATH, path
            raise Ended
        if issubclass(cls, type) and (path := self._link.path_of(value)):
            return _PATH, path
        if (callable(value) or issubclass(cls, ModuleType)) and self.is_shared(value) and (name := name_of(value)):
            self.sent_names[name] = value
            return _NAMED, name
        if issubclass(cls, type):
            return self._describe_class(value)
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
            return _ERROR, (cls, value.args if simple else (str(value),))
        if issubclass(cls, Enum):
            return _MEMBER, (cls, value.value)
        if issubclass(cls, tuple) and hasattr(cls, "_fields"):
            return _NAMED_TUPLE, (cls, *value)
        return self._describe_object(value)

    def _describe_object(self, value: Any) -> tuple[Kind, Sequence[Any] | None]:
        cls = type(value)
        is_record = dataclasses.is_dataclass(cls) and not callable(value) and not is_testing(cls)
        if is_all_python(cls) and (is_record or any(map(self.is_open, cls.__mro__))):
            return self.instance, (cls,)
        is_stream = hasattr(cls, "__next__") or isinstance(value, io.IOBase)
        if self.is_shared(cls) and cls is not object and not is_stream and (self.is_open(cls) or not callable(value)):
            with contextlib.suppress(TypeError, ValueError):
                reduced: list[Any] = [*value.__reduce_ex__(4), None, None, None]
                make, arguments, state, items, pairs = reduced[:5]
                return _REBUILT, (make, arguments, state, list(items or ()), list(pairs or ()))
        if kind := inherited_kind(cls):
            return kind, None
        return _describe_stand_in(value)

    def is_open(self, cls: type) -> bool:
        """A class of a given module or of a package, whose instances a test hands over to be used in full."""
        if (cls.__module__, cls.__name__) in _RECORDS:
            return True
        return cls.__module__.partition(".")[0] not in sys.stdlib_module_names and self.is_shared(cls)

    def _describe_class(self, cls: type) -> tuple[Kind, Sequence[Any]]:
        if is_remote(cls):
            return _SUBCLASS, (cls.__name__, _usable(cls.__bases__), _members(cls), None)
        if issubclass(cls, BaseException):
            base = next(base for base in cls.__mro__[1:] if self.is_shared(base) or base in self._mirrors)
            return _SUBCLASS, (cls.__name__, (base,), {}, None)
        self._sent_classes.add(cls)
        if issubclass(cls, Enum):
            mixed = next((base for base in (int, str) if issubclass(cls, base)), None)
            return _ENUM, (cls.__name__, mixed, {name: each.value for name, each in cls.__members__.items()})
        if issubclass(cls, tuple) and hasattr(cls, "_fields"):
            return _TUPLE_CLASS, (cls.__name__, cls._fields)
        if dataclasses.is_dataclass(cls) and not is_testing(cls):
            members = {name: each for name, each in _members(cls).items() if not is_special(name)}
            fields = tuple(each.name for each in dataclasses.fields(cls))
            return _SUBCLASS, (cls.__name__, (), {n: each for n, each in members.items() if n not in fields}, fields)
        if any(map(self.is_open, cls.__mro__)):
            bases = tuple(base for base in cls.__bases__ if any(map(self.is_open, base.__mro__)))
            return _SUBCLASS, (cls.__name__, bases, _members(cls), None)
        self._sent_classes.remove(cls)
        return CALLBACK, (cls.__name__,)


class _Relay:
    def __init__(self, mock: Any) -> None:
        self.mock = mock


def _describe_stand_in(value: Any) -> tuple[Kind, Sequence[Any]]:
    """An object that stays here. Its public methods become callbacks, and a function is no more than that."""
    cls = type(value)
    own = dict(_own_members(cls))
    names = {name for name in _OFFERED if any(vars(base).get(name) for base in cls.__mro__)}
    names |= {name for name, each in own.items() if isinstance(each, _METHODS)}
    is_own = is_all_python(cls) and not (is_library(cls.__module__) or any(map(is_testing, cls.__mro__)))
    if callable(value) and not is_own and (cls.__module__ == "builtins" or names <= {"__call__"}):
        return CALLBACK, (str(getattr(value, "__name__", cls.__name__)),)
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


def _describe_foreign(value: Any) -> tuple[Kind, Sequence[Any]]:
    """An object of another process, such as a solution that is lent. No way leads from it to that process's code."""
    if about(value).link.has_ended:
        raise Ended
    cls = type(value)
    is_pythons = cls is handles.Mirror or about(cls).home[0].partition(".")[0] in sys.stdlib_module_names
    if is_pythons and callable(value):
        return CALLBACK, (about(value).name,)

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
        if not (is_library(base.__module__) or is_testing(base)):
            yield from (each for each in vars(base).items() if each[0][0] != "_" or each[0] in SPECIAL_METHODS)
        elif issubclass(cls, io.IOBase):
            yield from (each for each in vars(base).items() if each[0][0] != "_" and each[0] != "detach")


def is_testing(cls: type) -> bool:
    """pytest's outcomes claim to be built in."""
    home = str(cls.__module__).partition(".")[0]
    return home in _TESTING or (issubclass(cls, BaseException) and home == "builtins" and cls not in BUILT_IN)


def _usable(bases: tuple[type, ...]) -> tuple[type, ...]:
    return tuple(base for base in bases if is_remote(base))


def _members(cls: type) -> dict[str, Any]:
    """What the test wrote in its class."""
    wanted = SPECIAL_METHODS | {"__init__", "__post_init__"}
    members = {name: each for name, each in vars(cls).items() if name in wanted or not is_special(name)}
    return {name: each for name, each in members.items() if name != "_abc_impl"}
