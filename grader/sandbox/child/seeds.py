"""The libraries' generators, which begin alike in every run, so that the same answer gets the same verdict."""

import sys
from random import Random

SEEDED_BY = {"random": "seed", "numpy.random": "seed", "torch": "manual_seed"}


def seed_library(name: str, side: str) -> bool:
    """False if it has not been imported. What is made with no seed draws otherwise on each `side`."""
    if not (seed := getattr(sys.modules.get(name), SEEDED_BY[name], None)):
        return False
    seed(0)
    if entropy := sys.modules.get(f"{name}.bit_generator"):  # From which `default_rng()` begins.
        vars(entropy)["randbits"] = Random(side).getrandbits
    return True
