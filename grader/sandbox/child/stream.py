"""The child's one stream to the trusted side: its messages, and the learner's prints."""

import _thread
import builtins
import io
import json
import os
import sys
from typing import Any

from .wire import MARK

encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode

_real_print = print


class Stream(io.RawIOBase):
    """Stands behind sys.stdout and sys.stderr, and drops what is printed once the trusted side has enough."""

    def __init__(self) -> None:
        self.descriptor = 1
        self.room = 0
        self.printed = False
        self._lock = _thread.RLock()
        self._text = io.TextIOWrapper(self, "utf-8", "backslashreplace", newline="\n", write_through=True)  # type: ignore[type-var]

    def capture_prints(self) -> None:
        sys.stdout = sys.stderr = self._text

    def make_room(self, room: int) -> None:
        self.room = room
        builtins.print = _real_print

    def tell_parent(self, message: str) -> None:
        self._send(MARK + message.encode() + b"\n")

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

    def _send(self, data: bytes) -> None:
        with self._lock:
            while data:
                data = data[os.write(self.descriptor, data) :]
