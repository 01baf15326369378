"""Reading a learner's Python on the trusted side, without running it."""

import ast
import warnings


def parsed(source: bytes) -> ast.Module | None:
    """None if Python cannot read it. Its warnings are the learner's, and do not belong on our terminal."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
