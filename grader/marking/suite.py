"""A hidden suite, collected by pytest once and then run on any number of submissions."""

import ast
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType

import pytest

from grader.errors import UnusableInput
from grader.suites.spec import Answer, Function

PUBLIC_SEED = "check"  # On its inputs every known mistake shows, and no two look alike by chance: a test holds that.

# Reporting, capturing and the like cost time at every start and on every test, and a Report needs none of them.
_UNUSED_PLUGINS = (
    *("assertion", "cacheprovider", "capture", "debugging", "doctest", "faulthandler", "freeze_support", "junitxml"),
    *("legacypath", "logging", "pastebin", "setuponly", "setupplan", "stepwise", "subtests", "terminal"),
    *("terminalprogress", "threadexception", "tmpdir", "unittest", "unraisableexception", "warnings"),
)
_fixtures: ContextVar[Callable[[str], object]] = ContextVar("fixtures")


@dataclass(frozen=True)
class Test:
    title: str
    function: str  # The learner's function whose marks it decides.
    seeded: bool
    item: pytest.Function

    def run(self, functions: Callable[[str], Function], seed: str) -> BaseException | None:
        """What the test raised, if anything."""
        _fixtures.set(lambda name: seed if name == "seed" else functions(name))
        # pytest has no public way to run a test twice, and its reporting would cost more than the test.
        item, fixtures = self.item, self.item.session._setupstate
        item._initrequest()  # Forget the last run's fixtures.
        try:
            fixtures.setup(item)
            item.runtest()
        except (Exception, pytest.fail.Exception) as error:
            return error
        finally:
            fixtures.teardown_exact(None)
        return None


@dataclass(frozen=True)
class Suite:
    answers: dict[str, Answer]
    tests: dict[str, list[Test]]  # By function.


@cache
def load_suite(path: Path, stub: Path) -> Suite:
    """A suite that declares no `answer` is about the functions in the stub."""
    session = _session()
    module = pytest.Module.from_parent(session, path=path)
    try:
        declared = [each for each in vars(module.obj).values() if isinstance(each, Answer)] or _stub_functions(stub)
        answers = {each.name: each for each in declared}
        _provide(session, ["seed", *answers])
        items = list(_items(module))
    except (Exception, pytest.fail.Exception) as error:
        raise UnusableInput(f"The suite {path} cannot be loaded: {error}") from error
    tests = [_test(item, answers) for item in items if not item.get_closest_marker("skip")]
    by_function = {name: [test for test in tests if test.function == name] for name in answers}
    if not tests or not all(by_function.values()):
        raise UnusableInput(f"The suite {path} needs a test for each of these functions: {', '.join(answers)}.")
    return Suite(answers, by_function)


def _items(collector: pytest.Collector) -> list[pytest.Function]:
    found: list[pytest.Function] = []
    for node in collector.collect():
        found += (
            _items(node) if isinstance(node, pytest.Collector) else [node] if isinstance(node, pytest.Function) else []
        )
    return found


def _test(item: pytest.Function, answers: dict[str, Answer]) -> Test:
    functions = [name for name in item.fixturenames if name in answers]
    if not functions:
        raise UnusableInput(
            f"{item.name} in {item.path} must take the learner's function as an argument: one of {', '.join(answers)}."
        )
    title = (item.function.__doc__ or item.originalname.removeprefix("test_").replace("_", " ")).strip().splitlines()[0]
    return Test(
        title + item.name.removeprefix(item.originalname).replace("[", " [", 1),
        functions[0],
        "seed" in item.fixturenames,
        item,
    )


def _stub_functions(stub: Path) -> list[Answer]:
    return [
        Answer(node.name, tuple(parameter.arg for parameter in node.args.args))
        for node in ast.parse(stub.read_bytes()).body
        if isinstance(node, ast.FunctionDef) and not node.name.startswith("_")
    ]


def _provide(session: pytest.Session, names: list[str]) -> None:
    """Makes each name a fixture, whose value is asked of the run under way."""
    for name in names:
        plugin = ModuleType(f"fixture {name}")
        if not session.config.pluginmanager.has_plugin(plugin.__name__):
            vars(plugin)[name] = pytest.fixture(name=name)(lambda request: _fixtures.get()(request.fixturename))
            session.config.pluginmanager.register(plugin)


@cache
def _session() -> pytest.Session:
    """A session that no conftest.py, configuration file, plugin or environment variable of the user's can reach."""
    here = Path(__file__).parent
    arguments = ["--noconftest", "--disable-plugin-autoload", "--import-mode=importlib", f"--rootdir={here}"]
    arguments += ["-c", str(here / "pytest.ini"), *(f"-pno:{name}" for name in _UNUSED_PLUGINS), str(here)]
    with pytest.MonkeyPatch.context() as environment:
        environment.delenv("PYTEST_PLUGINS", raising=False)
        config = pytest.Config.fromdictargs({}, arguments)
    config._do_configure()
    session = pytest.Session.from_config(config)
    config.hook.pytest_sessionstart(session=session)
    return session
