from exercise1 import mse
from exercise3 import step


def fit(
    x: list[float], y: list[float], learning_rate: float, tolerance: float, max_iterations: int
) -> tuple[float, float, str]:
    w = b = 0.0
    before = mse(x, y, w, b)
    for _ in range(max_iterations):
        w, b = step(x, y, w, b, learning_rate)
        after = mse(x, y, w, b)
        if abs(after - before) < tolerance:
            return w, b, "converged"
        if after > before:
            return w, b, "diverged"
        before = after
    return w, b, "unfinished"
