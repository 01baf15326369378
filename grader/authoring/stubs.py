"""Makes a stub from a solution: by its markers, or else from its signatures and docstrings."""

import ast
import io
import re
import tokenize
from collections.abc import Collection, Iterator, Sequence

from grader.curriculum.usage import Definition, Function, bound_by, is_main_block, names_in, walk
from grader.errors import UnusableInput
from grader.text import first_line_of, indent_of, parsed

UNWRITTEN = "raise NotImplementedError  # TODO: replace this line with your code."

_WHAT = r"(?:(?:YOUR[ _])?SOLUTION|TODO|HIDDEN[ _]TESTS|(?:YOUR[ _])?CODE[ _]HERE|YOUR[ _]CODE)"
_BEGIN = re.compile(rf"(?i)#[#*\s]*(?:(?:BEGIN|START)(?: OF)?[ _]{_WHAT}|SOLUTION[ _](?:BEGIN|START)S?)\b")
_END = re.compile(rf"(?i)#[#*\s]*(?:END(?: OF)?[ _]{_WHAT}|SOLUTION[ _]ENDS?)\b")
_ONE_LINE = re.compile(r"#\s*SOLUTION(?: NO PROMPT)?\s*$")
_NO_PROMPT = re.compile(r"(?i)NO PROMPT|HIDDEN")
_PROMPT_FENCE = re.compile(r"""(?m)^[ \t]*(?:\"{3}|'{3})?;?[ \t]*#[ \t]*(?:BEGIN|END) PROMPT[ \t]*\n?""")
_GIVEN = re.compile(
    r"(?i)\b(?:(?:given|provided) (?:code|helper|function|for you|to you)"
    r"|(?:is|already) (?:provided|written|implemented)(?: for you|[.:])"
    r"|(?:do not|don't|no need to) (?:modify|change|edit) this (?:function|class|method))"
    r"|(?:^|#)\W*(?:given|provided)\s*(?:[.:]|$)"
)


def has_markers(solution: str) -> bool:
    return any(
        _BEGIN.match(comment.string) or (_ONE_LINE.search(comment.string) and not _is_alone(comment))
        for comment in _comments(solution)
    )


def stub_from_markers(solution: str, path: str) -> str:
    """`path` is for messages."""
    lines, tree = solution.split("\n"), ast.parse(solution)
    for first, last, is_silent in reversed(_marked(solution, tree, path)):
        cut = [each for each in ast.walk(tree) if isinstance(each, ast.stmt) and first <= each.lineno <= last]
        cut = [each for each in cut if each.col_offset == min(other.col_offset for other in cut)]
        indent = indent_of(lines[(cut[0].lineno if cut else first) - 1])
        holders = [each for each in ast.walk(tree) if isinstance(each, Function)]
        is_inside = any(
            each.lineno < first and each.col_offset < len(indent) and _reaches(each, cut) for each in holders
        )
        if not cut:
            is_expression = any(line.strip() and not line.lstrip().startswith("#") for line in lines[first - 1 : last])
            blanks = [f"{indent}...  # TODO"] if is_expression else []
        elif is_silent:
            blanks = [f"{indent}pass"] if _is_whole_block(tree, cut) else []
        elif is_inside and not (first == last and isinstance(cut[0], ast.Assign | ast.AnnAssign)):
            blanks = [indent + UNWRITTEN]
        else:
            blanks = [line for each in cut for line in _blanked(each, lines)] or [f"{indent}...  # TODO"]
        lines[first - 1 : last] = blanks
    stub = _PROMPT_FENCE.sub("", "\n".join(lines))
    if parsed(stub.encode()) is None:
        raise UnusableInput(
            f"Without its marked parts, {path} is no longer Python. Put each pair of markers around whole statements."
        )
    return stub


def _comments(source: str) -> list[tokenize.TokenInfo]:
    return [each for each in tokenize.generate_tokens(io.StringIO(source).readline) if each.type == tokenize.COMMENT]


def _is_alone(comment: tokenize.TokenInfo) -> bool:
    return comment.line.lstrip().startswith("#")


