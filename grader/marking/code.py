"""Marks code exercises: turns findings into checks, with one failure for each cause."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from grader.course import COURSE, Exercise
from grader.marking.findings import Finding, Findings, Name, examine, where
from grader.marking.wording import fault_text
from grader.maths.recognition import Diagnosis, Explanation
from grader.report import Check, ExerciseReport, Note
from grader.sandbox import Sandbox
from grader.text import printable


@dataclass(frozen=True)
class _Cause:
    """A function that another one calls, and that fails its own checks."""

    name: Name
    finding: Finding
    ids: frozenset[str]


class CodeMarking:
    """The code exercises of one submission, each examined at most once."""

    def __init__(
        self,
        sandbox: Sandbox,
        sources: Mapping[str, bytes],
        exercises: Sequence[Exercise],
        secret: str | None,
        reveal: bool,
    ) -> None:
        self._sandbox, self._sources, self._secret, self._reveal = sandbox, sources, secret, reveal
        self._exercises = {each.file: each for each in (*COURSE, *exercises) if each.suite and each.file in sources}
        self._findings = examine(sandbox, sources, exercises, secret)

    def report(self, exercise: Exercise) -> ExerciseReport:
        findings = self._examined(exercise.file)
        notes = [_note(fault_text(fault), *where(fault, exercise.file)) for fault in findings.problems]
        if findings.loaded:
            checks = [check for function in findings.suite.tests for check in self._checks((exercise.file, function))]
            shares = len(findings.suite.tests)
            report = exercise.report(checks, shares - len(findings.failed), shares)
        else:
            report = exercise.report([_not_loaded(exercise, findings)], 0, 1)
            notes.pop()
        return replace(report, notes=notes, output=printable(findings.output))

    def _examined(self, file: str) -> Findings:
        if file not in self._findings:  # It is not being marked, but may be the cause of another's failure.
            self._findings |= examine(self._sandbox, self._sources, [self._exercises[file]], secret=None)
        return self._findings[file]

    def _checks(self, name: Name) -> list[Check]:
        findings, function = self._examined(name[0]), name[1]
        tests, finding = findings.suite.tests[function], findings.failed.get(function)
        checks = [Check(test.title, "passed") for test in tests]
        if self._secret and any(test.seeded for test in tests):
            checks.append(Check(f"{function} is right on hidden inputs", "passed", hidden=True))
        if finding:
            at = len(tests) if finding.hidden else tests.index(finding.test)
            checks[at] = self._failed(checks[at].name, name, finding)
            waiting = f"Waits for: {checks[at].name}"
            checks[at + 1 :] = [replace(check, status="skipped", message=waiting) for check in checks[at + 1 :]]
        return checks

    def _failed(self, title: str, name: Name, finding: Finding) -> Check:
        file, function = name
        if finding.hidden and not self._reveal:
            diagnosis = Diagnosis.of(finding.explanations)
            details = {
                "Seen": f"{function} passes the public checks, but not those on other inputs.",
                **diagnosis.details(),
            }
            details.setdefault("Next", "Make sure that it calculates its result for any input, with no special cases.")
            return Check(title, "failed", diagnosis.ids, file=f"exercises/{file}", details=details, hidden=True)
        if finding.unwritten:
            message = f"{function} is not written yet. Replace its `raise NotImplementedError` line with your code."
            return Check(title, "unanswered", message=message, file=f"exercises/{finding.file}", line=finding.line)

        causes = self._causes(name, {name})
        explanations = self._narrowed(name, causes)
        inherited = frozenset().union(*(cause.ids for cause in causes))
        diagnosis, details, at = Diagnosis.of(explanations), dict(finding.details), finding
        if causes and (not explanations or any(each <= inherited for each in explanations)):
            cause = next((each for each in causes if each.ids & set(diagnosis.ids)), causes[0])
            if cause.name[0] == file and not cause.finding.unwritten:
                return Check(title, "skipped", message=f"Waits for {cause.name[1]}, which {function} calls.")
            state = "is not written yet" if cause.finding.unwritten else "fails its own checks"
            details["Cause"] = f"{function} relies on {cause.name[1]} in {cause.name[0]}, which {state}. Start there."
            details.pop("Seen", None)
            at = cause.finding
            diagnosis = diagnosis if explanations else Diagnosis.of(self._narrowed(cause.name, []))
        advice = diagnosis.details()
        next_step = advice.pop("Next", None) or details.pop("Next", None) or _general_advice(details)
        place = f"exercises/{at.file}" + (f":{at.line}" if at.line else "")
        details |= {**advice, "Where": ", ".join(filter(None, (place, at.place))), "Next": next_step}
        return Check(
            title, "failed", diagnosis.ids, "", f"exercises/{at.file}", at.line, details, hidden=finding.hidden
        )

    def _callees(self, name: Name) -> list[tuple[Name, Finding | None]]:
        """The exercises' functions that a failed one calls, each with its own public failure if it has one."""
        callees = []
        for file, function in self._examined(name[0]).failed[name[1]].called:
            if (file, function) != name and file in self._exercises and function in self._examined(file).suite.answers:
                finding = self._examined(file).failed.get(function)
                callees.append(((file, function), None if finding and finding.hidden else finding))
        return callees

    def _causes(self, name: Name, seen: set[Name]) -> list[_Cause]:
        """The deepest first. `seen` keeps functions that call each other from blaming each other."""
        causes: list[_Cause] = []
        for callee, finding in self._callees(name):
            if finding and callee not in seen and name not in finding.called:
                seen.add(callee)
                deeper = self._causes(callee, seen)
                ids = frozenset(Diagnosis.of(self._narrowed(callee, deeper)).ids)
                causes += [*deeper, _Cause(callee, finding, ids)]
        return causes

    def _narrowed(self, name: Name, causes: list[_Cause]) -> set[Explanation]:
        """Tells explanations with the same numbers apart by the learner's other functions."""
        findings = self._examined(name[0])
        explanations = findings.failed[name[1]].explanations
        if len(explanations) < 2:
            return explanations
        shown = {id for cause in causes for id in cause.ids}
        beside = [each for each in findings.failed.values() if len(each.explanations) == 1 and not each.hidden]
        shown = shown or {id for each in beside for explanation in each.explanations for id in explanation}
        ruled_out = {
            mistake.id
            for (file, function), finding in self._callees(name)
            for mistake in self._examined(file).suite.answers[function].rules_out
            if not finding or (finding.explanations and all(mistake.id not in each for each in finding.explanations))
        }
        support = {each: len(each & shown) - len(each & ruled_out) for each in explanations}
        return {each for each in explanations if support[each] == max(support.values())}


def _general_advice(details: dict[str, str]) -> str:
    if "Cause" in details:
        return "Get that function to pass first, then check this one again."
    if "Error" in details:
        return "Make this call in Python yourself, and print the values that the line above works with."
    if "Expected" not in details:
        return "Make this call in Python yourself, and hold the result against what the exercise asks for."
    return "Work this call out on paper, then print your function's values step by step to find where they part."


def _note(error: str, file: str, line: int | None) -> Note:
    return Note(f"A line outside your functions failed and was skipped. {error}", f"exercises/{file}", line)


def _not_loaded(exercise: Exercise, findings: Findings) -> Check:
    fault = findings.problems[-1]
    file, line = where(fault, exercise.file)
    details = {
        "Error": fault_text(fault),
        "Where": f"exercises/{file}" + (f":{line}" if line else ""),
        "Next": "Python cannot run the file until this is mended. Look at that line and the one before it.",
    }
    return Check(f"{exercise.file} can be loaded", "failed", file=f"exercises/{file}", line=line, details=details)
