"""What learner code may read, as Landlock rules. It may write nothing."""

# Importing pathlib would slow every start.
# ruff: noqa: PTH110, PTH112, PTH118
import os
import sys
from collections.abc import Iterator
from typing import Any

_SYSTEM = (
    "/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/etc/ld.so.cache",
    "/usr/share/zoneinfo", "/etc/localtime", "/dev/null", "/dev/urandom",
)  # fmt: skip


def ruleset(hidden: list[str]) -> Any:
    from landlock import FSAccess, Ruleset

    rules = Ruleset()
    roots = {os.path.realpath(path) for path in (*sys.path, os.path.join(sys.base_prefix, "lib"), *_SYSTEM)}
    # Another copy of the grader may be installed beside the one that is running.
    copies = [os.path.join(folder, *below, "grader") for folder in sys.path for below in ((), ("site-packages",))]
    hidden = [*hidden, *(os.path.realpath(copy) for copy in copies if os.path.exists(copy))]
    for root in roots:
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
