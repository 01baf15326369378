"""Starting a clean interpreter, and what the trusted side needs from any child."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

from grader.errors import GraderFailure
from grader.sandbox.child.wire import MARK

START_SECONDS = 300  # Only a broken machine takes so long, and that is no learner's fault.

_ENVIRONMENT = {
    "PYTHONHASHSEED": "0",
    "MPLBACKEND": "Agg",  # Showing a plot must not wait for a window to be closed.
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "MALLOC_ARENA_MAX": "1",
}
_NEEDED_TO_START = ("SYSTEMROOT", "USERPROFILE", "LD_LIBRARY_PATH")


class Child(Protocol):
    """A process that is ready for learner code. Its messages and its prints arrive in one stream, in order."""

    pid: int
    guards: tuple[str, ...]

    def send(self, data: bytes) -> None:
        """Never blocks and never fails, whatever the child does."""

    def receive(self, timeout: float) -> bytes | None:
        """The next bytes; None if there are none yet, and b"" if there will be no more."""

    def seconds_asleep(self, elapsed: float, computed: float) -> float:
        """How much of the last `elapsed` seconds it neither computed nor waited for a processor."""

    def interrupt(self) -> None:
        """Ask for its last words."""

    def kill(self) -> None: ...


class NotStarted(GraderFailure):
    """A child ended or hung before it saw any learner code."""

    def __init__(self, cause: object) -> None:
        super().__init__(f"Could not start a process to run the code in: {cause}")


class Unconfinable(Exception):
    """This machine cannot confine learner code, for the reason given."""


def start_python(module: str, settings: Mapping[str, object], **options: Any) -> "subprocess.Popen[bytes]":
    """Run `main(settings)` of a module in child/, which is imported as a package of its own, without `grader`."""
    # On Windows a virtual environment's python.exe only launches the interpreter, whose time and memory we measure.
    python = getattr(sys, "_base_executable", sys.executable) if sys.platform == "win32" else sys.executable
    boot = (
        f"import sys; sys.path.append(sys.argv[1]); from child.{module} import main; import json; "
        "sys.path[-1:] = json.loads(sys.argv[2]); main(**json.loads(sys.argv[3]))"
    )
    arguments = [str(Path(__file__).parent), json.dumps(_package_folders()), json.dumps(settings)]
    environment = _ENVIRONMENT | {name: os.environ[name] for name in _NEEDED_TO_START if name in os.environ}
    try:
        command = [python, "-S", "-P", "-Xutf8", "-Wignore", "-c", boot, *arguments]
        return subprocess.Popen(command, env=environment, bufsize=0, start_new_session=True, **options)
    except OSError as error:
        raise NotStarted(error) from error


def _package_folders() -> list[str]:
    """Where third-party packages are installed; never a checkout or the current folder, also on sys.path."""
    return [
        str(folder.absolute())
        for folder in map(Path, sys.path)
        if folder.name in ("site-packages", "dist-packages") or (folder / "numpy" / "_core").is_dir()
    ]


def await_greeting(child: Child) -> None:
    """Wait until the child is ready. It has seen no learner code yet, so what it says is true."""
    said = b""
    while not (MARK in said and said.endswith(b"\n")):
        more = child.receive(START_SECONDS)
        if not more:
            raise NotStarted(said.decode(errors="replace").strip() or "it did not answer")
        said += more
    greeting = json.loads(said.partition(MARK)[2])
    child.pid, child.guards = greeting["pid"], tuple(greeting["guards"])
    if "unconfinable" in greeting:
        raise Unconfinable(greeting["unconfinable"])
