"""Whether a suite, once collected, can serve the next student too, as a fork.

A fork copies memory and nothing else. So collecting must have left nothing outside this process's memory, and must
have learnt nothing of the student but through the link, which compares that for itself.
"""

import os
import sys
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

# Of Python's audit events, those that only read, or change only this process.
_HARMLESS = (
    *("builtins.id", "import", "exec", "compile", "marshal.", "pickle.", "sys.", "object.", "code.", "function."),
    *("array.", "gc.", "glob.", "pathlib.", "os.listdir", "os.scandir", "os.walk", "os.chdir", "os.putenv"),
    *("os.unsetenv", "ctypes.cdata"),
)
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_OWN = Path("/proc/self")


def is_possible() -> bool:
    return (_OWN / "task").is_dir()


def state_of(folder: Path) -> object:
    """It differs once any file in the folder does."""
    paths = (f"{inner}/{name}" for inner, folders, files in os.walk(folder) for name in (*folders, *files))
    return {path: (each.st_size, each.st_mtime_ns, each.st_mode) for path in paths for each in [os.lstat(path)]}


class Watch:
    """Notes what a suite does beyond its own memory. One serves a process and its forks, as a hook stays for good."""

    def __init__(self, students_files: Collection[str]) -> None:
        self._students_files, self._scratch = students_files, ""
        self._found: list[str] | None = None

    @contextmanager
    def effects(self, scratch: Path) -> Iterator[list[str]]:
        """The list names whatever is changed outside this process, or read where the student has a say."""
        if not self._scratch:
            sys.addaudithook(self._audit)
        self._found, self._scratch = [], scratch.name
        try:
            with _temporary_folder_forgotten():
                yield self._found
        finally:
            self._found = None

    @contextmanager
    def obstacles(self, root: Path, scratch: Path) -> Iterator[list[str]]:
        """Afterwards the list names whatever was done that a fork would not repeat. `root` holds the suite."""

        def held() -> dict[str, object]:
            """A library's compiled code raises no events."""
            threads, descriptors = ({each.name for each in (_OWN / kind).iterdir()} for kind in ("task", "fd"))
            return {"threads": threads, "open files": descriptors, "files": (state_of(root), state_of(scratch))}

        before = held()
        with self.effects(scratch) as found:
            yield found
        found += [name for name, now in held().items() if now != before[name]]

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self._found is None or event.startswith(_HARMLESS):
            return
        if event != "open" or self._is_more_than_reading(*arguments):
            self._found.append(event)

    def _is_more_than_reading(self, path: object, _: object, flags: int) -> bool:
        name = os.fsdecode(path) if isinstance(path, bytes) else str(path)
        return bool(flags & _WRITING) or self._scratch in name or Path(name).name in self._students_files


@contextmanager
def _temporary_folder_forgotten() -> Iterator[None]:
    """It is the student's own. To find it again `tempfile` writes a file there, which is an obstacle."""
    folder, inherited = tempfile.gettempdir(), os.environ.get("TMPDIR")
    os.environ["TMPDIR"], tempfile.tempdir = folder, None
    try:
        yield
    finally:
        tempfile.tempdir = tempfile.tempdir or folder
        os.environ.pop("TMPDIR", None)
        os.environ.update({"TMPDIR": inherited} if inherited else {})
