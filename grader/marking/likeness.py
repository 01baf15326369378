"""Finds files copied from gdgrade, and long answers that could be shared. Both are for a person to judge.

Only the bodies of functions are compared, without comments, docstrings, spacing or the stub's lines. They are found
by regular expressions, since parsing each file would take several times as long.
"""

import json
import keyword
import re
from collections.abc import Collection, Mapping, Sequence
from functools import cache, lru_cache
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from grader.curriculum.course import Exercise

# The package holds no solution, only these digests. tests/code/test_likeness.py writes them.
SOLUTION_DIGESTS = Path(__file__).with_name("solution_digests.json")
SOLUTION = "gdgrade's own solution"
ADDED_SOLUTION = "the solution that `gdgrade add` writes"

_PACKAGE = Path(__file__).parents[1]
_TEMPLATES = _PACKAGE / "authoring" / "templates"
_BLANK_SOLUTION = "blank_solution.py.in"
_EARNS_MARKS = ("maths/*.py", "suites/*.py")  # The rest of the package works out nothing that an exercise asks for.

# Short right answers are alike by nature. These are the numbers of tokens from which likeness means something.
_SHORTEST_SOLUTION, _SAME_WORDS, _SAME_SHAPE = 40, 60, 110  # In a copy from gdgrade.
_SHARED_WORDS, _SHARED_SHAPE = 120, 160  # Between students, where any of thousands of pairs may agree by chance.
_SHEET_CHARACTERS = 60

_PROSE = re.compile(r"""#.*|"{3}[^"]*(?:"(?!"")[^"]*)*"{3}|'{3}[^']*(?:'(?!'')[^']*)*'{3}""")
_FUNCTION = re.compile(
    r"\n([ \t]*+)def \w+\s*\([^()]*+(?:\([^()]*+\)[^()]*+)*+\)[^:\n]*+:(.*(?:\n(?:\1[ \t].*|[ \t]*(?=\n)))*)"
)
_TOKEN = re.compile(r"\w+|\S")
_FIXED_NAMES = {*keyword.kwlist, "abs", "len", "list", "range", "sum", "zip"}


Body = tuple[str, ...]  # The tokens of one function.


class Digest(NamedTuple):
    """What is kept of a function of gdgrade's."""

    size: int
    words: str
    shape: str


def copied_files(files: Mapping[str, bytes], exercises: Sequence[Exercise]) -> dict[str, str]:
    """By file name, where it is from, in words that follow "X is a copy of "."""
    modules, found = _modules(files, exercises), {}
    asked = {exercise.file: exercise.stub.count("def ") for exercise in exercises}
    for name, bodies in modules.items():
        has_helpers = len(bodies) > asked.get(name, 0)  # Only then is it worth reading the package.
        if source := _solution_in(bodies, _SHORTEST_SOLUTION) or (has_helpers and _module_in(bodies)):
            found[name] = source
    if SOLUTION in found.values():  # A solution too short to tell by itself is told by its company.
        found |= {name: SOLUTION for name, bodies in modules.items() if _solution_in(bodies, 0) == SOLUTION}
    for exercise in exercises:
        if exercise.recipe and _fills_the_template(modules.get(exercise.file, ())):
            found[exercise.file] = ADDED_SOLUTION
        elif exercise.kind == "formulas" and (source := _source_of_sheet(files.get(exercise.file, b""), exercise)):
            found[exercise.file] = source
    return found


def fingerprints(files: Mapping[str, bytes], exercises: Sequence[Exercise]) -> dict[str, str]:
    """By file name, for answers and the modules they name, if so long that two equal fingerprints deserve a look."""
    answers = {each.file: files[each.file] for each in exercises if each.file in files}
    found = {}
    for name, bodies in _modules(files, exercises).items():
        size = sum(map(len, bodies))
        if size >= _SHARED_WORDS and (name in answers or name[:-3].encode() in b"\n".join(answers.values())):
            found[name] = _hash("\n".join(sorted(map(_shape if size >= _SHARED_SHAPE else _words, bodies))))
    return found


def digests(name: str, data: bytes) -> list[Digest]:
    """Of one of gdgrade's files. A sheet is taken whole, comments and all: its formulas are anybody's."""
    if name.endswith(".txt"):
        return [Digest(0, _hash(_unspaced(_text(data))), "")]
    return [Digest(len(body), _hash(_words(body)), _hash(_shape(body))) for body in _bodies(data, "")]


def _modules(files: Mapping[str, bytes], exercises: Sequence[Exercise]) -> dict[str, tuple[Body, ...]]:
    stubs = {exercise.file: exercise.stub for exercise in exercises}
    return {name: _bodies(data, stubs.get(name, "")) for name, data in files.items() if name.endswith(".py")}


