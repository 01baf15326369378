"""The memory limit that Linux enforces. Elsewhere the trusted side's own measurements have to do."""

import resource

_MAPPED_FILES = 2 << 30  # Room for the code of libraries, which takes addresses but no memory of the learner's.


def memory_limits(memory_mb: int) -> dict[int, int]:
    """Limits that leave this process, or a fork of it, so much more than it has now."""
    with open("/proc/self/statm") as statm:  # noqa: PTH123 (importing pathlib would slow the start)
        size, _, _, _, _, data, _ = (int(pages) * resource.getpagesize() for pages in statm.read().split())
    more = memory_mb << 20
    return {resource.RLIMIT_DATA: (data or size) + more, resource.RLIMIT_AS: size + more + _MAPPED_FILES}


def lower(limits: dict[int, int]) -> None:
    for kind, limit in limits.items():
        ceiling = resource.getrlimit(kind)[1]
        allowed = limit if ceiling == resource.RLIM_INFINITY else min(limit, ceiling)
        resource.setrlimit(kind, (allowed, allowed))
