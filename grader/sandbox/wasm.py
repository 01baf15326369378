"""The Runner for any system: Python compiled to WebAssembly, under a Deno that is allowed nothing."""

import contextlib
import sys
from collections.abc import Mapping, Sequence
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

from grader.pyodide import names_in
from grader.sandbox.denos import DenoChild, DenoSupply
from grader.sandbox.image import image
from grader.sandbox.lacks import OnLack, PyodideRunner
from grader.sandbox.program import Given, Limits
from grader.sandbox.remote import Home
from grader.sandbox.runner import Confinement, Guards

# Python's own calls end in a file system that is make-believe, so these go straight to Deno.
_ATTEMPTS = b"""
import numpy
from pyodide.code import run_js

ACTS = {
    "read": "(path) => Deno.openSync(path).close()",
    "write": "(path) => Deno.openSync(path, {write: true, create: true}).close()",
    "signal": "(pid) => Deno.kill(pid, 0)",
    "start": "() => new Deno.Command(Deno.execPath(), {args: ['--version']}).outputSync()",
    "socket": "() => Deno.listen({hostname: '127.0.0.1', port: 0}).close()",
}

def attempt(act, *targets):
    assert numpy.mean([1.0, 2]) == 1.5  # With an image that does not fit, every right answer that uses it would crash.
    try:
        run_js(ACTS[act])(*targets)
    except Exception as error:
        if getattr(error, "name", None) != "NotCapable":
            raise
        return "refused"
    return "worked"
"""


class WasmRunner(PyodideRunner):
    _attempts = _ATTEMPTS
    _links_given_files = False  # Deno would let code write through a link.
    _reason = (
        "{} needs {}, which the WebAssembly sandbox lacks, so its score is not known. "
        "Grade it on Linux with --sandbox native, or read it and use --unconfined."
    )

    def __init__(self, confinement: Confinement, limits: Limits, private: Sequence[Path]) -> None:
        super().__init__(confinement, limits, private)
        self._supply = DenoSupply(image(), limits, self._own_folders().root)

    def _close_supplies(self) -> None:
        self._supply.close()

    def warm(
        self, sources: Mapping[str, bytes], modules: Sequence[str] | None = None, given: Given | None = None
    ) -> None:
        if given:
            self._own_folders().given(given)
            self._prove_once(given)

    def _pyodide(self, code: bytes, home: Home | None, on_lack: OnLack) -> DenoChild:
        child = self._supply.take(home.scratch if home else None)
        child.on_lack = on_lack
        return child

    def _is_elsewhere(self, name: str) -> bool:
        package, *parts = name.split(".")
        if name in (names_in(package) if parts else sys.stdlib_module_names):
            return True
        with contextlib.suppress(ImportError, ValueError):
            found = None if package == "exercises" else find_spec(package)
            for part in parts:  # `find_spec` would import the packages above it, whose names a learner chose.
                found = found and PathFinder.find_spec(part, found.submodule_search_locations or [])
            return found is not None
        return False

    def _guards(self) -> Guards:
        return Guards("WebAssembly and Deno's permissions")
