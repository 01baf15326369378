"""In a browser, a worker with a Python of its own stands in for a process. site/static/ has the JavaScript half.

Either end waits for the other by suspending its stack, which needs no shared memory and so no special headers.
"""

import io
import json
import os
import sys
import sysconfig
import time
import zipfile
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from importlib import import_module
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, NoReturn

from grader.errors import GraderFailure

_START_SECONDS = 600  # It may have Python to fetch first, over a slow network.
_LIBRARIES = ("/lib/", "/gdgrade", "<frozen")
_seconds_suspended = 0.0


def javascript() -> Any:
    return import_module("_gdgrade")


def waited_for(promise: object) -> Any:
    global _seconds_suspended
    began = time.monotonic()
    try:
        return sys.modules["pyodide.ffi"].run_sync(promise)
    finally:
        _seconds_suspended += time.monotonic() - began


class Worker:
    """Runs what `module.prepare(**settings)` returns, in an interpreter that is just as `prepare` left it.

    `path` is where to find that module. The files under `shared` are the same at both ends whenever one speaks.
    """

    def __init__(self, module: str, settings: dict[str, Any], path: str = "", shared: Path | None = None) -> None:
        job = json.dumps({"module": module, "settings": settings, "path": path})
        self._handle = javascript().start(job, str(shared or ""))
        if not waited_for(self._handle.started(_START_SECONDS)):
            self.end(may_serve_again=False)
            raise GraderFailure("Python could not be started to run the code in. Reload the page and try again.")

    def send(self, data: bytes | memoryview) -> None:
        self._handle.send(bytes(data).decode("latin-1"))

    def receive(self, timeout: float) -> bytes | None:
        """None if there is nothing yet, and b"" once it has ended."""
        text = waited_for(self._handle.receive(timeout))
        if self._handle.lack:
            raise GraderFailure(self._handle.lack)
        return text.encode("latin-1") if isinstance(text, str) else None

    @property
    def note(self) -> str:
        """The last that it has made of where it is, since it was last sent anything."""
        return str(self._handle.note)

    @property
    def memory_bytes(self) -> int:
        """Beyond what it began with."""
        return int(self._handle.memory)

    @property
    def has_overflowed(self) -> bool:
        """Whether NumPy's integers, which have 32 bits here, have needed more."""
        return bool(self._handle.overflowed)

    def end(self, may_serve_again: bool) -> None:
        self._handle.end(may_serve_again)


class Installer:
    """The last place to look for a module. It fetches NumPy when that is first imported, and tells what is not here."""

    def __init__(self, elsewhere: Collection[str], on_lack: Callable[[str], None]) -> None:
        self._elsewhere, self._on_lack = elsewhere, on_lack

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> Any:
        if name == "numpy":
            if waited_for(javascript().installNumpy()):
                with zipfile.ZipFile("/numpy.zip") as wheel:
                    wheel.extractall(sysconfig.get_path("platlib"))
                PathFinder.invalidate_caches()
                return PathFinder.find_spec(name)
            self._on_lack("It needs NumPy, which could not be fetched. Try again with a network.")
        elif name in self._elsewhere and not _importer().startswith(_LIBRARIES):  # Theirs may be optional.
            self._on_lack(f"It uses {name}, which a browser's Python does not have.")
        return None


def _importer() -> str:
    """The file of the code that is importing."""
    frame: Any = sys._getframe(2)
    while frame.f_code.co_filename.startswith("<frozen") or frame.f_code.co_name == "_import":
        frame = frame.f_back
    return str(frame.f_code.co_filename)


def settle(on_lack: Callable[[str], None]) -> None:
    """Every interpreter of a site does this first."""
    import_module("pyodide.ffi")
    vars(time)["thread_time"] = lambda: time.monotonic() - _seconds_suspended  # Pyodide has none.
    sys.meta_path.append(Installer(frozenset(javascript().elsewhere.split()) | sys.stdlib_module_names, on_lack))


# In a worker.


class _Input(io.RawIOBase):
    _unread = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._unread = self._unread or memoryview(waited_for(javascript().read()).encode("latin-1"))
        count = min(len(buffer), len(self._unread))
        buffer[:count], self._unread = self._unread[:count], self._unread[count:]
        return count


def prepare(job: str) -> Callable[[], None]:
    own, fields = javascript(), json.loads(job)
    settle(own.lacks)

    def end(code: int) -> NoReturn:
        own.ended()
        raise KeyboardInterrupt  # The stack has to unwind before the memory is put back, and pytest lets this through.

    def no_thread(*_: object, **__: object) -> NoReturn:
        own.lacks("It uses threads, which a browser's Python does not have.")
        raise RuntimeError("can't start new thread")

    vars(os).update(_exit=end)
    import_module("threading").Thread.start = no_thread
    sys.stdin = io.TextIOWrapper(io.BufferedReader(_Input()))
    sys.path.append(fields["path"])
    module = import_module(fields["module"])
    sys.path.remove(fields["path"])
    main = module.prepare(**fields["settings"])

    def run() -> None:
        with suppress(KeyboardInterrupt):
            main()

    return run
