"""A learner's function as text and as a tree, so that pieces of it can be pointed at and replaced."""

import ast
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from grader.text import first_line_of, nodes_in, parsed, source_text

Definition = ast.FunctionDef
Piece = ast.expr | ast.stmt | ast.keyword
Name = tuple[str, str]  # A file, and a function in it.

_LONGEST_FILE = 200_000  # Bytes. Reading happens on the trusted side, with no time limit.


class Span(NamedTuple):
    """A place in a learner's file. The columns are of its first line."""

    file: str
    line: int
    start: int = 0
    end: int = 0


class Function:
    """A function at the top of its file, or a method of a class there. Functions within it are part of it."""

    def __init__(self, file: str, node: Definition, lines: list[str], owner: str = "", origin: int = 0) -> None:
        """`node` is from a tree of `lines`. A changed copy keeps its `origin`, by which the process knows it."""
        self.file, self.node, self.name, self.owner = file, node, node.name, owner
        self.full_name = f"{owner}.{node.name}" if owner else node.name
        self.origin = origin or first_line_of(node)
        self._lines = lines[node.lineno - 1 : node.end_lineno]
        self.header = f"class {owner}:\n" if owner else ""
        self.text = self.header + "\n".join(self._lines) + "\n"
        self._starts = list(accumulate((len(each) + 1 for each in self._lines), initial=len(self.header)))

    def rewritten(self, text: str) -> tuple[str, int, str]:
        """As Program.study takes it."""
        return self.file, self.origin, text

    def is_copy_of(self, other: "Function") -> bool:
        return (self.file, self.origin) == (other.file, other.origin)

    def changed(self, text: str) -> "Function | None":
        """With this text, on the same lines of its file."""
        text = "\n" * (self.node.lineno - 1 - bool(self.owner)) + text
        tree = parsed(text.encode())
        node = tree and next((each for each in nodes_in(tree) if isinstance(each, Definition)), None)
        return Function(self.file, node, text.split("\n"), self.owner, self.origin) if node else None

    def start(self, node: Piece) -> int:
        return self._offset(node.lineno, node.col_offset)

    def end(self, node: Piece) -> int:
        return self._offset(node.end_lineno or 0, node.end_col_offset or 0)

    def text_of(self, node: Piece) -> str:
        return self.text[self.start(node) : self.end(node)]

    def line_start(self, line: int) -> int:
        return self._starts[line - self.node.lineno]

    def indent(self, statement: ast.stmt) -> str | None:
        """None unless it begins its line."""
        before = self.text[self.line_start(statement.lineno) : self.start(statement)]
        return None if before.strip() else before

    def span(self, node: Piece) -> Span:
        """Of `y[i]` for its `y`."""
        node = next((each for each in self.nodes if isinstance(each, ast.Subscript) and each.value is node), node)
        begins, text = self.line_start(node.lineno), self._lines[node.lineno - self.node.lineno]
        return Span(self.file, node.lineno, self.start(node) - begins, min(self.end(node) - begins, len(text.rstrip())))

    @cached_property
    def statements(self) -> dict[ast.stmt, tuple[ast.AST, list[ast.stmt]]]:
        """In the order written, each with the statement and the block that hold it."""
        return {each: (holder, block) for each, holder, block in _statements(self.node)}

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return [node for each in self.node.body for node in nodes_in(each)]

    @cached_property
    def variables(self) -> set[str]:
        stored = {each.id for each in self.nodes if type(each) is ast.Name and type(each.ctx) is ast.Store}
        return stored | {each.arg for each in (*self.nodes, *parameters(self.node)) if type(each) is ast.arg}

    @cached_property
    def words(self) -> set[str]:
        return words_in(self.nodes)

    def holders(self, statement: ast.AST) -> Iterator[ast.AST]:
        """From the nearest outwards."""
        while isinstance(statement, ast.stmt) and statement in self.statements:
            statement = self.statements[statement][0]
            yield statement

    def statement_at(self, line: int) -> ast.stmt | None:
        return next((each for each in reversed(self.statements) if each.lineno <= line <= (each.end_lineno or 0)), None)

    def _offset(self, line: int, column: int) -> int:
        index = line - self.node.lineno
        if not self.text.isascii():  # A tree counts bytes.
            column = len(self._lines[index].encode()[:column].decode())
        return self._starts[index] + column


def functions_in(sources: Mapping[str, bytes], file: str) -> list[Function]:
    """Of two with one name, only the later."""
    source = sources.get(file, b"")
    if len(source) > _LONGEST_FILE or (tree := parsed(source)) is None:
        return []
    lines, found = source_text(source).split("\n"), {}
    for statement in tree.body:
        owner, members = (statement.name, statement.body) if isinstance(statement, ast.ClassDef) else ("", [statement])
        for each in members:
            if isinstance(each, Definition):
                found[owner, each.name, bool(each.decorator_list)] = Function(file, each, lines, owner)
    return list(found.values())


def reached_from(names: Collection[str], functions: list[Function]) -> list[Function]:
    """Those of these names or classes, and those that they mention, and so on."""
    reached = [each for each in functions if each.name in names or each.owner in names]
    for caller in reached:
        reached += [each for each in functions if each not in reached and {each.name, each.owner} & caller.words]
    return reached


def parameters(node: Definition) -> list[ast.arg]:
    return [*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs]


def words_in(nodes: Collection[ast.AST]) -> set[str]:
    """The names, attributes and keywords in code, and a word for what some other forms do."""
    words = set()
    for node in nodes:
        if type(node) is ast.Name:  # Most are, and `match` is slow.
            words.add(node.id)
            continue
        match node:
            case ast.Attribute(attr=word) | ast.keyword(str(word)):
                words.add(word)
            case ast.Constant(None):
                words.add("None")
            case ast.FloorDiv():
                words.add("//")
            case ast.FormattedValue(format_spec=ast.JoinedStr()):
                words.add("format")
            case ast.Call(ast.Attribute(attr="array"), [ast.List([ast.Constant(int()), *_])], []):
                words.add("int")
    return words


def heart(statement: ast.stmt) -> Piece:
    """The part of a statement that does its own work, and not that of the statements under it."""
    for field in ("value", "test", "iter"):
        if isinstance(found := getattr(statement, field, None), ast.expr):
            return found
    return statement


def _statements(holder: ast.AST) -> Iterator[tuple[ast.stmt, ast.AST, list[ast.stmt]]]:
    inner = [*getattr(holder, "handlers", ()), *getattr(holder, "cases", ())]
    blocks = [getattr(holder, "body", []), *(each.body for each in inner)]
    for block in (*blocks, getattr(holder, "orelse", []), getattr(holder, "finalbody", [])):
        for each in block:
            yield each, holder, block
            yield from _statements(each)
