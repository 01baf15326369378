"""Which of an exercise's files students get, where its exercise.toml does not say. In doubt, a file stays private."""

import ast
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from grader.curriculum import usage
from grader.curriculum.materials import CONFTEST, Material
from grader.curriculum.packages import is_library
from grader.text import source_text

_ANSWERS = re.compile(
    r"solution|solved|answer|expect|golden|truth|correct|reference|oracle|snapshot|output|result"
    r"|(?<![a-z])(?:sol|soln|sols|ans|ref|refs|key|keys|out|gold|want|wanted)(?![a-z])"
)
_FOR_STAFF = re.compile(
    r"hidden|private|secret|staff|rubric|student_data|grade[rs]?(?![a-z])|grading|(?<![a-z])tests?/"
)
_DATA = re.compile(r".*\.(?:[ct]sv|data?|np[yz]|mat|json|jsonl|arff|parquet|h5|xlsx)(?:\.gz)?|.*data.*")
_HELD_BACK = re.compile(r"(?<![a-z])(?:test|held|holdout|roster|students)")
_TEST = re.compile(r"def test|class Test|TestCase\)|(?m:^test\w* *=)")
_MARKER = re.compile(r"(?im)#[# \t]*(?:begin[ _]solution|solution[ \t]*$)")
_LONG = 7  # The parts of an expression that two people would seldom write alike by chance.


class Sharing(NamedTuple):
    given: set[str]
    inputs: set[str]


def may_hold_answers(file: Material, stub: Material) -> bool:
    return bool(_ANSWERS.search(file.path.lower())) or has_the_work_of(file, stub)


def has_the_work_of(file: Material, stub: Material) -> bool:
    """Functions of the stub, or marked solutions."""
    return file.is_python and bool(asked_by(stub) & usage.defined_in(file) or _MARKER.search(source_text(file.data)))


def asked_by(stub: Material) -> set[str]:
    return {name for name in usage.defined_in(stub) if name != "main" and not name.startswith("_")}


class Answers:
    """Tells a function that does a student's work, whatever it and its file are called.

    `solutions` are this exercise's and those of the assignment's others.
    """

    def __init__(self, stub: Material, solutions: Iterable[Material]) -> None:
        self._asked = asked_by(stub)
        tops = [each for each in _all(stub) if isinstance(each, usage.Function) and each.name in self._asked]
        self._signatures = {_parameters(each) for each in tops if len(_parameters(each)) > 1}
        self._workings = {shape for each in _functions(map(usage.tree_of, solutions)) for shape in _shapes(each)}
        self._workings -= {shape for each in _functions(_all(stub)) for shape in _shapes(each)}

    def is_one(self, definition: usage.Definition) -> bool:
        """It has the name or the parameters of one that is asked for, or mostly the same working as a solution."""
        inner = list(_functions([definition]))
        if any(2 * len((shapes := _shapes(each)) & self._workings) > len(shapes) for each in inner):
            return True
        return any(map(self._stands_for_one, {definition, *inner}))

    def _stands_for_one(self, definition: usage.Definition) -> bool:
        if (usage.names_in(definition.body) - {definition.name}) & self._asked:
            return False  # It runs the student's.
        is_named = any(f"_{name}_" in f"_{definition.name}_" for name in self._asked)
        if isinstance(definition, ast.ClassDef):
            return is_named
        gives = any(isinstance(each, ast.Return | ast.Yield) and each.value for each in ast.walk(definition))
        return gives and bool(taken := _parameters(definition)) and (is_named or taken in self._signatures)


def _functions(nodes: Iterable[ast.AST]) -> Iterator[usage.Function]:
    return (each for each in usage.walk(nodes) if isinstance(each, usage.Function))


def _parameters(function: usage.Function) -> tuple[str, ...]:
    return tuple(each.arg for each in function.args.args if each.arg not in ("self", "cls"))


def _shapes(function: usage.Function) -> set[str]:
    """Its longer statements, without the names of their variables."""
    values = (each.value for each in ast.walk(function) if isinstance(each, ast.Assign | ast.AugAssign | ast.Return))
    longer = (each for each in values if each and sum(isinstance(it, ast.expr) for it in ast.walk(each)) >= _LONG)
    return {re.sub(r"id='\w+'", "", ast.dump(each)) for each in longer}


def is_for_staff(file: Material) -> bool:
    return _FOR_STAFF.search(file.path.lower()) is not None


def has_tests(file: Material) -> bool:
    """A module such as test_utils.py may be a mere helper."""
    return file.is_test_module and _TEST.search(source_text(file.data)) is not None


def tests_among(files: Iterable[Material]) -> list[Material]:
    return [each for each in files if has_tests(each) or each.name == CONFTEST]


