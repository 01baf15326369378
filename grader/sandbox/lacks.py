"""What Pyodide lacks, under Deno and in a browser alike. A failure that may come of it must not be scored."""

import re
import sys
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

from grader.errors import GraderFailure
from grader.sandbox import sharing
from grader.sandbox.meter import Child
from grader.sandbox.program import Limits, Program
from grader.sandbox.remote import Home
from grader.sandbox.runner import Confinement, Runner
from grader.text import printable

OnLack: TypeAlias = Callable[[str, str], None]

_LACKS = {
    "threads": "threads",
    "integers": "64-bit integers by default",
    "stack": "a deeper stack",
    "cpu": "a NumPy that is quick enough to tell slow code from endless code",
    "wall": "a way to tell code that waits from a machine that is too busy",
    "flags": "NumPy's warnings and errors about floats",
    "paths": "Windows' paths",
    "algebra": "an ordinary NumPy's linear algebra, with its signs and types of results",
    "order": "an ordinary NumPy's order of ties and partitions",
}
_USES_FLAGS = re.compile(
    rb"FloatingPointError|warns\(RuntimeWarning|(errstate|seterr)\([^)]*raise|(simplefilter|filterwarnings)\(.error"
)
_ASKS_THE_WIDTH = re.compile(rb"\bmaxsize\b(?! *=)|\biinfo\(")
_COMPARES_INTEGER_TYPES = re.compile(rb"dtype *(==|!=|,|in\b|is\b).*\bint|strict *= *True")
_PASSES_PATHS = re.compile(rb"tmp_?path|tmpdir|tempfile|Path\(|os\.path")


class PyodideRunner(Runner):
    """Fills `lacks` from what the sources say, and from what child/lacks.py notices as they run."""

    _reason: str  # With places for the module and for what it needs.

    def __init__(self, confinement: Confinement, limits: Limits, private: Sequence[Path]) -> None:
        super().__init__(confinement, limits, private)
        self._together: list[str] = []  # The modules that share the interpreter.

    def has_package(self, name: str) -> bool:
        return name == "numpy"

    @abstractmethod
    def _pyodide(self, code: bytes, home: Home | None, on_lack: OnLack) -> Child:
        """A fresh interpreter. `code` is all that may run in it or call it."""

    @abstractmethod
    def _is_elsewhere(self, name: str) -> bool:
        """Whether an ordinary Python has this module, or this one of `pyodide.names_in` a module."""

    def _children(
        self, sources: Mapping[str, bytes], module: str, beside: Program | None, home: Home | None
    ) -> Callable[[], Child]:
        together = self._together = self._together if beside else []
        together.append(module)
        code, suite = b"\n".join(sharing.reachable(sources, module)), b""
        if home:
            code += b"\n".join(data for path, data in home.given.files.items() if path.endswith(".py"))
            suite = b"\n".join(home.given.examples)
        if b"numpy" in suite and _USES_FLAGS.search(suite):  # A wrong answer could pass.
            raise GraderFailure(self._reason.format(module, _LACKS["flags"]))
        if b"numpy" in code and _USES_FLAGS.search(code):
            self._note([module], "flags")
        if _ASKS_THE_WIDTH.search(code) or _COMPARES_INTEGER_TYPES.search(suite):
            self._note([module], "integers")
        if sys.platform == "win32" and _PASSES_PATHS.search(suite):
            self._note([module], "paths")
        own_faults = {"cpu": True, "wall": b"sleep" in code}

        def on_lack(kind: str, name: str) -> None:
            if kind == "speed":  # A built-in exercise has time to spare even so.
                own_faults["cpu"] = not suite
            elif not own_faults.get(kind):
                self._note(together, kind, name)

        return lambda: self._pyodide(code + suite, home, on_lack)

    def _note(self, modules: Sequence[str], kind: str, name: str = "") -> None:
        """A name that no Python would find is the learner's own mistake."""
        if kind == "name" and self._is_elsewhere(name):
            what = printable(name if "." in name else f"the module {name}")
        elif not (what := _LACKS.get(kind, "")):
            return
        for module in modules:
            self.lacks.setdefault(module, self._reason.format(module, what))
