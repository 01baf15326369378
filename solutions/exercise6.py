from exercise3 import step


def train(
    x: list[float], y: list[float], w: float, b: float, learning_rate: float, iterations: int
) -> list[tuple[float, float]]:
    history = []
    for _ in range(iterations):
        w, b = step(x, y, w, b, learning_rate)
        history.append((w, b))
    return history


def least_squares(x: list[float], y: list[float]) -> tuple[float, float]:
    mean_x, mean_y = sum(x) / len(x), sum(y) / len(y)
    together = sum((xi - mean_x) * (yi - mean_y) for xi, yi in zip(x, y, strict=True))
    w = together / sum((xi - mean_x) ** 2 for xi in x)
    return w, mean_y - w * mean_x
