"""The failures that end a command, each with its exit code, and the notices that do not."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class GdgradeError(Exception):
    """A message for the user that names the cause and the way on."""

    exit_code: int


class UnusableInput(GdgradeError):
    """A wrong call, or a file that cannot be used."""

    exit_code = 2


class GraderFailure(GdgradeError):
    """The grader's own failure, which must never become a learner's zero."""

    exit_code = 3


class Notice(UserWarning):
    """What the user must hear about their input, though the command can go on."""


_GATHERED: ContextVar[list[str] | None] = ContextVar("notices", default=None)


def notify(message: str) -> None:
    if (gathered := _GATHERED.get()) is None:
        warnings.warn(message, Notice, stacklevel=2)
    else:
        gathered.append(message)


@contextmanager
def gathering_notices() -> Iterator[list[str]]:
    """Those of this thread alone, which the filters of `warnings` cannot tell apart."""
    token = _GATHERED.set(gathered := list[str]())
    try:
        yield gathered
    finally:
        _GATHERED.reset(token)


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Wraps the imports of an extra. gdgrade is installed by path: its bare name would fetch a stranger's package."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UnusableInput(
            f"{purpose} needs gdgrade's `{extra}` extra ({error.name} is missing). "
            f'In your clone of gdgrade, run: pip install ".[{extra}]"'
        ) from error
