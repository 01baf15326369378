"""Answering the trusted side's requests: load a module, then call its functions."""

import _thread
import builtins
import contextlib
import importlib
import io
import marshal
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from types import FrameType, ModuleType
from typing import Any, NoReturn

from . import inspection
from .codec import BUFFER, MARK, copy, encode, joined, pack, parse, write_value
from .modules import PACKAGE, Importer, Position
from .seeds import SEEDED_BY, seed_library
from .study import Rewriting, Study

_real_import = builtins.__import__
_real_print = print


class Interpreter:
    """Made before the fork, so that each child has little left to set up."""

    _importer: Importer
    _sources: dict[str, str]
    _reply_bytes: int
    _requests: Iterator[bytes | bytearray]

    def __init__(self, preload: Sequence[str], links: bool) -> None:
        self.narrow: Callable[[str, str], None] = lambda scratch, given: None
        self.stream = Stream()
        self._namespaces: dict[str, dict[str, Any]] = {}
        self.study = Study()
        self._importing = False
        self._imports_seen: set[tuple[str, ...]] = set()
        self._reserve = bytes(4 << 20)  # Freed when memory runs out, to have room for saying so.
        for name in preload:
            with contextlib.suppress(Exception):  # Code that needs it will say so.
                importlib.import_module(name)
        self._preloaded = _peak_memory() if links else 0
        self._unseeded = list(SEEDED_BY)
        self._prepare_libraries()
        if links:
            from .ambience import Ambience
            from .host import Host

            self._host = Host(self, ambience := Ambience())
            ambience.begin()
        for name in [name for name in sys.modules if name.partition(".")[0] == __package__]:
            del sys.modules[name]
        sys.argv = ["exercise"]
        vars(builtins).update(input=inspection.no_input, exit=sys.exit, quit=sys.exit, __borrow__=self._borrow)

    def rehearse(self, source: str) -> None:
        """Load a sample and call its `f`, so that Python's caches are filled once and not in every fork."""
        for _ in range(3):
            self._reply_to(encode([0, "load", {"sample.py": source}, "sample", [], 0, 1000, None]))
            for _ in range(4):
                self._reply_to(encode([0, "call", "sample", "f", [[1.0, 2.0], 0.5], False, False]))
            self._requests = iter([pack([("sample", "f", False, [[[1.0] * size, 0.5] for size in (1, 2, 5, 50)])])])
            self._reply_to(encode([0, "batch"]))
        self._unload()
        self._namespaces.clear()

    def greet(self, **fields: object) -> None:
        self.stream.tell_parent(encode({"pid": os.getpid(), "preloaded": self._preloaded, **fields}))

    def serve(self, requests: Iterator[bytes | bytearray]) -> NoReturn:
        self._requests = requests
        self.stream.capture_prints()
        try:
            for line in requests:
                self._reply_to(line.decode())
        except MemoryError as error:
            del self._reserve
            self._last_words(inspection.raising_places(error))
        finally:
            os._exit(0)  # Whatever threads or exit handlers the learner has left.

    def interrupted(self, frame: FrameType | None) -> NoReturn:
        """Say where the code is and end, rather than raise something that a loop could swallow."""
        try:
            sys.setrecursionlimit(sys.getrecursionlimit() + 50)
            self._last_words(inspection.running_places(frame))
        finally:
            os._exit(0)

    def _last_words(self, places: list[inspection.Place]) -> None:
        self.stream.tell_parent(encode(["last words", places]))

    def _reply_to(self, request: str) -> None:
        number, action, *details = parse(request)[0]
        if action == "link":
            self._host.serve(self._requests, *details)
            return
        acts: dict[str, Any] = {"load": self._load, "call": self._call, "batch": self._batch, "study": self._study}
        fields = acts[action](*details)
        if self._importer.load_faults:
            fields["load_faults"], self._importer.load_faults = self._importer.load_faults, []
        parts = [f'"{name}":{item if name == "value" else encode(item)}' for name, item in fields.items()]
        self.stream.tell_parent(f'["done",{number},{{{",".join(parts)}}}]')

    def _load(
        self,
        sources: dict[str, str] | None,
        name: str,
        skipped: list[Position],
        output_chars: int,
        reply_bytes: int,
        home: list[Any] | None,
    ) -> dict[str, Any]:
        """Without `sources`, they are those of the last load."""
        sources = self._sources = self._sources if sources is None else sources
        scratch, originals, given, aliases = home or (None, "", [], [])
        if scratch:
            self.narrow(scratch, originals)
            _move_to(scratch)
        self._reply_bytes = reply_bytes
        if self._namespaces:
            self._unload()
        self._namespaces[name] = {}
        self._room_for_prints = 4 * (output_chars + 1)
        self.stream.make_room(self._room_for_prints)
        self._importer = Importer(sources, {(file, line, column) for file, line, column in skipped}, self._announce)
        if scratch:
            self._importer.settle(scratch, given, name, aliases)
        self._importer.install()
        builtins.__import__ = self._import
        try:
            self._importer.import_packages()
            module = importlib.import_module(f"{PACKAGE}.{name}")
        except (SyntaxError, ImportError) as error:
            self._importer.note(error)
            return {}
        self._namespaces[name] = vars(module)
        return {"functions": inspection.signatures(module, self._importer.libraries)}

    def _unload(self) -> None:
        """The last load's functions can still be called, but the next load makes its own copies of the modules."""
        self._importer.uninstall()
        builtins.__import__ = _real_import
        self._imports_seen.clear()

    def _announce(self, position: Position | None) -> None:
        self.stream.tell_parent(encode(["statement", *(position or ())]))

    def _call(self, module: str, name: str, args: list[Any], traced: bool, arrays: bool) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        function = self._namespaces[module].get(name)
        if function is None:
            return {"fault": inspection.describe(NameError(f"name {name!r} is not defined"))}
        original, args = args, self._as_arrays(args) if arrays else copy(args)
        trace = inspection.Trace(function) if traced else None
        self.stream.printed = False
        try:
            try:
                if trace:
                    sys.setprofile(trace)
                fields["value"] = write_value(function(*args), self._reply_bytes)
            finally:
                if trace:
                    sys.setprofile(None)
        except MemoryError:
            raise
        except BaseException as error:
            if isinstance(error, TypeError) and not inspection.accepts(function, args):
                fields["fault"] = ("signature", "TypeError", "", inspection.defined_at(function))
            else:
                fields["fault"] = inspection.describe(error)
        if trace:
            fields |= trace.fields()
        if self.stream.printed:
            fields["printed"] = True
        if arrays:
            args = list(map(_as_left, args, original))
        if _differ(args, original):
            fields["changed"] = [index for index, arg in enumerate(args) if _differ([arg], [original[index]])]
        return fields

    def _borrow(self, module: str, name: str, arguments: Sequence[Any]) -> Any:
        """The trusted side works the call out, if it has lent that function."""
        given = write_value(arguments, self._reply_bytes)
        with self.stream.lock:
            self.stream.tell_parent(f'["borrow",{encode(module)},{encode(name)},{given}]')
            error, result = parse(next(self._requests).decode())[0]
        if error:
            raise getattr(builtins, error, ValueError)
        return result

    def _batch(self) -> dict[str, Any]:
        """Each part's results go in a buffer, which the trusted side may know without reading it."""
        said, room = [], self._reply_bytes
        for module, name, arrays, calls in marshal.loads(next(self._requests)):
            results = []
            for args in calls if module in self._namespaces else ():
                fields = self._call(module, name, args, False, arrays)
                result = f"[{fields['value']}]" if fields.keys() == {"value"} else "null"
                # Python 3.11 may give another line for the same error once a function has often been called.
                if "fault" in fields or len(result) >= room:
                    break
                room -= len(result) + 1
                results.append(result)
            said.append(memoryview(",".join(results).encode()))
        self.stream.send_buffers(said)
        return {}

    def _as_arrays(self, args: list[Any]) -> list[Any]:
        numpy = self._import("numpy")

        def given(each: Any) -> Any:
            if isinstance(each, str):
                return eval(each, {"np": numpy})
            return numpy.array(each, dtype=float) if isinstance(each, list) else each

        return list(map(given, args))

    def _study(self, *request: Any) -> dict[str, Any]:
        return {"value": self.studied(*request)}

    def studied(self, module: str, act: str, details: list[Any]) -> str:
        """See Program.study."""
        self.stream.make_room(0 if act.startswith("each") else self._room_for_prints)
        try:
            if act == "each":
                return self._each(module, *details)
            if act == "in_turn":
                return f"[{','.join(self.studied(module, each[0], each[1:]) for each in details)}]"
            return write_value(getattr(self.study, act)(*details), self._reply_bytes)
        except BaseException:
            return "null"

    def _each(
        self, module: str, rewritings: list[Rewriting], lines: int, name: str, args: list[Any], arrays: bool
    ) -> str:
        function, room = self._namespaces[module][name], self._reply_bytes // (len(rewritings) + 1)

        def call() -> str | None:
            given = self._as_arrays(args) if arrays else copy(args)
            result = write_value(function(*given), room)
            return result if arrays or not _differ(given, args) else None

        return f"[{','.join(str(each or 'null') for each in self.study.each(rewritings, lines, call))}]"

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] | None = (), level: int = 0
    ) -> ModuleType:
        """Say when a library is being loaded, because that time, and what it prints, are not the learner's."""
        wanted = (name, *(fromlist or ()))
        if self._importing or level or wanted in self._imports_seen or self._importer.owns(name) or _is_loaded(*wanted):
            return _real_import(name, globals, locals, fromlist, level)
        self._imports_seen.add(wanted)
        self._importing = True
        self.stream.tell_parent('["importing",true]')
        room, self.stream.room = self.stream.room, 0  # Such as Matplotlib's complaint that it cannot save its cache.
        try:
            return _real_import(name, globals, locals, fromlist, level)
        finally:
            self._importing, self.stream.room = False, room
            self._prepare_libraries()
            self.stream.tell_parent('["importing",false]')

    def _prepare_libraries(self) -> None:
        if threads := sys.modules.get("threadpoolctl"):  # scikit-learn's. It has another way than /proc, which is shut.
            vars(threads)["_HAS_PROCFS"] = False
        self._unseeded = [name for name in self._unseeded if not seed_library(name, "learner")]


