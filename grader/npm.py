"""Packages from npm's registry, without Node: pinned by version and hash, and fetched once into the user's cache."""

import base64
import hashlib
import io
import os
import re
import shutil
import ssl
import sys
import tarfile
from collections.abc import Sequence
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from urllib.request import urlopen

import certifi
import click
import platformdirs

from grader.errors import UnusableInput

_PUBLIC_REGISTRY = ""  # It must be named in the npm settings.
_SILENT_SECONDS = 10
_MAX_BYTES = 100 * 2**20


class Package(NamedTuple):
    name: str
    version: str
    integrity: str  # As `npm view NAME@VERSION dist.integrity` prints it.

    @property
    def folder(self) -> Path:
        """It is there only once all of it is."""
        return cache() / f"{self.name.replace('/', '+')}@{self.version}"


def cache() -> Path:
    return Path(os.environ.get("GDGRADE_CACHE") or platformdirs.user_cache_dir("gdgrade")) / "npm"


def fetch(packages: Sequence[Package], purpose: str) -> None:
    """Afterwards each one's `folder` holds it. With all of them in the cache, the network is not touched."""
    missing = [each for each in packages if not each.folder.is_dir()]
    is_hidden = not (missing and sys.stderr.isatty())
    with click.progressbar(missing, label=f"Fetching {purpose}", file=sys.stderr, hidden=is_hidden) as bar:
        for package in bar:
            try:
                _unpack(_download(package), package.folder)
            except (OSError, HTTPException, ValueError) as error:
                raise UnusableInput(
                    f"Cannot fetch {package.name} {package.version}, for {purpose}: {getattr(error, 'reason', error)}. "
                    "Try again with a network, name your npm mirror in NPM_CONFIG_REGISTRY, "
                    f"or copy {cache()} from a machine that has it."
                ) from error


def _download(package: Package) -> bytes:
    settings = _npm_settings()
    scope, _, name = package.name.rpartition("/")
    registry = settings.get(f"{scope}:registry") or settings.get("registry") or _PUBLIC_REGISTRY
    trust = ssl.create_default_context()
    trust.load_verify_locations(settings.get("cafile") or certifi.where())
    address = f"{registry.rstrip('/')}/{package.name}/-/{name}-{package.version}.tgz"
    with urlopen(address, timeout=_SILENT_SECONDS, context=trust) as response:
        data: bytes = response.read(_MAX_BYTES)
    if f"sha512-{base64.b64encode(hashlib.sha512(data).digest()).decode()}" != package.integrity:
        raise ValueError("what came does not have the pinned hash")
    return data


def _npm_settings() -> dict[str, str]:
    """The machine's, then the user's, then the environment's, as npm ranks them."""
    prefix = "npm_config_"
    given = {
        name.lower().removeprefix(prefix): it for name, it in os.environ.items() if name.lower().startswith(prefix)
    }
    machines = Path(shutil.which("node") or "/bin/node").resolve().parent.parent / "etc/npmrc"
    files = "/etc/npmrc", given.get("globalconfig", machines), given.get("userconfig", Path.home() / ".npmrc")
    settings: dict[str, str] = {}
    for file in files:
        with suppress(OSError):
            text = Path(file).read_text(encoding="utf-8-sig", errors="replace")
            lines = re.findall(r"(?m)^\s*((?:@\S+:)?registry|cafile)[ \t]*=[ \t]*(.*\S)", text)
            settings |= {name: os.path.expandvars(value.strip("\"'")) for name, value in lines}
    return settings | given


def _unpack(archive: bytes, folder: Path) -> None:
    """Its hash has vouched for the names in it. Another process may be doing the same."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as scratch, tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        whole = Path(scratch, "package")
        for member in tar:
            if member.isfile() and (file := tar.extractfile(member)):
                path = whole / member.name.partition("/")[2]
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(file.read())
        try:
            whole.rename(folder)
        except OSError:
            if not folder.is_dir():
                raise
