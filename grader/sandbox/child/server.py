"""The fork server. It is handed two pipes for each child, and never reads from them."""

import _socket
import contextlib
import ctypes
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

_SAMPLE = """
from math import sqrt
def f(x: list[float], w: float) -> tuple[float, ...]:
    'Typical of an answer.'
    for each in x:
        w += sqrt(each)
    return [w * a - b for a, b in zip(x, x)], sum(a**2 for a in x) / len(x)
"""
_NUMPY_SAMPLE = """
import numpy as np
def f(x: list[float], w: float):
    y = w * np.array(x) + 1 - np.asarray(x, dtype=float)
    return y, np.mean(y**2), 2 / len(x) * np.sum(y * x), y @ y, y.mean(), np.dot(y, x)
"""


def main(preload: Sequence[str], memory_mb: int, hidden: list[str], use_landlock: bool) -> None:
    gc.disable()
    # matplotlib refuses to load without a folder that looks writable, though it copes when writing then fails.
    os.environ["MPLCONFIGDIR"] = "/tmp"
    os.environ.pop("LD_LIBRARY_PATH", None)
    # These two are overwritten in each child, so they must not be given to anything that a child needs.
    for reserved in (_REQUESTS, _REPLIES):
        os.dup2(0, reserved)
    control = _socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDWR), 0)
    worker = Worker(preload)
    worker.stream.descriptor = 0  # The null device.
    worker.rehearse(_NUMPY_SAMPLE if preload else _SAMPLE)
    worker.stream.descriptor = _REPLIES
    jail = Jail(hidden, memory_mb, use_landlock)
    signal.signal(signal.SIGUSR1, lambda _, frame: worker.interrupted(frame))
    # os.fork would also tidy up after other threads, of which there are none, and reseed `random`, which must stay
    # as it is. That touches pages enough to cost a tenth of a child.
    fork = ctypes.PyDLL(None, use_errno=True).fork
    gc.freeze()  # Or a collection in a child would copy every page.
    gc.enable()

    unreaped: list[int] = []
    while True:
        order, attached, _, _ = control.recvmsg(4096, _socket.CMSG_SPACE(_PIPES.size))
        if not order:
            return  # The trusted side has gone, and our children are set to die with us.
        requests, replies = _PIPES.unpack(attached[0][2])
        pid = fork()
        if pid == 0:
            _become_child(worker, jail, requests, replies)
        elif pid < 0:  # Ending here would take along the child that is at work.
            with contextlib.suppress(OSError):
                os.write(replies, os.strerror(ctypes.get_errno()).encode())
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
