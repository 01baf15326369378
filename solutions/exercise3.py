from exercise2 import gradients


def update(param: float, gradient: float, learning_rate: float) -> float:
    return param - learning_rate * gradient


def step(x: list[float], y: list[float], w: float, b: float, learning_rate: float) -> tuple[float, float]:
    dw, db = gradients(x, y, w, b)
    return update(w, dw, learning_rate), update(b, db, learning_rate)
