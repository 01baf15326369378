"""The two ways in which a native process comes to run an Interpreter: forked and confined, or plainly started.

Each imports only what it needs: the first works on Linux alone, and whatever it loads is copied into every child.
"""

import contextlib
import os
import sys
from collections.abc import Iterator, Sequence
from io import BufferedReader
from typing import TYPE_CHECKING, NoReturn

from .codec import AGAIN, BUFFER, INTERRUPT, KEEP, Unconfinable
from .interpreter import Interpreter

if TYPE_CHECKING:
    from .jail import Jail

_MAPPED_FILES = 2 << 30  # Room for the code of libraries, which takes addresses but no memory of the learner's.
# The listener cannot run while one long operation holds the interpreter, so an orphan needs another way to end.
_ORPHAN_SECONDS = 900
_REQUESTS, _REPLIES = 3, 4
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_RIGHTS = {"r-xp": 5, "rw-p": 3}  # As mprotect takes them.

SAMPLE = """
from math import sqrt
def f(x: list[float], w: float) -> tuple[float, ...]:
    'Typical of an answer.'
    for each in x:
        w += sqrt(each)
    return [w * a - b for a, b in zip(x, x)], sum(a**2 for a in x) / len(x)
"""
NUMPY_SAMPLE = """
import numpy as np
def f(x: list[float], w: float):
    y = w * np.array(x) + 1 - np.asarray(x, dtype=float)
    return y, np.mean(y**2), 2 / len(x) * np.sum(y * x), y @ y, y.mean(), np.dot(y, x)
"""


def fork_server(
    preload: Sequence[str],
    root: str | None,
    memory_mb: int,
    scratch_mb: int,
    public_writes: bool,
    hidden: list[str],
    use_landlock: bool,
) -> None:
    """It is handed two pipes for each child, and never reads from them."""
    import gc

    gc.disable()
    starter = os.getppid()
    import _socket
    import ctypes
    import resource
    import signal
    import statistics  # noqa: F401 (with fractions and decimal: learners use them, and a fork is cheaper than an import)
    import struct

    from .jail import Jail

    # matplotlib refuses to load without a folder that looks writable, though it copes when writing then fails.
    os.environ["MPLCONFIGDIR"] = root or "/tmp"
    os.environ.pop("LD_LIBRARY_PATH", None)
    # These two are overwritten in each child, so they must not be given to anything that a child needs.
    for reserved in (_REQUESTS, _REPLIES):
        os.dup2(0, reserved)
    control = _socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDWR), 0)
    interpreter = Interpreter(preload, links=root is not None)
    if root and (tune := getattr(ctypes.CDLL(None), "mallopt", None)):
        # Freed arrays are kept for the next call: new pages cost several times more than filling them.
        tune(_M_MMAP_THRESHOLD, 32 << 20)
        tune(_M_TRIM_THRESHOLD, 128 << 20)
    jail = Jail(hidden, use_landlock, root, public_writes)
    interpreter.narrow = jail.narrow
    _join_mappings()
    # Whatever a child can inherit is done here, as each step that it takes copies pages.
    largest_file = scratch_mb << 20 if jail.may_write else 0
    _lower(_memory_limits(memory_mb))
    _lower({resource.RLIMIT_CORE: 0, resource.RLIMIT_FSIZE: largest_file, resource.RLIMIT_NOFILE: 256})
    incoming = requests_in(os.fdopen(_REQUESTS, "rb"))
    pipes = struct.Struct("2i")
    signal.signal(signal.SIGUSR1, lambda _, frame: interpreter.interrupted(frame))
    # os.fork would also tidy up after other threads, of which there are none, and reseed `random`, which must stay
    # as it is. That touches pages enough to cost a tenth of a child.
    fork = ctypes.PyDLL(None, use_errno=True).fork
    interpreter.stream.descriptor = 0  # The null device.
    interpreter.rehearse(NUMPY_SAMPLE if "numpy" in sys.modules else SAMPLE)
    interpreter.stream.descriptor = _REPLIES
    gc.freeze()  # Or a collection in a child would copy every page.
    gc.enable()

    unreaped: list[int] = []
    last_for_a_fork = 0
    while True:
        order, attached, _, _ = control.recvmsg(4096, _socket.CMSG_SPACE(pipes.size))
        if not order:  # The trusted side has gone, and our children are set to die with us.
            if root and f"gdgrade-{starter}-" in root:  # Or it was only a fork of the owner of the folders.
                import shutil

                shutil.rmtree(root, ignore_errors=True)
            return
        requests, replies = pipes.unpack(attached[0][2])
        if order == b"replace" and last_for_a_fork:  # Whoever had it may have ended without a word.
            os.kill(last_for_a_fork, signal.SIGKILL)
            unreaped.append(last_for_a_fork)
        pid = fork()
        if order == b"replace":
            last_for_a_fork = max(pid, 0)
        if pid == 0:
            _become_child(interpreter, jail, incoming, requests, replies)
        elif pid < 0:  # Ending here would take along the child that is at work.
            with contextlib.suppress(OSError):
                os.write(replies, os.strerror(ctypes.get_errno()).encode())
        os.close(requests)
        os.close(replies)
        unreaped = [pid for pid in (*unreaped, *map(int, order.split()[1:])) if not _reaped(pid)]


