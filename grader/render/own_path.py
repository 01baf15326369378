"""The path that a learner's own code takes on the worked example. The code runs in the sandbox."""

from collections.abc import Callable, Mapping

from grader.errors import UnusableInput
from grader.maths.example import EXAMPLE
from grader.maths.model import Numbers
from grader.maths.runs import OUT_OF_RANGE, START, within
from grader.sandbox import Plain, Program, Sandbox

Sources = Mapping[str, bytes]


def trained(sandbox: Sandbox, sources: Sources, rate: float, iterations: int) -> list[Numbers]:
    """What `train` of exercise 6 returns."""
    with sandbox.load(sources, "exercise6") as program:
        history = _call(program, "train", START, rate, iterations)
    if not isinstance(history, list) or not history:
        raise UnusableInput("train does not return a list of (w, b) pairs")
    return [_pair(entry, "train does not return a list of (w, b) pairs") for entry in history]


def stepped(sandbox: Sandbox, sources: Sources, rate: float, iterations: int) -> list[Numbers]:
    """Where `step` of exercise 3 leads when it is called again and again."""
    path: list[Numbers] = [START]
    with sandbox.load(sources, "exercise3") as program:
        while len(path) <= iterations and any(within(OUT_OF_RANGE, path[-1:])):
            path.append(_pair(_call(program, "step", path[-1], rate), "step does not return a (w, b) pair"))
    return path[1:]


DRAWN_FROM: dict[str, Callable[[Sandbox, Sources, float, int], list[Numbers]]] = {
    "exercise3": stepped,
    "exercise6": trained,
}


def _call(program: Program, name: str, params: Numbers, *rest: Plain) -> Plain:
    if name not in program.functions:
        raise UnusableInput(f"there is no {name} function that can be loaded")
    x, y, start = ([float(value) for value in values] for values in (EXAMPLE.x, EXAMPLE.y, params))
    outcome = program.call(name, [[*x], [*y], *start, *rest])
    if outcome.fault:
        raise UnusableInput(f"{name} did not finish ({outcome.fault.type or outcome.fault.kind})")
    return outcome.value


def _pair(value: Plain, complaint: str) -> Numbers:
    if isinstance(value, list) and len(value) == 2 and all(isinstance(each, int | float) for each in value):
        return value
    raise UnusableInput(complaint)