def default_sharing(
    files: Collection[Material],
    stub: Material,
    solution: Sequence[Material],
    lesson: str,
    private: Collection[str] = (),
    *,
    with_unused: bool = False,
) -> Sharing:
    """Students get what their own code needs, and what the lesson names.

    `with_unused` adds the helpers and data that nothing uses, and is for when an instructor is shown the list.
    """
    tests = tests_among(files)
    files = [each for each in files if each not in tests]
    open_to_students = [each for each in files if each.path not in private]
    harmless = [each for each in open_to_students if not (may_hold_answers(each, stub) or is_for_staff(each))]
    test_side = usage.with_helpers(tests, files)
    beside = (each for each in harmless if each.is_python and "/" not in each.path)
    offered = [
        each for each in beside if (with_unused and not _is_for_tests(each, test_side)) or _is_told(each, lesson)
    ]
    importable = harmless + usage.imported(_all(stub), stub.path, open_to_students)
    helpers = usage.with_helpers([stub, *solution, *offered], importable)[1 + len(solution) :]
    test_code = _code([each for each in test_side if each not in helpers])
    by_tests = usage.named(test_code, files).all
    by_answer = usage.named(_code([stub, *solution]), files).surely
    by_helpers = usage.named(_code([stub, *solution, *helpers]), files).all
    passed = _passed_by_path(test_code, [*solution, *helpers], files, usage.defined_in(stub))
    given = {each.path for each in helpers}
    harmless_paths = {each.path for each in harmless}
    for file in (each for each in files if not each.is_python):
        is_open_data = _DATA.fullmatch(file.path.lower()) and not _HELD_BACK.search(file.path.lower())
        is_unused_data = with_unused and file.path not in by_tests and is_open_data
        is_passed = file.path in passed and not file.name.startswith("test")
        is_wanted = file.path in by_helpers or is_passed or _is_told(file, lesson) or is_unused_data
        is_needed = file.path in by_answer and not (file.path in by_tests and may_hold_answers(file, stub))
        if is_needed or (is_wanted and file.path in harmless_paths):
            given.add(file.path)
    inputs = (each for each in files if each.path in passed - given and not may_hold_answers(each, stub))
    return Sharing(given, {each.path for each in inputs})


def _all(source: Material) -> list[ast.stmt]:
    return usage.tree_of(source).body


def _code(sources: Iterable[Material]) -> list[ast.stmt]:
    return [statement for each in sources for statement in usage.as_imported(each)]


def _is_for_tests(helper: Material, test_side: Collection[Material]) -> bool:
    """Whether tests use it, or it is a script, such as one that makes their expected values."""
    is_script = any(usage.is_main_block(each) or isinstance(each, ast.With | ast.For) for each in _all(helper))
    return is_script or helper in test_side or not usage.defined_in(helper)


def _is_told(file: Material, lesson: str) -> bool:
    return file.name in lesson and re.search(rf"(?<![\w.-]){re.escape(file.name)}(?!\w)", lesson) is not None


def _passed_by_path(
    tests: list[ast.stmt], readers: Iterable[Material], files: Collection[Material], functions: set[str]
) -> set[str]:
    """The files whose paths the tests hand to the student's functions, if those read any file."""
    if not any(map(usage.is_reading, usage.walk(_code(readers)))):
        return set()
    return _named_by([part for call in _calls_of(functions, tests) for part in call.args + call.keywords], tests, files)


def saved_by_path(tests: Iterable[Material], solution: Material, files: Collection[Material]) -> set[str]:
    """The files whose paths the tests hand to the solution only for it to write them: results of an earlier run."""
    code, functions = _code(tests), {each.name: each for each in _functions(_all(solution))}
    written: list[ast.AST] = []
    others: list[ast.AST] = []
    for call in _calls_of(set(functions), code):
        if function := functions.get(ast.unparse(call.func).rpartition(".")[2]):
            given = [*zip(_parameters(function), call.args, strict=False), *((it.arg, it) for it in call.keywords)]
            for name, part in given:
                (written if name in usage.saved_to(function) else others).append(part)
    return _named_by(written, code, files) - _named_by(others, code, files) if written else set()


def _calls_of(functions: set[str], tests: list[ast.stmt]) -> list[ast.Call]:
    imports = (each for node in usage.walk(tests) if isinstance(node, ast.Import) for each in node.names)
    libraries = {each.asname or each.name.partition(".")[0] for each in imports if is_library(each.name)}
    every_call = (each for each in usage.walk(tests) if isinstance(each, ast.Call))
    calls = (each for each in every_call if ast.unparse(each.func).partition(".")[0] not in libraries)  # Not np.load.
    return [each for each in calls if usage.names_in([each.func]) & functions]


def _named_by(arguments: Iterable[ast.AST], tests: list[ast.stmt], files: Collection[Material]) -> set[str]:
    """By themselves, or by way of the tests' variables, fixtures and parameters."""
    values: dict[str, list[ast.AST]] = {}
    for node in usage.walk(tests):
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.For | ast.FunctionDef):
            for name in usage.bound_by(node.target if isinstance(node, ast.For) else node):
                values.setdefault(name, []).append(node.iter if isinstance(node, ast.For) else node)
        match node:
            case ast.Call(ast.Attribute(attr="parametrize"), [ast.Constant(str(names)), cases, *_]):
                for name in re.findall(r"\w+", names):
                    values.setdefault(name, []).append(cases)
    reached, leaves = list(arguments), []
    for part in reached:
        for leaf in _unread(part):
            leaves.append(leaf)
            reached += values.pop(getattr(leaf, "id", getattr(leaf, "attr", "")), [])
    return usage.named([each for each in leaves if isinstance(each, ast.Constant | ast.JoinedStr)], files).all


def _unread(node: ast.AST) -> Iterator[ast.AST]:
    """Its parts, but for those of a call that reads: the student gets what was read, and not the path."""
    if not usage.is_reading(node):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from _unread(child)
