def predict(x: list[float], w: float, b: float) -> list[float]:
    return [w * xi + b for xi in x]


def errors(x: list[float], y: list[float], w: float, b: float) -> list[float]:
    return [y_hat - yi for y_hat, yi in zip(predict(x, w, b), y, strict=True)]


def mse(x: list[float], y: list[float], w: float, b: float) -> float:
    return sum(error**2 for error in errors(x, y, w, b)) / len(x)
