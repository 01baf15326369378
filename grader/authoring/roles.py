"""Tells what each file of an instructor's existing folder is: test, solution, starter, lesson or helper."""

import ast
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path, PurePosixPath

from grader.authoring.imports import Imports, is_among_tests, is_hidden, subject_of
from grader.authoring.subjects import (
    favourites,
    is_named_in,
    named_by_tests,
    only_asserts,
    own_names,
    squashed,
    stem_of,
)
from grader.authoring.versions import (
    is_called_solved,
    is_called_starter,
    is_marked,
    is_reference,
    is_unfinished,
    is_version,
    left_to,
    unwritten,
)
from grader.curriculum import usage
from grader.curriculum.materials import CONFTEST, Material, read_materials
from grader.curriculum.packages import is_library
from grader.curriculum.sharing import has_tests
from grader.errors import UnusableInput
from grader.text import parsed, source_text, syntax_error

_HELPER = re.compile(r"(?i)util|helper|common|support|fixture|data|tool|plot|config|const|load|provided|given")
_STUDENTS = re.compile(r"(?i)submi[st]|student|solution|answer|assignment|homework|(?<![a-z])hw|^src\.")
_LESSON = re.compile(r"(?i)(?:readme|instructions?|lesson|assignment|description|task)(?:\.(?:md|markdown|txt|rst))?")

_Sign = Callable[[str, Material | None], object]  # Of a module's name, and its file if it has one.


