"""Noticing when code in Pyodide may behave otherwise than in an ordinary Python. sandbox/lacks.py hears of it."""

import ctypes
import functools
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from types import BuiltinFunctionType, CodeType, MethodDescriptorType, ModuleType
from typing import Any

from .codec import encode

_LIBRARIES = ("/lib/", "/packages/", "<frozen ", sys._getframe().f_code.co_filename)
_WATCHER = 3  # One of the ids in sys.monitoring that no tool has.
_FLAGS_AT, _IMMUTABLE = 21 * ctypes.sizeof(ctypes.c_void_p), 1 << 8  # In Python's structure for a type.
_TOO_NARROW = ("int32", "C long", "ssize_t", "index-sized", "too big", "Maximum allowed")  # As errors put it.

# These count references, read their caller's variables, or give bytes as they find them.
_LEFT_ALONE = ("resize", "bmat", "empty", "empty_like", "frombuffer", "fromfile", "view", "getfield")
# Each of these has many right results, and another machine's NumPy may give another.
_FREE_TO_CHOOSE = {
    **dict.fromkeys(("eig", "eigh", "eigvals", "svd", "cross"), "algebra"),
    **dict.fromkeys(("argsort", "argpartition", "partition"), "order"),
}
# Within these, NumPy is no slower here than plain Python is. Past them it may be slower by far.
_SMALL_ARRAY, _FEW_REPEATS = 256, 10_000


class Lacks:
    """Tells the trusted side of each one once, whether or not the code catches the error and goes on."""

    def __init__(self, tell_parent: Callable[[str], None]) -> None:
        self._tell_parent = tell_parent
        self._told: set[tuple[str, str]] = set()
        if "numpy" in sys.modules:
            watch_numpy(self.tell)
        monitoring = sys.monitoring  # type: ignore[attr-defined]
        monitoring.use_tool_id(_WATCHER, "lacks")
        monitoring.register_callback(_WATCHER, monitoring.events.RAISE, self._on_raise)
        monitoring.set_events(_WATCHER, monitoring.events.RAISE)

    def tell(self, kind: str, name: str = "") -> None:
        if (kind, name) not in self._told:
            self._told.add((kind, name))
            self._tell_parent(encode(["lacks", kind, name]))

    def _on_raise(self, code: CodeType, _: int, error: BaseException) -> None:
        if not code.co_filename.startswith(_LIBRARIES) and (lack := _lack_behind(error)):
            self.tell(*lack)


def _lack_behind(error: BaseException) -> tuple[str, str] | None:
    """The trusted side knows whether a name that is missing here would be found in an ordinary Python."""
    if isinstance(error, ModuleNotFoundError):
        return "name", str(error.name)
    if isinstance(error, ImportError):
        return "name", f"{error.name}.{getattr(error, 'name_from', '')}"
    if isinstance(error, AttributeError) and error.name:
        if isinstance(error.obj, ModuleType):
            return "name", f"{error.obj.__name__}.{error.name}"
        cls = error.obj if isinstance(error.obj, type) else type(error.obj)
        name = f"{str(cls.__module__).partition('.')[0]}.{cls.__name__}.{error.name}"
        return None if error.name in dir(cls) else ("name", name)
    said = error.args[0] if error.args and type(error.args[0]) is str else ""
    if isinstance(error, RuntimeError) and "start new thread" in said:
        return "threads", ""
    is_narrow = any(word in said for word in _TOO_NARROW)
    return ("integers", "") if is_narrow and isinstance(error, OverflowError | TypeError | ValueError) else None