def _marked(solution: str, tree: ast.Module, path: str) -> list[tuple[int, int, bool]]:
    """The first and last line of each marked part, and whether nothing is to stand in its place."""
    parts: list[tuple[int, int, bool]] = []
    begun = None
    for comment in _comments(solution):
        line, text = comment.start[0], comment.string
        if _BEGIN.match(text) and not begun:
            begun = comment
        elif _END.match(text) and begun:
            parts.append((begun.start[0], line, bool(_NO_PROMPT.search(begun.string))))
            begun = None
        elif _BEGIN.match(text) or _END.match(text) or (_ONE_LINE.match(text) and _is_alone(comment) and not begun):
            raise UnusableInput(
                f"{path}, line {line}: `{text}` has no partner, so it is not plain where the answer lies. "
                "Put `# BEGIN SOLUTION` before each answer and `# END SOLUTION` after it."
            )
        elif _ONE_LINE.search(text) and not begun:
            around = (each for each in ast.walk(tree) if isinstance(each, ast.stmt))
            statement = max(
                (each for each in around if each.lineno <= line <= _end(each)), key=lambda each: each.lineno
            )
            if not parts or parts[-1][1] < statement.lineno:
                parts.append((statement.lineno, _end(statement), bool(_NO_PROMPT.search(text))))
    if begun:
        raise UnusableInput(f"{path}, line {begun.start[0]}: `{begun.string}` is never ended. Add `# END SOLUTION`.")
    return parts


def _end(node: ast.stmt | ast.expr) -> int:
    return node.end_lineno or node.lineno


def _reaches(function: Function, cut: Sequence[ast.stmt]) -> bool:
    return bool(cut) and cut[0].lineno <= _end(function)


def _is_whole_block(tree: ast.Module, cut: Sequence[ast.stmt]) -> bool:
    return any(block == cut for node in ast.walk(tree) for _, block in ast.iter_fields(node))


def _blanked(statement: ast.stmt, lines: Sequence[str]) -> list[str]:
    """What is left of a statement that is an answer: the names that it makes."""
    indent = indent_of(lines[statement.lineno - 1])
    match statement:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) if not _is_own_helper(name):
            return [*_heading(statement, lines), _inner_indent(statement, lines) + UNWRITTEN, ""]
        case ast.ClassDef(body=body):
            inner = [line for each in body if isinstance(each, Definition) for line in _blanked(each, lines)]
            return _heading(statement, lines) + (inner or [_inner_indent(statement, lines) + "pass"])
        case ast.Assign([*targets]):
            return [f"{indent}{ast.unparse(each)} = {_dots(each)}  # TODO" for each in targets]
        case ast.AnnAssign(target):
            return [f"{indent}{ast.unparse(target)} = ...  # TODO"]
    return []


def _dots(target: ast.expr) -> str:
    return ", ".join(["..."] * len(target.elts)) if isinstance(target, ast.Tuple | ast.List) else "..."


def _is_own_helper(name: str) -> bool:
    return name.startswith("_") and not name.endswith("__")


def _heading(definition: Definition, lines: Sequence[str]) -> list[str]:
    """Its decorators, signature and docstring, as they are written."""
    first, start = definition.body[0], first_line_of(definition)
    if ast.get_docstring(definition) is not None:
        return list(lines[start - 1 : _end(first)])
    *above, last = lines[start - 1 : first_line_of(first)]
    if on_its_line := last.encode()[: first.col_offset].decode().rstrip():
        return [*above, on_its_line]
    while not above[-1].strip() or above[-1].lstrip().startswith("#"):
        above.pop()
    return above


def _inner_indent(definition: Definition, lines: Sequence[str]) -> str:
    outer, inner = (indent_of(lines[each.lineno - 1]) for each in (definition, definition.body[0]))
    return inner if len(inner) > len(outer) else outer + "    "


def stub_from_signatures(solution: str, tested: Collection[str]) -> str:
    """`tested` are the names that the tests use. Comments are left behind, since they may explain the answer."""
    tree = ast.parse(solution)
    return "\n".join(_Outline(tree, solution.split("\n"), tested).of(tree.body, "\n\n")).strip("\n") + "\n"


