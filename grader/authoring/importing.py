"""`add --from`: lays an instructor's existing folder out as an exercise."""

import ast
import json
import re
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from grader.authoring.imports import is_hidden
from grader.authoring.leaks import is_copy_of
from grader.authoring.roles import Roles
from grader.authoring.stubs import has_markers, stub_from_markers, stub_from_signatures
from grader.authoring.versions import is_called_solved
from grader.curriculum import packages, usage
from grader.curriculum.course import SOLUTIONS
from grader.curriculum.materials import STUDENT_DATA, Material, matches
from grader.curriculum.own import ALIAS, reserved_paths
from grader.curriculum.sharing import asked_by, default_sharing, has_the_work_of, saved_by_path
from grader.errors import UnusableInput
from grader.submission.record import listed
from grader.text import decode, source_text

_ALWAYS_THERE = {"numpy", "pytest", "_pytest", "grader", "__main__"}
_DOTTED = re.compile(ALIAS)
_PAPERWORK = re.compile(
    r"(?i)(?:readme|licen[cs]e|requirements|makefile|pytest\.ini|tox\.ini|setup\.cfg|pyproject).*|.*\.(?:md|ipynb)"
)
# Ways to climb from a module's own folder, each with the same for a module that lies one folder higher.
_CLIMBS = (
    (r"(__file__\)(?:\.resolve\(\)|\.absolute\(\))?\.parent)\.parent\b", r"\1"),
    (r"(__file__\)(?:\.resolve\(\)|\.absolute\(\))?\.parents)\[1\]", r"\1[0]"),
    (r"(?:os\.path\.)?dirname\(((?:os\.path\.)?dirname\((?:[\w.]+\(__file__\)|__file__)\))\)", r"\1"),
    (r"""(__file__.*?)(?:(?:,| /) *["']\.\.["']|(["'])\.\./)""", r"\1\2"),
)


@dataclass(frozen=True)
class Imported:
    files: list[Material]
    settings: str  # Lines for exercise.toml.
    packages: list[str]
    remarks: list[str]  # What the instructor should know of how the files were chosen.


def import_folder(roles: Roles, give: Sequence[str], others: Collection[str]) -> Imported:
    """`give` are further files that students are to get. `others` are the names of the other exercises."""
    if unknown := [each for each in give if not any(matches(file.path, [each]) for file in roles.files)]:
        raise UnusableInput(f"--give: {roles.folder} has no {unknown[0]}. Give its path from that folder.")
    if roles.hides_a_package:
        raise UnusableInput(
            f"The name {roles.name} belongs to a package that the code imports. Try another, such as {roles.name}_task."
        )
    return _Layout(roles, give, others).imported()


