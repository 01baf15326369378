"""Collects an instructor's suite from its text, and refuses what would otherwise give wrong marks in silence."""

import ast
import re
import traceback
from importlib import import_module
from itertools import count
from pathlib import Path
from types import ModuleType

import pytest
from _pytest.skipping import evaluate_skip_marks, evaluate_xfail_marks

from grader.errors import GraderFailure
from grader.marking.own.fresh_start import add_fresh_start
from grader.marking.own.stand_in import PLAIN_DATA, repeatable
from grader.marking.own.subjects import names_in
from grader.suites.spec import Mismatch

_NOT_PASSED = re.compile(r"\b(dict|set|Callable|ndarray|NDArray|Tensor|DataFrame)\b", re.IGNORECASE)
_NOT_RETURNED = re.compile(r"\b(bool|dict|set|Callable|DataFrame)\b", re.IGNORECASE)
_numbers = count()


def stub_functions(stub: str) -> list[ast.FunctionDef]:
    """Those that share the marks. A helper that the stub gives away has a name that starts with _."""
    found = [each for each in ast.parse(stub).body if isinstance(each, ast.FunctionDef) and each.name[0] != "_"]
    for function in found:
        arguments = function.args
        if arguments.vararg or arguments.kwarg or arguments.kwonlyargs:
            raise ValueError(f"{function.name} in the stub has * among its parameters, but is called by position.")
        taken = " ".join(ast.unparse(each.annotation) for each in arguments.args if each.annotation)
        returned = ast.unparse(function.returns) if function.returns else ""
        if odd := _NOT_PASSED.search(taken) or _NOT_RETURNED.search(returned):
            raise ValueError(f"{function.name} in the stub takes or returns a {odd[0]}. {PLAIN_DATA}")
    return found


def collector(session: pytest.Session, path: Path, source: str, module: ModuleType) -> pytest.Module:
    """From the text and never the file, so that what runs is what was fingerprinted, on any machine."""
    tree = ast.parse(source, path.name)
    names = names_in(tree)
    if "__file__" in names:
        raise ValueError("it uses __file__, but a suite travels to workers alone. Put its data in the suite itself.")
    if "TestCase" in names:
        raise ValueError("it has a unittest.TestCase. Use a plain class or functions, with assert.")
    if "numpy" in source:
        import_module("numpy")  # In time to be seeded, so that every worker draws the same data as the suite loads.
    repeatable(0)
    exec(compile(tree, str(path), "exec", dont_inherit=True, optimize=0), vars(module))
    add_fresh_start(module)
    # Fixtures belong to a node id, which therefore no two suites may share.
    node: pytest.Module = pytest.Module.from_parent(session, path=path, nodeid=f"own{next(_numbers)}.py")
    node.obj = module
    return node


def is_wanted(item: pytest.Function) -> bool:
    if evaluate_skip_marks(item) or evaluate_xfail_marks(item):
        return False
    if missing := set(item.fixturenames) - {"request", *item._fixtureinfo.name2fixturedefs}:
        raise ValueError(
            f"{item.originalname} takes {min(missing)}, which is no function of the stub and no fixture in the suite. "
            "conftest.py, plugins, tmp_path and capsys are not available."
        )
    return True


def case_of(item: pytest.Function) -> str:
    """pytest's own ids would spell out the expected values."""
    if "[" not in item.name:
        return ""
    return f" (case {'.'.join(str(index + 1) for index in dict.fromkeys(item.callspec.indices.values()))})"


def fit_to_show(error: BaseException | None, item: pytest.Function) -> BaseException | None:
    """Only the instructor's own words reach a student. Those of numpy.testing hold the expected values."""
    if isinstance(error, pytest.skip.Exception | pytest.xfail.Exception):
        return GraderFailure(f"{item.name} in {item.path} skips while it runs. Use @pytest.mark.skip, or remove it.")
    if isinstance(error, AssertionError) and not isinstance(error, Mismatch):
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        return error if frame.f_code.co_filename == str(item.path) else AssertionError()
    return error


def cause_of(error: BaseException, path: Path) -> str:
    lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == str(path)]
    return f"on line {lines[-1]}, {type(error).__name__}: {error}" if lines else str(error)