def _join_mappings() -> None:
    """A library lies in five pieces that differ only in their rights, and each is copied and undone for every child.

    With the rights of their neighbours they become two. Those rights guard against no code that can call C.
    """
    import ctypes

    with open("/proc/self/maps") as maps:  # noqa: PTH123
        pieces = [line.split() for line in maps]
    for before, (addresses, rights, _, _, file, *_), after in zip(pieces, pieces[1:], pieces[2:], strict=False):
        theirs = [each[1] for each in (after, before) if each[4] == file != "0" and each[1] in _RIGHTS]
        if rights == "r--p" and theirs:
            start, end = (int(each, 16) for each in addresses.split("-"))
            ctypes.CDLL(None).mprotect(ctypes.c_size_t(start), ctypes.c_size_t(end - start), _RIGHTS[theirs[0]])


def _reaped(pid: int) -> bool:
    with contextlib.suppress(ChildProcessError):
        return os.waitpid(pid, os.WNOHANG)[0] != 0
    return True


def _become_child(
    interpreter: Interpreter, jail: "Jail", incoming: Iterator[bytes | bytearray], requests: int, replies: int
) -> NoReturn:
    try:
        os.dup2(requests, _REQUESTS)
        for descriptor in (1, 2, _REPLIES):
            os.dup2(replies, descriptor)
        jail.enter()
        os.closerange(_REPLIES + 1, max(requests, replies, 64) + 1)
        interpreter.greet(guards=jail.guards)
        interpreter.serve(incoming)
    except Unconfinable as reason:
        interpreter.greet(guards=[], unconfinable=str(reason))
    except Exception as error:
        os.write(2, repr(error).encode())
    finally:
        os._exit(1)


def requests_in(stream: BufferedReader) -> Iterator[bytes | bytearray]:
    """Lines as bytes, and buffers as bytearrays."""
    kept: dict[int, bytes] = {}
    for line in stream:
        yield _buffer(stream, line[len(BUFFER) : -1], kept) if line.startswith(BUFFER) else line


def _buffer(stream: BufferedReader, heading: bytes, kept: dict[int, bytes]) -> bytearray:
    size = int(heading.rstrip(KEEP + AGAIN))
    if heading.endswith(KEEP):
        kept[size] = stream.read(size)
    if heading.endswith((KEEP, AGAIN)):
        return bytearray(kept[size])
    stream.readinto(buffer := bytearray(size))
    return buffer


def plain_child(preload: Sequence[str], memory_mb: int, root: str | None) -> NoReturn:
    """Unconfined, on any system. A thread does the work of signals."""
    import faulthandler
    import queue
    import threading

    interpreter = Interpreter(preload, links=root is not None)
    interpreter.stream.descriptor = os.dup(1)
    requests = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    waiting: queue.SimpleQueue[bytes | bytearray] = queue.SimpleQueue()
    main_thread = threading.get_ident()

    def listen() -> None:
        for line in requests_in(os.fdopen(requests, "rb")):
            if line == INTERRUPT:
                interpreter.interrupted(sys._current_frames()[main_thread])
            waiting.put(line)
        os._exit(0)

    def next_requests() -> Iterator[bytes | bytearray]:
        while True:
            line = waiting.get()
            faulthandler.dump_traceback_later(_ORPHAN_SECONDS, exit=True, file=interpreter.stream.descriptor)
            yield line
            faulthandler.cancel_dump_traceback_later()

    threading.Thread(target=listen, daemon=True).start()
    if sys.platform == "linux":  # Elsewhere the trusted side's own measurements have to do.
        _lower(_memory_limits(memory_mb))
    interpreter.greet(guards=[])
    interpreter.serve(next_requests())


def _memory_limits(memory_mb: int) -> dict[int, int]:
    """Limits that leave this process, or a fork of it, so much more than it has now."""
    import resource

    with open("/proc/self/statm") as statm:  # noqa: PTH123 (importing pathlib would slow the start)
        size, _, _, _, _, data, _ = (int(pages) * resource.getpagesize() for pages in statm.read().split())
    more = memory_mb << 20
    return {resource.RLIMIT_DATA: (data or size) + more, resource.RLIMIT_AS: size + more + _MAPPED_FILES}


def _lower(limits: dict[int, int]) -> None:
    import resource

    for kind, limit in limits.items():
        ceiling = resource.getrlimit(kind)[1]
        allowed = limit if ceiling == resource.RLIM_INFINITY else min(limit, ceiling)
        resource.setrlimit(kind, (allowed, allowed))
