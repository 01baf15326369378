"""Calls on their way to a worker. What many of them share, such as an exercise's data, travels only once."""

import io
import pickle
import threading
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any
from uuid import uuid4

_KEPT = 32  # A course's assignments each have some.
_received: dict[str, "Shared"] = {}  # In a worker, by token, the oldest first.
_lock = threading.RLock()


class Shared:
    """Of a value that never changes, and is in many calls."""

    @cached_property
    def token(self) -> str:
        return uuid4().hex


class NotReceived(Exception):
    """This worker needs the call's shared values too."""


def pack(call: Callable[[], object]) -> tuple[bytes, dict[str, Shared]]:
    """The call without its shared values, and those by their tokens."""
    packed, shared = io.BytesIO(), {}

    def by_token(value: Shared) -> tuple[Any, ...]:
        shared[value.token] = value
        return _value_of, (value.token,)

    pickler = pickle.Pickler(packed)
    pickler.dispatch_table = dict.fromkeys(Shared.__subclasses__(), by_token)
    pickler.dump(call)
    return packed.getvalue(), shared


def unpack(packed: bytes, shared: Mapping[str, bytes]) -> Callable[[], Any]:
    """`shared` are pickled, and need hold only those that this process has not seen."""
    with _lock:
        _received.update({token: pickle.loads(each) for token, each in shared.items() if token not in _received})
        call: Callable[[], Any] = pickle.loads(packed)
        for token in list(_received)[:-_KEPT]:
            del _received[token]
    return call


def _value_of(token: str) -> Shared:
    if token not in _received:
        raise NotReceived
    return _received[token]
