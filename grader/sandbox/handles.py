"""What a test holds in place of the learner's module, classes and objects. Each use of one asks the learner's process.

An object may judge itself, by comparing, calculating or converting, only if the stub declares its class. Otherwise a
wrong answer could return something that equals everything.
"""

import copy
import dataclasses
import inspect
import sys
from collections.abc import Callable, Iterable
from traceback import walk_stack
from types import CodeType, FunctionType, GeneratorType, MappingProxyType, MethodType, ModuleType
from typing import TYPE_CHECKING, Any

from grader.sandbox.child.objects import ARITHMETIC, COMPARISONS, MISSING, PROTOCOLS, is_special

if TYPE_CHECKING:
    from grader.sandbox.link import Link

# Any other special name is looked up here, since libraries act on them: NumPy takes an address from one.
_REMOTE_SPECIALS = {
    *("__name__", "__qualname__", "__doc__", "__dict__", "__wrapped__", "__self__", "__func__", "__annotations__"),
    *("__defaults__", "__kwdefaults__", "__slots__", "__members__", "__abstractmethods__", "__init__", "__post_init__"),
    *("__version__", "__array_priority__"),
}
# pytest looks for these on whatever a suite has imported.
_PYTESTS = ("pytest", "_pytest", "_fixture", "_mock_", "_is_coroutine")
# The methods with which data is compared, which an impostor would answer with True.
VERDICTS = {
    *("equals", "equal", "eq", "ne", "allclose", "isclose", "all", "any", "compare", "identical"),
    *("issubset", "issuperset", "isdisjoint", "startswith", "endswith"),
}
_IMPOSTORS = {
    ("builtins", cls.__name__): cls for cls in (FunctionType, GeneratorType, MethodType, ModuleType, property)
}
_pickling: list["Link"] = []  # Those that a pickle of this process's names, by their places here.


class About:
    """What is known here of one of the learner's classes or objects."""

    def __init__(self, link: "Link", name: str, is_declared: bool = False) -> None:
        self.link, self.name, self.is_declared = link, name, is_declared
        self.path: tuple[str, str] | None = None  # The module and the name by which a new process has it too.
        self.hash: int | None = None
        self.promised: dict[str, tuple[int, Any]] = {}  # Its methods, as the link keeps them.
        self.real: type | None = None  # Of a library's class: the same class in this process.
        self.seems: type | None = None  # The same, where it cannot be a base and so is only an instance's `__class__`.
        self.home = ("", "")
        self.is_tests = False  # A test's own subclass.


def about(value: Any) -> About:
    found: About = (type if isinstance(value, Mirror) else object).__getattribute__(value, "__about__")
    return found


def is_remote(value: Any) -> bool:
    return issubclass(type(value), Handle | Mirror) and value is not Handle


def _get(value: Any, name: str) -> Any:
    known = about(value)
    if name.startswith(_PYTESTS) or known.link.is_busy or (name == "__wrapped__" and _is_pytest_looking()):
        raise AttributeError(name)
    found = known.link.attribute(value, name, known.promised)
    if is_remote(found) and not isinstance(found, Mirror) and about(found).path is None:
        about(found).name = f"{known.name}.{name}"
    return found


def _is_pytest_looking() -> bool:
    """It unwraps all that a suite has imported, in search of fixtures."""
    homes = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(sys._getframe()))
    return next((home for home in homes if home not in (__name__, "inspect")), "").startswith(_PYTESTS)


def _signature(value: Any) -> inspect.Signature:
    empty, parameters, returned = about(value).link.ask("signature", value)

    def given(part: Any) -> Any:
        return inspect.Parameter.empty if part is empty else part

    return inspect.Signature(
        [
            inspect.Parameter(name, kind, default=given(default), annotation=given(annotation))
            for name, kind, default, annotation in parameters
        ],
        return_annotation=given(returned),
    )


def _code(function: Any) -> CodeType:
    """An empty function's, but of the learner's kind, and with their place and names: all that a test inspects."""
    file, line, name = about(function).link.place_of(function)
    is_generator, count, variables, names = about(function).link.ask("outline", function)
    empty = (lambda: (yield)) if is_generator is True else (lambda: None)
    variables = tuple(_names(variables))
    return empty.__code__.replace(
        co_filename=file,
        co_firstlineno=line,
        co_name=name,
        co_argcount=count,
        co_nlocals=len(variables),
        co_varnames=variables,
        co_names=tuple(_names(names)),
    )


