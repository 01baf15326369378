from exercise1 import errors


def gradients(x: list[float], y: list[float], w: float, b: float) -> tuple[float, float]:
    e = errors(x, y, w, b)
    dw = 2 / len(x) * sum(ei * xi for ei, xi in zip(e, x, strict=True))
    db = 2 / len(x) * sum(e)
    return dw, db
