"""A suite is loaded once, but each test must find it as it was then, or one student's run would change the next's."""

from copy import deepcopy
from types import ModuleType
from typing import Any

import pytest

_CASE = pytest.StashKey[dict[str, object]]()


def add_fresh_start(module: ModuleType) -> None:
    """Gives the suite a fixture that runs before all others. Tests then only ever get copies of its data."""
    classes = [each for each in vars(module).values() if type(each) is type and each.__module__ == module.__name__]

    def restore() -> None:
        for owner, loaded in originals:
            _restore(owner, loaded, module.__name__)

    @pytest.fixture(autouse=True, scope="session")
    def fresh_start(request: pytest.FixtureRequest) -> None:
        restore()
        _renew(request._pyfuncitem)

    vars(module)["_0_fresh_start"] = fresh_start  # Fixtures of one scope run in the order of their names.
    originals = [(owner, dict(vars(owner))) for owner in (module, *classes)]
    restore()  # What cannot be copied is refused now, and not in the middle of grading.


def _restore(owner: object, loaded: dict[str, Any], suite: str) -> None:
    for name in vars(owner).keys() - loaded.keys():
        delattr(owner, name)
    for name, value in loaded.items():
        if hasattr(value, "cache_clear") and value.__module__ == suite:
            value.cache_clear()
        elif not name.startswith("__"):
            setattr(owner, name, _copy(name, value))


def _renew(item: pytest.Function) -> None:
    """pytest keeps a test's parameters and its `self`, since it runs each test only once."""
    if hasattr(item, "callspec"):
        case = item.stash.setdefault(_CASE, dict(item.callspec.params))
        item.callspec.params.update({name: _copy(name, value) for name, value in case.items()})
    if item.instance is not None:
        del item._instance
        item.obj = getattr(item.instance, item.originalname)


def _copy(name: str, value: Any) -> Any:
    is_code = callable(value) or hasattr(value, "__get__") or isinstance(value, ModuleType)
    if is_code or type(value).__module__.startswith("grader."):  # Ours never change, and results are cached by them.
        return value
    try:
        return deepcopy(value)
    except TypeError as error:
        raise ValueError(
            f"each test gets its own copy of {name}, but a {type(value).__name__} cannot be copied. "
            "Make it a list, or move it into a fixture."
        ) from error
