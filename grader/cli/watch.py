"""`gdgrade watch`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import click

from grader.cli.options import folder_option
from grader.workspace import find_workspace

QUIET_MS = 2  # A save is taken to be complete after this long. One caught half-way is checked again when it is whole.
BUSY_MS = 100  # The longest that a stream of writes may put off a check.
TICK_MS = 80  # Keys are read this often, and so is the folder, since shared and virtual drives send no events.
QUIT_KEYS = {"q", "\x03", "\x04"}  # While keys are being read, Ctrl-C and Ctrl-D arrive as keys too.


@click.command()
@folder_option
def watch(folder: Path | None) -> None:
    """Check on every save, one exercise at a time.

    Keep this running beside your editor. It shows the exercise that you saved last, and moves on when that passes.
    Press h for a hint, l for the lesson, p for your progress, c for the feedback again and q to quit.

    \b
    Examples:
      gdgrade watch
      gdgrade watch --dir my-course
    """
    workspace = find_workspace(folder)
    with suppress(KeyboardInterrupt):
        import watchfiles

        from grader.marking.progress import tracking
        from grader.render.screen import Screen

        with tracking(workspace) as progress, _keyboard() as pressed:
            screen = Screen(progress, has_keys=sys.stdin.isatty())
            screen.start()
            for _ in watchfiles.watch(
                workspace.folder,
                watch_filter=None,
                recursive=False,
                step=QUIET_MS,
                debounce=BUSY_MS,
                rust_timeout=TICK_MS,
                yield_on_timeout=True,
            ):
                screen.follow_saves()
                for key in pressed():
                    if key in QUIT_KEYS:
                        return
                    screen.press(key)


@contextmanager
def _keyboard() -> Iterator[Callable[[], list[str]]]:
    """Gives a function that returns the keys pressed since its last call, without waiting."""
    if not sys.stdin.isatty():
        yield list
        return
    from prompt_toolkit.input import create_input

    terminal = create_input()
    with terminal.raw_mode():
        yield lambda: ["q"] if terminal.closed else [key.data.lower() for key in terminal.read_keys()]