def _move_to(folder: str) -> None:
    os.chdir(folder)
    sys.path.insert(0, folder)
    sys.dont_write_bytecode = True
    os.environ["TMPDIR"] = os.environ["MPLCONFIGDIR"] = folder
    if "tempfile" in sys.modules:
        sys.modules["tempfile"].tempdir = folder  # type: ignore[attr-defined]


def _peak_memory() -> int:
    if sys.platform in ("win32", "emscripten"):
        return 0
    import resource

    if sys.platform == "linux":  # Whose figure for the peak is inherited from the grader.
        with open("/proc/self/statm") as statm:  # noqa: PTH123
            return int(statm.read().split()[1]) * resource.getpagesize()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _is_loaded(name: str, *fromlist: str) -> bool:
    names = getattr(sys.modules.get(name), "__dict__", None)
    return names is not None and all(item in names for item in fromlist)


def _as_left(given: Any, original: Any) -> Any:
    """Adding a number to an entry and taking it away again puts that entry back, though its last digit may differ."""
    if not isinstance(original, list) or (left := given.tolist()) == original:
        return original
    is_put_back = given.shape == sys.modules["numpy"].shape(original) and abs(given - original).max() < 1e-12
    return original if is_put_back else left


def _differ(args: list[object], original: list[object]) -> bool:
    try:
        return args != original and marshal.dumps(args, 2) != marshal.dumps(original, 2)  # NaN equals nothing.
    except Exception:  # An array was put in.
        return True


