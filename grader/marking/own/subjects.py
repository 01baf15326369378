"""Which of the learner's functions a test is about, read from the suite's text."""

import ast
from collections.abc import Collection
from functools import lru_cache

import pytest


def subject_of(item: pytest.Function, source: str, functions: Collection[str]) -> str:
    """The function whose marks a test decides: of those that it uses, the one in its name, or else the first."""
    tree, meanings = _parsed(source)
    test = item.originalname
    used = _reached(_mentioned(item, tree), meanings, functions)
    if not used and item.cls:
        used = _reached([item.cls.__name__], meanings, functions)
    if not used:
        raise ValueError(f"{test} uses none of the stub's functions: {', '.join(functions)}.")
    in_name = [name for name in used if f"_{name}_" in f"_{test}_"]
    return min(in_name, key=lambda name: (test.index(name), -len(name)), default=used[0])


def names_in(node: ast.AST) -> list[str]:
    """Every name and attribute in it, as they are read from the top."""
    found = [each for each in ast.walk(node) if isinstance(each, ast.Name | ast.Attribute)]
    found.sort(key=lambda each: (each.lineno, each.col_offset))
    return [each.id if isinstance(each, ast.Name) else each.attr for each in found]


@lru_cache(maxsize=1)
def _parsed(source: str) -> tuple[ast.Module, dict[str, list[str]]]:
    """Every case of every test in a suite asks for these in turn."""
    tree = ast.parse(source)
    return tree, _meanings(tree)


def _mentioned(item: pytest.Function, tree: ast.Module) -> list[str]:
    """The names in a test's parameters, fixtures and body."""
    case = item.callspec.params.values() if hasattr(item, "callspec") else ()
    name, line = item.originalname, item.function.__code__.co_firstlineno
    namesakes = (each for each in ast.walk(tree) if isinstance(each, ast.FunctionDef) and each.name == name)
    definition = next((each for each in namesakes if each.lineno >= line), None)
    body = names_in(definition) if definition else []
    return [*(getattr(value, "__name__", "") for value in case), *item.fixturenames, *body]


def _meanings(tree: ast.Module) -> dict[str, list[str]]:
    """For each alias, helper, class and top-level variable, the names that it is made from."""
    meanings = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.alias) and node.asname:
            meanings[node.asname] = [node.name]
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            meanings[node.name] = names_in(node)
    for node in tree.body:
        if isinstance(node, ast.Assign):
            meanings |= dict.fromkeys(names_in(node.targets[0]), names_in(node.value))
    return meanings


def _reached(names: list[str], meanings: dict[str, list[str]], functions: Collection[str]) -> list[str]:
    """The functions that these names lead to, the nearest first."""
    for name in names:  # The list grows as it is read.
        if name not in functions:
            names += [each for each in meanings.get(name, []) if each not in names]
    return [name for name in names if name in functions]
