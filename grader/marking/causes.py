"""Follows a failure into the learner's other functions, which may be its cause or may tell its mistakes apart."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from grader.marking.findings import Findings
from grader.marking.investigation import Finding, Name
from grader.maths.recognition import Diagnosis, Explanation


@dataclass(frozen=True)
class Cause:
    """A function that another one calls, and that fails its own checks."""

    file: str
    function: str
    finding: Finding
    ids: frozenset[str]


@dataclass(frozen=True)
class Causes:
    files: Collection[str]  # Those that have a suite.
    findings: Callable[[str], Findings]  # On one of those files.

    def explain(self, name: Name) -> tuple[Diagnosis, Cause | None]:
        """A failed function's mistakes, and the function to start with if they are not its own."""
        causes = self._causes(name, {name})
        explanations = self._narrowed(name, causes)
        diagnosis = Diagnosis.of(explanations)
        inherited = frozenset().union(*(cause.ids for cause in causes))
        if not causes or (explanations and not any(each <= inherited for each in explanations)):
            return diagnosis, None
        cause = next((each for each in causes if each.ids & set(diagnosis.ids)), causes[0])
        return diagnosis if explanations else Diagnosis.of(self._narrowed((cause.file, cause.function), [])), cause

    def _callees(self, name: Name) -> list[tuple[Name, Finding | None]]:
        """The exercises' functions that a failed one calls, each with its own public failure if it has one."""
        callees = []
        for file, function in self.findings(name[0]).failed[name[1]].called:
            if (file, function) != name and file in self.files and function in self.findings(file).suite.answers:
                finding = self.findings(file).failed.get(function)
                callees.append(((file, function), None if finding and finding.hidden else finding))
        return callees

    def _causes(self, name: Name, seen: set[Name]) -> list[Cause]:
        """The deepest first. `seen` keeps functions that call each other from blaming each other."""
        causes: list[Cause] = []
        for callee, finding in self._callees(name):
            if finding and callee not in seen and name not in finding.called:
                seen.add(callee)
                deeper = self._causes(callee, seen)
                ids = frozenset(Diagnosis.of(self._narrowed(callee, deeper)).ids)
                causes += [*deeper, Cause(*callee, finding, ids)]
        return causes

    def _narrowed(self, name: Name, causes: list[Cause]) -> set[Explanation]:
        """Of explanations with the same numbers, those that the learner's other functions support best."""
        file, function = name
        explanations = self.findings(file).failed[function].explanations
        if len(explanations) < 2:
            return explanations
        shown = {id for cause in causes for id in cause.ids} or self._certain_in(file)
        ruled_out = self._ruled_out(name)
        support = {each: len(each & shown) - len(each & ruled_out) for each in explanations}
        return {each for each in explanations if support[each] == max(support.values())}

    def _certain_in(self, file: str) -> set[str]:
        failed = self.findings(file).failed.values()
        explained = [each.explanations for each in failed if len(each.explanations) == 1 and not each.hidden]
        return {id for [explanation] in explained for id in explanation}

    def _ruled_out(self, name: Name) -> set[str]:
        """Such as ascent, in a step that calls an update which is right or has some other mistake."""
        return {
            mistake.id
            for (file, function), finding in self._callees(name)
            for mistake in self.findings(file).suite.answers[function].rules_out
            if not finding or (finding.explanations and all(mistake.id not in each for each in finding.explanations))
        }