class Mirror(type):
    """The class of a class of the learner's. A test may derive its own from one, which is then made there too."""

    def __new__(cls, name: str, bases: tuple[type, ...], members: dict[str, Any]) -> "Mirror":
        inherited = [about(base) for base in bases if is_remote(base)]
        if inherited and "__about__" not in members:
            known = About(inherited[0].link, name, any(each.is_declared for each in inherited))
            known.is_tests = True
            members = {**members, "__about__": known}
        return super().__new__(cls, name, bases, members)

    def mro(cls) -> list[type]:
        """With the library's class that it stands for, so that `isinstance(layer, torch.nn.Linear)` holds."""
        *own, _ = super().mro()
        reals = (known.real for base in own if (known := vars(base).get("__about__")) and known.real)
        libraries = dict.fromkeys(base for real in reals for base in real.__mro__[:-1])
        return [*(base for base in own if base not in libraries), *libraries, object]

    def __call__(cls, *arguments: Any, **keywords: Any) -> Any:
        return about(cls).link.call(cls, arguments, keywords)

    def __getattribute__(cls, name: str) -> Any:
        if (
            (is_special(name) and name not in ("__doc__", "__members__", "__annotations__"))
            or cls is Handle
            or name == "mro"
        ):
            return type.__getattribute__(cls, name)
        return _get(cls, name)

    @property
    def __signature__(cls) -> inspect.Signature:
        return _signature(cls)

    def __setattr__(cls, name: str, value: Any) -> None:
        _keep_original(cls, name)
        about(cls).link.ask("set", cls, name, value.original if type(value) is _Member else value)

    def __delattr__(cls, name: str) -> None:
        _keep_original(cls, name)
        about(cls).link.ask("delete", cls, name)

    def __dir__(cls) -> Iterable[str]:
        return _names(about(cls).link.ask("names", cls))

    def __eq__(cls, other: object) -> bool:
        return cls is other or (cls is not Handle and other is not None and about(cls).real is other)

    __hash__ = type.__hash__

    def __bool__(cls) -> bool:
        return True

    def __instancecheck__(cls, value: Any) -> bool:
        if type.__instancecheck__(cls, value):
            return True
        return cls is not Handle and (real := about(cls).real) is not None and isinstance(value, real)

    # Those of an enumeration.
    def __iter__(cls) -> Any:
        return _special(cls, "__iter__")

    def __len__(cls) -> Any:
        return _special(cls, "__len__")

    def __getitem__(cls, key: Any) -> Any:
        return _special(cls, "__getitem__", key)


def _keep_original(cls: type, name: str) -> None:
    """A patch takes what it finds in `vars(cls)` for the original, and later puts that back."""
    if type(member := vars(cls).get(name)) is _Member and not hasattr(member, "original"):
        member.original = about(cls).link.ask("member", cls, name)


def _special(value: Any, name: str, *arguments: Any) -> Any:
    try:
        return about(value).link.ask("special", value, name, arguments, {})
    except AttributeError:
        raise TypeError(f"{about(value).name} has no {name}") from None


def _names(names: Any) -> list[str]:
    return [name for name in names if type(name) is str]