class Stream(io.RawIOBase):
    """The one way to the trusted side. As sys.stdout and sys.stderr, it drops prints once that side has enough."""

    def __init__(self) -> None:
        self.descriptor = 1
        self.room = 0
        self.printed = False
        self._waiting = b""
        self.lock = _thread.RLock()
        self._text = io.TextIOWrapper(self, "utf-8", "backslashreplace", newline="\n", write_through=True)  # type: ignore[type-var]

    def capture_prints(self) -> None:
        sys.stdout = sys.stderr = self._text

    def make_room(self, room: int) -> None:
        self.room = room
        if builtins.print == self._print_nothing:
            builtins.print = _real_print

    def send_buffers(self, buffers: list[memoryview]) -> None:
        """Small ones wait for their message."""
        parts = [part for each in buffers for part in (b"%b%b%d\n" % (MARK, BUFFER, each.nbytes), each)]
        with self.lock:
            if len(parts := joined(parts)) == 1:
                self._waiting = bytes(parts.pop())
            for part in parts:
                self._send(part)

    def tell_parent(self, message: str) -> None:
        with self.lock:
            waiting, self._waiting = self._waiting, b""
            self._send(b"%b%b%b\n" % (waiting, MARK, message.encode()))

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1

    def close(self) -> None:
        """Stay open: a learner's own wrapper around sys.stdout.buffer closes it when it is dropped."""

    def write(self, data: Any) -> int:
        self.printed = True
        if self.room > 0:
            kept = bytes(data)[: self.room]
            self.room -= len(kept)
            self._send(kept)
            if self.room <= 0 and builtins.print is _real_print:
                builtins.print = self._print_nothing
        return len(data)

    def _print_nothing(self, *values: object, file: Any = None, **options: Any) -> None:
        """Turning numbers into text is most of the cost of a print."""
        if (sys.stdout if file is None else file) is self._text:
            self.printed = True
        else:
            _real_print(*values, file=file, **options)

    def _send(self, data: bytes | memoryview) -> None:
        with self.lock:
            while (written := os.write(self.descriptor, data)) < len(data):
                data = memoryview(data)[written:]
