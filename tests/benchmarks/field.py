"""gdgrade beside its peers, interleaved in one run, on the same submissions, with every verdict checked."""

import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from tests.benchmarks.cohort import write_cohort, write_student
from tests.benchmarks.peers import Peer
from tests.benchmarks.processes import ENVIRONMENTS, WORKERS, Job, run

ROOT = Path(__file__).parents[2]


class Gdgrade(Peer):
    """Installed from a wheel, with confinement and mistake naming on. A verdict is the score and the mistakes named."""

    name, packages, options = "gdgrade", (f"{ROOT}[serve]", "ipykernel"), ()

    def command(self, *arguments, cwd=None):
        return self.job("gdgrade", *arguments, cwd=cwd or self.work)

    def check(self, student, k):
        return self.command("check", f"exercise{k}", "--format", "json", cwd=student.path)

    def passed(self, out):
        report = json.loads(out)
        checks = [check for exercise in report["exercises"] for check in exercise["checks"]]
        return report["score"], {mistake for check in checks for mistake in check["mistakes"]}

    def expected(self, student, exercises=(1, 2, 3)):
        scores = {1: 10, 2: 0, 3: 5} if student.wrong else {1: 10, 2: 10, 3: 10}
        return sum(scores[k] for k in exercises), {"missing-factor-2"} if student.wrong else set()

    def batch(self, students):
        run(self.command("new", "hw", "--exercises", "exercise1,exercise2,exercise3"))
        return [self.command("grade", "hw", students[0].path.parent, "--out", "out", *self.options)]

    def scores(self, students, results):
        return {each.id: self.passed((self.work / f"out/reports/{each.id}.json").read_text()) for each in students}


class GdgradeInWasm(Gdgrade):
    """What is fetched and made once for a user is there before the clock starts."""

    options = ("--sandbox", "wasm")

    def batch(self, students):
        self.env |= {"HOME": str(Path.home())}
        run(self.job("python", "-c", "from grader.sandbox.image import image; image()", cwd=self.work))
        return super().batch(students)


def install(peer):
    """A peer is installed once; gdgrade afresh, so that this checkout is what is timed."""
    folder = ENVIRONMENTS / peer.name
    if peer is Gdgrade or not folder.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "-q", "numpy==2.4.6", *peer.packages], check=True)


def interleaved(jobs, runs, verify=lambda name, result: None):
    """The median seconds of each named job, after one round to warm up. The order alternates: the first is colder."""
    seen = {name: [] for name in jobs}
    for turn in range(runs + 1):
        for name in reversed(jobs) if turn % 2 else jobs:
            seen[name].append(run(jobs[name]))
            verify(name, seen[name][-1])
    return {name: median(result.wall for result in results[1:]) for name, results in seen.items()}


def one_check(peers, runs):
    """Seconds for a whole process to check exercise 3, by peer and kind of answer."""
    with tempfile.TemporaryDirectory() as scratch:
        cases = {}
        for peer in (kind(tempfile.mkdtemp(dir=scratch)) for kind in peers):
            for answer in ("right", "wrong", "right, NumPy", "wrong, NumPy"):
                student = write_student(peer.work, answer.replace(", ", "-"), "NumPy" in answer, "wrong" in answer)
                cases[peer.name, answer] = peer, student

        def verify(name, result):
            peer, student = cases[name]
            assert peer.passed(result.out) == peer.expected(student, [3]), (name, result.out)

        return interleaved({name: peer.check(student, 3) for name, (peer, student) in cases.items()}, runs, verify)


def whole_class(peers, size, rounds, write_class=write_cohort):
    """Students a second on exercises 1 to 3, on all cores, with fresh files each round."""
    seen = {peer.name: [] for peer in peers}
    for kind in list(peers) * rounds:
        with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(WORKERS) as pool:
            peer, students = (
                kind(scratch),
                write_class(Path(scratch, "students"), min(size, kind.max_students or size)),
            )
            jobs, start = peer.batch(students), time.perf_counter()
            results = list(pool.map(run, jobs))
            seen[peer.name].append(len(students) / (time.perf_counter() - start))
            # The graders' suites differ, so a student who is wrong in some other way has no one right score.
            known = {each.id: peer.expected(each) for each in students if each.wrong is not None}
            assert known.items() <= peer.scores(students, results).items(), results[0].out
    return {name: median(rates) for name, rates in seen.items()}


def help_page(runs):
    folder = ENVIRONMENTS / Gdgrade.name / "bin"
    commands = {
        "gdgrade --help": [folder / "gdgrade", "--help"],
        "import click": [folder / "python", "-c", "import click"],
    }
    return interleaved({name: Job(command, folder) for name, command in commands.items()}, runs)