class Handle(metaclass=Mirror):
    """An object of the learner's."""

    def __init_subclass__(cls, **_: Any) -> None:
        """Those of libraries' classes have run in the learner's process."""

    def __getattribute__(self, name: str) -> Any:
        known = about(type(self))
        if name == "__class__":
            return _IMPOSTORS.get(known.home, known.seems or type(self))
        if known.home == ("builtins", "function") and name in ("__code__", "__module__", "__globals__"):
            return _code(self) if name == "__code__" else {} if name == "__globals__" else known.link.module.__name__
        if name == "__signature__" and callable(self) and not known.link.is_busy:
            return _signature(self)
        if is_special(name) and name not in _REMOTE_SPECIALS and not name.startswith("__sklearn_"):
            return object.__getattribute__(self, name)
        if name in VERDICTS and not known.is_declared:
            raise AttributeError(f"A {known.name} was given where data was expected, so its own {name} is not asked.")
        return _get(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        about(self).link.ask("set", self, name, value)

    def __delattr__(self, name: str) -> None:
        about(self).link.ask("delete", self, name)

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        """Reached only through `super()` in a test's subclass, where the learner's classes have none."""

    def __dir__(self) -> Iterable[str]:
        return _names(about(self).link.ask("names", self))

    def __repr__(self) -> str:
        return f"<{about(self).name}>" if about(self).path else f"<{type(self).__name__} object>"

    def __eq__(self, other: object) -> Any:
        return True if self is other else NotImplemented

    def __hash__(self) -> int:
        return id(self) >> 4 if (known := about(self).hash) is None else known

    def __copy__(self) -> Any:
        return about(self).link.ask("copy", self)

    def __deepcopy__(self, _: object) -> Any:
        return self if about(self).link.is_busy else about(self).link.ask("deepcopy", self)

    def __reduce_ex__(self, _: object) -> Any:
        """The learner's process writes the pickle, and only that reads it. Here it is bytes within another."""
        link = about(self).link
        if link not in _pickling:
            _pickling.append(link)
        return _unpickled, (_pickling.index(link), bytes(link.ask("library", "pickle", "dumps", (self,), {})))


def _unpickled(link: int, data: bytes) -> Any:
    return _pickling[link].ask("library", "pickle", "loads", (data,), {})


class _Member:
    """An attribute of the learner's class, for `super()`, which looks only in the classes of this process."""

    original: Any

    def __set_name__(self, cls: type, name: str) -> None:
        self._cls, self._name = cls, name

    def __get__(self, instance: Any, owner: type) -> Any:
        if instance is None and is_special(self._name):
            return lambda instance, *arguments, **keywords: self.__get__(instance, owner)(*arguments, **keywords)
        return about(self._cls).link.ask("bind", self._cls, self._name, instance, owner)


def _special_method(known: About, name: str) -> Callable[..., Any]:
    link = known.link

    def method(self: Any, *arguments: Any, **keywords: Any) -> Any:
        if link.is_busy:  # While a set of handles is being built.
            return getattr(Handle, name)(self, *arguments) if name in ("__eq__", "__repr__") else NotImplemented
        if name in COMPARISONS or name in ARITHMETIC:
            other = arguments[0]
            if not (is_remote(other) or (known.is_declared and link.crosses_by_copy(other))):
                return NotImplemented
        if about(type(self)).is_tests and getattr(type(self), name) is not method:  # Through `super()`.
            owner = next(cls for cls in type(self).__mro__ if vars(cls).get(name) is method)
            return link.ask("bind", owner, name, self, type(self))(*arguments, **keywords)
        if name == "__call__":
            return link.call(self, arguments, keywords)
        result = link.ask("special", self, name, arguments, keywords)
        if result is self and name in ("__getitem__", "__next__") and not known.is_declared:
            raise TypeError(f"A {known.name} is its own item, so a test would never come to the end of it.")
        return result

    return method


def _refusal(known: About) -> Callable[..., Any]:
    def method(_: object) -> bool:
        raise TypeError(f"A {known.name} was given where True or False was expected.")

    return method


def _without_methods_of(real: type | None) -> dict[str, Any]:
    """A library's special methods must not run here: they might evaluate what the learner's process says."""
    names = {
        name
        for base in (real.__mro__[:-1] if real else ())
        for name, member in vars(base).items()
        if is_special(name) and isinstance(member, FunctionType | property | classmethod) and name not in vars(Handle)
    }
    return {name: _PLAINLY.get(name, _declines if name in ARITHMETIC | COMPARISONS else None) for name in names}


def _declines(*_: object) -> Any:
    return NotImplemented


def _has_no(self: object, name: str) -> None:
    raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")


_PLAINLY = {
    "__getattr__": _has_no,
    "__contains__": lambda self, item: any(each == item for each in self),
    "__del__": lambda _: None,
    "__str__": lambda self: repr(self),
}


def mirror(known: About, bases: tuple[type, ...], specials: Iterable[str], members: Iterable[str], fields: Any) -> type:
    namespace: dict[str, Any] = _without_methods_of(known.real) | {name: _Member() for name in members}
    for name in specials:
        if name == "__hash__" or (name == "__repr__" and known.home[0] == "builtins"):
            continue
        if known.is_declared or name in PROTOCOLS or name in COMPARISONS or name in ARITHMETIC:
            namespace[name] = _special_method(known, name)
        elif name == "__bool__":
            namespace[name] = _refusal(known)
    if fields is not None:
        record = dataclasses.make_dataclass("Record", fields, init=False, repr=False, eq=False)
        namespace |= {name: each for name, each in vars(record).items() if name.startswith("__dataclass_")}
    if known.home == ("builtins", "function"):
        namespace["__get__"] = lambda self, instance, _=None: self if instance is None else MethodType(self, instance)
    namespace |= {
        "__about__": known,
        "__hash__": Handle.__hash__,
        "__module__": known.home[0].removeprefix("exercises."),
    }
    return Mirror(known.name, bases or (Handle,), {**namespace, "__qualname__": known.home[1]})


def handle(cls: type, name: str, hashed: int | None) -> Handle:
    made: Handle = object.__new__(cls)
    known = About(about(cls).link, name or cls.__name__)
    known.hash = hashed
    object.__setattr__(made, "__about__", known)
    return made


class LearnerModule(ModuleType):
    """Its variables are in the learner's process, where a test can also replace them."""

    def __getattr__(self, name: str) -> Any:
        link: Link = vars(self)["__link__"]
        if name == "__all__":
            return link.variables.exported(self)
        if name == "__file__":
            return link.path_to(f"{vars(self)['__stem__']}.py")
        if (is_special(name) and name not in ("__version__", "__author__")) or name.startswith(_PYTESTS):
            raise AttributeError(name)
        return link.variables.get(self, name)

    def __getattribute__(self, name: str) -> Any:
        link = super().__getattribute__(name).get("__link__") if name == "__dict__" else None
        if link and link.is_in_suite((caller := sys._getframe(1)).f_code.co_filename):
            return MappingProxyType(link.variables.all(self, caller.f_globals))  # A change to it would go nowhere.
        return vars(self)["__link__"].variables.get(self, name) if name == "__doc__" else super().__getattribute__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if is_special(name):
            super().__setattr__(name, value)
        else:
            vars(self)["__replaced__"] = getattr(self, name, MISSING)
            vars(self)["__link__"].variables.assign(self, name, value)

    def __delattr__(self, name: str) -> None:
        vars(self)["__link__"].ask("delete", self, name)

    def __dir__(self) -> Iterable[str]:
        return _names(vars(self)["__link__"].ask("names", self))


def copied(value: Any) -> Any:
    """As it is now, for feedback, or else itself."""
    try:
        return copy.deepcopy(value)
    except Exception:
        return value