class Roles:
    """`module` and `stub` are the instructor's own say on which file is the student's, and which the starter."""

    def __init__(self, folder: Path, name: str, module: str | None, stub: str | None) -> None:
        self.folder, self.name = folder, name
        self.rivals: list[str] = []  # The other files that the tests may be about, where it had to be judged.
        self.files = read_materials(folder, with_hidden=True)
        self._sources = [each for each in self.files if each.is_python]
        self.imports = Imports(folder, self._sources)
        self.tests = self._test_modules()
        self._reached = self.imports.reached_from([*self.tests, *self.imports.conftests_of(self.tests)])
        self.module, self._imported = self._students_module(module)
        self.versions = self._versions()
        self.solution = self._solution(module)
        self.starter = self._file_at(stub, "--stub") if stub else self._starter()
        about = [each for each in self.tests if self._is_about_it(each)]
        self.tests = about or [each for each in self.tests if self._leads_to_it(each)] or self.tests

    def leave_tests_to(self, others: Collection[str]) -> None:
        """Where it has a file of tests of its own, those of other exercises are theirs alone."""
        if stem_of(self.solution) in self.imports.subjects:
            self.tests = [each for each in self.tests if subject_of(each) not in others] or self.tests

    def roots_for(self, path: str) -> list[PurePosixPath]:
        """The folders above a file in which its imports will be sought, with no settings of the instructor's."""
        if any(b"sys.path" in each.data or b"syspath" in each.data for each in self._reached):
            return list(PurePosixPath(path).parents)
        on_path = {
            folder for each in self._reached if is_among_tests(each) for folder in PurePosixPath(each.path).parents
        }
        return [each for each in PurePosixPath(path).parents if each in on_path]

    def needed_by(self, sources: Iterable[Material]) -> list[Material]:
        """As `reached_from`, but of all that a package's __init__.py gathers, only what they take from it."""
        found = list(sources)
        while True:
            words = usage.words_in(usage.tree_of(each) for each in found if each.name != "__init__.py")
            new = [
                file
                for source in found
                for module, file in self.imports.of(source)
                if file and file not in found and not self.is_the_students(module, file)
                if source.name != "__init__.py" or file.name == "__init__.py" or _names_from(file, source) & words
            ]
            if not new:
                return found
            found += dict.fromkeys(new)

    def is_the_students(self, module: str, file: Material | None) -> bool:
        """Whether an import of this name, which finds this file, means the student's module."""
        return file == self._imported if self._imported else module == self.module

    def is_helper(self, source: Material) -> bool:
        return _HELPER.search(source.name) is not None

    def is_other_work(self, source: Material) -> bool:
        """Whether students are to write it too, as another exercise."""
        has_starter = any(unwritten(each) for each in self._sources if each.name == source.name and each != source)
        is_tested = stem_of(source) in self.imports.subjects and not self.is_helper(source)
        return source.name != "__init__.py" and (is_marked(source) or is_tested or has_starter)

    @cached_property
    def hides_a_package(self) -> bool:
        """Whether the code imports from inside a folder that has the exercise's name, or takes what that gathers."""
        sources = self.needed_by([self.solution, *self.tests, *self.imports.conftests_of(self.tests)])
        imports = (found for each in sources if each.name != "__init__.py" for found in self.imports.of(each))
        others = (each for each in sources if each != self.solution and each.name != "__init__.py")
        gathered = ((self.imports.as_imported(usage.module_name(each.path)), each) for each in others)
        found = (*imports, *(each for each in gathered if not is_among_tests(each[1])))
        return any(file and module.startswith(f"{self.name}.") for module, file in found)

    @cached_property
    def tested(self) -> set[str]:
        """The names that the tests use, in their code or as text."""
        helpers = [each for each in self._reached if is_among_tests(each)]
        return usage.words_in(usage.tree_of(each) for each in (*self.tests, *helpers))

    @cached_property
    def _taken(self) -> set[str]:
        """Of those, the ones that are not their own variables."""
        nodes = list(usage.walk(map(usage.tree_of, self.tests)))
        stored = {each.id for each in nodes if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
        return self.tested - (stored - {getattr(each, "attr", getattr(each, "name", "")) for each in nodes})

    @cached_property
    def lesson(self) -> Material | None:
        names = (f"{self.name}.md", f"{self.module.rpartition('.')[2]}.md")
        found = (each for each in self.files if _LESSON.fullmatch(each.name) or each.name in names)
        found = (
            each for each in found if not (is_called_solved(each.path) or re.search(r"(?:tests?|data)/", each.path))
        )
        ours = {folder for each in (*self.versions, *self.tests) for folder in PurePosixPath(each.path).parents}
        theirs = {PurePosixPath(each.path).parent for each in self._sources} - ours  # Of other work.
        found = (each for each in found if each.name in names or PurePosixPath(each.path).parent not in theirs)
        return min(found, key=lambda each: (each.path.count("/"), not each.name.endswith(".md")), default=None)

    def _test_modules(self) -> list[Material]:
        tests = [each for each in self._sources if has_tests(each) and not is_hidden(each)]
        collected = [each for each in tests if each.name.startswith("test_") or each.name.endswith("_test.py")]
        if not tests:
            raise UnusableInput(f"{self.folder} has no tests. They belong in files named test_*.py or *_test.py.")
        for each in tests:
            self._require_python(each)
        return collected or tests

    def _students_module(self, said: str | None) -> tuple[str, Material | None]:
        """Its name, and the file that the tests find under it, if they find one."""
        found = {
            self.imports.as_imported(usage.module_name(each.path)): each
            for each in self._reached
            if not is_among_tests(each) and (each.name != "__init__.py" or usage.defined_in(each))
        }
        choices: dict[str, Material | None] = {**found, **dict.fromkeys(self._unfound())}
        if said:
            return self._as_said(said, choices)
        if not choices:
            others = (each for each in self._sources if not is_among_tests(each))
            choices = {stem_of(each): each for each in others if usage.defined_in(each) & self.tested}
        for sign in self._signs_of_work(found.values()):
            choices = {name: file for name, file in choices.items() if sign(name, file)} or choices
        rivals = {file for file in choices.values() if file}
        for sign in self._signs_of_subject(choices):
            choices = {name: file for name, file in choices.items() if sign(name, file)} or choices
        if len(choices) == 1:
            self.rivals = sorted(each.path for each in rivals - {*choices.values()})
            return next(iter(choices.items()))
        paths = [file.path if file else name for name, file in choices.items()]
        why = f"The tests use {', '.join(paths)}" if choices else "The tests import no module of this folder"
        each = f" If students write them all: {' '.join(f'--module {path}' for path in paths)}" * bool(choices)
        if more := sorted({each.path for each in rivals}.difference(paths)):
            each += f"\nThey also use {', '.join(more)}. Add a --module for any of those that students write."
        raise UnusableInput(f"{why}, so it is not plain which file is the student's. Name it with --module FILE.{each}")

    def _signs_of_work(self, found: Collection[Material]) -> Iterator[_Sign]:
        """A module that lacks one of these is not the student's, if another has it."""
        yield lambda name, _: squashed(name.rpartition(".")[2]) == squashed(self.name)
        yield lambda _, file: not file or not any(is_reference(file, other) for other in found)
        yield lambda _, file: not file or own_names(file) & self._taken
        yield lambda _, file: file and is_marked(file)
        yield lambda _, file: not file or not only_asserts(file, self.tested)

    def _signs_of_subject(self, choices: Mapping[str, Material | None]) -> Iterator[_Sign]:
        """These only make it likely, the strongest first."""
        yield lambda _, file: not file or not self.is_helper(file) or self._has_own_tests(file)
        yield lambda _, file: not file or is_named_in(self.name, file, self._taken)
        yield lambda name, _: {name.rpartition(".")[2]} == set(map(subject_of, self.tests))
        yield (
            lambda name, file: name.rpartition(".")[2] in self.imports.subjects or not file or self.is_other_work(file)
        )
        if sum(name.rpartition(".")[2] in self.imports.subjects for name in choices) > 1:
            return  # Each has tests of its own.
        liked = favourites(self.tests, [each for each in choices.values() if each])
        yield lambda _, file: not file or file in liked
        yield lambda name, _: _STUDENTS.search(name)

    def _has_own_tests(self, file: Material) -> bool:
        return stem_of(file) in self.imports.subjects or named_by_tests(self.tests, file)

    def _unfound(self) -> list[str]:
        """Modules that the tests import and that no file is called, though some file has what they take from them."""
        defined = {name for each in self._sources if not is_among_tests(each) for name in usage.defined_in(each)}
        return [
            module
            for source in filter(is_among_tests, self._reached)
            for each in usage.imports_in(usage.tree_of(source).body)
            if (module := usage.absolute(each.module, source.path))
            and not any(
                self.imports.resolve(name, source.path) for name in (module, *(f"{module}.{it}" for it in each.names))
            )
            and not (is_library(module) or module.startswith("grader."))
            and _taken_from(each, source) & defined
        ]

    def _as_said(self, said: str, choices: dict[str, Material | None]) -> tuple[str, Material | None]:
        fitting = [name for name in choices if f".{name}".endswith("." + usage.module_name(said.replace("\\", "/")))]
        if len(fitting) == 1:
            return fitting[0], choices[fitting[0]]
        file = self._file_at(said, "--module")
        for name, other in choices.items():
            if other is None or other == file or is_version(file, other):
                return name, other
        return usage.module_name(file.path), file

    def _file_at(self, said: str, option: str) -> Material:
        places = {(self.folder / each).resolve() for each in (said, f"{said}.py")} | {Path(said).resolve()}
        for each in self._sources:
            if (self.folder / each.path).resolve() in places:
                return self._require_python(each)
        raise UnusableInput(f"{option}: {self.folder} has no Python file {said}.")

    def _versions(self) -> list[Material]:
        """The files that are the student's module in some state: solved, begun or blank."""
        others = [each for each in self._sources if not (has_tests(each) or each.name == CONFTEST)]
        if imported := self._imported:
            return [each for each in others if each == imported or is_version(each, imported)]
        shares = {each: len(usage.defined_in(each) & self.tested) for each in others if each not in self._reached}
        return [each for each, share in shares.items() if share == max(shares.values())]

    def _solution(self, said: str | None) -> Material:
        def merit(file: Material) -> tuple[object, ...]:
            is_said = said and said.endswith(".py") and f"/{said}".endswith(f"/{file.path}")
            is_solved = is_called_solved(file.path) and not is_called_starter(file.path)
            is_imported = file == self._imported
            to_do = left_to(file, self.versions)
            return bool(is_said and not is_imported), is_solved, -to_do, is_imported, is_marked(file)

        return self._require_python(max(self.versions, key=merit))

    def _starter(self) -> Material | None:
        """A version is taken for it only if something in it is plainly left to do."""
        written = usage.tree_of(self.solution)
        begun = [
            each
            for each in self.versions
            if each != self.solution
            and parsed(each.data)
            and ast.dump(usage.tree_of(each)) != ast.dump(written)
            and (each == self._imported or is_called_starter(each.path) or each.name == self.solution.name)
            and not is_called_solved(each.path.replace(self.solution.name, ""))
            and (left_to(each, [self.solution]) > left_to(self.solution, [each]) or is_unfinished(each, self.solution))
        ]
        return max(begun, key=lambda each: (is_called_starter(each.path), len(unwritten(each))), default=None)

    def _is_about_it(self, test: Material) -> bool:
        if usage.words_in([usage.tree_of(test)]) & usage.defined_in(self.solution):
            return True
        others = {stem_of(each) for each in self._reached if not is_among_tests(each) and each not in self.versions}
        sources = self.imports.reached_from([test, *self.imports.conftests_of([test])])
        imports_it = any(self.is_the_students(*each) for source in sources for each in self.imports.of(source))
        return imports_it and subject_of(test) not in others

    def _leads_to_it(self, test: Material) -> bool:
        """By way of another module."""
        sources = (each for each in self.needed_by([test]) if each.name != "__init__.py")
        return any(self.is_the_students(*each) for source in sources for each in self.imports.of(source))

    def _require_python(self, source: Material) -> Material:
        if error := syntax_error(source_text(source.data)):
            raise UnusableInput(f"Python cannot read {self.folder / source.path}: {error}")
        return source


def _names_from(module: Material, package: Material) -> set[str]:
    """Those under which a package offers what the module has."""
    imports = (each for each in usage.imports_in([usage.tree_of(package)]) if each.module.endswith(stem_of(module)))
    return {stem_of(module), *usage.defined_in(module), *(name for each in imports for name in each.names)}


def _taken_from(module: usage.ImportLine, source: Material) -> set[str]:
    return set(module.names) - {"*"} or usage.names_in([usage.tree_of(source)])
