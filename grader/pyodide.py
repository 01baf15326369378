"""Python for WebAssembly, with NumPy: pinned by version and hash, and fetched once into the user's cache."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from grader import npm
from grader.errors import UnusableInput

RUNTIME = npm.Package(
    "pyodide",
    "314.0.8",
    "sha512-74Wq1kXOC+CCEzAfxuRAO701nAcCMLjf8NrwvWpu8S41dVMXwXmLQ05dYB+F4e46AdnGo0oq7YHSVUpHsoarLQ==",
)
PYTHON = "3.14"
_PLATFORM = "pyemscripten_2026_0_wasm32"
_NUMPY = "2.6.0"
_NUMPY_HASH = "sha256:25d2d483a1f15de63ea4a840f2ba0995bcf6e752a51394d67d3460632022a7fc"


def runtime() -> Path:
    """The folder with pyodide.mjs and what it loads."""
    npm.fetch([RUNTIME], "Python for WebAssembly")
    return RUNTIME.folder


def numpy_wheel() -> Path:
    folder = npm.cache().with_name("wheels") / f"numpy-{_NUMPY}-{_PLATFORM}"
    if not folder.is_dir():
        try:
            _download(f"numpy=={_NUMPY} --hash={_NUMPY_HASH}", folder)
        except OSError as error:
            raise UnusableInput(
                f"Cannot fetch NumPy for WebAssembly: {error}. Try again with a network, name your mirror in pip's "
                f"settings, or copy {folder.parent} from a machine that has it."
            ) from error
    return next(folder.glob("*.whl"))


def _download(requirement: str, folder: Path) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as scratch:
        Path(scratch, "pins.txt").write_text(requirement)
        command = [sys.executable, "-m", "pip", "download", "--requirement=pins.txt", "--dest=whole", "--no-deps"]
        command += ["--only-binary=:all:", f"--platform={_PLATFORM}", f"--python-version={PYTHON}"]
        command += ["--retries=1", "--disable-pip-version-check"]
        progress = sys.stderr if sys.stderr.isatty() else subprocess.DEVNULL
        done = subprocess.run(command, cwd=scratch, stdout=progress, stderr=subprocess.PIPE, errors="replace")
        if done.returncode:
            raise OSError(" ".join(done.stderr.split()).rstrip("."))
        npm.move_in(Path(scratch, "whole"), folder)
