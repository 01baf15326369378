"""The confinement on Linux: prepared once in the fork server, entered by each child."""

# Importing pathlib would slow every start.
# ruff: noqa: PTH110, PTH112, PTH118
import contextlib
import ctypes
import errno
import fcntl
import functools
import os
import resource
import signal
import sys
from collections.abc import Callable, Iterator
from typing import Any

from .codec import Unconfinable

_PR_SET_PDEATHSIG = 1
_PR_SET_NO_NEW_PRIVS = 38
_SPARE_USERS = range(61184, 65520)  # Set aside for short-lived users, so no file or process should be theirs.
_SYSTEM_FILES = (
    "/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/etc/ld.so.cache",
    "/usr/share/zoneinfo", "/etc/localtime", "/dev/null", "/dev/urandom",
    "/proc/cpuinfo", "/sys/devices/system/cpu",  # Without them PyTorch picks other kernels, which round otherwise.
)  # fmt: skip
# The system calls that learner code may make. Every other one fails with EPERM.
_ALLOWED_CALLS = """
    read readv pread64 write writev lseek _llseek close close_range dup dup2 dup3 getdents getdents64
    stat lstat fstat newfstatat fstatat64 stat64 lstat64 fstat64 statx access faccessat faccessat2
    readlink readlinkat getcwd chdir
    brk munmap mremap mprotect mbind
    futex futex_time64 set_robust_list set_tid_address rseq sched_yield sched_getaffinity getcpu membarrier
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigsuspend rt_sigtimedwait sigreturn sigaltstack restart_syscall
    alarm setitimer getitimer pause nanosleep clock_nanosleep poll ppoll select pselect6
    clock_gettime clock_gettime64 clock_getres gettimeofday time times getrusage getrlimit
    getpid getppid gettid getuid geteuid getgid getegid getrandom uname sysinfo exit exit_group
""".split()  # noqa: SIM905

# With a scratch folder. Landlock decides where each of these may act.
_FILE_CALLS = """
    unlink unlinkat rmdir rename renameat renameat2 ftruncate ftruncate64 fsync fdatasync pwrite64 fchdir
    landlock_create_ruleset landlock_add_rule landlock_restrict_self
""".split()  # noqa: SIM905

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_CLONE_THREAD = 0x10000
_MAP_SHARED, _MAP_ANONYMOUS, _MAP_GROWSDOWN = 0x1, 0x20, 0x100
_MADV_DONTNEED, _MADV_FREE, _MADV_HUGEPAGE = 4, 8, 14
_FIONCLEX, _FIOCLEX = 0x5450, 0x5451
_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER = 22, 2


class Jail:
    """Landlock and seccomp; or, as root, an unprivileged user and whichever of the two works."""

    def __init__(self, hidden: list[str], use_landlock: bool, root: str | None, public_writes: bool) -> None:
        """`root` holds the scratch folders, if children are to have them."""
        self._server = os.getpid()
        self._die_with_server = _call("prctl", _PR_SET_PDEATHSIG, signal.SIGKILL)
        _call("prctl", _PR_SET_NO_NEW_PRIVS, 1)()
        self._bars: dict[str, Callable[[], int]] = {}  # By guard, the call that puts it in force.
        self._missing: list[str] = []
        self._ruleset: Any = None
        try:
            if not use_landlock:
                raise Unconfinable("GDGRADE_NO_LANDLOCK is set")
            self._ruleset = _ruleset(hidden, root)
            self._bars["landlock"] = _restriction(self._ruleset)
        except Exception as error:
            self._missing.append(f"Landlock is not available ({error})")
        self.may_write = bool(root and (self._ruleset or public_writes))
        self._away_from_root = _away_from(root) if root else set()
        try:
            self._bars["seccomp"] = _filter(self.may_write)
        except Exception as error:
            self.may_write &= bool(self._ruleset)
            self._missing.append(f"seccomp, which needs the system's libseccomp, is not available ({error})")
        present = {**self._bars, "user": self._missing}
        self.guards = [name for name in ("landlock", "user", "seccomp") if present.get(name)]
        sys.dont_write_bytecode = True

    def enter(self) -> None:
        if self._missing:
            self._become_nobody()
        # After the change of user, which would undo it.
        self._die_with_server()
        if os.getppid() != self._server:
            os._exit(1)
        for bar in self._bars.values():
            if bar():
                raise OSError(ctypes.get_errno(), "the kernel refused to confine the process")

    def narrow(self, scratch: str, given: str) -> None:
        """Of all that is under the root, leave only these two. It is done before any learner code is run."""
        if self.may_write and self._ruleset:
            reading, keeping, overwriting = _rights()
            ctypes.set_errno(0)
            rules = type(self._ruleset)(self._ruleset.restrict_rules)
            rules.allow(given, *self._away_from_root, rules=reading)
            rules.allow(scratch, rules=keeping)
            rules.allow(os.devnull, rules=overwriting)
            rules.apply()
            os.close(rules._fd)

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
        if "seccomp" not in self._bars:
            resource.setrlimit(resource.RLIMIT_NPROC, (0, 0))


