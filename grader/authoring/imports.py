"""Which file each import in an instructor's existing folder finds. Nothing is run to find out."""

import ast
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

from grader.authoring.subjects import (
    stem_of,
)
from grader.authoring.versions import is_called_solved
from grader.curriculum import usage
from grader.curriculum.materials import CONFTEST, Material
from grader.curriculum.sharing import has_tests

_BY_PATH = re.compile(rb"spec_from_file_location|SourceFileLoader")


class Imports:
    def __init__(self, folder: Path, sources: Sequence[Material]) -> None:
        self._folder, self._sources = folder, sources

    def resolve(self, module: str, importer: str) -> Material | None:
        """The file that an import finds: as pytest would, or else wherever the folder's own settings may point."""
        by_name = self._by_name
        if module in self._folders_imported:  # It means that folder, and not the module of the same name inside.
            by_name = {name: each for name, each in by_name.items() if name.split(".")[-2:] != [module, module]}
        for root in PurePosixPath(importer).parents:
            if found := by_name.get(".".join([*root.parts, module])):
                return found
        first, _, rest = module.partition(".")
        if first == self._folder.resolve().name and rest in by_name:
            return by_name[rest]
        further = [each for name, each in by_name.items() if name.endswith(f".{module}")]
        if first in sys.stdlib_module_names or not further:
            return None
        return min(further, key=lambda each: (is_hidden(each), not is_called_solved(each.path), len(each.path)))

    def of(self, source: Material) -> Iterator[tuple[str, Material | None]]:
        """A test may name a module in text, for `patch` or for a helper that imports it, or load it by its path."""
        tree = self._as_run(source)
        texts = (each.value for each in ast.walk(tree) if isinstance(each, ast.Constant) and is_among_tests(source))
        named = [each for each in texts if each in self._by_name and ("." in str(each) or each in self.subjects)]
        nodes = [tree, *(ast.Import([ast.alias(str(each))]) for each in named)]
        for module in dict.fromkeys(map(self.as_imported, usage.modules_in(nodes, source.path))):
            yield module, self.resolve(module, source.path)
        for file in self._loaded_by_path(source):
            yield usage.module_name(file.path), file

    def as_imported(self, module: str) -> str:
        """A package that lies in a folder such as src/ may be on the path, and imported without that."""
        return next((module[len(root) :] for root, name in self._roots if f"{module}.".startswith(root + name)), module)

    def reached_from(self, sources: Iterable[Material]) -> list[Material]:
        found = list(sources)
        for source in found:
            found += dict.fromkeys(file for _, file in self.of(source) if file and file not in found)
        return found

    def conftests_of(self, tests: Iterable[Material]) -> list[Material]:
        above = {str(folder / CONFTEST) for each in tests for folder in PurePosixPath(each.path).parents}
        return [each for each in self._sources if each.path in above]

    @cached_property
    def subjects(self) -> set[str]:
        """The names of the modules that have a file of tests."""
        return {subject_of(each) for each in self._sources if has_tests(each)}

    def _as_run(self, source: Material) -> ast.Module:
        """The modules in a package's `__all__` are loaded only by `import *`, or by its own `__getattr__`."""
        tree = usage.tree_of(source)
        if (
            source.name != "__init__.py"
            or stem_of(source) in self._starred
            or "__getattr__" in usage.defined_in(source)
        ):
            return tree
        return ast.Module([each for each in tree.body if "__all__" not in usage.bound_by(each)], [])

    def _loaded_by_path(self, source: Material) -> list[Material]:
        """Of the files that have a name in its text, those of whose folders it names the most."""
        if not (is_among_tests(source) and _BY_PATH.search(source.data)):
            return []
        texts = (each.value for each in ast.walk(usage.tree_of(source)) if isinstance(each, ast.Constant))
        parts = {part for each in texts if isinstance(each, str) for part in re.split(r"[/\\]", each)}
        parts.update(source.path.split("/")[:-1])
        named = [each for each in self._sources if each.name in parts and not has_tests(each)]
        unnamed = {each: len(set(each.path.split("/")) - parts) for each in named}
        return [each for each in named if unnamed[each] == min(unnamed[it] for it in named if it.name == each.name)]

    @cached_property
    def _starred(self) -> set[str]:
        return {module.rpartition(".")[2] for module, line in self._import_lines if "*" in line.names}

    @cached_property
    def _by_name(self) -> dict[str, Material]:
        return {usage.module_name(each.path): each for each in self._sources}

    @cached_property
    def _import_lines(self) -> list[tuple[str, usage.ImportLine]]:
        """Of the whole folder, each with its module's absolute name."""
        lines = ((line, each) for each in self._sources for line in usage.imports_in([usage.tree_of(each)]))
        return [(usage.absolute(line.module, each.path), line) for line, each in lines]

    @cached_property
    def _folders_imported(self) -> set[str]:
        return {part for module, _ in self._import_lines for part in module.split(".")[:-1]}

    @cached_property
    def _roots(self) -> list[tuple[str, str]]:
        """The folder and the name of each package that the tests import so, both with a dot at the end."""
        lines = usage.imports_in(usage.tree_of(each) for each in self._sources if is_among_tests(each))
        names = {each.module.partition(".")[0] for each in lines} - self._by_name.keys()
        packages = (name.rpartition(".") for name, each in self._by_name.items() if each.name == "__init__.py")
        return [(f"{root}.", f"{name}.") for root, _, name in packages if name in names]


def subject_of(test: Material) -> str:
    return re.sub(r"^tests?_?|_tests?$", "", stem_of(test))


def is_hidden(file: Material) -> bool:
    return "/." in f"/{file.path}"


def is_among_tests(source: Material) -> bool:
    return source.is_test_module or source.name == CONFTEST or re.search(r"(?:^|/)tests?/", source.path) is not None