@lru_cache(maxsize=32)  # Both questions are asked of each file.
def _bodies(data: bytes, stub: str) -> tuple[Body, ...]:
    given, bodies = _lines_of(stub), []
    for _, text in _FUNCTION.findall("\n" + _PROSE.sub("", _text(data))):
        own = " ".join([line for line in text.split("\n") if _unspaced(line) not in given])
        bodies.append(tuple(_TOKEN.findall(own.replace("'", '"'))))
    return tuple(filter(None, bodies))


@cache
def _lines_of(stub: str) -> set[str]:
    return {"raiseNotImplementedError", *map(_unspaced, _PROSE.sub("", stub).splitlines())}


def _text(data: bytes) -> str:
    return data.decode(errors="replace").removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _unspaced(text: str) -> str:
    return "".join(text.split())


def _words(body: Body) -> str:
    return " ".join(body)


def _shape(body: Body) -> str:
    """The same whatever the variables are called."""
    return " ".join(["_" if token not in _FIXED_NAMES and token.isidentifier() else token for token in body])


def _hash(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:16]


@cache
def _solutions() -> dict[str, list[Digest]]:
    kept = json.loads(SOLUTION_DIGESTS.read_bytes())
    blank = digests(_BLANK_SOLUTION, (_TEMPLATES / _BLANK_SOLUTION).read_bytes())
    return {file: [Digest(*each) for each in known] for file, known in kept.items()} | {_BLANK_SOLUTION: blank}


@cache
def _sizes_in(solution: str) -> set[int]:
    return {each.size for each in _solutions()[solution]}


def _solution_in(bodies: Sequence[Body], shortest: int) -> str | None:
    """It must be all of a solution, or all of the answer: one function among others may be alike by chance."""
    sizes = set(map(len, bodies))
    for file, known in _solutions().items():
        if not sizes.isdisjoint(_sizes_in(file)):
            words, shape = _tokens_in_common(*_hashes(bodies), known)
            size, written = sum(each.size for each in known), sum(map(len, bodies))
            if words == size >= shortest or words == written >= _SAME_WORDS or shape == size >= _SAME_SHAPE:
                return ADDED_SOLUTION if file == _BLANK_SOLUTION else SOLUTION
    return None


@cache
def _package() -> dict[str, list[Digest]]:
    paths = sorted(path for pattern in _EARNS_MARKS for path in _PACKAGE.glob(pattern))
    return {path.relative_to(_PACKAGE.parent).as_posix(): digests(path.name, path.read_bytes()) for path in paths}


def _module_in(bodies: Sequence[Body]) -> str | None:
    hashes = _hashes(bodies)
    common = {file: _tokens_in_common(*hashes, set(known)) for file, known in _package().items()}
    copied = [file for file, (words, shape) in common.items() if words >= _SAME_WORDS or shape >= _SAME_SHAPE]
    return f"gdgrade's {max(copied, key=common.__getitem__)}" if copied else None


def _hashes(bodies: Sequence[Body]) -> tuple[set[str], set[str]]:
    return {_hash(_words(body)) for body in bodies}, {_hash(_shape(body)) for body in bodies}


def _tokens_in_common(words: set[str], shapes: set[str], known: Collection[Digest]) -> tuple[int, int]:
    """How much of the known functions is there word for word, and how much in shape."""
    return (
        sum(each.size for each in known if each.words in words),
        sum(each.size for each in known if each.shape in shapes),
    )


def _fills_the_template(bodies: Sequence[Body]) -> bool:
    """Whether all that the solutions of `add --model` have in common is there, in order. That needs no SymPy."""
    rest = " ".join(map(_shape, bodies))
    for piece in _template_pieces():
        _, found, rest = rest.partition(piece)
        if not found:
            return False
    return True


@cache
def _template_pieces() -> list[str]:
    template = re.sub(rb"\$\w+", b" $ ", (_TEMPLATES / "solution.py.in").read_bytes())
    return [piece.strip() for body in _bodies(template, "") for piece in _shape(body).split("$") if piece.strip()]


def _source_of_sheet(data: bytes, exercise: Exercise) -> str | None:
    if not exercise.recipe:
        return SOLUTION if digests(exercise.file, data) == _solutions().get(exercise.file) else None
    formulas = _unspaced(_PROSE.sub("", _text(data)))
    if len(formulas) < _SHEET_CHARACTERS:
        return None
    # SymPy is slow to load, and only a worker that marks such a sheet has done so.
    from grader.maths.derivation import formula_sheet
    from grader.suites.own.design import design_of

    return ADDED_SOLUTION if formulas == _unspaced(formula_sheet(design_of(exercise.recipe).definition)) else None
