from math import tanh
from random import Random


def init_weights(count: int, seed: int) -> list[float]:
    generator = Random(seed)
    return [generator.uniform(-1, 1) for _ in range(count)]


def gradients(x: list[float], y: list[float], params: list[float]) -> list[float]:
    u1, u2, v1, v2 = params
    du1 = du2 = dv1 = dv2 = 0.0
    for xi, yi in zip(x, y, strict=True):
        h1, h2 = tanh(u1 * xi), tanh(u2 * xi)
        share = 2 / len(x) * (v1 * h1 + v2 * h2 - yi)
        du1 += share * v1 * (1 - h1**2) * xi
        du2 += share * v2 * (1 - h2**2) * xi
        dv1 += share * h1
        dv2 += share * h2
    return [du1, du2, dv1, dv2]
