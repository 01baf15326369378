"""A submission is a snapshot of a learner's answer files: the only thing that marking sees."""

import os
import re
import stat
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

MAX_FILE_BYTES = 256 * 1024
MAX_FILES = 100
MAX_TOTAL_BYTES = 2 * 1024 * 1024

_ANSWER_NAME = re.compile(r"[^\W\d]\w{0,99}\.(py|txt)")


@dataclass(frozen=True)
class Submission:
    files: dict[str, bytes]  # By bare name, such as "exercise3.py".
    refused: dict[str, str] = field(default_factory=dict)  # Files that were left out, and why.

    @property
    def sources(self) -> dict[str, bytes]:
        return {name: data for name, data in self.files.items() if name.endswith(".py")}

    @classmethod
    def of(cls, found: Iterable[tuple[str, bytes | str]]) -> "Submission":
        """Holds named contents to the limits. In place of a file's bytes may stand the reason why it is refused."""
        files: dict[str, bytes] = {}
        refused: dict[str, str] = {}
        size = 0
        for name, data in found:
            if isinstance(data, str):
                refused[name] = data
            elif len(data) > MAX_FILE_BYTES:
                refused[name] = f"it is larger than {MAX_FILE_BYTES // 1024} KB"
            elif len(files) >= MAX_FILES or size + len(data) > MAX_TOTAL_BYTES:
                refused[name] = f"a submission holds at most {MAX_FILES} files and {MAX_TOTAL_BYTES // 2**20} MB"
                break
            else:
                files[name] = data
                size += len(data)
        return cls(files, refused)


def is_answer_name(name: str) -> bool:
    """Whether a file of this bare name can be a module or a sheet."""
    return _ANSWER_NAME.fullmatch(name) is not None


def read_folder(folder: Path) -> Submission:
    """The answer files directly in a folder. Links are refused: this side would follow them with its own rights."""
    # The exercises come first, so that clutter beside them cannot use up the limits.
    names = sorted(filter(is_answer_name, os.listdir(folder)), key=lambda name: (not name.startswith("exercise"), name))  # noqa: PTH208
    return Submission.of((name, _read(folder / name)) for name in names)


def _read(path: Path) -> bytes | str:
    try:
        if not stat.S_ISREG(path.lstat().st_mode):
            return "it is a link or a folder, not an ordinary file"
        with path.open("rb") as file:
            return file.read(MAX_FILE_BYTES + 1)
    except FileNotFoundError:  # Editors save by replacing the file.
        return "it was removed while it was being read"
