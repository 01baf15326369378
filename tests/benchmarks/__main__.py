"""Every figure in docs/performance.md. Linux only; it installs gdgrade and its peers in environments of their own.

python -m tests.benchmarks [SECTION]...
"""

import argparse
import os
from statistics import median

from tests.benchmarks import field, kernel, own, service, staff, static_site, survey, watch, wrong
from tests.benchmarks.cohort import write_cohort
from tests.benchmarks.field import Gdgrade, GdgradeInWasm
from tests.benchmarks.notebooks import NbgraderOnNotebooks, OtterOnNotebooks, write_class
from tests.benchmarks.peers import Check50, Gradescope, Nbgrader, Otter, Pytest
from tests.benchmarks.processes import ENVIRONMENTS

COMMAND = (str(ENVIRONMENTS / Gdgrade.name / "bin/gdgrade"),)
NEAREST = (Gdgrade, Pytest, Gradescope)


def show(name, value, unit="", *, beside=None):
    ratio = "".join(f"{value / base:8.2f} x {what}" for what, base in (beside or {}).items())
    print(f"{name:<64}{value:9.3f} {unit:<11}{ratio}", flush=True)


def check():
    seconds = field.one_check(NEAREST, runs=15)
    for (peer, answer), value in seconds.items():
        show(f"{peer}, {answer}", value, "s", beside={"pytest": seconds["pytest", answer]})
    watched = watch.save_to_verdict(command=COMMAND)
    show("gdgrade watch, verdict to line", median(watched.pop("line")), "s")
    for answer, saves in watched.items():
        bases = {peer: seconds[peer, answer] for peer in ("pytest", "gradescope")}
        show(f"gdgrade watch, {answer}", median(saves), "s", beside=bases)
    for answer, edits in kernel.run_to_verdict(python=ENVIRONMENTS / Gdgrade.name / "bin/python").items():
        show(f"gdgrade.check in a kernel, {answer}", median(edits), "s", beside={"pytest": seconds["pytest", answer]})
    seconds = field.help_page(runs=15)
    show("gdgrade --help", seconds["gdgrade --help"], "s", beside={"import click": seconds["import click"]})


def cohort():
    rates = field.whole_class((Gdgrade, Gradescope), size=400, rounds=3)
    for peer, rate in rates.items():
        show(f"{peer}, 400 students", rate, "students/s", beside={"gradescope": rates["gradescope"]})


def lines():
    for name, ratio in zip(("median", "90th percentile"), wrong.real_checks(runs=2), strict=True):
        show(f"check of real wrong programs, {name}", ratio, "x pytest")
    rates = field.whole_class((Gdgrade, Gradescope), size=400, rounds=3, write_class=wrong.write_class)
    for peer, rate in rates.items():
        show(
            f"{peer}, 400 students, no two wrong alike", rate, "students/s", beside={"gradescope": rates["gradescope"]}
        )


def suites():
    for name, shape, varies in (
        ("a NumPy suite", own.SMALL, False),
        ("the same, answered in 256 ways", own.SMALL, True),
        ("the same with 12 MB arrays", own.LARGE, False),
    ):
        rounds = [own.whole_class(shape, size=400, varies=varies) for _ in range(3 if shape is own.SMALL else 1)]
        rates = {peer: median(each[peer] for each in rounds) for peer in rounds[0]}
        for peer, rate in rates.items():
            show(f"{peer}, {name}, 400 students", rate, "students/s", beside={"pytest": rates["pytest"]})


def peers():
    everyone = (*NEAREST, Check50, Otter, Nbgrader)
    for peer in everyone[len(NEAREST) :]:
        field.install(peer)
    for (peer, answer), value in field.one_check(everyone, runs=2).items():
        show(f"{peer}, {answer}", value, "s")
    for peer, rate in field.whole_class(everyone, size=400, rounds=1).items():
        show(peer, rate, "students/s")


def wasm():
    field.install(Otter)
    otter = field.whole_class((Otter,), size=400, rounds=1)["otter"]
    show("otter", otter, "students/s")
    for name, write in (("", write_cohort), (", no two wrong alike", wrong.write_class)):
        rate = field.whole_class((GdgradeInWasm,), size=400, rounds=3, write_class=write)["gdgrade"]
        show(f"gdgrade --sandbox wasm, 400 students{name}", rate, "students/s", beside={"otter": otter})


def notebooks():
    others = (OtterOnNotebooks, NbgraderOnNotebooks)
    for peer in others:
        field.install(peer)
    rates = field.whole_class((Gdgrade, *others), size=400, rounds=3, write_class=write_class)
    for peer, rate in rates.items():
        show(f"{peer}, notebooks", rate, "students/s", beside={each.name: rates[each.name] for each in others})


def exercises():
    seconds = survey.each_exercise(runs=5)
    plain = seconds.pop("pytest")
    for (exercise, answer), value in seconds.items():
        show(f"check {exercise}, {answer}", value, "s", beside={"pytest": plain})


def commands():
    for command, seconds in survey.each_command(size=400).items():
        show(command, seconds, "s")


def scale():
    for size in (1, 400, 4000):
        seconds, main, others, _ = survey.graded(size)
        show(f"{size} students, each", 1000 * seconds / size, "ms")
        show("  peak memory of the main process", main, "MB")
        show("  peak memory of any other process", others, "MB")
    added, limits = survey.cost_of_loops(400)
    show("added by 40 endless loops among 400", added, "s", beside={"their time limits": limits})


def term():
    for size in (400, 4000):
        seconds = list(survey.term(size))
        for name, value in (("first", seconds[0]), ("tenth", seconds[-1]), ("mean", sum(seconds) / len(seconds))):
            show(f"{size} students, each, {name} of ten downloads", 1000 * value / size, "ms")


def load():
    assert survey.same_under_load(100)
    print("The grades are the same twice over, and on one core under load.")


def serve():
    for name, value in service.measure(command=COMMAND).items():
        show(name, value)


def pages():
    for name, value in staff.measure(command=COMMAND).items():
        show(name, value)


def site():
    plain = field.one_check((Pytest,), runs=15)
    for name, (value, unit) in static_site.measure().items():
        answer = name.removeprefix("repeated check, ")
        show(name, value, unit, beside={"pytest": plain["pytest", answer]} if ("pytest", answer) in plain else None)


SECTIONS = {
    each.__name__: each
    for each in (
        *(commands, check, cohort, lines, suites, exercises, scale, term, load, serve, pages, site),
        *(peers, wasm, notebooks),
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)}; by default all")
    chosen = parser.parse_args().sections or SECTIONS
    if unknown := set(chosen) - set(SECTIONS):
        parser.error(f"there is no section {', '.join(unknown)}")
    for peer in NEAREST:
        field.install(peer)
    for section in chosen:
        print(f"\n{section} (load average {os.getloadavg()[0]:.1f})", flush=True)
        SECTIONS[section]()
