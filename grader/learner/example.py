"""The worked example as text, step by step."""

from collections.abc import Iterable, Iterator, Sequence

from grader.maths.example import RIGHT, START, cost, descent, from_start, slices
from grader.maths.method import Slice
from grader.maths.model import Numbers
from grader.maths.points import EXAMPLE
from grader.text import counted

MOST_IN_FULL = 5  # A longer run shows only its first steps in full.
FIRST_STEPS = 2
MILESTONES = {*range(11), *(digit * 10**power for digit in (1, 2, 5) for power in range(1, 7))}


def worked_example(rate: float, iterations: int, batch_size: int | None) -> Iterator[str]:
    """The paragraphs of the example, each as soon as it is worked out."""
    yield (
        f"The line y_hat = w*x + b, fitted to x = {_listed(EXAMPLE.x)} and y = {_listed(EXAMPLE.y)},\n"
        f"from {_line(START)} with learning rate {number(rate)}. An error is y_hat - y."
    )
    in_full = iterations if iterations <= MOST_IN_FULL else FIRST_STEPS
    kept = {}
    for done, (params, points) in enumerate(zip(from_start(descent(rate, iterations, batch_size)), slices(batch_size))):  # noqa: B905
        if done < in_full:
            yield iteration(done + 1, points, params, rate)
        if done in MILESTONES:
            kept[done] = params
    kept[done] = params
    rows = [[f"{steps:,}", *map(number, [*line, cost(line)])] for steps, line in kept.items()]
    yield _table([["steps", "w", "b", "mse of all points"], *rows])
    yield _outcome(params, done, iterations)


def second_iteration(show_working: bool) -> str:
    points = (EXAMPLE.x, EXAMPLE.y)
    params = RIGHT.step(*points, START, EXAMPLE.learning_rate)
    return iteration(2, points, params, EXAMPLE.learning_rate, show_working)


def iteration(count: int, points: Slice, params: Numbers, rate: float, show_working: bool = True) -> str:
    """One step: a row for each point, and then the cost, the gradients and the update."""
    xs, ys = points
    errors = RIGHT.errors(xs, ys, params)
    squares = [RIGHT.loss(x, y, params) for x, y in zip(xs, ys, strict=True)]
    weighted = [error * x for error, x in zip(errors, xs, strict=True)]
    rows = zip(xs, ys, RIGHT.predictions(xs, params), errors, squares, weighted, strict=True)
    table = [
        ["x", "y", "y_hat", "error", "error^2", "error*x"],
        *([number(value) for value in row] for row in rows),
        ["", "", "sum", *(number(sum(column)) for column in (errors, squares, weighted))],
    ]
    (w, b), (dw, db) = params, RIGHT.gradients(xs, ys, params)
    new_w, new_b = RIGHT.step(xs, ys, params, rate)
    results = [
        ("mse", f"(1/{len(xs)}) * {_factor(sum(squares))}", RIGHT.cost(xs, ys, params)),
        ("dw", f"(2/{len(xs)}) * {_factor(sum(weighted))}", dw),
        ("db", f"(2/{len(xs)}) * {_factor(sum(errors))}", db),
        ("new w", f"{number(w)} - {number(rate)} * {_factor(dw)}", new_w),
        ("new b", f"{number(b)} - {number(rate)} * {_factor(db)}", new_b),
    ]
    lines = [
        f"  {name:5} = {f'{working} = ' if show_working else ''}{number(value)}" for name, working, value in results
    ]
    batch = f", on the batch x = {_listed(xs)}" if len(xs) < len(EXAMPLE.x) else ""
    return "\n".join([f"Iteration {count}: from {_line(params)}{batch}", "", _table(table), "", *lines])


def number(value: float) -> str:
    """Six decimals at most, or six digits for the very large and the very small."""
    return f"{value:.6f}".rstrip("0").rstrip(".") if 0.001 <= abs(value) < 1e6 else f"{value + 0.0:.6g}"


def _outcome(params: Numbers, done: int, iterations: int) -> str:
    best = RIGHT.least_squares(EXAMPLE.x, EXAMPLE.y)
    lines = [
        f"After {counted(done, 'step')}: {_line(params)}, mse = {number(cost(params))}.",
        f"The best line, by least squares: {_line(best)}, mse = {number(cost(best))}.",
    ]
    if done < iterations:
        lines.append(
            "Descent diverged: the next step's numbers are too large to work with. Try a smaller learning rate."
        )
    elif cost(params) > cost(START):
        lines.append("The cost has risen: the steps overshoot, and descent diverges. Try a smaller learning rate.")
    return "\n".join(lines)


def _table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) + 2 for column in zip(*rows, strict=True)]
    return "\n".join(" ".join(map(str.rjust, row, widths)) for row in rows)


def _factor(value: float) -> str:
    return f"({number(value)})" if value < 0 else number(value)


def _listed(values: Iterable[float]) -> str:
    return ", ".join(map(number, values))


def _line(params: Numbers) -> str:
    return f"w = {number(params[0])}, b = {number(params[1])}"
