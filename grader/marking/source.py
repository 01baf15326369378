"""What a learner's source shows without being run. It steers the wording of feedback, and never a score."""

import ast
from functools import lru_cache

from grader.parsing import parsed


def may_define(source: bytes, line: int, name: str) -> bool:
    """Whether the top-level statement that holds this line would have given the name a value."""
    return any(
        _bound_by(node) in (name, "*")
        for statement in _statements(source)
        if _first_line(statement) <= line <= (statement.end_lineno or line)
        for node in ast.walk(statement)
    )


def has_more_than_a_stub(source: bytes, function: str) -> bool:
    """Whether its definitions, of which there may be two, hold more than one statement besides docstrings."""
    definitions = [each for each in _statements(source) if isinstance(each, ast.FunctionDef) and each.name == function]
    return sum(len(each.body) - (ast.get_docstring(each) is not None) for each in definitions) > 1


@lru_cache(maxsize=4)
def _statements(source: bytes) -> list[ast.stmt]:
    return tree.body if (tree := parsed(source)) else []


def _first_line(statement: ast.stmt) -> int:
    return min(each.lineno for each in [statement, *getattr(statement, "decorator_list", [])])


def _bound_by(node: ast.AST) -> str | None:
    match node:
        case ast.alias():
            return node.asname or node.name.partition(".")[0]
        case ast.Name(ctx=ast.Store()):
            return node.id
        case ast.FunctionDef() | ast.ClassDef():
            return node.name
    return None
