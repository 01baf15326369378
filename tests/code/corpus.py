"""Labelled learner programs. Run as a module, it prints how well they are judged and every case that is not."""

import sys
import tomllib
from pathlib import Path

from grader.course import find_exercise
from grader.marking.marker import Marker
from grader.sandbox import Sandbox
from grader.submission import Submission

ROOT = Path(__file__).parents[2]
SOLUTIONS = {path.name: path.read_bytes() for path in (ROOT / "solutions").glob("exercise*")}
CORPORA = sorted((ROOT / "tests/corpus").glob("code*.toml"))


def mark(marker, name, files):
    """One exercise's report. The solutions stand in for the files that are not given."""
    given = {file: text.encode() if isinstance(text, str) else text for file, text in files.items()}
    files = {file: data for file, data in (SOLUTIONS | given).items() if data is not None}
    return marker.mark(Submission(files), [find_exercise(name)]).exercises[0]


def named(report):
    return {mistake for check in report.checks for mistake in check.mistakes}


def judge(marker, corpus):
    """The ids of the cases in each group, with what was named."""
    groups = {group: {} for group in ("all", "wrong verdict", "wrong answers", "labelled", "not named", "misnamed")}
    for case in tomllib.loads(corpus.read_text(encoding="utf-8"))["case"]:
        report = mark(marker, case["exercise"], case["files"])
        names, label = named(report), set(case["mistakes"])
        membership = {
            "all": True,
            "wrong verdict": (report.status == "passed") != (case["verdict"] == "pass"),
            "wrong answers": case["verdict"] != "pass",
            "labelled": label,
            "not named": label and not names & label,
            "misnamed": names - label,
        }
        for group in filter(membership.get, groups):
            groups[group][case["id"]] = f"named {sorted(names)}, labelled {sorted(label)}"
    return groups


if __name__ == "__main__":
    with Sandbox() as sandbox:
        for corpus in map(Path, sys.argv[1:]) if sys.argv[1:] else CORPORA:
            groups = judge(Marker(sandbox), corpus)
            print(corpus.name, {group: len(cases) for group, cases in groups.items()})
            for group in ("wrong verdict", "not named", "misnamed"):
                for case, names in groups[group].items():
                    print(f"  {group}: {case}: {names}")
