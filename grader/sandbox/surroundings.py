"""What a test and the learner's code would share in one process: the environment, the folder, logs and figures."""

import logging
import os
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from grader.sandbox.link import Link

_WORDS = {"environ", "setenv", "delenv", "chdir", "caplog", "assertLogs", "assertNoLogs"}
_OF_FIGURES = ("figure", "subplots", "gcf", "gca", "get_fignums", "close")
_current_folder = os.getcwd  # As it was before any patch.


class Surroundings:
    """They go one way, and only log records come back. `names` has the test's name for a module, by the sandbox's."""

    def __init__(self, names: dict[str, str], words: Collection[str]) -> None:
        self._names, self._are_shared = names, not _WORDS.isdisjoint(words)
        self._at_first, self._home = dict(os.environ), Path.cwd()
        self._sent: object = None

    def look_for_a_move(self) -> None:
        """A library may change the folder on a test's behalf."""
        with suppress(OSError):  # A test has removed it.
            self._are_shared = self._are_shared or _current_folder() != str(self._home)

    def forget(self) -> None:
        self._sent = None

    def news(self) -> Any:
        """Of the environment, only what a test has changed: the rest is the grader's."""
        if not self._are_shared:
            return None
        changed = {name: text for name, text in os.environ.items() if self._at_first.get(name) != text}
        variables = tuple(each for each in changed.items() if not each[0].startswith(("PYTEST_", "TMPDIR")))
        loggers = {"": logging.root, **logging.root.manager.loggerDict}
        levels = {name: level for name, each in loggers.items() if (level := getattr(each, "level", 0))}
        levels |= {theirs: levels[ours] for theirs, ours in self._names.items() if ours in levels}
        now = variables, "" if Path.cwd() == self._home else str(Path.cwd()), tuple(levels.items())
        sent, self._sent = self._sent, now
        return None if now == sent else now

    def log(self, records: Iterable[Sequence[Any]]) -> None:
        for name, level, message in records if self._are_shared else ():
            logger = logging.getLogger(self._names.get(name, name))
            logger.handle(logging.LogRecord(logger.name, level, "", 0, message, (), None))


def share_figures(link: "Link") -> None:
    """For the rest of this process, pyplot's figures are those of the learner's."""

    def there(name: str, /, *arguments: Any, **keywords: Any) -> Any:
        return link.ask("library", "matplotlib.pyplot", name, arguments, keywords)

    with suppress(ImportError):  # The suite's own import will say so.
        vars(import_module("matplotlib.pyplot")).update({name: partial(there, name) for name in _OF_FIGURES})
