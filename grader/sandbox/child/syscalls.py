"""The system calls that learner code may make. Every other one fails with EPERM."""

import ctypes
import errno
import fcntl
import os
import struct
from collections.abc import Callable

_ALLOWED = """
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

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_CLONE_THREAD = 0x10000
_MAP_SHARED, _MAP_ANONYMOUS, _MAP_GROWSDOWN = 0x1, 0x20, 0x100
_MADV_DONTNEED, _MADV_FREE, _MADV_HUGEPAGE = 4, 8, 14
_FIONCLEX, _FIOCLEX = 0x5450, 0x5451
_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER = 22, 2


class Filter:
    """Compiled once; libseccomp's own `load` would compile it again in each child."""

    def __init__(self, prctl: Callable[..., int]) -> None:
        self._prctl = prctl
        prctl(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, 0, 0, 0)
        if ctypes.get_errno() != errno.EFAULT:  # A kernel that has filters complains only that we gave none.
            raise OSError("the kernel has no seccomp filters")
        code = _compiled()
        self._code = ctypes.create_string_buffer(code)
        self._program = ctypes.create_string_buffer(struct.pack("HP", len(code) // 8, ctypes.addressof(self._code)))

    def load(self) -> None:
        if self._prctl(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, ctypes.addressof(self._program), 0, 0):
            raise OSError(ctypes.get_errno(), "the seccomp filter was refused")


def _compiled() -> bytes:
    from pyseccomp import ALLOW, EQ, ERRNO, MASKED_EQ, Arg, SyscallFilter

    rules = SyscallFilter(ERRNO(errno.EPERM))
    for name in _ALLOWED:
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
    for name, condition in conditions:
        rules.add_rule(ALLOW, name, condition)
    rules.add_rule(ERRNO(errno.ENOSYS), "clone3")  # Its flags cannot be seen; this makes libc fall back on clone.
    reader, writer = os.pipe()
    with os.fdopen(writer, "wb") as pipe:
        rules.export_bpf(pipe)
    with os.fdopen(reader, "rb") as compiled:
        return compiled.read()
