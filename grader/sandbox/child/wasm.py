"""The Interpreter inside Pyodide under Deno. It is made once, kept as an image of memory, and begun for each load."""

import ctypes
import functools
import gc
import importlib
import io
import os
import signal
import sys
import time
import warnings
from types import CodeType, ModuleType
from typing import Any, NoReturn

from .codec import encode, posix_path
from .interpreter import Interpreter
from .start import NUMPY_SAMPLE, requests_in

_REQUESTS, _NAP = 10_000, 10_001  # As in deno/wall.mjs.
# Pyodide's standard library is source text, and compiling a module takes longer than marking an answer.
_USUAL = ("collections.abc", "copy", "csv", "dataclasses", "pathlib", "statistics", "tempfile", "typing")
_MADE_UP = ("HOME", "LANG", "LOGNAME", "PATH", "PWD", "PYTHONINSPECT", "USER", "_")  # By Emscripten.
_LIBRARIES = ("/lib/", "/packages/", "<frozen ")
_WATCHER = 3  # One of the ids in sys.monitoring that no tool has.


class WasmInterpreter(Interpreter):
    def __init__(self) -> None:
        warnings.simplefilter("ignore")
        for name in _MADE_UP:
            os.environ.pop(name, None)
        for name in _USUAL:
            importlib.import_module(name)
        super().__init__(("numpy", "numpy.random"), links=True)
        self.rehearse(NUMPY_SAMPLE)
        self._told: set[tuple[str, str]] = set()
        self._watch_casts()
        self._stream: Any = io.BufferedReader(_Requests(), 1 << 16)
        signal.signal(signal.SIGINT, lambda _, frame: self.interrupted(frame))
        vars(time).update(sleep=_sleep)
        vars(os).update(system=_refuse, fork=_refuse)
        monitoring = sys.monitoring  # type: ignore[attr-defined]
        monitoring.use_tool_id(_WATCHER, "lacks")
        monitoring.register_callback(_WATCHER, monitoring.events.RAISE, self._on_raise)
        monitoring.set_events(_WATCHER, monitoring.events.RAISE)

    def begin(self) -> NoReturn:
        self.greet(guards=[])
        self.serve(requests_in(self._stream))

    def _load(self, *request: Any) -> dict[str, Any]:
        if home := request[-1]:
            home[0] = posix_path(home[0])
        return super()._load(*request)

    def _on_raise(self, code: CodeType, _: int, error: BaseException) -> None:
        """Even if the learner's code catches it, and goes on in another way than it would elsewhere."""
        if not code.co_filename.startswith(_LIBRARIES) and (lack := _lack(error)):
            self._tell(lack)

    def _tell(self, lack: tuple[str, str]) -> None:
        if lack not in self._told:
            self._told.add(lack)
            self.stream.tell_parent(encode(["lacks", *lack]))

    def _watch_casts(self) -> None:
        """A cast is no ufunc, so deno/integers.mjs does not see it."""
        import numpy as np

        original = np.ndarray.astype

        @functools.wraps(original)
        def astype(array: Any, /, *given: Any, **named: Any) -> Any:
            result = original(array, *given, **named)
            if result.dtype.char == "l" and array.dtype.kind in "fiu":
                values = np.asarray(array)
                if not ((values >= -(2.0**31)) & (values < 2.0**31)).all():
                    self._tell(("integers", ""))
            return result

        gc.get_referents(vars(np.ndarray))[0]["astype"] = astype  # The type refuses an assignment.
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(np.ndarray))


def _lack(error: BaseException) -> tuple[str, str] | None:
    """The trusted side knows whether a missing module or name would be there on the other backend."""
    if isinstance(error, ModuleNotFoundError):
        return "module", str(error.name)
    if isinstance(error, ImportError):
        return "name", f"{error.name}.{getattr(error, 'name_from', '')}"
    if isinstance(error, AttributeError) and isinstance(error.obj, ModuleType):
        return "name", f"{error.obj.__name__}.{error.name}"
    said = error.args[0] if error.args and type(error.args[0]) is str else ""
    if isinstance(error, RuntimeError) and "start new thread" in said:
        return "threads", ""
    is_narrow = any(word in said for word in ("int32", "C long", "ssize_t", "index-sized", "too big"))
    return ("integers", "") if is_narrow and isinstance(error, OverflowError | TypeError | ValueError) else None


class _Requests(io.RawIOBase):
    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return os.readinto(_REQUESTS, buffer)  # type: ignore[attr-defined, no-any-return]


def _sleep(seconds: float) -> None:
    """Pyodide's own keeps a core busy."""
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        os.read(_NAP, 1)


def _refuse(*_: object) -> NoReturn:
    raise PermissionError


def integer_loops() -> str:
    """For deno/integers.mjs, as JSON. The offsets are those of NumPy's public structures, in words."""
    import numpy as np

    def word(address: int, offset: int) -> int:
        return ctypes.c_uint32.from_address(address + 4 * offset).value

    loops = {}
    api = word(id(np._core._multiarray_umath._ARRAY_API), 2)  # type: ignore[attr-defined]
    functions_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)(word(api, 365))  # PyDataType_GetArrFuncs
    for code in "il":
        loops[word(functions_of(id(np.dtype(code))), 27)] = "dot"
        for ufunc in (np.add, np.subtract, np.multiply, np.square, np.power, np.left_shift, np.matmul):
            loops[word(word(id(ufunc), 6), ufunc.types.index(f"{code * ufunc.nin}->{code}"))] = ufunc.__name__
    return encode([(name, place) for place, name in loops.items()])
