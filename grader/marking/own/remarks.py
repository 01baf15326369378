"""What can be said of a wrong call in any exercise, from its steps alone."""

import ast

from grader.marking.locating.departure import Watched
from grader.marking.locating.functions import Function, Span, parameters
from grader.marking.locating.tracing import Step
from grader.marking.locating.working import Standing
from grader.text import counted

_LONGEST_FORMULA = 70


def remark_on(watched: Watched, span: Span) -> str:
    return "" if watched.fault else _of_the_loop(watched, span) or _formula(watched)


def _of_the_loop(watched: Watched, span: Span) -> str:
    """How far the variable that a loop moves, and that is returned, follows the solution's."""
    function, working = watched.function, watched.working
    results = [each for each in watched.trace.steps if each.site.role == "result" and each.owner is function]
    moved = [each for result in results for each in result.inputs if _is_a_move(each)]
    if not (working and moved):
        return ""
    passes = [each for each in watched.trace.steps if each.site is moved[0].site]
    right = next((index for index, each in enumerate(passes) if working.standing(each.value) > Standing.RIGHT), None)
    name, statement = moved[0].site.names[0], function.statement_at(span.line)
    if right is None and isinstance(statement, ast.For | ast.While | ast.If):
        return f"{name} is right on each of your {counted(len(passes), 'step')}, but the loop should not end there."
    if right and working.standing(passes[right].value) is Standing.UNKNOWN:
        return f"{name} is right for {counted(right, 'step')}, and not after step {right + 1}."
    return ""


def _is_a_move(step: Step) -> bool:
    """Of a whole variable, directly in a loop that counts steps."""
    site = step.site
    loops = [each for each in site.function.holders(site.statement) if isinstance(each, ast.For | ast.While)]
    targets = getattr(site.statement, "targets", [getattr(site.statement, "target", None)])
    is_whole = not any(isinstance(each, ast.Subscript) for each in targets)
    reads_data = any(isinstance(each, ast.Subscript) for each in ast.walk(site.node))
    moves = site.role == "variable" and site.names[0] in site.reads and bool(step.value.numbers)
    return moves and is_whole and len(loops) == 1 and not (reads_data and not step.value.shape)


def _formula(watched: Watched) -> str:
    """The first wrong part of the result, in terms of the parameters, if the function is just a row of assignments."""
    function = watched.function
    *body, last = [each for each in function.node.body if not isinstance(each, ast.Expr)] or [function.node]
    if not (isinstance(last, ast.Return) and last.value and any(watched.wrong_parts)):
        return ""
    parts = getattr(last.value, "elts", None) or getattr(last.value, "values", None) or [last.value]
    if len(parts) != len(watched.wrong_parts) or (meanings := _meanings(function, body)) is None:
        return ""
    part = parts[watched.wrong_parts.index(True)]
    text = ast.unparse(_written_out(part, meanings))
    is_new = all(text != ast.unparse(each) for each in (part, *(getattr(each, "value", each) for each in body)))
    subject = part.id if isinstance(part, ast.Name) else "result" if len(parts) == 1 else f"`{ast.unparse(part)}`"
    return f"Written out, your {subject} is {text}." if is_new and len(text) <= _LONGEST_FORMULA else ""


def _meanings(function: Function, body: list[ast.stmt]) -> dict[str, ast.expr] | None:
    """None where a statement may do more than give a new name to a value."""
    meanings: dict[str, ast.expr] = {}
    taken = {each.arg for each in parameters(function.node)}
    for each in body:
        match each:
            case ast.Assign([ast.Name(name)], value) if name not in taken:
                meanings[name] = _written_out(value, meanings)
                if len(ast.unparse(meanings[name])) > _LONGEST_FORMULA:
                    return None
            case _:
                return None
    has_scopes = any(isinstance(each, ast.comprehension | ast.Lambda | ast.NamedExpr) for each in function.nodes)
    has_calls = any(isinstance(each, ast.Expr) and isinstance(each.value, ast.Call) for each in function.node.body)
    return None if has_scopes or has_calls else meanings


def _written_out(value: ast.expr, meanings: dict[str, ast.expr]) -> ast.expr:
    class Names(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return meanings.get(node.id, node)

    written: ast.expr = Names().visit(
        ast.parse(ast.unparse(value), mode="eval").body
    )  # A copy, and far quicker than deepcopy.
    return written