def _readable() -> set[str]:
    own = [os.path.join(sys.base_prefix, each) for each in ("lib", "share/zoneinfo")]  # Conda has its own time zones.
    return {os.path.realpath(path) for path in (*sys.path, *own, *_SYSTEM_FILES)}


def _away_from(root: str) -> set[str]:
    """A few folders that cover all that may be read, but not the root."""
    folders = set()
    for path in filter(os.path.exists, _readable()):
        while not (root + os.sep).startswith(os.path.dirname(path).rstrip(os.sep) + os.sep):  # noqa: PTH120
            path = os.path.dirname(path)  # noqa: PTH120
        folders.add(path)
    return set(filter(os.path.isdir, folders))


@functools.cache
def _rights() -> tuple[Any, Any, Any]:
    """To read; to keep ordinary files, but no links, which the grader might follow, pipes or devices; to write one."""
    from landlock import FSAccess

    names = ("WRITE_FILE", "TRUNCATE", "MAKE_REG", "MAKE_DIR", "REMOVE_FILE", "REMOVE_DIR", "REFER")
    reading, writing = FSAccess.READ_FILE | FSAccess.READ_DIR, FSAccess(sum(FSAccess[name] for name in names))
    return reading, reading | (writing & FSAccess.all()), FSAccess.WRITE_FILE


def _ruleset(hidden: list[str], scratch_root: str | None) -> Any:
    """What learner code may read, as Landlock rules. It may write only under the root of the scratch folders."""
    from landlock import FSAccess, Ruleset, plumbing

    for looked_up_once in (plumbing.get_prctl, plumbing.get_restrict_self):  # Or each child would do that.
        looked_up_once()
    rules = Ruleset()
    if scratch_root:
        rules.allow(scratch_root, rules=_rights()[1])
        rules.allow(os.devnull, rules=FSAccess.WRITE_FILE)
    # Another copy of the grader may be installed beside the one that is running.
    copies = [os.path.join(folder, *below, "grader") for folder in sys.path for below in ((), ("site-packages",))]
    hidden = [*hidden, *(os.path.realpath(copy) for copy in copies if os.path.exists(copy))]
    for root in _readable():
        for path in _without(root, hidden):
            listing = FSAccess.READ_DIR if os.path.isdir(path) else 0
            rules.allow(path, rules=FSAccess.READ_FILE | listing)
    for folder in filter(os.path.isdir, sys.path):
        rules.allow(folder, rules=FSAccess.READ_DIR)  # Importing lists the folder, even one that holds the grader.
    return rules


def _without(path: str, hidden: list[str]) -> Iterator[str]:
    """Paths that cover all of this one except what is hidden: a rule opens everything beneath it."""
    if path in hidden or not os.path.exists(path):
        return
    if not any(secret.startswith(path + os.sep) for secret in hidden):
        yield path
        return
    for entry in os.scandir(path):
        if not entry.is_symlink():  # A rule on a link would open its target, wherever that is.
            yield from _without(entry.path, hidden)


def _call(name: str, *arguments: Any) -> Callable[[], int]:
    """Of the C library, with its five arguments converted now: in a child that would copy dozens of pages."""
    words = [ctypes.c_long(each) if isinstance(each, int) else each for each in (*arguments, 0, 0, 0, 0)[:5]]
    return functools.partial(ctypes.PyDLL(None, use_errno=True)[name], *words)


