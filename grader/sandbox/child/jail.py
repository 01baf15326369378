"""The confinement: prepared once in the fork server, entered by each child."""

import ctypes
import os
import resource
import signal
import sys
from typing import Any

from . import readable, syscalls
from .memory import lower, memory_limits

_PR_SET_PDEATHSIG = 1
_PR_SET_NO_NEW_PRIVS = 38
_SPARE_USERS = range(61184, 65520)  # Set aside for short-lived users, so no file or process should be theirs.


class Unconfinable(Exception):
    pass


class Jail:
    """Landlock and seccomp; or, as root, an unprivileged user and whichever of the two works."""

    def __init__(self, hidden: list[str], memory_mb: int, use_landlock: bool) -> None:
        self._server = os.getpid()
        self._prctl = ctypes.CDLL(None, use_errno=True).prctl
        self._prctl.argtypes = [ctypes.c_int, *[ctypes.c_ulong] * 4]
        self._missing: list[str] = []
        self._ruleset: Any = None
        self._filter: syscalls.Filter | None = None
        try:
            if not use_landlock:
                raise Unconfinable("GDGRADE_NO_LANDLOCK is set")
            self._ruleset = readable.ruleset(hidden)
        except Exception as error:
            self._missing.append(f"Landlock is not available ({error})")
        try:
            self._filter = syscalls.Filter(self._prctl)
        except Exception as error:
            self._missing.append(f"seccomp, which needs the system's libseccomp, is not available ({error})")
        present = {"landlock": self._ruleset, "user": self._missing, "seccomp": self._filter}
        self.guards = [name for name, guard in present.items() if guard]
        self._limits = memory_limits(memory_mb) | {
            resource.RLIMIT_CORE: 0,
            resource.RLIMIT_FSIZE: 0,
            resource.RLIMIT_NOFILE: 256,
        }
        sys.dont_write_bytecode = True

    def enter(self) -> None:
        lower(self._limits)
        if self._missing:
            self._become_nobody()
        # After the change of user, which would undo it.
        self._prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
        if os.getppid() != self._server:
            os._exit(1)
        self._prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        if self._ruleset:
            ctypes.set_errno(0)  # The library takes any errno left over for a failure of its own.
            self._ruleset.apply()
        if self._filter:
            self._filter.load()

    def _become_nobody(self) -> None:
        missing = " and ".join(self._missing)
        needed = [folder for folder in sys.path if os.access(folder, os.R_OK)]
        user = _SPARE_USERS[os.getpid() % len(_SPARE_USERS)]
        try:
            os.setgroups([])
            os.setresgid(user, user, user)
            os.setresuid(user, user, user)
        except OSError:
            raise Unconfinable(f"{missing}, and only root can use an unprivileged user instead") from None
        for folder in needed:
            if not os.access(folder, os.R_OK):
                raise Unconfinable(f"{missing}, and an unprivileged user cannot read Python's own files in {folder}")
        if not self._filter:
            lower({resource.RLIMIT_NPROC: 0})
