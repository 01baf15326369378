"""Options that several commands share."""

from pathlib import Path

import click

folder_option = click.option(
    "--dir",
    "folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder that holds exercises/, or the files themselves. By default, found from the current folder.",
)
assignment_argument = click.argument("assignment", type=click.Path(exists=True, file_okay=False, path_type=Path))
course_argument = click.argument("course", type=click.Path(exists=True, file_okay=False, path_type=Path))
