"""`site`."""

from pathlib import Path

import click

from grader.classroom.assignment import Assignment
from grader.site.building import write_site


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--assignment",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="ASSIGNMENT",
    help="Its exercises, given files and public tests, in place of the whole course.",
)
def site(folder: Path, assignment: Path | None) -> None:
    """Write the course as a static site, on which learners need nothing but a browser.

    Copy DIR to any web host, under any path. Run this again to bring it up to date: learners keep their work.

    \b
    Examples:
      gdgrade site public
      gdgrade site public/hw1 --assignment hw1
    """
    size = write_site(folder, Assignment.load(assignment) if assignment else None)
    click.echo(f"Wrote a site of {size / 1e6:.0f} MB to {folder}")
    click.echo(f'To try it, run this and open http://127.0.0.1:8000: python -m http.server -b 127.0.0.1 -d "{folder}"')
