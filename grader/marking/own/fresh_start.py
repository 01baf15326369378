"""A suite is loaded once, but each test must find it as it was then, or one student's run would change the next's."""

from copy import deepcopy
from types import ModuleType
from typing import Any

import pytest

_Copies = dict[int, Any]  # deepcopy's memo: what was one object under two names stays one.
_CASE = pytest.StashKey[dict[str, object]]()


def add_fresh_start(module: ModuleType) -> None:
    """Gives the suite a fixture that runs before all others. Tests then only ever get copies of its data."""

    @pytest.fixture(autouse=True, scope="session")
    def fresh_start(request: pytest.FixtureRequest) -> None:
        copies: _Copies = {}
        loaded.restore(copies)
        _renew(request._pyfuncitem, copies)

    vars(module)["_0_fresh_start"] = fresh_start  # Fixtures of one scope run in the order of their names.
    loaded = _Variables(module)
    loaded.restore({})  # What cannot be copied is refused now, and not in the middle of grading.


class _Variables:
    """Those of a module and of its classes."""

    def __init__(self, module: ModuleType) -> None:
        self._suite = module.__name__
        classes = [each for each in vars(module).values() if type(each) is type and each.__module__ == self._suite]
        self._originals = [(owner, dict(vars(owner))) for owner in (module, *classes)]

    def restore(self, copies: _Copies) -> None:
        for owner, originals in self._originals:
            for name in vars(owner).keys() - originals.keys():
                delattr(owner, name)
            for name, value in originals.items():
                if hasattr(value, "cache_clear") and value.__module__ == self._suite:
                    value.cache_clear()
                elif not name.startswith("__"):
                    setattr(owner, name, _copy(name, value, copies))


def _renew(item: pytest.Function, copies: _Copies) -> None:
    """pytest keeps a test's parameters and its `self`, since it runs each test only once."""
    if hasattr(item, "callspec"):
        case = item.stash.setdefault(_CASE, dict(item.callspec.params))
        item.callspec.params.update({name: _copy(name, value, copies) for name, value in case.items()})
    if item.instance is not None:
        del item._instance
        item.obj = getattr(item.instance, item.originalname)


def _copy(name: str, value: Any, copies: _Copies) -> Any:
    is_code = callable(value) or hasattr(value, "__get__") or isinstance(value, ModuleType)
    if is_code or type(value).__module__.startswith("grader."):  # Ours never change, and results are cached by them.
        return value
    try:
        return deepcopy(value, copies)
    except TypeError as error:
        raise ValueError(
            f"each test gets its own copy of {name}, but a {type(value).__name__} cannot be copied. "
            "Make it a list, or move it into a fixture."
        ) from error