def watch_numpy(tell: Callable[[str, str], None]) -> None:
    """Stands between code and every function, method and operator of NumPy. It changes no result.

    A call that gives default integers, which have 32 bits here, is repeated with 64 to see whether they had room.
    """
    import numpy as np

    ndarray, narrow = np.ndarray, frozenset(np.dtype(code).num for code in "iIlL")
    numbers, widened_types = (ndarray, np.generic), (int, np.intc, np.uintc, np.long, np.ulong)
    is_repeating, is_slow, repeats = False, False, 0

    def widened(value: Any) -> Any:
        """Raises TypeError for what is not data, which a second call might use up or change."""
        if type(value) is ndarray and value.dtype.kind != "O":
            if value.dtype.kind in "iu":
                return value.astype(np.int64)
            (shared := value.view()).flags.writeable = False
            return shared
        if type(value) in (list, tuple):
            return type(value)(map(widened, value))
        if type(value) is int or isinstance(value, np.integer):
            return np.int64(value)
        if value is None or isinstance(value, type | np.dtype | np.generic | np.ufunc | str | float | bool | range):
            return np.int64 if value in (*widened_types, "int") else value
        raise TypeError

    def twin(function: Any, given: tuple[Any, ...], named: dict[str, Any]) -> Any:
        nonlocal is_repeating, repeats
        is_repeating, repeats = True, repeats + 1
        try:
            if repeats == _FEW_REPEATS:
                tell("speed", "")
            with suppress(Exception):
                wide = function(*widened(given), **{key: widened(each) for key, each in named.items()})
                return (int(wide.min()), int(wide.max())) if type(wide) is ndarray else (int(wide),) * 2
            return 0, 0
        finally:
            is_repeating = False

    def watched(function: Any, path: str, wide: Any = None) -> Any:
        wide = wide or function
        choice, is_ufunc_call = _FREE_TO_CHOOSE.get(function.__name__), path == "numpy.ufunc.__call__"

        @functools.wraps(function)
        def call(*given: Any, **named: Any) -> Any:
            nonlocal is_slow
            if is_repeating:
                return function(*given, **named)
            if not is_slow:
                for each in given:
                    if type(each) is ndarray and each.size > _SMALL_ARRAY:
                        is_slow = True
                        tell("speed", "")
            # A call that overwrites its operand cannot be repeated afterwards.
            out = given[-1] if is_ufunc_call and len(given) > given[0].nin + 1 else named.get("out")
            extremes = twin(wide, given, named) if type(out) is ndarray and out.dtype.num in narrow else None
            try:
                result = function(*given, **named)
            except TypeError as error:
                for key in named:
                    if f"unexpected keyword argument '{key}'" in str(error):
                        tell("name", f"{path}({key}=)")
                raise
            if isinstance(result, numbers):
                if result.dtype.num in narrow:
                    least, most = extremes or twin(wide, given, named)
                    floor = -(2**31) if result.dtype.kind == "i" else 0
                    if least < floor or most >= floor + 2**32:
                        tell("integers", "")
                if not is_slow and result.size > _SMALL_ARRAY:
                    is_slow = True
                    tell("speed", "")
            is_learners = choice and not sys._getframe(1).f_code.co_filename.startswith(_LIBRARIES)
            if is_learners and (function.__name__ != "argsort" or _sorts_ties(result, *given, **named)):
                tell(str(choice), "")
            return result

        return _Builtin(call) if type(function) is BuiltinFunctionType else call

    for module in (np, np.linalg):
        for name in {*module.__all__} - {*_LEFT_ALONE}:
            if inspect.isroutine(function := vars(module).get(name)) and not isinstance(function, np.ufunc):
                setattr(module, name, watched(function, f"{module.__name__}.{name}"))
    operators = [name for each in dir(int) if f"__r{each[2:]}" in dir(int) for name in (each, f"__r{each[2:]}")]
    for cls, special in [(np.ufunc, ["__call__"]), (ndarray, []), *((each, operators) for each in widened_types[1:])]:
        methods = [name for name, each in vars(cls).items() if type(each) is MethodDescriptorType and name[0] != "_"]
        flags = ctypes.c_ulong.from_address(id(cls) + _FLAGS_AT)
        flags.value ^= _IMMUTABLE
        for name in {*methods, *special} - {*_LEFT_ALONE}:
            wide = getattr(np.int64, name) if special is operators else None
            setattr(cls, name, watched(getattr(cls, name), f"numpy.{cls.__name__}.{name}", wide))
        flags.value ^= _IMMUTABLE


def _sorts_ties(result: Any, /, a: Any, axis: Any = -1, kind: Any = None, *_: Any, **others: Any) -> bool:
    """From the result and arguments of `argsort`. Only a stable sort says in which order equal values come."""
    import numpy as np

    if others.get("stable") or kind in ("stable", "mergesort"):
        return False
    with suppress(Exception):
        values = np.moveaxis(np.take_along_axis(np.asarray(a), result, axis), axis or 0, 0)
        return bool((values[1:] == values[:-1]).any())
    return False


class _Builtin(staticmethod):  # type: ignore[type-arg]
    """Like the function that it stands for, it does not become a method in a class, and is pickled by name."""

    def __reduce__(self) -> str:
        return self.__name__
