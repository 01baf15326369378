"""Libraries that only a server or a cluster needs."""

from collections.abc import Iterator
from contextlib import contextmanager

from grader.errors import UnusableInput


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
