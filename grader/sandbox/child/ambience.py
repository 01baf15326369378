"""The global generators and modes of libraries, which both ends keep in step. Each crosses only when it has changed."""

import ctypes
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

from . import arrays, kinds, tensors
from .kinds import checked, frozen, require

_HEADER, _TWISTER_BYTES = object.__basicsize__, 624 * 4
_ON_ERRORS = ("ignore", "warn", "raise")
_TORCH_GENERATOR = tensors.KINDS["torch", "Generator"]


class _Setting(NamedTuple):
    """Each function takes the module."""

    module: str
    state: Callable[[Any], Any]  # Only to compare, which every message does.
    parts: Callable[[Any], Sequence[Any]]
    adopt: Callable[[Any, list[Any]], object]
    at_first: Callable[[Any], Sequence[Any]] | None = None  # The parts with which the learner's process begins.


@cache
def _bytes_of_size(size: int) -> type[ctypes.Array[ctypes.c_char]]:
    return ctypes.c_char * size


def _memory_of(value: object) -> bytes:
    """Past its count of references. A Mersenne Twister lies there whole, and to ask for it would double a call."""
    return _bytes_of_size(type(value).__basicsize__ - _HEADER).from_address(id(value) + _HEADER).raw


def _python_generator(random: Any) -> Any:
    return random.getstate.__self__


def _numpy_state(random: Any) -> Any:
    generator = random.mtrand._rand
    bits = _memory_of(generator._bit_generator)
    return (_memory_of(generator), bits) if len(bits) > _TWISTER_BYTES else frozen(_numpy_parts(generator))


def _numpy_parts(generator: Any) -> tuple[Any, ...]:
    """The key goes as bytes: in WebAssembly, so large an array would count as the learner's work."""
    state = generator.get_state(legacy=False)
    if state["bit_generator"] == "MT19937":
        return kinds.Bytes(state["state"]["key"].tobytes()), state["state"]["pos"], state["has_gauss"], state["gauss"]
    return (arrays.state_parts(state),)


def _set_numpy_state(random: Any, parts: list[Any]) -> None:
    if len(parts) == 1:
        random.mtrand._rand.set_state(arrays.state_from(parts[0]))
        return
    key, place, has_spare, spare = checked(parts, (bytearray, int, int, float))
    require(len(key) == _TWISTER_BYTES and 0 <= place <= _TWISTER_BYTES // 4)
    twister = {"key": memoryview(key).cast("I").tolist(), "pos": place}
    state = {"bit_generator": "MT19937", "state": twister, "has_gauss": has_spare, "gauss": spare}
    random.mtrand._rand.set_state(state)


def _on_errors(numpy: Any) -> list[str]:
    return [mode if mode in _ON_ERRORS else "warn" for mode in numpy.geterr().values()]


def _set_on_errors(numpy: Any, modes: list[str]) -> None:
    require(all(mode in _ON_ERRORS for mode in modes))
    numpy.seterr(None, *modes)


def _set_torch_generator(torch: Any, parts: list[Any]) -> None:
    assert _TORCH_GENERATOR.fill
    _TORCH_GENERATOR.fill(torch.default_generator, parts)


def _torch_modes(torch: Any) -> list[Any]:
    return [torch.is_grad_enabled(), str(torch.get_default_dtype())]  # As text: the other end may not have PyTorch.


def _set_torch_modes(torch: Any, modes: list[Any]) -> None:
    torch.set_grad_enabled(modes[0])
    torch.set_default_dtype(tensors.dtype_named(modes[1]))


_SETTINGS = (
    _Setting(
        "random",
        lambda random: (_memory_of(generator := _python_generator(random)), generator.gauss_next),
        lambda random: kinds.RANDOM.parts(_python_generator(random)),
        lambda random, parts: _python_generator(random).setstate(
            kinds.random_state(*checked(parts, kinds.RANDOM.types))
        ),
        lambda random: kinds.RANDOM.parts(random.Random(0)),
    ),
    _Setting(
        "numpy.random",
        _numpy_state,
        lambda random: _numpy_parts(random.mtrand._rand),
        _set_numpy_state,
        lambda random: _numpy_parts(random.RandomState(0)),
    ),
    _Setting(
        "torch",
        lambda torch: torch.default_generator.get_state().numpy().tobytes(),
        lambda torch: _TORCH_GENERATOR.parts(torch.default_generator),
        _set_torch_generator,
    ),
    _Setting("numpy", lambda numpy: numpy.geterr(), _on_errors, _set_on_errors),
    _Setting("torch", _torch_modes, _torch_modes, _set_torch_modes),
)


class Ambience:
    def __init__(self, other_is_new: bool = False) -> None:
        self._shared: dict[int, Any] = {}
        self._other_is_new = other_is_new

    def begin(self) -> None:
        """From here on, only what changes is news."""
        for number, setting in enumerate(_SETTINGS):
            if library := sys.modules.get(setting.module):
                self._shared[number] = setting.state(library)

    def news(self) -> tuple[Any, ...]:
        news = []
        for number, (module, state, parts, _, at_first) in enumerate(_SETTINGS):
            if (library := sys.modules.get(module)) and (now := state(library)) != self._shared.get(number):
                may_be_known = self._other_is_new and number not in self._shared
                self._shared[number], told = now, tuple(parts(library))
                if not (may_be_known and at_first and frozen(told) == frozen(tuple(at_first(library)))):
                    news.append((number, *told))
        return tuple(news)

    def adopt(self, news: Iterable[Any]) -> None:
        for number, *parts in news:
            setting = _SETTINGS[number]
            self._shared[number] = None
            if library := sys.modules.get(setting.module):
                setting.adopt(library, parts)
                self._shared[number] = setting.state(library)
