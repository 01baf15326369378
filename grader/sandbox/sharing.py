"""What a module needs, and which modules may share a process: one costs more than all the calls of an exercise.

Each load makes its own copies of the learner's modules, so only a change to Python itself or to a library could pass
from one exercise to the next. Plain arithmetic can make none; anything else gets a process to itself.
Nothing secret rests on this: a module that is let through wrongly reaches only its own author's other exercises.

Most plain arithmetic also keeps nothing from one call to the next, so it may be called before a test asks.
"""

import ast
import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache

from grader.sandbox.child.codec import NEVER_SHADOWED
from grader.sandbox.program import Given
from grader.text import nodes_in, parsed, source_text

_LONGEST = 20_000  # Bytes. Parsing happens on the trusted side, with no time limit.
_LIBRARIES = {"math", "numpy", "statistics", "fractions", "typing", "collections.abc", "__future__"}
_MEMBERS = {name for each in (math, list, tuple, dict, str) for name in dir(each) if not name.startswith("_")} | set(
    """
    T abs absolute add arange array asarray astype average c_ clip column_stack concatenate cov diff divide dot empty
    flatten float64 full hstack inner item linalg linspace lstsq matmul max maximum mean min minimum multiply ndarray
    newaxis norm ones ones_like outer polyfit power ravel reshape round shape sign size solve square squeeze stack std
    subtract sum tolist transpose var vstack where zeros zeros_like
    fmean pstdev pvariance stdev variance Fraction Any Iterable List Optional Sequence Tuple annotations
    """.split()  # noqa: SIM905
)
_FILE_WORDS = (b"open(", b"tempfile", b"__file__", b"pathlib", b".save", b".load")
_IMPORT_NAMES = {"scikit_learn": "sklearn", "scikit_image": "skimage", "pillow": "PIL"}
# What these packages import only when it is first used, which would then be once for each student.
_USUAL = {
    "numpy": ("random",),
    "scipy": ("linalg", "optimize", "sparse", "special", "stats"),
    "sklearn": ("linear_model", "metrics", "model_selection", "preprocessing"),
    "matplotlib": ("pyplot",),
    "torch": ("_dynamo",),
}
_WAYS_OUT = {"breakpoint", "compile", "delattr", "eval", "exec", "getattr", "globals", "locals", "setattr", "vars"}
_IMPORTS = (ast.Import, ast.ImportFrom)
_EFFECTS = re.compile(r"(?m)\bprint\b|(?:^|[:;])[ \t]*global\b")


def groups(sources: Mapping[str, bytes], modules: Sequence[str]) -> list[list[str]]:
    if len(modules) == 1:
        return [list(modules)]
    reached = {module: reachable(sources, module) for module in modules}
    plain = [module for module in modules if _are_plain(reached[module], sources)]
    plain.sort(key=lambda module: -len(libraries(reached[module])))  # The process is chosen for the first.
    return [plain] * bool(plain) + [[module] for module in modules if module not in plain]


def are_pure(sources: Mapping[str, bytes], modules: Sequence[str]) -> bool:
    """Whether a call of their functions does nothing but give a result, so that one call more changes no other."""
    reached = {source for module in modules for source in reachable(sources, module)}
    return _are_plain(reached, sources) and all(map(_keeps_nothing, reached))


def _are_plain(reached: Collection[bytes], sources: Mapping[str, bytes]) -> bool:
    own = frozenset(name.removesuffix(".py") for name in sources) - NEVER_SHADOWED
    return all(leaves_no_trace(source, own) for source in reached) and not uses_files(reached)


def without_given(sources: Mapping[str, bytes], module: str, given: Given) -> dict[str, bytes]:
    """A learner's copy of a given helper never takes its place."""
    taken = {path.partition("/")[0].removesuffix(".py") for path in given.files if path.endswith(".py")} - {module}
    return {name: source for name, source in sources.items() if name.removesuffix(".py") not in taken}


def uses_files(sources: Iterable[bytes]) -> bool:
    """Whether a built-in exercise's answer is worth a folder. Code that goes without is told that it is confined."""
    return any(word in source for source in sources for word in _FILE_WORDS)


def packages(given: Given) -> tuple[str, ...]:
    """What to import before the fork for an instructor's exercise: its packages, and the parts of them in use."""
    names = [re.split(r"[^\w.-]", package)[0].lower().replace("-", "_") for package in given.packages]
    names = ["numpy", *(_IMPORT_NAMES.get(name, name) for name in names)]
    helpers = (data for path, data in given.files.items() if path.endswith(".py"))
    imported = re.findall(
        r"\b(?:from|import) +([a-z]\w*(?:\.[a-z]\w*)*)", "\n".join(map(source_text, (*helpers, *given.examples)))
    )
    parts = [name for name in imported if name.partition(".")[0] in (*names, "matplotlib")]
    return tuple(
        dict.fromkeys([*names, *(f"{name}.{part}" for name in names for part in _USUAL.get(name, ())), *parts])
    )


def libraries(sources: Iterable[bytes]) -> tuple[str, ...]:
    """What is worth importing before the fork. A wrong guess costs only time."""
    users = [text for text in map(source_text, sources) if "import numpy" in text or "from numpy" in text]
    if any("random" in text for text in users):
        return ("numpy", "numpy.random")
    return ("numpy",) if users else ()


def reachable(sources: Mapping[str, bytes], module: str) -> list[bytes]:
    """The module's source, and those of the modules that it names, and so on."""
    others = dict(sources)
    reached = [others.pop(f"{module}.py", b"")]
    for text in map(source_text, reached):
        reached += [others.pop(name) for name in list(others) if name.removesuffix(".py") in text]
    return reached


@lru_cache(maxsize=32)
def leaves_no_trace(source: bytes, own_modules: frozenset[str]) -> bool:
    if len(source) > _LONGEST or (tree := parsed(source)) is None:
        return False
    for node in nodes_in(tree):
        if type(node) is ast.Name:
            if node.id in _WAYS_OUT or (node.id.startswith("__") and node.id != "__name__"):
                return False
        elif type(node) is ast.Attribute:
            if node.attr not in _MEMBERS or not isinstance(node.ctx, ast.Load):
                return False
        # An import inside a function would find the copies of whichever load came last.
        elif isinstance(node, _IMPORTS) and not (node in tree.body and _is_plain(node, own_modules)):
            return False
    return True


def _is_plain(statement: ast.Import | ast.ImportFrom, own_modules: Collection[str]) -> bool:
    names = {alias.name for alias in statement.names}
    if isinstance(statement, ast.Import):
        return names <= _LIBRARIES
    module = (statement.module or "").removeprefix("exercises.")
    return names <= _MEMBERS if module in _LIBRARIES else module in own_modules


@lru_cache(maxsize=32)
def _keeps_nothing(source: bytes) -> bool:
    """Whether its functions print nothing, and can reach no value that they could change."""
    lines, tree = source_text(source).split("\n"), parsed(source)
    for statement in tree.body if tree else ():
        match statement:
            case ast.FunctionDef(decorator_list=[], args=ast.arguments(defaults=defaults, kwonlyargs=[])):
                text = "\n".join(lines[statement.lineno - 1 : statement.end_lineno])
                if _EFFECTS.search(text) or not all(isinstance(each, ast.Constant) for each in defaults):
                    return False
            case ast.Import() | ast.ImportFrom() | ast.Expr() | ast.Assign(value=ast.Constant()):
                pass
            case ast.If(test=ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]), orelse=[]):
                pass
            case _:
                return False
    return True
