"""Gives a failed function its line, once every verdict is in, and keeps only the names that agree with that line."""

import ast
from collections.abc import Mapping
from contextlib import ExitStack
from functools import cache, partial

from grader.marking.code.bench import CallBench
from grader.marking.code.feedback import Finding
from grader.marking.code.run import Trial
from grader.marking.code.suite import Suite
from grader.marking.locating import wording
from grader.marking.locating.edits import Kind
from grader.marking.locating.excerpt import excerpt
from grader.marking.locating.functions import Name, functions_in
from grader.marking.locating.location import Location, locate
from grader.marking.locating.tracing import Tracer
from grader.maths.mistakes import CATALOGUE
from grader.maths.mistakes.entry import Symptom
from grader.maths.recognition import shown_by
from grader.sandbox import Program, Runner, are_pure

# The working of one point's slope lies within a function that passes, where a caller cannot reach it.
_OF_ONE_POINT = {id for id, each in CATALOGUE.items() if each.changes and each.changes[0].stage == "slopes"}


class Pointer(ExitStack):
    """It loads a file anew unless it is among the `programs`, none of which may have met a secret input."""

    def __init__(
        self, runner: Runner, sources: Mapping[str, bytes], programs: Mapping[str, Program], calls_ahead: bool
    ) -> None:
        super().__init__()
        self._runner, self._sources, self._programs, self._calls_ahead = runner, sources, programs, calls_ahead
        self._functions_in = cache(partial(functions_in, sources))

    def point(self, name: Name, suite: Suite, finding: Finding, callees: Mapping[Name, Finding | None]) -> None:
        """The `callees` have checks of their own, and a finding if they fail those."""
        evidence = finding.evidence
        ran = dict.fromkeys([(finding.file, name[1]), name, *finding.called])
        functions = [each for file, called in ran for each in self._functions_in(file) if each.name == called]
        suspects = functions[:1] + [each for each in functions[1:] if (each.file, each.name) not in callees]
        if not (evidence and finding.shown and suspects):
            return
        trial, tracer = Trial(suite, self._loaded(name[0])), Tracer(suspects)
        calls = evidence.in_order_of_study(finding.shown)
        ahead = self._calls_ahead and are_pure(self._sources, [name[0].removesuffix(".py")])
        bench = CallBench(trial, suspects, calls, evidence.seed, partial(evidence.note_halves, calls[0]), ahead)
        shown = bench.watch(tracer, finding.shown)
        # A function that keeps something from call to call has other values now.
        steps, output = (shown.trace.steps, bench.output) if bench.is_repeated else ((), finding.shown.outcome.output)
        finding.details |= wording.printed(output)
        watched = shown if calls[0] is finding.shown else bench.watch(tracer)
        location = locate(watched, suspects, bench, {CATALOGUE[id] for each in finding.explanations for id in each})
        if not (finding.explanations or (location.repair.is_whole and _is_one_slip(location))):
            finding.explanations = evidence.pairs()
        if _is_in_a_call(location) and any(each is None for each in callees.values()):
            finding.explanations = {each for each in finding.explanations if each.isdisjoint(_OF_ONE_POINT)}
        if _is_a_stray_minus(location) and finding.explanations == shown_by(Symptom.IS_RIGHT_WHEN_REGROUPED):
            finding.explanations = shown_by(Symptom.IS_MENDED_AT_A_MINUS)
        finding.file, finding.line = location.span[:2]
        finding.excerpt = excerpt(self._sources, location.span, steps, shown.working)
        finding.verified, finding.place = location.repair.is_whole, f". {wording.certainty(location)}"

    def _loaded(self, file: str) -> Program:
        program = self._programs.get(file) or self.enter_context(
            self._runner.load(self._sources, file.removesuffix(".py"))
        )
        self.callback(_restore, program)
        return program


def _restore(program: Program) -> None:
    if program.study("rewrite", [], 0) is None:
        program.stop()


def _is_in_a_call(location: Location) -> bool:
    """Whether right values are only handed to the wrong place."""
    return location.repair.is_whole and all(each.kind in (Kind.VARIABLE, Kind.ORDER) for each in location.repair.edits)


def _is_a_stray_minus(location: Location) -> bool:
    """As in w*x - b. A minus that fails to reach over a sum, as in y - w*x + b, is mended at a plus."""
    edits = location.repair.edits if location.repair.is_whole else []
    return [(each.kind, type(getattr(each.node, "op", None))) for each in edits] == [(Kind.SIGN, ast.Sub)]


def _is_one_slip(location: Location) -> bool:
    """Then two mistakes that give the same numbers do so by chance. A new factor may be two, as 2/n is."""
    kinds = {each.kind for each in location.repair.edits}
    return len(kinds) == 1 and kinds.isdisjoint((Kind.SCALE, Kind.SURPLUS))
