"""Where a learner's own code leads on the worked example, for a plot. A worker can load this, as it draws nothing."""

from collections.abc import Callable, Mapping
from contextlib import suppress

from grader.errors import UnusableInput
from grader.maths.example import OUT_OF_RANGE, START, within
from grader.maths.model import Numbers
from grader.maths.points import EXAMPLE
from grader.report import Report
from grader.sandbox import Limits, Plain, Program, Runner, open_runner

WHOLE_WAY = 2000  # Steps enough to arrive, on the worked example.
FIRST_STEPS = 20  # A wrong step shows at once, and many end on the right line all the same.
STEPS = {f"exercise{number}": FIRST_STEPS for number in (1, 2, 3, 4)} | {"exercise6": WHOLE_WAY}

Sources = Mapping[str, bytes]


def own_paths(report: Report, sources: Sources, runner: Runner) -> dict[str, list[Numbers]]:
    """By exercise id."""
    paths = {}
    for exercise in report.exercises:
        if exercise.id in DRAWN_FROM and exercise.status != "not_started":
            with suppress(UnusableInput):  # The feedback already says why the code gives no path.
                paths[exercise.id] = DRAWN_FROM[exercise.id](runner, sources, EXAMPLE.learning_rate, STEPS[exercise.id])
    return paths


def trained(runner: Runner, sources: Sources, rate: float, iterations: int) -> list[Numbers]:
    """What `train` of exercise 6 returns."""
    with runner.load(sources, "exercise6") as program:
        history = _call(program, "train", START, rate, iterations)
    if not isinstance(history, list) or not history:
        raise UnusableInput("train does not return a list of (w, b) pairs")
    return [_pair(entry, "train does not return a list of (w, b) pairs") for entry in history]


def trained_at_length(sources: Sources, rate: float, iterations: int) -> list[Numbers]:
    # Room for the longest run that may be asked for, which is far longer than any that is checked.
    limits = Limits(cpu_seconds=2 + iterations / 10_000, reply_bytes=1_000_000 + 60 * iterations)
    with open_runner(limits=limits) as runner:
        try:
            return trained(runner, sources, rate, iterations)
        except UnusableInput as error:
            raise UnusableInput(f"Your path cannot be drawn: {error}. See why with: gdgrade check exercise6") from error


def stepped(runner: Runner, sources: Sources, rate: float, iterations: int) -> list[Numbers]:
    """Where `step` of exercise 3 leads when it is called again and again."""
    path: list[Numbers] = [START]
    with runner.load(sources, "exercise3") as program:
        while len(path) <= iterations and any(within(OUT_OF_RANGE, path[-1:])):
            path.append(_pair(_call(program, "step", path[-1], rate), "step does not return a (w, b) pair"))
    return path[1:]


DRAWN_FROM: dict[str, Callable[[Runner, Sources, float, int], list[Numbers]]] = {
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