def _restriction(ruleset: Any) -> Callable[[], int]:
    from landlock.plumbing import SYSCALL_RESTRICT_SELF

    return _call("syscall", SYSCALL_RESTRICT_SELF, ruleset._fd)


class _Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("code", ctypes.c_char_p))


def _filter(may_write: bool) -> Callable[[], int]:
    """What loads it. It is compiled once; libseccomp's own `load` would compile it again in each child."""
    _call("prctl", _PR_SET_SECCOMP, _SECCOMP_MODE_FILTER)()
    if ctypes.get_errno() != errno.EFAULT:  # A kernel that has filters complains only that we gave none.
        raise OSError("the kernel has no seccomp filters")
    code = _compiled(may_write)
    return _call("prctl", _PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, ctypes.byref(_Program(len(code) // 8, code)))


def _compiled(may_write: bool) -> bytes:
    """In a fork, since pyseccomp loads nine shared libraries, which every child would have to map and unmap."""
    reader, writer = os.pipe()
    if not (pid := os.fork()):
        try:
            _rules(may_write).export_bpf(open(writer, "wb", closefd=False))  # noqa: SIM115
            os._exit(0)
        except Exception as error:
            os.write(writer, str(error).encode())
        finally:
            os._exit(1)
    os.close(writer)
    with os.fdopen(reader, "rb") as pipe:
        said = pipe.read()
    if os.waitpid(pid, 0)[1]:
        raise OSError(said.decode(errors="replace"))
    return said


def _rules(may_write: bool) -> Any:
    from pyseccomp import ALLOW, EQ, ERRNO, MASKED_EQ, Arg, Attr, SyscallFilter

    rules = SyscallFilter(ERRNO(errno.EPERM))
    # As a tree. The kernel runs a new filter on every call that it has, which for a list is a tenth of a child's cost.
    with contextlib.suppress(OSError):  # Before libseccomp 2.5.
        rules.set_attr(Attr.CTL_OPTIMIZE, 2)
    for name in _ALLOWED_CALLS:
        rules.add_rule(ALLOW, name)
    conditions = [
        ("open", Arg(1, MASKED_EQ, _WRITING, 0)),
        ("openat", Arg(2, MASKED_EQ, _WRITING, 0)),
        ("clone", Arg(0, MASKED_EQ, _CLONE_THREAD, _CLONE_THREAD)),
        ("prlimit64", Arg(2, EQ, 0)),  # To read a limit, but not to set one.
        # Not the kinds of memory that the memory limit does not count.
        ("mmap", Arg(3, MASKED_EQ, _MAP_SHARED | _MAP_GROWSDOWN, 0)),
        ("mmap", Arg(3, MASKED_EQ, _MAP_ANONYMOUS | _MAP_GROWSDOWN, 0)),
        *(("madvise", Arg(2, EQ, advice)) for advice in (_MADV_DONTNEED, _MADV_FREE, _MADV_HUGEPAGE)),
        # Not F_SETOWN or its ioctl twin, which would have the kernel signal another process.
        *(("fcntl", Arg(1, EQ, c)) for c in (fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_DUPFD_CLOEXEC)),
        *(("ioctl", Arg(1, EQ, request)) for request in (_FIOCLEX, _FIONCLEX)),
    ]
    if may_write:
        for name in _FILE_CALLS:
            rules.add_rule(ALLOW, name)
        for name, at in (("open", 1), ("openat", 2)):  # Not to read and empty, which an older Landlock lets through.
            conditions += [(name, Arg(at, MASKED_EQ, os.O_ACCMODE, mode)) for mode in (os.O_WRONLY, os.O_RDWR)]
        # No folder that the grader could not look into and empty.
        conditions += [(name, Arg(at, MASKED_EQ, 0o700, 0o700)) for name, at in (("mkdir", 1), ("mkdirat", 2))]
        conditions.append(("prctl", Arg(0, EQ, _PR_SET_NO_NEW_PRIVS)))
    for name, condition in conditions:
        rules.add_rule(ALLOW, name, condition)
    rules.add_rule(ERRNO(errno.ENOSYS), "clone3")  # Its flags cannot be seen; this makes libc fall back on clone.
    return rules
