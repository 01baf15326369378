"""The small changes to one statement that are tried as repairs. None is ever shown."""

import ast
import textwrap
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from grader.marking.locating.functions import Function, Piece, heart
from grader.marking.locating.tracing import Value
from grader.text import nodes_in

Shapes = Mapping[str, Value]  # By variable, a value that it had.
Loop = ast.For | ast.While


class Kind(Enum):
    SIGN = auto()
    OPERATOR = auto()
    NUMBER = auto()
    VARIABLE = auto()
    SURPLUS = auto()  # A term, a factor, a call or a statement is taken out.
    BRACKETS = auto()
    CALL = auto()
    ORDER = auto()
    CONDITION = auto()
    ASSIGNMENT = auto()
    PLACE = auto()  # A statement is moved.
    DOUBLED = auto()
    AVERAGED = auto()
    SCALE = auto()  # Otherwise by 2, or by the number of points.
    COUNT = auto()  # A loop goes round once more, or less.
    TRANSPOSED = auto()
    SHAPE = auto()
    TERM = auto()  # It is put in, like the next.
    FACTOR = auto()  # Or a function.


ADDITIONS = (Kind.DOUBLED, Kind.AVERAGED, Kind.SCALE, Kind.TERM, Kind.FACTOR, Kind.VARIABLE)
PLAINEST_ADDITION = 2


class Edit(NamedTuple):
    function: Function
    start: int
    end: int
    new: str
    node: Piece  # What to underline.
    kind: Kind
    rarity: int  # How much less likely it is than the plainest slip.

    @property
    def text(self) -> str:
        return self.function.text[: self.start] + self.new + self.function.text[self.end :]


_Found = Iterator[tuple[str, Kind, int]]

_SYMBOLS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**",
    ast.MatMult: "@", ast.BitXor: "^", ast.BitAnd: "&", ast.BitOr: "|",
    ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=",
    ast.Is: "is", ast.IsNot: "is not", ast.In: "in", ast.NotIn: "not in",
}  # fmt: skip
# The likeliest first.
_MEANT = {
    "+": "- *", "-": "+ *", "*": "/ + - ** @", "/": "* // -", "//": "/ %", "%": "//", "**": "*", "@": "*", "^": "**",
    "&": "|", "|": "&", "<": "> <= >=", "<=": ">= < >", ">": "< >= <=", ">=": "<= > <", "==": "!=", "!=": "==",
}  # fmt: skip
_SAME = {"++", "+-", "**", "*/"}  # Two operators that give the same however they are grouped.
_NEGATED = {"is": "is not", "is not": "is", "in": "not in", "not in": "in"}
_CONFUSED = [
    {"sum", "mean"}, {"min", "max"}, {"argmin", "argmax"}, {"minimum", "maximum"}, {"any", "all"}, {"std", "var"},
    {"zeros", "ones"}, {"zeros_like", "ones_like"}, {"floor", "ceil"}, {"sin", "cos"}, {"log", "exp"},
    {"log", "log2", "log10"}, {"tan", "tanh"}, {"dot", "multiply"}, {"dot", "outer"}, {"append", "extend"},
    {"stdev", "pstdev"}, {"variance", "pvariance"}, {"mean", "median"}, {"sqrt", "square"},
]  # fmt: skip
_REDUCTIONS = {"sum", "mean", "std", "var", "max", "min", "argmax", "argmin", "norm"}
_NUMPY = "__import__('numpy')"
_UNTOUCHED = (ast.JoinedStr, ast.Raise, ast.Assert, ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef)


