"""The fork server. It is handed two pipes for each child, and never reads from them."""

import _socket
import contextlib
import gc
import os
import signal
import statistics  # noqa: F401 (with fractions and decimal: learners use them, and a fork is cheaper than an import)
import struct
from collections.abc import Sequence
from typing import NoReturn

from .jail import Jail, Unconfinable
from .worker import Worker

_PIPES = struct.Struct("2i")
_REQUESTS, _REPLIES = 3, 4


def main(preload: Sequence[str], memory_mb: int, hidden: list[str], use_landlock: bool) -> None:
    gc.disable()
    # matplotlib refuses to load without a folder that looks writable, though it copes when writing then fails.
    os.environ["MPLCONFIGDIR"] = "/tmp"
    os.environ.pop("LD_LIBRARY_PATH", None)
    # These two are overwritten in each child, so they must not be given to anything that a child needs.
    for reserved in (_REQUESTS, _REPLIES):
        os.dup2(0, reserved)
    control = _socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    worker = Worker(preload)
    worker.stream.descriptor = _REPLIES
    jail = Jail(hidden, memory_mb, use_landlock)
    signal.signal(signal.SIGUSR1, lambda _, frame: worker.interrupted(frame))
    gc.freeze()  # Or a collection in a child would copy every page.
    gc.enable()

    unreaped: list[int] = []
    while True:
        order, attached, _, _ = control.recvmsg(4096, _socket.CMSG_SPACE(_PIPES.size))
        if not order:
            return  # The trusted side has gone, and our children are set to die with us.
        requests, replies = _PIPES.unpack(attached[0][2])
        try:
            if os.fork() == 0:
                _become_child(worker, jail, requests, replies)
        except OSError as error:  # Ending here would take along the child that is at work.
            os.write(replies, repr(error).encode())
        os.close(requests)
        os.close(replies)
        unreaped = [pid for pid in (*unreaped, *map(int, order.split()[1:])) if not _reaped(pid)]


def _reaped(pid: int) -> bool:
    with contextlib.suppress(ChildProcessError):
        return os.waitpid(pid, os.WNOHANG)[0] != 0
    return True


def _become_child(worker: Worker, jail: Jail, requests: int, replies: int) -> NoReturn:
    try:
        os.dup2(requests, _REQUESTS)
        for descriptor in (1, 2, _REPLIES):
            os.dup2(replies, descriptor)
        jail.enter()
        os.closerange(_REPLIES + 1, max(requests, replies, 64) + 1)
        worker.greet(guards=jail.guards)
        worker.serve(os.fdopen(_REQUESTS, "rb"))
    except Unconfinable as reason:
        worker.greet(guards=[], unconfinable=str(reason))
    except Exception as error:
        os.write(2, repr(error).encode())
    finally:
        os._exit(1)
