"""Which modules may share a process, since a process costs more than all the calls of an exercise.

Each load makes its own copies of the learner's modules, so only a change to Python itself or to a library could pass
from one exercise to the next. Plain arithmetic can make none; anything else gets a process to itself.
Nothing secret rests on this: a module that is let through wrongly reaches only its own author's other exercises.
"""

import ast
import math
from collections.abc import Collection

from grader.parsing import parsed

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
_WAYS_OUT = {"breakpoint", "compile", "delattr", "eval", "exec", "getattr", "globals", "locals", "setattr", "vars"}


def leaves_no_trace(source: bytes, own_modules: Collection[str]) -> bool:
    if len(source) > _LONGEST or (tree := parsed(source)) is None:
        return False
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            if node.id in _WAYS_OUT or (node.id.startswith("__") and node.id != "__name__"):
                return False
        elif isinstance(node, ast.Attribute):
            if node.attr not in _MEMBERS or not isinstance(node.ctx, ast.Load):
                return False
        # An import inside a function would find the copies of whichever load came last.
        elif isinstance(node, ast.Import | ast.ImportFrom) and not (node in tree.body and _is_plain(node, own_modules)):
            return False
    return True


def _is_plain(statement: ast.Import | ast.ImportFrom, own_modules: Collection[str]) -> bool:
    names = {alias.name for alias in statement.names}
    if isinstance(statement, ast.Import):
        return names <= _LIBRARIES
    module = (statement.module or "").removeprefix("exercises.")
    return names <= _MEMBERS if module in _LIBRARIES else module in own_modules