class Editor:
    def __init__(self, function: Function, shapes: Shapes) -> None:
        self._function, self._shapes, self._text = function, shapes, function.text_of
        self._variables = sorted(function.variables & {*shapes, *self._comprehension_variables()})
        read = {each.id for each in function.nodes if type(each) is ast.Name and type(each.ctx) is ast.Load}
        self._unused = function.variables - read - {"_"}
        self._has_arrays = bool(function.words & {"np", "numpy"}) or any(
            each.type == "ndarray" for each in shapes.values()
        )

    def changes(self, statement: ast.stmt, with_moves: bool = True) -> Iterator[Edit]:
        """Of what is there."""
        for node in _expressions(statement):
            yield from self._replacing(node, self._changes(node))
        if isinstance(statement, ast.If | ast.While):
            yield from self._replacing(statement.test, self._conditions(statement.test))
        if not (isinstance(statement, _UNTOUCHED) or _is_idle(statement)):
            yield from self._replacing(statement, self._restatements(statement))
            if with_moves and self._function.indent(statement) is not None:
                yield from self._moves(statement)

    def additions(self, statement: ast.stmt) -> Iterator[Edit]:
        """Of what is not. These are many, and none is plainer than PLAINEST_ADDITION."""
        for node in _expressions(statement):
            yield from self._replacing(node, self._substitutes(node))
        if isinstance(statement, ast.Assign | ast.AugAssign | ast.Return | ast.Expr) and statement.value:
            for node in _wholes(statement.value):
                yield from self._replacing(node, self._additions(f"({self._text(node)})"))

    def _replacing(self, node: Piece, found: _Found) -> Iterator[Edit]:
        function, form = self._function, "{}" if isinstance(node, ast.stmt) else "({})"
        start, end = function.start(node), function.end(node)
        return (Edit(function, start, end, form.format(new), node, kind, rarity) for new, kind, rarity in found)

    def _conditions(self, test: ast.expr) -> _Found:
        yield f"not ({self._text(test)})", Kind.CONDITION, 1
        if isinstance(test, ast.Name):
            yield f"{test.id} is not None", Kind.CONDITION, 0

    def _substitutes(self, node: ast.expr) -> _Found:
        match node:
            case ast.Constant(int() | float()):
                yield from ((each, Kind.VARIABLE, 3) for each in (*self._like(""), *self._counts))
            case ast.Name(name) if name in self._variables:
                yield from ((each, Kind.VARIABLE, 2) for each in self._like(name))
                if self._has_arrays and self._shape(name) and isinstance(node.ctx, ast.Load):
                    yield f"{name}.T", Kind.TRANSPOSED, 2
                    yield f"{_NUMPY}.ravel({name})", Kind.SHAPE, 3

    def _changes(self, node: ast.expr) -> _Found:
        match node:
            case ast.BinOp():
                yield from self._of_operation(node)
            case ast.UnaryOp(operand=inner):
                yield self._text(inner), Kind.SIGN, 0
            case ast.Compare(left, [operator], [right]):
                symbol, one, other = _SYMBOLS[type(operator)], self._text(left), self._text(right)
                for rarity, each in enumerate([_NEGATED[symbol]] if symbol in _NEGATED else _MEANT[symbol].split()):
                    yield f"({one}) {each} ({other})", Kind.CONDITION, rarity
                yield f"abs({one}) {symbol} ({other})", Kind.CONDITION, 1
            case ast.BoolOp(operator, values):
                joint = " or " if isinstance(operator, ast.And) else " and "
                yield joint.join(f"({self._text(each)})" for each in values), Kind.CONDITION, 0
                yield from ((self._text(each), Kind.SURPLUS, 1) for each in values)
            case ast.Constant(bool(value)):
                yield repr(not value), Kind.CONDITION, 0
            case ast.Constant(int(number) | float(number)) if number < 1e15:
                others = dict.fromkeys([number, number - 1, number + 1, 0, 2, 1, number / 2, number * 2])
                yield from ((repr(each), Kind.NUMBER, place // 3) for place, each in enumerate(others) if place)
                yield from ((each, Kind.VARIABLE, 0) for each in self._like("") if each in self._unused)
            case ast.Name(name) if self._unused and name in self._variables:
                yield from ((each, Kind.VARIABLE, 0) for each in self._like(name) if each in self._unused)
            case ast.List([_], ast.Load()):
                yield "[]", Kind.SURPLUS, 0
            case ast.Attribute(inner, "T", ast.Load()):
                yield self._text(inner), Kind.TRANSPOSED, 0
            case ast.Attribute(ast.Name(owner), _, ast.Load()) if (name := self._text(node)) in self._shapes:
                yield from (
                    (each, Kind.VARIABLE, 1) for each in self._shapes if each.startswith(f"{owner}.") and each != name
                )
            case ast.Subscript(whole, index, ast.Load()):
                yield self._text(whole), Kind.SURPLUS, 1 + 2 * (not isinstance(index, ast.Slice | ast.Tuple))
                if isinstance(index, ast.Name):
                    yield from ((f"({self._text(whole)})[{index.id} {each} 1]", Kind.NUMBER, 4) for each in "+-")
            case ast.Tuple(parts) | ast.List(parts) if 1 < len(parts) < 5:
                for each in map(", ".join, _swaps([self._text(part) for part in parts])):
                    yield (
                        each if isinstance(node, ast.Tuple) else f"[{each}]",
                        Kind.ORDER,
                        isinstance(node.ctx, ast.Load),
                    )
            case ast.IfExp(test, body, otherwise):
                yield f"({self._text(otherwise)}) if ({self._text(test)}) else ({self._text(body)})", Kind.CONDITION, 1
            case ast.Call():
                yield from self._of_call(node)

    def _of_operation(self, node: ast.BinOp) -> _Found:
        symbol, left, right = _SYMBOLS.get(type(node.op)), f"({self._text(node.left)})", f"({self._text(node.right)})"
        if symbol is None:
            return
        for rarity, each in enumerate(_MEANT[symbol].split()):
            if each != "@" or self._has_arrays:
                kind = Kind.SIGN if {symbol, each} == {"+", "-"} else Kind.OPERATOR
                yield f"{left} {each} {right}", kind, 0 if each == "@" else min(rarity * 2, 3)
        if symbol not in "+*":
            yield f"{right} {symbol} {left}", Kind.SIGN if symbol == "-" else Kind.ORDER, symbol != "-"
        yield left, Kind.SURPLUS, 1
        yield right, Kind.SURPLUS, 1 if symbol in "+*" else 3
        yield from ((each, Kind.BRACKETS, 1) for each in self._regrouped(node, symbol))

    def _regrouped(self, node: ast.BinOp, symbol: str) -> Iterator[str]:
        def operand(part: ast.expr) -> str:
            return f"({self._text(part)})"

        match node.left:
            case ast.BinOp(first, operator, second) if (
                inner := _SYMBOLS.get(type(operator), "")
            ) + symbol not in _SAME:
                yield f"{operand(first)} {inner} ({operand(second)} {symbol} {operand(node.right)})"
            case ast.Call(_, [ast.GeneratorExp(term) | ast.ListComp(term) | term], []) as call:
                function = self._function
                before = function.text[function.start(call) : function.start(term)]
                after = function.text[function.end(term) : function.end(call)]
                yield f"{before}({operand(term)} {symbol} {operand(node.right)}){after}"
        match node.right:
            case ast.BinOp(first, operator, second) if (
                symbol + (inner := _SYMBOLS.get(type(operator), "")) not in _SAME
            ):
                yield f"({operand(node.left)} {symbol} {operand(first)}) {inner} {operand(second)}"

    def _of_call(self, call: ast.Call) -> _Found:
        callee, given = self._text(call.func), [self._text(each) for each in call.args]
        owner, dot, name = callee.rpartition(".")
        named = {each.arg: self._text(each) for each in call.keywords}

        def called(arguments: list[str] = given, *more: str, function: str = callee, but: str | None = "") -> str:
            return f"{function}({', '.join([*arguments, *(text for key, text in named.items() if key != but), *more])})"

        for other in sorted({each for group in _CONFUSED if name in group for each in group} - {name}):
            yield (
                called(function=owner + dot + other),
                Kind.AVERAGED if (name, other) == ("sum", "mean") else Kind.CALL,
                0,
            )
        if isinstance(call.func, ast.Attribute) and owner.partition(".")[0] not in ("np", "numpy", "math"):
            yield owner, Kind.SURPLUS, 1
        if given and name not in ("len", "range", "zip", "enumerate", "append"):
            yield given[0], Kind.SURPLUS, 1
        yield from ((called(each), Kind.ORDER, 1 + len(given) // 3) for each in _swaps(given))
        yield from ((called(but=key), Kind.SURPLUS, 0) for key in named)
        if name in _REDUCTIONS and dot:
            for keyword in ["keepdims=True"] if "axis" in named else ["axis=0", "axis=1"]:
                yield called(given, keyword), Kind.SHAPE, 1
        for step in ("+ 1", "- 1"):
            if name == "len":
                yield f"{self._text(call)} {step}", Kind.NUMBER, 3
            elif name == "range" and given:
                stop = len(given) > 1
                yield called([*given[:stop], f"({given[stop]}) {step}", *given[stop + 1 :]]), Kind.COUNT, 1

    def _additions(self, value: str) -> _Found:
        far = not ("/" in value or "mean" in value)  # A factor is missed where the other factors are.
        yield f"{value} * 2", Kind.DOUBLED, 2 + far
        yield f"{value} / 2", Kind.SCALE, 3 + far
        yield f"-{value}", Kind.SIGN, 3
        for count in self._counts:
            yield f"{value} / {count}", Kind.AVERAGED, 2 + far
            yield from ((f"{value} * {each}", Kind.SCALE, 3 + far) for each in (f"2 / {count}", count))
            yield f"{value} / 2 / {count}", Kind.SCALE, 5
        for form in ("{} ** 2", "{} ** 0.5", "abs{}", "sum{}", "list{}"):
            yield form.format(value), Kind.FACTOR, 4
        if self._has_arrays:
            yield from ((f"{_NUMPY}.{each}{value}", Kind.SHAPE, 4) for each in ("ravel", "transpose", "mean", "array"))
        is_sum = " + " in value or " - " in value  # A term is missed from a product that stands alone.
        for each in (*self._like(""), *self._items()):
            rarity = 2 if each in self._unused and not is_sum else 4
            yield f"{value} + {each}", Kind.TERM, rarity
            yield f"{value} * {each}", Kind.FACTOR, 3 if each in self._unused else 4
            yield f"{value} - {each}", Kind.TERM, 5
            yield f"{value} / {each}", Kind.FACTOR, 5

    def _restatements(self, statement: ast.stmt) -> _Found:
        match statement:
            case ast.AugAssign(target, operator, value) if symbol := _SYMBOLS.get(type(operator)):
                name, text = self._text(target), f"({self._text(value)})"
                other = _MEANT[symbol].split()[0]
                yield f"{name} {other}= {text}", Kind.SIGN if symbol in "+-" else Kind.OPERATOR, 0
                yield f"{name} = {text}", Kind.ASSIGNMENT, 1
                if self._shape(name):
                    yield f"{name} = {name} {symbol} {text}", Kind.ASSIGNMENT, 1
            case ast.Assign([ast.Name() | ast.Subscript() | ast.Attribute() as target], value):
                for symbol in "+-":
                    yield f"{self._text(target)} {symbol}= ({self._text(value)})", Kind.ASSIGNMENT, 1 + (symbol == "-")
            case ast.Expr(ast.Call(ast.Name("print"), [*shown])) if shown:
                yield f"return {', '.join(map(self._text, shown))}", Kind.ASSIGNMENT, 1
            case ast.Expr(value):
                yield f"return {self._text(value)}", Kind.ASSIGNMENT, 2
                for each in getattr(value, "args", [])[:1] or [getattr(value, "left", None)]:
                    if isinstance(each, ast.Name):
                        yield f"{each.id} = {self._text(value)}", Kind.ASSIGNMENT, 0
        if not hasattr(statement, "body") or isinstance(statement, ast.If):
            yield "pass", Kind.SURPLUS, 2

    def _moves(self, statement: ast.stmt) -> Iterator[Edit]:
        """It goes, alone or with the next, out of its loop, into a loop beside it, or past a neighbour."""
        holder, block = self._function.statements[statement]
        index = block.index(statement)
        for count in range(1, min(2, len(block) - index) + 1):
            moved, after = block[index : index + count], block[index + count :]
            places = [(each, True, 2 + number // 2) for number, each in enumerate(after[:3])]
            places += [(each, False, 3) for each in block[max(0, index - 2) : index] if not _is_idle(each)]
            if isinstance(holder, Loop | ast.If) and len(block) > count:
                places += [(holder, True, 0 if not after else 3), (holder, False, 1 if not index else 3)]
            if index and isinstance(loop := block[index - 1], Loop):
                places.append((loop.body[-1], True, 0))
            if following := next((each for each in after if isinstance(each, Loop)), None):
                places.append((following.body[0], False, 1))
            for anchor, is_after, rarity in places:
                if edit := self._moved(moved, anchor, is_after, rarity + count - 1):
                    yield edit

    def _moved(self, moved: list[ast.stmt], anchor: ast.stmt, is_after: bool, rarity: int) -> Edit | None:
        function = self._function
        if (indent := function.indent(anchor)) is None:
            return None
        start, end = function.line_start(moved[0].lineno), function.line_start((moved[-1].end_lineno or 0) + 1)
        to = function.line_start((anchor.end_lineno or 0) + 1 if is_after else anchor.lineno)
        lines = textwrap.indent(textwrap.dedent(function.text[start:end]), indent)
        new = function.text[end:to] + lines if to >= end else lines + function.text[to:start]
        return Edit(function, min(start, to), max(end, to), new, moved[0], Kind.PLACE, rarity)

    def _shape(self, name: str) -> tuple[int, ...]:
        return self._shapes[name].shape if name in self._shapes else ()

    def _like(self, name: str) -> list[str]:
        """The other variables with values of its form. One that is not known is taken to be a number."""
        form = self._form(name)
        return [each for each in self._variables if each != name and self._form(each) & form]

    def _form(self, name: str) -> set[object]:
        leaves = self._shapes[name].leaves if name in self._shapes else ()
        return {(len(self._shape(name)), kind) for kind in {type(each) for each in leaves if each} or {int, float}}

    @cached_property
    def _counts(self) -> list[str]:
        """Ways to say how many points there are: one for each length that a list has."""
        lists = [each for each in self._shapes if each in self._variables and self._shape(each)]
        by_length = {self._shape(each)[0]: each for each in reversed(lists)}
        return [f"len({by_length[each]})" for each in sorted(by_length, reverse=True) if each > 1][:2]

    def _items(self) -> list[str]:
        items = (
            each
            for each in self._function.nodes
            if isinstance(each, ast.Subscript) and isinstance(each.slice, ast.Name)
        )
        arrays = [each for each in self._variables if self._has_arrays and self._shape(each)]
        return list(dict.fromkeys([*map(self._text, items), *arrays]))

    def _comprehension_variables(self) -> Iterator[str]:
        for each in self._function.nodes:
            if isinstance(each, ast.comprehension):
                yield from (name.id for name in nodes_in(each.target) if isinstance(name, ast.Name))


def _is_idle(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Pass) or (
        isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    )


def _expressions(statement: ast.stmt) -> Iterator[ast.expr]:
    """Its own, and not those of the statements under it."""
    if not (isinstance(statement, _UNTOUCHED) or _is_idle(statement)):
        for root in (*getattr(statement, "targets", ()), getattr(statement, "target", None), heart(statement)):
            if isinstance(root, ast.expr):
                yield from _parts(root)


def _parts(node: ast.AST) -> Iterator[ast.expr]:
    if isinstance(node, _UNTOUCHED) or (isinstance(node, ast.Call) and getattr(node.func, "id", "") == "print"):
        return
    if isinstance(node, ast.expr):
        yield node
    for each in ast.iter_child_nodes(node):
        yield from _parts(each)


def _wholes(value: ast.AST) -> Iterator[ast.expr]:
    """The values that a statement works out: each part of a pair, each item of a list, what is appended."""
    match value:
        case ast.Tuple(parts) | ast.List(parts) | ast.Dict(_, parts) | ast.Call(ast.Attribute(attr="append"), parts):
            yield from (whole for each in parts for whole in _wholes(each))
        case ast.ListComp(item) | ast.GeneratorExp(item):
            yield from _wholes(item)
        case ast.Constant() | ast.Starred() | ast.JoinedStr() | ast.Call(ast.Name("print")):
            pass
        case ast.expr():
            yield value
            if isinstance(value, ast.BinOp) and isinstance(value.op, ast.Add | ast.Sub):
                yield from (each for each in (value.left, value.right) if not isinstance(each, ast.Constant | ast.Name))


def _swaps(texts: list[str]) -> Iterator[list[str]]:
    for index in range(len(texts) - 1):
        yield [*texts[:index], texts[index + 1], texts[index], *texts[index + 2 :]]
