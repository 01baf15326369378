"""The scripts and styles of a learner's pages, with CodeMirror's modules among them."""

import hashlib
import re
from pathlib import Path
from typing import NamedTuple

from grader import npm

_HERE = Path(__file__).parent
_PINS = (line.split() for line in (_HERE / "editor_packages.txt").read_text().splitlines() if line[0] != "#")
EDITOR = {npm.Package(name, version, integrity): module for name, version, module, integrity in _PINS}
_IMPORT = re.compile(r"""(?m)^((?:import|export) .* from )['"]([^.'"][^'"]*)['"]""")


class Assets(NamedTuple):
    version: str
    files: dict[str, bytes]
    has_editor: bool


def assets_with(folder: Path) -> Assets:
    """Imports of packages are turned into paths here, since an import map would be an inline script.

    `folder` has further files, and among them the server.js through which a page saves and checks.
    """
    found = sorted([*(_HERE / "static").iterdir(), *folder.iterdir()])
    paths = {path.name: path for path in found if path.suffix in (".js", ".css")}
    if has_editor := all(each.folder.is_dir() for each in EDITOR):
        paths |= {_file_of(each.name): each.folder / module for each, module in EDITOR.items()}
    texts = {name: path.read_text(encoding="utf-8") for name, path in paths.items()}
    files = {
        name: _IMPORT.sub(lambda each: f'{each[1]}"./{_file_of(each[2])}"', text).encode()
        for name, text in texts.items()
    }
    return Assets(hashlib.sha256(b"".join(files.values())).hexdigest()[:12], files, has_editor)


def _file_of(package: str) -> str:
    return f"npm-{package.lstrip('@').replace('/', '-')}.js"
