"""The plain child process of the portable path. A thread does the work of signals."""

import faulthandler
import os
import queue
import sys
import threading
from collections.abc import Iterator, Sequence
from typing import NoReturn

from .wire import INTERRUPT
from .worker import Worker

# The listener cannot run while one long operation holds the interpreter, so an orphan needs another way to end.
_ORPHAN_SECONDS = 900


def main(preload: Sequence[str], memory_mb: int) -> NoReturn:
    if sys.platform == "linux":
        from .memory import lower, memory_limits
    worker = Worker(preload)
    worker.stream.descriptor = os.dup(1)
    requests = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    waiting: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    main_thread = threading.get_ident()

    def listen() -> None:
        for line in os.fdopen(requests, "rb"):
            if line == INTERRUPT:
                worker.interrupted(sys._current_frames()[main_thread])
            waiting.put(line)
        os._exit(0)

    def next_requests() -> Iterator[bytes]:
        while True:
            line = waiting.get()
            faulthandler.dump_traceback_later(_ORPHAN_SECONDS, exit=True, file=worker.stream.descriptor)
            yield line
            faulthandler.cancel_dump_traceback_later()

    threading.Thread(target=listen, daemon=True).start()
    if sys.platform == "linux":
        lower(memory_limits(memory_mb))
    worker.greet(guards=[])
    worker.serve(next_requests())
