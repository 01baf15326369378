"""So that a suite which draws without a seed still gives every student the same test."""

import sys
from collections.abc import Collection
from dataclasses import dataclass
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType

from grader.sandbox import SEEDED_BY, seed_library


def make_repeatable(words: Collection[str]) -> None:
    """`words` are in the suite's text."""
    if "hypothesis" in words and find_spec("hypothesis"):
        hypothesis = import_module("hypothesis")
        slow = [hypothesis.HealthCheck.too_slow]
        # The last phase runs a failed test hundreds of times more, for words that no student is shown.
        phases = [each for each in hypothesis.Phase if each.name != "explain"]
        hypothesis.settings.register_profile(
            "gdgrade", derandomize=True, deadline=None, suppress_health_check=slow, phases=phases
        )
        hypothesis.settings.load_profile("gdgrade")
    for name in SEEDED_BY:
        if not seed_library(name, "suite") and _SeedOnImport(name) not in sys.meta_path:
            sys.meta_path.insert(0, _SeedOnImport(name))


@dataclass
class _SeedOnImport(Loader):
    """Any library may import it on the suite's behalf, at any time."""

    _name: str

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != self._name:
            return None
        sys.meta_path.remove(self)
        try:
            spec = find_spec(name)
        finally:
            sys.meta_path.insert(0, self)
        return spec and ModuleSpec(name, self, origin=spec.origin)

    def exec_module(self, module: ModuleType) -> None:
        sys.meta_path.remove(self)
        del sys.modules[self._name]
        import_module(self._name)
        seed_library(self._name, "suite")