class _Layout:
    """The student's module moves to the top, and what it imports follows it. All else stays where the tests expect."""

    def __init__(self, roles: Roles, give: Sequence[str], others: Collection[str]) -> None:
        self._roles, self._give, self._name, self._others = roles, give, roles.name, others
        self._files: dict[str, Material] = {}
        self._origins: dict[str, Material] = {}
        self._aliases: set[str] = set()
        self._foreign: set[str] = set()
        self._remarks: list[str] = []
        self._stub = self._make_stub()
        self._known = roles.needed_by([self._stub, *roles.tests])
        self._needed = roles.needed_by([roles.solution, self._stub])[2:]
        # Students get neither. They write the first themselves, or do without. Their code imports the second.
        self._companions = [each for each in self._needed if self._is_private(each)]
        self._lent = [each for each in self._needed if self._is_lent(each)]

    def imported(self) -> Imported:
        roles, name = self._roles, self._name
        solution = self._at_top(roles.solution, f"{name}.py")
        stub = self._at_top(self._without_companions(self._stub), f"{name}.py")
        for source in (roles.solution, self._stub, *self._companions):
            self._place_imports(source, solution.path)
        offered = list(self._offered())
        for source in (*roles.tests, *roles.imports.conftests_of(roles.tests), *self._packages_of_tests(), *offered):
            self._place(source, source.path.removeprefix(f"{SOLUTIONS}/"))
        for source in (each for each in roles.files if each.path == STUDENT_DATA):
            self._place(source, source.path)
        self._place_data()
        lesson = self._lesson(stub)
        companions = [self._at_top(each, each.name) for each in self._companions]
        shareable = set(roles.needed_by([roles.solution, self._stub, *offered])) - {
            *self._companions,
            *self._lent,
            *roles.versions,
        }
        private = {path for path, origin in self._origins.items() if origin.is_python and origin not in shareable}
        lent = {path: self._files[path] for path, origin in self._origins.items() if origin in self._lent}
        given, inputs = default_sharing(
            list(self._files.values()), stub, [solution, *companions, *lent.values()], lesson, private, with_unused=True
        )
        inputs |= lent.keys()
        given |= {path for path, origin in self._origins.items() if matches(origin.path, self._give)}
        files = [self._lenient(each) if each.path in given else each for each in self._files.values()]
        written = [*files, stub, *(Material(f"{SOLUTIONS}/{each.path}", each.data) for each in (solution, *companions))]
        written += [Material(f"lessons/{name}.md", lesson.encode())] if lesson else []
        aliases = set(filter(_DOTTED.fullmatch, self._aliases)) - {name}
        lists = {"aliases": aliases, "given": given, "inputs": inputs - given}
        settings = "".join(setting_of(key, values) for key, values in lists.items() if values or key == "given")
        return Imported(written, settings, self._packages(), [*self._remarks, *self._remarks_on_the_rest()])

    def _make_stub(self) -> Material:
        roles, text = self._roles, source_text(self._roles.solution.data)
        if roles.starter:
            stub, how = source_text(roles.starter.data), f"is your {roles.starter.path}"
        elif has_markers(text):
            stub, how = stub_from_markers(text, str(roles.folder / roles.solution.path)), "is made by its markers"
        else:
            stub, how = stub_from_signatures(text, roles.tested), "is made from its signatures and docstrings"
        if not roles.starter and ast.dump(ast.parse(stub)) == ast.dump(ast.parse(text)):
            raise UnusableInput(
                f"{roles.folder / roles.solution.path} holds no answer to take out. Put `# BEGIN SOLUTION` and "
                "`# END SOLUTION` around each, or name the solution with --module FILE."
            )
        self._remarks.append(f"The solution is your {roles.solution.path}. The stub {how}.")
        return Material((roles.starter or roles.solution).path, stub.encode())

    def _is_private(self, helper: Material) -> bool:
        roles = self._roles
        if matches(helper.path, self._give) or helper.name == "__init__.py":
            return False
        if helper.name.removesuffix(".py") in self._others:
            return True
        if usage.defined_in(helper) & (asked_by(self._stub) & roles.tested or asked_by(self._stub)):
            return True
        is_known = helper in self._known or roles.is_helper(helper)
        return not roles.is_other_work(helper) and (not is_known or is_called_solved(helper.name))

    def _is_lent(self, helper: Material) -> bool:
        """It is other work, or has functions that students write and no test asks for."""
        if helper in self._companions or matches(helper.path, self._give) or helper.name == "__init__.py":
            return False
        return self._is_other_work(helper) or has_the_work_of(helper, self._stub)

    def _is_other_work(self, helper: Material) -> bool:
        return self._roles.is_other_work(helper) and not matches(helper.path, self._give)

    def _without_companions(self, stub: Material) -> Material:
        """A stub that was made of the solution must not import what students have to do without."""
        roles, lines = self._roles, source_text(stub.data).split("\n")
        absent = {each for each in self._companions if each.name.removesuffix(".py") not in self._others}
        for node in reversed(usage.tree_of(stub).body) if absent and not roles.starter else ():
            modules = usage.modules_in([node], stub.path) if isinstance(node, ast.Import | ast.ImportFrom) else ()
            files = {roles.imports.resolve(roles.imports.as_imported(each), stub.path) for each in modules}
            if files & absent:
                del lines[node.lineno - 1 : node.end_lineno]
        return Material(stub.path, "\n".join(lines).encode()) if absent else stub

    def _place(self, source: Material, path: str) -> None:
        if path == f"{self._name}.py" and source not in self._roles.versions:
            raise UnusableInput(f"{source.path} is a helper, so the exercise needs another name than {self._name}.")
        if path in self._files or matches(path, reserved_paths(self._name)):
            return
        self._origins[path] = source
        self._files[path] = self._rewritten(source, path, self._renamed_in(source))
        self._place_imports(source, path)

    def _place_imports(self, source: Material, path: str) -> None:
        roles, renamed = self._roles, self._renamed_in(source)
        optional = _optional_modules(source, source == roles.solution)
        for module, file in roles.imports.of(source):
            if roles.is_the_students(module, file):
                # One that is loaded by its path may lie in a folder such as week-1.
                self._aliases.add(module if _DOTTED.fullmatch(module) else module.rpartition(".")[2])
            elif file:
                module = renamed.get(module, module)
                places = [".".join([*root.parts, module]) for root in roles.roots_for(path)]
                ending = "/__init__.py" if file.name == "__init__.py" else ".py"
                self._place(
                    file, file.path if usage.module_name(file.path) in places else module.replace(".", "/") + ending
                )
            elif "." not in module and module not in optional:
                self._foreign.add(module)

    def _renamed(self) -> dict[str, str]:
        """A student's other modules lie beside their answer, and nothing may be imported from solutions/."""
        moved = [each for each in self._roles.files if each.is_python and matches(each.path, [SOLUTIONS])]
        paths = (each.path for each in (*self._companions, *moved) if each not in self._roles.versions)
        names = (self._roles.imports.as_imported(usage.module_name(each)) for each in paths)
        return {each: each.rpartition(".")[2] for each in names}

    def _renamed_in(self, source: Material) -> dict[str, str]:
        """Tests find the other modules where they were, and so does the package that gathers them."""
        is_in_place = source.name == "__init__.py" and not matches(source.path, [SOLUTIONS])
        return {} if source in self._roles.tests or is_in_place else self._renamed()

    def _at_top(self, source: Material, path: str) -> Material:
        return self._rewritten(source, path, self._renamed())

    def _rewritten(self, source: Material, path: str, renamed: Mapping[str, str]) -> Material:
        """With what it finds from its own place put so that it finds the same from `path`."""
        before = source_text(source.data)
        lines, has_moved = before.split("\n"), PurePosixPath(path).parent != PurePosixPath(source.path).parent
        for node in ast.walk(usage.tree_of(source)):
            if isinstance(node, ast.ImportFrom):
                written = "." * node.level + (node.module or "")
                module = self._roles.imports.as_imported(usage.absolute(written, source.path))
                is_moved_name = all(f"{module}.{each.name}" in renamed for each in node.names)
                if has_moved or node.level > source.path.count("/") or module in renamed or is_moved_name:
                    start = f"from {renamed.get(module, module)} import" if module and not is_moved_name else "import"
                    pattern = rf"from\s*{re.escape(written)}\s*import"
                    lines[node.lineno - 1] = re.sub(pattern, start, lines[node.lineno - 1], count=1)
        text = "\n".join(lines)
        if source.path.count("/") == path.count("/") + 1:
            for climb, shorter in _CLIMBS:
                text = re.sub(climb, shorter, text)
        if text == before:
            return Material(path, source.data)
        return Material(path, re.sub(r"(?m)^(#.*coding[:=]\s*)[\w.-]+", r"\1utf-8", text, count=1).encode())

    def _lenient(self, file: Material) -> Material:
        """A package's __init__.py may gather the student's module, and others that only the tests will have.

        It is the same for each exercise that is made of that package, since they share it in a handout.
        """
        if file.name != "__init__.py":
            return file
        origin, lines = self._origins[file.path], source_text(file.data).split("\n")
        body = usage.tree_of(file).body
        gathering = [
            node
            for node in body
            if isinstance(node, ast.Import | ast.ImportFrom)
            and any(self._roles.imports.resolve(each, origin.path) for each in usage.modules_in([node], file.path))
        ]
        if gathering and any("__all__" in usage.bound_by(each) for each in body):  # Or `import *` would fail.
            lines += ["__all__ = [name for name in __all__ if name in globals()]", ""]
        for node in reversed(gathering):
            lines[node.lineno - 1 : node.end_lineno] = [
                "try:",
                f"    {ast.unparse(node)}",
                "except ImportError:",
                "    pass",
            ]
        return Material(file.path, "\n".join(lines).encode())

    def _packages_of_tests(self) -> Iterator[Material]:
        above = {f"{folder}/__init__.py" for each in self._roles.tests for folder in PurePosixPath(each.path).parents}
        return (each for each in self._roles.files if each.path in above)

    def _offered(self) -> Iterator[Material]:
        """Modules that nothing imports, but that students are meant to have."""
        lesson = decode(self._roles.lesson.data) if self._roles.lesson else ""
        tests = [*self._roles.tests, *self._roles.imports.conftests_of(self._roles.tests)]
        used = {*self._origins.values(), *self._companions, *self._roles.imports.reached_from(tests)}
        for each in self._roles.files:
            is_beside = "/" not in each.path.removeprefix(f"{SOLUTIONS}/")  # As the student's module will be.
            is_told = is_beside and each.name in lesson and self._roles.is_helper(each)
            is_told = is_told and each not in used and not self._is_other_work(each)
            if each.is_python and each not in self._roles.versions and (is_told or matches(each.path, self._give)):
                yield each

    def _place_data(self) -> None:
        roles = self._roles
        data = [each for each in roles.files if not each.is_python and not is_hidden(each)]
        by_code = usage.named([usage.tree_of(each) for each in (roles.solution, *self._files.values())], data).surely
        moves = {roles.solution.path: "", **{origin.path: path for path, origin in self._origins.items()}}
        # A test would find the solution's result there, whatever the student's code had saved.
        results = usage.written_in(ast.walk(usage.tree_of(roles.solution)))
        read = usage.named(usage.as_imported(roles.solution), data).surely
        saved = saved_by_path(roles.tests, roles.solution, data)
        stale = [each for each in data if (each.name in results or each.path in saved) and each.path not in read]
        for file in (each for each in data if each not in stale):
            is_wanted = file.path in by_code or matches(file.path, self._give)
            if not is_wanted and (file == roles.lesson or _PAPERWORK.fullmatch(file.name)):
                continue
            for path in self._places_of(file, moves):
                if path not in self._files and not matches(path, reserved_paths(self._name)):
                    self._files[path], self._origins[path] = Material(path, file.data), file
        for file in stale:  # The code may count on its folder.
            folder = PurePosixPath(file.path).parent
            if not any(PurePosixPath(each).is_relative_to(folder) for each in self._files):
                placeholder = Material(str(folder / "placeholder"), b"")
                self._files[placeholder.path] = placeholder

    def _places_of(self, file: Material, moves: Mapping[str, str]) -> Iterator[str]:
        """Its own, and the one where a module that has moved would look for it."""
        yield file.path
        for old, new in moves.items():
            before, after = PurePosixPath(old).parent, PurePosixPath(new).parent
            if before != after and PurePosixPath(file.path).is_relative_to(before):
                module = next(each for each in self._roles.files if each.path == old)
                if usage.named([usage.tree_of(module)], [file]).all or before.name == SOLUTIONS:
                    yield str(after / PurePosixPath(file.path).relative_to(before))

    def _lesson(self, stub: Material) -> str:
        if not (lesson := self._roles.lesson):
            return ""
        text = decode(lesson.data).replace("\r\n", "\n")
        if is_copy_of(text, source_text(self._roles.solution.data), source_text(stub.data)):
            self._remarks.append(f"{lesson.path} holds much of the solution, so it is not the lesson.")
            return ""
        self._remarks.append(f"The lesson is your {lesson.path}.")
        return text

    def _packages(self) -> list[str]:
        """Those that the code imports, each as the folder's own requirements.txt has it."""
        local = {part for each in self._roles.files for part in usage.module_name(each.path).split(".")}
        local |= {each.partition(".")[0] for each in (*self._aliases, self._name, self._roles.folder.resolve().name)}
        modules = self._foreign - _ALWAYS_THERE - sys.stdlib_module_names
        wanted = {packages.distribution_of(each) for each in modules if each not in local or packages.is_library(each)}
        pinned = {}
        for file in (each for each in self._roles.files if each.name == "requirements.txt"):
            for line in decode(file.data).splitlines():
                with suppress(ValueError):
                    package = packages.checked(line.partition(" #")[0])
                    pinned[packages.name_of(package)] = package
        chosen = []
        for name in sorted(wanted):
            pin = pinned.get(name, name)
            if pin != name and any(packages.unmet([pin])) and not any(packages.unmet([name])):
                self._remarks.append(
                    f"requirements.txt asks for {pin}, and another version is installed. Any is taken."
                )
                pin = name
            with suppress(ValueError):
                chosen.append(packages.checked(pin))
        return chosen

    def _remarks_on_the_rest(self) -> Iterator[str]:
        roles = self._roles
        if roles.rivals:
            yield (
                f"The tests also use {listed(roles.rivals, 20)}. If students write one of those instead, or as well, "
                "add the exercise anew, with --module for each file that they write."
            )
        for each in (*self._companions, *self._lent):
            if each.name.removesuffix(".py") not in self._others:
                use = "When it is graded, their code imports yours" if each in self._lent else "They must do without"
                yield (
                    f"The solution imports {each.path}, which looks like an answer, so students do not get it. {use}. "
                    f"If they write it too, add this anew with a --module for each. To share it: --give {each.path}"
                )
        used = {*self._origins.values(), *self._companions, roles.solution, roles.starter, roles.lesson}
        if unused := [each.path for each in roles.files if each not in used and each.data.strip()]:
            yield f"Not copied, since this exercise does not use them: {listed(unused, 20)}"


def _optional_modules(source: Material, is_all_run: bool) -> set[str]:
    """Those that it does without, or imports only as a script, or in a function that evidently nobody calls here."""
    tree = usage.tree_of(source)
    blocks = [each.body for each in ast.walk(tree) if isinstance(each, ast.Try) and each.handlers]
    blocks += [[each] for each in tree.body if usage.is_main_block(each)]
    optional = [each for block in blocks for each in usage.modules_in(block, source.path)]
    functions = [] if is_all_run else [each for each in ast.walk(tree) if isinstance(each, usage.Function)]
    optional += [each for each in usage.modules_in(functions, source.path) if not packages.is_library(each)]
    every = list(usage.modules_in([tree], source.path))
    return {each for each in optional if optional.count(each) >= every.count(each)}


def setting_of(key: str, values: set[str]) -> str:
    return f"{key} = {json.dumps(sorted(values), ensure_ascii=False, indent=4 if len(values) > 3 else None)}\n"