class _Outline:
    def __init__(self, tree: ast.Module, lines: Sequence[str], tested: Collection[str]) -> None:
        self._lines, self._tested = lines, tested
        self._docstring = tree.body[0] if ast.get_docstring(tree) else None
        definitions = [each for each in tree.body if isinstance(each, Definition)]
        self._in_use = names_in(definitions)
        given = [each for each in walk(definitions) if isinstance(each, Definition) and self._is_given(each)]
        self._for_given = names_in(given)
        # Nothing that is left may call these as the module loads.
        self._unwritten = {each.name for each in definitions if each not in given and _has_code(each)}

    def of(self, body: Sequence[ast.stmt], gap: str) -> Iterator[str]:
        previous = None
        for statement in body:
            if lines := self._left_of(statement):
                if previous and (isinstance(statement, Definition) or isinstance(previous, Definition)):
                    yield gap[1:]
                elif previous and not self._lines[statement.lineno - 2].strip():
                    yield ""
                yield from lines
                previous = statement

    def _left_of(self, statement: ast.stmt) -> list[str]:
        whole = list(self._lines[first_line_of(statement) - 1 : _end(statement)])
        if isinstance(statement, Definition):
            return whole if self._is_given(statement) else self._outlined(statement)
        if isinstance(statement, ast.Assign | ast.AnnAssign):
            if self._is_constant(statement):
                return whole
            self._unwritten |= bound_by(statement)
            is_asked = not bound_by(statement).isdisjoint({*self._tested, *self._for_given})
            return _blanked(statement, self._lines) if is_asked else []
        can_run = names_in([statement]).isdisjoint(self._unwritten) or not isinstance(statement, ast.Expr)
        return whole if statement is self._docstring or (_is_preamble(statement) and can_run) else []

    def _outlined(self, definition: Definition) -> list[str]:
        if _is_own_helper(definition.name) and definition.name not in {*self._tested, *self._for_given}:
            self._unwritten.add(definition.name)
            return []
        heading, indent = _heading(definition, self._lines), _inner_indent(definition, self._lines)
        for each in reversed(definition.decorator_list):
            if names_in([each]) & self._unwritten:
                del heading[each.lineno - first_line_of(definition) : _end(each) - first_line_of(definition) + 1]
        if isinstance(definition, Function):
            return [*heading, indent + UNWRITTEN]
        has_docstring = ast.get_docstring(definition) is not None
        inner = list(
            self.of([each for each in definition.body[has_docstring:] if each.lineno > definition.lineno], "\n")
        )
        return heading + [""] * (has_docstring and bool(inner)) + (inner or [indent + "pass"] * (not has_docstring))

    def _is_given(self, definition: Definition) -> bool:
        """Whether its docstring, or a comment on or above its first line, says so."""
        start = first_line_of(definition)
        comments = ["#" + self._lines[definition.lineno - 1].partition("#")[2]]
        comments += [line for line in self._lines[max(start - 2, 0) : start - 1] if line.lstrip().startswith("#")]
        return any(_GIVEN.search(each) for each in (ast.get_docstring(definition) or "", *comments))

    def _is_constant(self, statement: ast.Assign | ast.AnnAssign) -> bool:
        """Otherwise it may be an answer: a value that only the tests read, or one that is worked out."""
        value, names = [statement.value] if statement.value else [], bound_by(statement)
        if names_in(value) & self._unwritten or any(isinstance(each, ast.Lambda) for each in walk(value)):
            return False
        if statement.col_offset or not names.isdisjoint(self._in_use):
            return True
        is_worked_out = any(isinstance(each, ast.Call | ast.BinOp) for each in walk(value))
        return names.isdisjoint(self._tested) and not is_worked_out


def _has_code(definition: Definition) -> bool:
    return any(isinstance(each, Function) for each in ast.walk(definition))


def _is_preamble(statement: ast.stmt) -> bool:
    """An import, or a setting such as a seed."""
    match statement:
        case ast.Import() | ast.ImportFrom():
            return True
        case ast.Try(body) | ast.If(body=body) if not is_main_block(statement):
            is_plain = not any(isinstance(each, Definition) for each in ast.walk(statement))
            return is_plain and all(isinstance(each, ast.Import | ast.ImportFrom) for each in body)
        case ast.Expr(ast.Call(function)):
            return re.search(r"seed$|^sys\.path\.|\.use$", ast.unparse(function)) is not None
    return False
