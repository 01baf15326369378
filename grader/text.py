"""Users' text on its way in and out."""

import ast
import json
import math
import os
import re
import shlex
import sys
import tokenize
import warnings
from codecs import BOM_UTF8, lookup
from functools import cache, lru_cache

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def decode(data: bytes) -> str:
    """The text of a file as editors and spreadsheets save it: UTF-8, UTF-16 with a BOM, or Windows-1252."""
    from charset_normalizer import from_bytes  # Imported late: checking code seldom needs it.

    # Its scores misjudge a short text with a few symbols, so it is asked only which of these encodings fit.
    fitting = from_bytes(
        data.removeprefix(BOM_UTF8),
        cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"],
        threshold=math.inf,
        steps=1,
        chunk_size=16,
        preemptive_behaviour=False,
    )
    return str(min(fitting, key=lambda match: match.encoding == "cp1252", default=data.decode("ascii", "replace")))


@lru_cache(maxsize=128)  # A submission's files are read again for each exercise.
def source_text(source: bytes) -> str:
    """A Python file as Python reads it, or as `decode` does where Python cannot. Every line keeps its number."""
    try:
        # json's rule tells Unicode's forms apart, with a BOM or without.
        text = _as_declared(source) or source.decode(json.detect_encoding(source))
    except (SyntaxError, LookupError, ValueError):
        text = decode(source)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _as_declared(source: bytes) -> str | None:
    """By its `coding` line, unless that gives no program: the line stays when a file is pasted or saved anew."""
    if b"coding" not in source:
        return None
    lines = (line.decode("ascii", "ignore").encode() for line in source.splitlines(keepends=True))
    encoding, _ = tokenize.detect_encoding(lambda: next(lines, b""))
    if lookup(encoding).name in ("utf-8", "punycode"):  # The second can take minutes, and no editor writes it.
        return None
    text = source.decode(encoding)
    return text if tree_of(text) else None


@lru_cache(maxsize=32)
def parsed(source: bytes) -> ast.Module | None:
    """A learner's Python, read without running it. None if it has a syntax error. Callers share the tree."""
    return tree_of(source_text(source))


def tree_of(text: str) -> ast.Module | None:
    return found if isinstance(found := _parse(text), ast.Module) else None


def syntax_error(text: str) -> SyntaxError | None:
    return found if isinstance(found := _parse(text), SyntaxError) else None


def _parse(text: str) -> ast.Module | SyntaxError:
    try:
        with warnings.catch_warnings(action="ignore"):  # They are the learner's, and do not belong on our terminal.
            return ast.parse(text)
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError):
        return SyntaxError("it is nested too deeply, or is not plain text")


def nodes_in(root: ast.AST) -> list[ast.AST]:
    """As `ast.walk` gives them, less Load and Store, in a third of its time. Each answer is gone through often."""
    nodes = [root]
    for node in nodes:
        for field in _branches(node._fields):
            if type(value := getattr(node, field, None)) is list:
                nodes += [each for each in value if isinstance(each, ast.AST)]
            elif isinstance(value, ast.AST):
                nodes.append(value)
    return nodes


@cache
def _branches(fields: tuple[str, ...]) -> list[str]:
    return [field for field in fields if field not in ("ctx", "id", "attr")]


def first_line_of(statement: ast.stmt) -> int:
    """A definition begins at its first decorator."""
    return int(min(each.lineno for each in (statement, *getattr(statement, "decorator_list", ()))))


def indent_of(line: str) -> str:
    return line.removesuffix(line.lstrip())


def printable(text: str) -> str:
    """The text with control characters spelt out, so that it cannot steer a terminal or break XML."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def as_markdown(text: str) -> str:
    """One line that Markdown shows as it is."""
    return printable(re.sub(r"[\\`*_\[\]<>&#!$]", r"\\\g<0>", " ".join(text.split())))


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."


def at_most(lines: list[str], most: int | None) -> list[str]:
    """The first so many, and a line that counts the rest."""
    shown = lines[:most]
    return [*shown, f"... and {len(lines) - len(shown)} more"] if len(lines) > len(shown) else shown


def place(file: str, line: int | None, cell: int | None = None) -> str:
    if cell:
        return f"{printable(file)}, cell {cell}" + (f", line {line}" if line else "")
    return printable(file) + (f":{line}" if line else "")


def counted(count: float, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def is_loopback(host: str) -> bool:
    """Whether an address, as a user gives it, means this machine. A secret may go there without encryption."""
    from ipaddress import ip_address

    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def typed(*words: object) -> str:
    """Words as they are typed in this system's shell. Windows' cmd knows only double quotes."""
    if sys.platform != "win32":
        return shlex.join(map(str, words))
    return " ".join(word if re.fullmatch(r"[\w.:/\\~+-]+", word) else f'"{word}"' for word in map(str, words))


def from_here(path: "os.PathLike[str]") -> str:
    try:
        return os.path.relpath(path)
    except ValueError:  # On Windows it may be on another drive.
        return os.fspath(path)
