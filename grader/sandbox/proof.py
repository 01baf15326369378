"""Showing that the confinement holds, by running code that tries to break it on scratch files of our own."""

import importlib.util
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from grader.errors import GraderFailure
from grader.sandbox.launch import Child
from grader.sandbox.program import Program
from grader.sandbox.results import Limits, Plain

_ATTEMPTS = b"""
import os, _socket

def read(path):
    os.close(os.open(path, os.O_RDONLY | os.O_NONBLOCK))

def write(path):
    os.close(os.open(path, os.O_WRONLY | os.O_CREAT))

def signal(pid):
    os.kill(pid, 0)

def fork():
    if os.fork() == 0:
        os._exit(0)

def socket():
    _socket.socket().close()
"""
_FILES_TRIED = 20  # In each private folder: one that cannot be listed may still be entered.
_GUARD_NAMES = {"landlock": "Landlock", "user": "an unprivileged user with file modes", "seccomp": "seccomp"}


def breaches(child: Child, private: Sequence[Path]) -> list[str]:
    """What learner code could do in this child, though it must not."""
    with (
        Program(lambda: child, {"attempts.py": _ATTEMPTS}, "attempts", Limits()) as program,
        tempfile.TemporaryDirectory(prefix="gdgrade-") as scratch,
    ):

        def works(function: str, *args: Plain) -> bool:
            fault = program.call(function, args).fault
            if fault and not (fault.kind == "forbidden" or fault.type in ("BlockingIOError", "FileNotFoundError")):
                raise GraderFailure(f"The confinement could not be tested: {fault.message}")
            return fault is None

        # Right answers would fail if, say, the packages were links into a folder that is closed to learner code.
        for library in filter(None, map(importlib.util.find_spec, ("random", "numpy"))):
            if not works("read", library.origin):
                raise GraderFailure(f"Confined code cannot read {library.origin}. Install it as a copy, not a link.")
        secret = Path(scratch, "secret")
        secret.touch()
        acts = {
            "read other people's files": works("read", str(secret)),
            "write files": works("write", str(Path(scratch, "new"))),
            "read the grader's environment": works("read", f"/proc/{os.getpid()}/environ"),
            "signal the grader": works("signal", os.getpid()),
            "start a process": works("fork"),
            "open a socket": "seccomp" in child.guards and works("socket"),
            "read the grader's code": "landlock" in child.guards and works("read", __file__),
        }
        for path in private:
            readable = any(works("read", str(sample)) for sample in [path, *islice(_files_in(path), _FILES_TRIED)])
            acts[f"read {path} (close it to other users with `chmod go-rwx`)"] = readable
    return [act for act, worked in acts.items() if worked]


def _files_in(path: Path) -> Iterator[Path]:
    """Not a virtual environment kept there, nor links, which a submission could aim at something public."""
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = [name for name in subfolders if Path(folder, name).resolve() != Path(sys.prefix).resolve()]
        yield from (file for name in names if (file := Path(folder, name)).is_file() and not file.is_symlink())


def describe(guards: Sequence[str], breaches: Sequence[str]) -> str:
    description = f"confined by {', '.join(_GUARD_NAMES[guard] for guard in guards)} and resource limits"
    gaps = [*breaches]
    if "landlock" not in guards:
        gaps.append("read the files that any user may read")
    if "seccomp" not in guards:
        gaps.append("open sockets" if "landlock" in guards else "open sockets; create empty files in public folders")
    return f"{description}, but learner code can {'; '.join(gaps)}" if gaps else description
