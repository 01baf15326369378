"""A run of a suite on a student's program: pytest collects it and runs each test once, and this takes note."""

import errno
import faulthandler
import math
import os
import random
import signal
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any

import pytest

from grader.curriculum.course import Exercise
from grader.errors import GdgradeError, GraderFailure, UnusableInput
from grader.marking.own import imports, repeating, require_packages, source
from grader.marking.own.fixtures import Fixtures
from grader.marking.own.libraries import Libraries
from grader.marking.own.outline import Outline, title_of
from grader.marking.own.records import RUNNING, Case, Grounds, Request, Result, Run, failed_in
from grader.marking.own.seeds import make_repeatable
from grader.marking.own.telling import Failure, Teller, TooLong, own_error
from grader.report import Check
from grader.sandbox import TEMPORARY, CannotCross, Fault, Hearing, Limits, Program, Stopped
from grader.text import printable

_OWN_TIME = 10  # A test's own code may compute for so many times the limit on one call of the student's.
_STUCK_SECONDS = 60  # With 30 times the limits on a call: one test that takes longer than that ends the host.
_SPENT = ("cpu", "wall", "memory")
_MACHINES_FAULT = (errno.ENOSPC, errno.EMFILE, errno.ENFILE, errno.EDQUOT)
# These plugins work on each stage of each test, and matter only to a suite that has one of these words.
_ONLY_IF_USED: dict[str, set[str]] = {
    "logging-plugin": {"caplog"},
    "capturemanager": {"capsys", "capsysbinary", "capfd", "capfdbinary", "capteesys"},
    "assertion": set(),
}


