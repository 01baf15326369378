"""Builds right formulas at random, and writes them in four notations. A formula here is a name or a tuple."""

RIGHT = {
    "mse": ("mean", ("square", "e")),
    "dw": ("*", "2", ("mean", ("*", "e", "x"))),
    "db": ("*", "2", ("mean", "e")),
}

NOTATIONS = {
    "text book": {
        "x": "x_i", "y": "y_i", "y_hat": "y_hat_i", "e": "error_i", "*": "{} * {}", "square": "{}^2",
        "sum": "sum({})", "mean": "mean({})",
    },
    "numpy": {
        "y_hat": "y_pred", "e": "err", "n": "len(x)", "*": "{}*{}", "square": "np.square({})",
        "sum": "np.sum({})", "mean": "np.mean({})",
    },
    "python": {
        "x": "x[i]", "y": "y[i]", "y_hat": "pred[i]", "e": "errors[i]", "*": "{} * {}", "square": "{}**2",
        "sum": "sum({} for i in range(n))", "mean": "(sum([{} for i in range(len(y))]) / n)",
    },
    "unicode": {
        "x": "xᵢ", "y": "yᵢ", "y_hat": "ŷᵢ", "e": "eᵢ", "n": "N", "*": "{}·{}", "-": "{} − {}", "square": "{}²",
        "sum": "(Σ{})", "mean": "((1/N)∑ᵢ{})",
    },
    "latex": {
        "x": "x_i", "y": "y_{i}", "y_hat": r"\hat{y}_i", "e": "e^{(i)}", "*": r"{} \times {}", "square": "{}^{{2}}",
        "/": r"\frac{{{}}}{{{}}}", "sum": r"\left(\sum_{{i=1}}^{{n}} {}\right)", "mean": r"\overline{{{}}}",
    },
}  # fmt: skip


def written(formula, notation):
    if isinstance(formula, str):
        return notation.get(formula, formula)
    operator, *parts = formula
    texts = [written(part, notation) for part in parts]
    return f"({notation.get(operator, '{} ' + operator + ' {}').format(*texts)})"


def equal_forms(formula):
    match formula:
        case "e":
            yield from [("-", "y_hat", "y"), ("-", "0", ("-", "y", "y_hat"))]
        case "y_hat":
            yield ("+", ("*", "w", "x"), "b")
        case "2":
            yield from [("+", "1", "1"), ("/", "1", "0.5")]
        case "n":
            yield ("sum", "1")
        case ("mean", body):
            yield from [("/", ("sum", body), "n"), ("*", ("/", "1", "n"), ("sum", body)), ("sum", ("/", body, "n"))]
        case ("square", body):
            yield ("*", body, body)
        case ("sum", ("+" | "-" as sign, left, right)):
            yield (sign, ("sum", left), ("sum", right))
        case ("*", ("+" | "-" as sign, left, right), factor):
            yield (sign, ("*", left, factor), ("*", right, factor))
        case ("*", "2", ("sum" | "mean" as total, body)):
            yield (total, ("*", "2", body))
        case ("*" | "+" as operator, left, right):
            yield (operator, right, left)


def rewritten(formula, random):
    if not isinstance(formula, str):
        formula = (formula[0], *(rewritten(part, random) for part in formula[1:]))
    return random.choice([formula, *equal_forms(formula)])


def changed(formula, random):
    """One name or number becomes another, or one sign turns."""
    others = {"x": "y", "y": "x", "y_hat": "y", "e": "y_hat", "w": "b", "b": "w", "n": "5"}
    if isinstance(formula, str):
        return others.get(formula, "3")
    operator, *parts = formula
    if operator == "-" and random.random() < 0.3:
        return ("+", *parts)
    which = random.randrange(len(parts))
    return (operator, *(changed(part, random) if index == which else part for index, part in enumerate(parts)))
