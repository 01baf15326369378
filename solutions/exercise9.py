from exercise3 import update
from exercise8 import standardize, unscale


def dot(one: list[float], other: list[float]) -> float:
    return sum(a * b for a, b in zip(one, other, strict=True))


def transposed(table: list[list[float]]) -> list[list[float]]:
    return [list(line) for line in zip(*table, strict=True)]


def gradients(rows: list[list[float]], y: list[float], weights: list[float], b: float) -> tuple[list[float], float]:
    e = [dot(weights, row) + b - yi for row, yi in zip(rows, y, strict=True)]
    return [2 / len(y) * dot(e, column) for column in transposed(rows)], 2 / len(y) * sum(e)


def fit_scaled(
    rows: list[list[float]], y: list[float], learning_rate: float, iterations: int
) -> tuple[list[float], float]:
    columns = [standardize(column) for column in transposed(rows)]
    scaled_rows = transposed([z for z, _, _ in columns])
    weights, b = [0.0] * len(columns), 0.0
    for _ in range(iterations):
        dweights, db = gradients(scaled_rows, y, weights, b)
        weights = [update(w, dw, learning_rate) for w, dw in zip(weights, dweights, strict=True)]
        b = update(b, db, learning_rate)
    for index, (_, mean, std) in enumerate(columns):
        weights[index], b = unscale(weights[index], b, mean, std)
    return weights, b
