"""Labelled learner programs. Run as a module, it prints how well they are judged and every case that is not.

With --record it also rewrites the record of every verdict and name, to which the tests hold them.
With --wasm it marks them in WebAssembly, and prints only what differs from that record.
"""

import sys
import tomllib
from pathlib import Path

from grader.curriculum.course import find_exercise
from grader.errors import GraderFailure
from grader.marking.marker import Marker
from grader.sandbox import open_runner
from grader.submission import Submission

ROOT = Path(__file__).parents[2]
SOLUTIONS = {path.name: path.read_bytes() for path in (ROOT / "solutions").glob("exercise*")}
CORPORA = sorted((ROOT / "tests/corpus").glob("code*.toml"))
RECORD = ROOT / "tests/corpus/code-results.txt"


def mark(marker, name, files, locates=True):
    """One exercise's report. The solutions stand in for the files that are not given."""
    given = {file: text.encode() if isinstance(text, str) else text for file, text in files.items()}
    files = {file: data for file, data in (SOLUTIONS | given).items() if data is not None}
    return marker.mark(Submission(files), [find_exercise(name)], locates=locates).exercises[0]


def named(report):
    return {mistake for check in report.checks for mistake in check.mistakes}


def cases_in(corpus):
    return tomllib.loads(corpus.read_text(encoding="utf-8"))["case"]


def outcomes(marker, corpus, cases=None):
    """Each case, with its status and the mistakes that were named, by id."""
    for case in cases or cases_in(corpus):
        report = mark(marker, case["exercise"], case["files"])
        yield case, [report.status, *sorted(named(report))]


def unlike_the_record(marker, chosen):
    """Of pairs of a corpus and a case."""
    recorded = set(RECORD.read_text(encoding="utf-8").splitlines())
    for corpus, case in chosen:
        try:
            yield from set(lines(corpus, outcomes(marker, corpus, [case]))) - recorded
        except GraderFailure as blank:
            yield f"{corpus.stem} {case['id']} is blank: {blank}"


def every_case():
    return [(corpus, case) for corpus in CORPORA for case in cases_in(corpus)]


def judge(found):
    """The ids of the cases in each group, with what was named."""
    groups = {group: {} for group in ("all", "wrong verdict", "wrong answers", "labelled", "not named", "misnamed")}
    for case, (status, *names) in found:
        label = set(case["mistakes"])
        membership = {
            "all": True,
            "wrong verdict": (status == "passed") != (case["verdict"] == "pass"),
            "wrong answers": case["verdict"] != "pass",
            "labelled": label,
            "not named": label and label.isdisjoint(names),
            "misnamed": set(names) - label,
        }
        for group in filter(membership.get, groups):
            groups[group][case["id"]] = f"named {names}, labelled {sorted(label)}"
    return groups


def lines(corpus, found):
    return [" ".join([corpus.stem, case["id"], *outcome]) for case, outcome in found]


if __name__ == "__main__" and sys.argv[1:] == ["--wasm"]:
    with open_runner("wasm") as runner:
        unlike = [print(each, flush=True) for each in unlike_the_record(Marker(runner), every_case())]
    print(f"{len(unlike)} of {len(every_case())} differ.")
    sys.exit(bool(unlike))
elif __name__ == "__main__":
    paths = [Path(each) for each in sys.argv[1:] if each != "--record"]
    with open_runner() as runner:
        results = {corpus: list(outcomes(Marker(runner), corpus)) for corpus in paths or CORPORA}
    for corpus, found in results.items():
        groups = judge(found)
        print(corpus.name, {group: len(cases) for group, cases in groups.items()})
        for group in ("wrong verdict", "not named", "misnamed"):
            for case, names in groups[group].items():
                print(f"  {group}: {case}: {names}")
    if sys.argv[1:] == ["--record"]:
        RECORD.write_text("".join(f"{line}\n" for each in results.items() for line in lines(*each)), encoding="utf-8")
