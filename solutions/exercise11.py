from math import exp


def sigmoid(z: float) -> float:
    small = exp(-abs(z))  # Never above 1, so it cannot overflow.
    return 1 / (1 + small) if z >= 0 else small / (1 + small)


def gradients(x: list[float], y: list[float], w: float, b: float) -> tuple[float, float]:
    e = [sigmoid(w * xi + b) - yi for xi, yi in zip(x, y, strict=True)]
    return sum(ei * xi for ei, xi in zip(e, x, strict=True)) / len(x), sum(e) / len(x)
