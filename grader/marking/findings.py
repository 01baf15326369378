"""Runs one exercise's suite on one submission, and finds out what it can about each function that fails."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

from grader.course import Exercise
from grader.errors import GraderFailure
from grader.marking.calls import Call, Failure, Trial, derived
from grader.marking.diagnosis import diagnose
from grader.marking.observations import is_wrong, observe, smallest
from grader.marking.suite import PUBLIC_SEED, Suite, Test, load_suite
from grader.marking.wording import call_text, fault_text, result_text
from grader.maths.mistakes.slips import NO_RETURN
from grader.maths.recognition import Explanation
from grader.sandbox import Fault, Program, Sandbox
from grader.suites.spec import Answer

Name = tuple[str, str]  # A file, and a function in it.


@dataclass
class Finding:
    """Why one function failed."""

    test: Test
    file: str
    line: int | None
    details: dict[str, str]
    place: str = ""  # What happens on that line.
    explanations: set[Explanation] = field(default_factory=set)
    called: tuple[Name, ...] = ()
    unwritten: bool = False
    hidden: bool = False


@dataclass
class Findings:
    suite: Suite
    failed: dict[str, Finding]  # By function.
    problems: list[Fault]  # Top-level lines that failed.
    output: str
    loaded: bool = True


def examine(
    sandbox: Sandbox, sources: Mapping[str, bytes], exercises: Sequence[Exercise], secret: str | None
) -> dict[str, Findings]:
    """The findings on each exercise, by its file."""
    by_id, findings = {exercise.id: exercise for exercise in exercises}, {}
    for group in sandbox.groups(sources, list(by_id)):
        with ExitStack() as programs:
            trials: dict[str, Trial] = {}
            program = None
            for exercise in map(by_id.__getitem__, group):
                if exercise.suite is None:
                    raise GraderFailure(f"{exercise.id} has no suite.")
                suite = load_suite(exercise.suite, exercise.stub)
                program = programs.enter_context(sandbox.load(sources, exercise.id, beside=program))
                trials[exercise.file] = Trial(suite, program)
                findings[exercise.file] = _try_public(trials[exercise.file], exercise.file, sources[exercise.file])
            # Secret inputs come last in a process, so that nothing which the learner is shown can carry one back.
            for file, trial in trials.items():
                if secret and findings[file].loaded:
                    _try_secret(trial, secret, findings[file].failed, file, sources[file])
    return findings


def _try_public(trial: Trial, file: str, source: bytes) -> Findings:
    suite, program = trial.suite, trial.program
    problems = list(program.problems)
    if not program.functions and any(fault.kind != "exception" for fault in problems):
        return Findings(suite, {}, problems, program.output, loaded=False)
    failed = {}
    for name, tests in suite.tests.items():
        if name not in program.functions:
            failed[name] = _undefined(suite, suite.answers[name], program, file)
        elif failure := trial.first_failure(tests, PUBLIC_SEED):
            failed[name] = _investigate(trial, failure, (PUBLIC_SEED,), file, source)
    return Findings(suite, failed, problems, program.output)


def _try_secret(trial: Trial, secret: str, failed: dict[str, Finding], file: str, source: bytes) -> None:
    for name, tests in trial.suite.tests.items():
        if name not in failed and (failure := trial.first_failure([test for test in tests if test.seeded], secret)):
            failed[name] = _investigate(trial, failure, (PUBLIC_SEED, secret), file, source)
            failed[name].hidden = True


def where(fault: Fault, file: str) -> tuple[str, int | None]:
    return (fault.frames[-1].file, fault.frames[-1].line) if fault.frames else (file, None)


def _signature(answer: Answer) -> str:
    return f"def {answer.name}({', '.join(answer.parameters)}):"


def _undefined(suite: Suite, answer: Answer, program: Program, file: str) -> Finding:
    test, others = (
        suite.tests[answer.name][0],
        {name.lower(): name for name in program.functions if name not in suite.answers},
    )
    details = {"Problem": f"{file} has no function named {answer.name}."}
    if near := get_close_matches(answer.name, others, n=1) or [name for name in others if answer.name in name]:
        found = others[near[0]]
        details["Next"] = f"Did you mean {answer.name} where you wrote {found}? The name must be exactly: {answer.name}"
        return Finding(test, program.functions[found].file or file, program.functions[found].line, details)
    if program.problems:
        details["Error"] = fault_text(program.problems[0])
        return Finding(
            test, *where(program.problems[0], file), details, "a line that failed, perhaps before defining it"
        )
    details["Next"] = f"Define it, not indented, starting with: {_signature(answer)}"
    return Finding(test, file, 1, details)


def _investigate(trial: Trial, failure: Failure, seeds: tuple[str, ...], file: str, source: bytes) -> Finding:
    call, answer, fault = failure.call, failure.call.answer, failure.call.outcome.fault
    defined = trial.program.functions[answer.name]
    finding = Finding(failure.test, defined.file or file, defined.line, {}, f"where {answer.name} begins")
    if fault and fault.type == "NotImplementedError" and [frame.function for frame in fault.frames] == [answer.name]:
        finding.file, finding.line = where(fault, file)
        finding.unwritten = True
        return finding
    reordered = defined.parameters != answer.parameters and sorted(defined.parameters) == sorted(answer.parameters)
    if reordered or (fault and fault.kind == "signature"):
        finding.details = {
            "Problem": f"{answer.name} takes ({', '.join(defined.parameters)}), but is called by position with "
            f"({', '.join(answer.parameters)}).",
            "Next": f"Start it with: {_signature(answer)}",
        }
        return finding

    evidence = diagnose(trial, failure, seeds, source)
    finding.explanations, remark = evidence.explanations, evidence.remark
    expected = (
        failure.expected if failure.expected is not None or not call.is_broken else derived(answer, call.arguments)
    )
    if not finding.explanations and (wrong := list(filter(is_wrong, evidence.calls))):
        # The worked example is the easiest call to follow by hand when the code crashes on it too.
        call = call if fault else smallest(wrong)
        expected, remark = derived(answer, call.arguments), observe(trial, call, evidence.calls)
        if call.arguments != failure.call.arguments:
            remark = f"This is the smallest of the {len(wrong)} calls that fail. {remark}"
    if call.outcome.changed:
        remark = f"It changes {' and '.join(answer.parameters[index] for index in call.outcome.changed)}. {remark}"
    if isinstance(failure.reason, str):
        remark = f"{failure.reason} {remark}"
    finding.details = _details(call, expected, remark.strip())
    _locate(finding, trial, call)
    return finding


def _details(call: Call, expected: Any, remark: str) -> dict[str, str]:
    outcome, details = call.outcome, {"Call": call_text(call)}
    if outcome.fault:
        details["Error"] = fault_text(outcome.fault)
    else:
        printed = " (it printed something instead)" if outcome.value is None and outcome.printed else ""
        details["Got"] = result_text(call.answer, outcome.value) + printed
    if expected is not None:
        details["Expected"] = result_text(call.answer, expected)
    if remark:
        details["Seen"] = remark
    return details


def _locate(finding: Finding, trial: Trial, call: Call) -> None:
    """Finds the line to point at, and the learner's other functions that took part."""
    name, fault = call.answer.name, call.outcome.fault
    if fault and fault.frames:
        finding.file, finding.line = where(fault, finding.file)
        finding.place = f"where {fault.frames[-1].function} {'fails' if fault.kind == 'exception' else 'was stopped'}"
        finding.called = tuple((frame.file, frame.function) for frame in fault.frames)
    if fault and fault.kind != "exception":
        return
    traced = trial.call(call.answer, call.arguments, trace=True).outcome
    finding.called = traced.called or finding.called
    if not fault and traced.return_line:
        finding.line = traced.return_line
        finding.place = f"where {name} {'ends' if call.outcome.value is None else 'returns this'}"
    if fault and fault.type == "NameError" and trial.program.problems:
        problem = trial.program.problems[0]
        finding.file, finding.line = where(problem, finding.file)
        finding.place = f"an earlier line, which failed with {fault_text(problem)}"
    if fault and "NoneType" in fault.message and traced.returned_none:
        finding.explanations = {frozenset([NO_RETURN.id])}
        finding.details["Seen"] = f"It calls {traced.returned_none[0]}, which returns None."