class Session:
    """A pytest plugin. It changes its process for good, and one that has run a test must serve no other student."""

    def __init__(self, exercise: Exercise, outline: Outline, limits: Limits, root: Path) -> None:
        self._exercise, self._outline, self._limits, self._root = exercise, outline, limits, root
        self._keeps_arguments = exercise.keeps_arguments or exercise.recipe is not None
        self._uncollected: list[tuple[str, Failure | str]] = []  # A module or folder, with its failure or skip.
        self._skips_after_calls: set[str] = set()  # Their reasons, which a shared fixture gives to later tests too.
        self._failure: Failure | None = None
        self._raised: list[BaseException] = []  # By the test that ran last.
        self._skip: str | None = None
        self._is_expected_failure = self._waits = self._is_too_long = False

    def begin(self, session: pytest.Session, request: Request, program: Program, to_repeat: bool) -> Run | None:
        """Collect and run. With `to_repeat`, it gives None and runs no test if forks can `repeat` from there."""
        if unloaded := self._meet(request, program):
            return unloaded
        self._link = program.link(self._exercise.stub, self._root)
        self._prepare(session.config)
        self._watch, scratch = repeating.Watch(source.file_names(self._exercise)), program.scratch or self._root
        watching = self._watch.obstacles(self._root, scratch) if to_repeat else nullcontext(["one student"])
        with self._watched("its first lines"), watching as obstacles:
            self._collect(session)
        if not self._link.end_opening() or obstacles or self._uncollected or self._is_too_long:
            return self._finish()
        self._left = Path.cwd(), random.getstate()
        faulthandler.cancel_dump_traceback_later()  # Its thread would not come through a fork.
        self._running.close()
        return None

    def repeat(self, request: Request, hearing: Hearing, program: Program) -> Run | None:
        """In a fork. None if collecting might have gone otherwise for this student, or the tests than the hearing."""
        undefined = self._undefined
        if unloaded := self._meet(request, program):
            return unloaded
        if self._undefined != undefined or not self._link.move_to(program, hearing):
            return None
        self._settle()
        os.chdir(self._left[0])  # The folder may have been written afresh.
        random.setstate(self._left[1])  # A fork is given a new seed.
        with self._watch.effects(program.scratch or self._root) as effects:
            run = self._finish()
        if self._link.has_unasked:
            return None
        if effects or program.load_faults or self._outline.may_time_calls or failed_in(run.results):
            return run
        return run._replace(grounds=Grounds(undefined, transcript)) if (transcript := self._link.transcript) else run

    def _meet(self, request: Request, program: Program) -> Run | None:
        """The whole run, if Python cannot read their file."""
        self._request, self._program = request, program
        self._teller = Teller(self._exercise, request.sources, program, self._root, request.reveal)
        self._faults = list(program.load_faults)
        self._undefined = self._outline.undefined_in(program.functions)
        unloaded = self._teller.unloaded()
        return Run([], [], printable(program.output), unloaded) if unloaded else None

    def _prepare(self, config: pytest.Config) -> None:
        imports.import_submodules(self._outline.libraries)
        os.chdir(self._root)
        libraries = Libraries(self._outline.sought, self._request.sources[self._exercise.file], self._exercise.stub)
        as_fixtures = not self._outline.parameters.isdisjoint(self._outline.names)  # Then it may have no import.
        at_once = as_fixtures or not self._outline.sought
        imports.install(self._link.module, self._exercise, self._root, libraries.import_the_students, at_once)
        words = self._outline.words
        self._source = source.Source(self._exercise, self._link, words, self._root, libraries.import_the_students)
        self._fixtures = Fixtures(self._exercise, self._outline, self._request.fixtures.keys(), self._link)
        self._link.share_surroundings(words, (*self._exercise.aliases, self._exercise.id)[0])
        for plugin, users in _ONLY_IF_USED.items():
            if users.isdisjoint(words):
                config.pluginmanager.unregister(name=plugin)
        config.pluginmanager.register(self._fixtures.plugin)
        config.pluginmanager.register(self)
        self._settle()
        make_repeatable(words)
        libraries.hide()
        if as_fixtures:
            libraries.import_the_students()

    def _settle(self) -> None:
        """All that is this student's own, but for the link."""
        self._source.serve(self._request.sources[self._exercise.file], self._program.scratch)
        self._fixtures.serve(self._request, self._program)
        # What a test writes to tmp_path is the student's to read, and is gone with their process.
        (scratch := (self._program.scratch or self._root) / TEMPORARY).mkdir(exist_ok=True)
        tempfile.tempdir = os.environ["PYTEST_DEBUG_TEMPROOT"] = str(scratch)
        self._running = self._root.with_name(RUNNING).open("wb", buffering=0)
        self._wound_at = -math.inf
        if hasattr(signal, "setitimer"):
            signal.signal(signal.SIGPROF, self._interrupt)

    def _collect(self, session: pytest.Session) -> None:
        self._missing = set(self._undefined)
        with suppress(Stopped):
            self._missing -= self._link.variables.defined(self._missing) if self._missing else set()
        items: list[pytest.Item] = []
        with imports.standing_in(self._link.module, self._missing):
            try:
                items += session.perform_collect([str(self._root / each) for each in self._outline.modules])
            except pytest.UsageError:
                if not self._uncollected:  # Else a conftest.py failed, and the modules under it were not found.
                    raise
        self._link.take_stop()
        self._loading_depends = bool(self._link.calls or self._outline.variables)
        # It is worked out ten times for each test, and no conftest.py is loaded from here on.
        vars(session)["gethookproxy"] = cache(session.gethookproxy)
        numbers: Counter[str] = Counter()
        self._cases = [(item, self._case(item, numbers)) for item in items if isinstance(item, pytest.Function)]

    def _finish(self) -> Run:
        self._link.expect_files(self._outline.results, self._outline.files if self._outline.looks_at_files else None)
        with self._running:
            results = [*self._of_uncollected(), *self._run_each()]
            if any(each.type in ("ModuleNotFoundError", "ImportError") for each in self._faults) or any(
                "could not import" in each.check.message for each in results if each.verdict != "failed"
            ):
                require_packages(self._exercise)
            run = Run(results, self._teller.notes(), printable(self._program.output))
            if self._request.watched or (self._request.locates and failed_in(results)):
                from grader.marking.own.pointing import Pointer  # Imported late: a right answer does without.

                return Pointer(self._exercise, self._request, self._link, self._teller, self._run_again).completed(run)
            return run

    def _run_again(self, case: Case) -> Failure | None:
        """With the same draws each time. Its outcome is no verdict."""
        item = next(item for item, each in self._cases if each.id == case.id)
        self._waits = False
        self._link.undo_changes()
        make_repeatable(self._outline.words)
        self._run(item, None)
        return self._failure

    def _of_uncollected(self) -> Iterator[Result]:
        for place, cause in self._uncollected:
            modules = (each for each in self._outline.modules if place in (".", each) or each.startswith(f"{place}/"))
            cases = [case for each in modules for case in self._outline.cases_in(each)]
            if isinstance(cause, Failure):
                self._refuse_if_not_the_students(cause, "cannot be loaded")
                if not (cause.fault or self._loading_depends or self._may_be_for_a_name(cause.error)):
                    raise UnusableInput(self._broken("cannot be loaded", cause))
                cases = cases or [Case(place, f"{place} can be loaded", "", place)]
            for case in cases:
                if isinstance(cause, Failure):
                    yield Result(case, "failed", self._teller.failed(case, cause))
                else:
                    yield Result(case, "skipped" if self._loading_depends else "excused", _skipped(case, cause))

    def _run_each(self) -> Iterator[Result]:
        by_test, only = any(case.marks is not None for _, case in self._cases), self._request.only
        chosen = [(item, case) for item, case in self._cases if only is None or case.id in only]
        spent: dict[str, Case] = {}  # Once a share has met a limit, its other tests would only spend that again.
        for index, (item, case) in enumerate(chosen, 1):
            share = case.test if by_test else case.subject
            self._waits = share in spent
            self._run(item, chosen[index][0] if index < len(chosen) else None)
            if self._waits:
                yield Result(case, "failed", Check(case.title, "skipped", message=f"Waits for: {spent[share].title}"))
                continue
            yield self._result(item, case)._replace(is_seeded=self._is_seeded)
            if self._failure and (self._is_too_long or (self._failure.fault and self._failure.fault.kind in _SPENT)):
                spent[share] = case
            while self._raised:  # Or its variables would be looked over for changes in every later message.
                traceback.clear_frames(self._raised.pop().__traceback__)

    def _run(self, item: pytest.Function, following: pytest.Item | None) -> None:
        self._failure = self._skip = None
        self._raised.clear()
        self._is_expected_failure = self._is_seeded = False
        self._link.calls.clear()
        self._contacts = self._link.contacts
        # Only reports have it, and pytest would search the source for the line.
        vars(item).setdefault("location", (item.nodeid.partition("::")[0], None, item.name))
        with self._watched(item.nodeid.partition("[")[0]):
            item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
        self._faults += [each.fault for each in self._link.calls if each.fault]
        stop = self._link.take_stop()
        if self._failure or self._is_expected_failure:
            return
        # A test's `except:` may have swallowed either of the first two.
        if stop or self._is_too_long:
            self._failure = Failure(TooLong() if self._is_too_long else None, stop, tuple(self._link.calls))
        elif self._keeps_arguments and (changing := [each for each in self._link.calls if each.changed]):
            self._failure = Failure(None, None, (changing[0],), changes=True)

    def _result(self, item: pytest.Function, case: Case) -> Result:
        if self._failure:
            self._refuse_if_not_the_students(self._failure, f"has a broken test, {item.originalname}")
            return Result(case, "failed", self._teller.failed(case, self._failure))
        if self._is_expected_failure:
            return Result(case, "excused", _skipped(case, ""))
        if case.subject in self._missing and not self._outline.is_always_skipped(*self._place(item)):
            return Result(case, "failed", self._teller.failed(case, Failure(None, None, ())))
        if self._skip is None:
            return Result(case, "passed", Check(case.title, "passed"))
        calls = tuple(self._link.calls)
        if calls and calls[-1].fault:  # As in `except NotImplementedError: skip()`.
            return Result(case, "failed", self._teller.failed(case, Failure(None, calls[-1].fault, calls)))
        if self._link.contacts > self._contacts:
            self._skips_after_calls.add(self._skip)
        depends = self._skip in self._skips_after_calls or self._loading_depends
        is_excused = not depends or self._outline.is_always_skipped(*self._place(item))
        return Result(case, "excused" if is_excused else "skipped", _skipped(case, self._skip))

    def _case(self, item: pytest.Function, numbers: Counter[str]) -> Case:
        test, title = item.nodeid.partition("[")[0], title_of(item.function.__doc__, item.originalname)
        numbers[test] += 1
        uses, own_marks = list(item.fixturenames), []
        if case := getattr(item, "callspec", None):
            title += f" (case {numbers[test]})"  # pytest's own ids would spell out the expected values.
            uses = [*map(self._name_of, case.params.values()), *uses]
            own_marks = [each for each in case.marks if each.name == "marks"]
        weight = next(iter(own_marks), None) or item.get_closest_marker("marks")
        owner = item.cls.__name__ if item.cls else ""
        subject = self._outline.subject(*self._place(item), item.originalname, uses, owner)
        id = f"{test}[{numbers[test]}]"
        return Case(id, title, subject, id if own_marks else test, weight and _weight(weight, test))

    def _place(self, item: pytest.Function) -> tuple[str, str]:
        return item.nodeid.partition("::")[0], getattr(item.function, "__qualname__", item.originalname)

    def _name_of(self, value: object) -> str:
        """Of a test's parameter that is a function or a class, perhaps the student's."""
        with suppress(Exception, Stopped):
            return str(getattr(value, "__name__", "")) if callable(value) else ""
        return ""

    def _may_be_for_a_name(self, error: BaseException | None) -> bool:
        """Whether it may come of something that the student's module lacks, or has in another form."""
        return isinstance(error, NameError | AttributeError | TypeError | ImportError)

    def _refuse_if_not_the_students(self, failure: Failure, what: str) -> None:
        """Any other error fails the test, as under plain pytest. These no student can cause, so they give no score."""
        error = failure.error
        if failure.fault:
            self._faults.append(failure.fault)
        elif isinstance(error, GdgradeError):
            raise error
        elif isinstance(error, pytest.FixtureLookupError):
            raise UnusableInput(
                f"The suite of {self._exercise.id} {what}: it takes {error.argname}, which is no function of the stub "
                "and no fixture of the suite or of pytest."
            )
        elif isinstance(error, ModuleNotFoundError | CannotCross) or (
            type(error) is NameError and error.name and not self._outline.imports_all
        ):
            require_packages(self._exercise)
            raise UnusableInput(self._broken(what, failure))
        elif (isinstance(error, OSError) and error.errno in _MACHINES_FAULT) or (
            isinstance(error, TooLong) and not failure.calls and not self._outline.variables
        ):
            raise GraderFailure(self._broken(what, failure))

    def _broken(self, what: str, failure: Failure) -> str:
        return f"The suite of {self._exercise.id} {what}: {own_error(failure.error, self._root)}"

    @contextmanager
    def _watched(self, name: str) -> Iterator[None]:
        """A test that computes without end fails. One that cannot even be interrupted ends this process."""
        self._is_too_long = False
        self._running.seek(0)
        self._running.write(f"{name}\n".encode())
        if time.monotonic() > self._wound_at + 1:  # Each winding starts a thread.
            self._wound_at, longest = time.monotonic(), max(self._limits.cpu_seconds, self._limits.wall_seconds)
            faulthandler.dump_traceback_later(_STUCK_SECONDS + 30 * longest, exit=True, file=2)
        if has_timer := hasattr(signal, "setitimer"):
            signal.setitimer(signal.ITIMER_PROF, _OWN_TIME * self._limits.cpu_seconds, self._limits.cpu_seconds)
        try:
            yield
        finally:
            if has_timer:
                signal.setitimer(signal.ITIMER_PROF, 0)

    def _interrupt(self, _: int, frame: FrameType | None) -> None:
        """Only the suite's own code, and not while a library loads, which the next student would be spared."""
        while frame and not frame.f_code.co_filename.startswith(str(self._root)):
            if frame.f_code.co_name == "<module>":
                signal.setitimer(signal.ITIMER_PROF, _OWN_TIME * self._limits.cpu_seconds, self._limits.cpu_seconds)
                return
            frame = frame.f_back
        self._is_too_long = True
        self._program.stop()  # It may be in the middle of an answer. The next call starts it again.
        raise TooLong

    def _failed_with(self, error: BaseException | None) -> Failure:
        return Failure(error, self._fault_of(error), tuple(self._link.calls))

    def _fault_of(self, error: BaseException | None) -> Fault | None:
        fault = None if error is None else self._link.fault_of(error) or vars(error).get("fault")
        return fault if isinstance(fault, Fault) else None

    def pytest_exception_interact(self, node: object, call: pytest.CallInfo[Any]) -> None:
        if isinstance(node, pytest.Collector) and call.excinfo:
            error = call.excinfo.value
            while type(error).__module__.startswith("_pytest") and error.__cause__:
                error = error.__cause__
            self._uncollected.append((node.nodeid.partition("::")[0] or ".", self._failed_with(error)))

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.skipped and isinstance(report.longrepr, tuple):
            self._uncollected.append((report.nodeid or ".", report.longrepr[2].removeprefix("Skipped: ")))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self) -> None:
        if self._waits:
            pytest.fail()

    def pytest_runtest_makereport(self, item: pytest.Function, call: pytest.CallInfo[None]) -> pytest.TestReport:
        """In place of pytest's, whose text of a failure costs more than most tests, and is never shown."""
        outcome: Any = "passed"
        if call.excinfo:
            outcome = "skipped" if call.excinfo.errisinstance(pytest.skip.Exception) else "failed"
        text: Any = ("", 0, "") if outcome == "skipped" else None
        assert call.when != "collect"
        return pytest.TestReport(item.nodeid, item.location, {}, outcome, text, call.when)

    @pytest.hookimpl(wrapper=True, tryfirst=True, specname="pytest_runtest_makereport")
    def pytest_runtest_makereport_as_judged(
        self, item: pytest.Function, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """Sees each stage and each subtest, after xfail and unittest have had their say."""
        report = yield
        error = call.excinfo.value if call.excinfo else None
        self._is_seeded |= (item.funcargs or {}).get("seed") is self._fixtures.seed
        if error and call.when == "call":  # A fixture's may be raised again, and told of again.
            self._raised.append(error)
        if report.failed:
            self._failure = self._failure or self._failed_with(error)
        elif hasattr(report, "wasxfail") and _is_marked_to_fail(item):
            self._is_expected_failure = True
        elif report.skipped:
            self._skip = str(getattr(error, "msg", ""))
        return report


def _is_marked_to_fail(item: pytest.Function) -> bool:
    """Ahead of the run, that is. `pytest.xfail()` in a test is a skip by another name."""
    marks = (getattr(each, "__unittest_expecting_failure__", False) for each in (item.function, item.cls))
    return item.get_closest_marker("xfail") is not None or any(marks)


def _skipped(case: Case, reason: str) -> Check:
    return Check(case.title, "skipped", message=f"The test was skipped. {reason}".strip())


def _weight(mark: pytest.Mark, test: str) -> float:
    match [*mark.args, *mark.kwargs.values()]:
        case [int() | float() as weight] if 0 <= weight < math.inf:
            return float(weight)
    raise UnusableInput(f"{test}: give @pytest.mark.marks one number that is not negative, as in marks(3).")
