from random import Random

from exercise3 import step


def batches(n: int, batch_size: int, seed: int | None) -> list[list[int]]:
    indices = list(range(n))
    if seed is not None:
        Random(seed).shuffle(indices)
    return [indices[start : start + batch_size] for start in range(0, n, batch_size)]


def epoch(
    x: list[float], y: list[float], w: float, b: float, learning_rate: float, batches: list[list[int]]
) -> tuple[float, float]:
    for batch in batches:
        w, b = step([x[i] for i in batch], [y[i] for i in batch], w, b, learning_rate)
    return w, b
