"""What a worksheet is set on. It stands alone, so that a learner's folder opens without the mathematics."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Dataset:
    """Five points, with the line and the learning rate that descent starts from."""

    x: tuple[float, ...]
    y: tuple[float, ...]
    w: float
    b: float
    learning_rate: float


EXAMPLE = Dataset(x=(1, 2, 3, 4, 5), y=(2, 4, 5, 4, 5), w=0, b=0, learning_rate=0.01)
