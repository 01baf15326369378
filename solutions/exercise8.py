from math import sqrt


def standardize(x: list[float]) -> tuple[list[float], float, float]:
    mean = sum(x) / len(x)
    std = sqrt(sum((xi - mean) ** 2 for xi in x) / len(x))
    return [(xi - mean) / std for xi in x], mean, std


def unscale(w: float, b: float, mean: float, std: float) -> tuple[float, float]:
    return w / std, b - w * mean / std
