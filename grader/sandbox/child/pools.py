"""Pools of processes, for code that may start none. Each job runs at once, on copies, as it would there."""

import importlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from concurrent.futures import Future

_Function = Callable[..., Any]


def replace_for(source: str) -> None:
    """Only if it may use one, since these libraries are slow to import."""
    if "ProcessPoolExecutor" in source:
        futures = importlib.import_module("concurrent.futures")
        vars(futures)["ProcessPoolExecutor"] = type("ProcessPoolExecutor", (_Executor, futures.Executor), {})
    if "multiprocessing" in source:
        library: Any = importlib.import_module("multiprocessing")
        library.Pool = library.context.BaseContext.Pool = _Pool


def _done(function: _Function, arguments: Iterable[Any], keywords: dict[str, Any]) -> "Future[Any]":
    import pickle
    from concurrent.futures import Future

    future: Future[Any] = Future()
    try:
        function, arguments, keywords = pickle.loads(pickle.dumps((function, arguments, keywords)))
        future.set_result(pickle.loads(pickle.dumps(function(*arguments, **keywords))))
    except MemoryError:
        raise
    except Exception as error:
        future.set_exception(error)
    return future


class _Executor:
    def __init__(
        self,
        max_workers: int | None = None,
        mp_context: Any = None,
        initializer: Any = None,
        initargs: Any = (),
        **_: Any,
    ) -> None:
        _start(max_workers, initializer, initargs)

    def submit(self, function: _Function, /, *arguments: Any, **keywords: Any) -> "Future[Any]":
        return _done(function, arguments, keywords)


class _Pool:
    def __init__(
        self, processes: int | None = None, initializer: Any = None, initargs: Any = (), maxtasksperchild: Any = None
    ) -> None:
        _start(processes, initializer, initargs)

    def apply(self, func: _Function, args: Iterable[Any] = (), kwds: dict[str, Any] | None = None) -> Any:
        return _done(func, args, kwds or {}).result()

    def starmap(self, func: _Function, iterable: Iterable[Any], chunksize: int | None = None) -> list[Any]:
        return [self.apply(func, tuple(each)) for each in iterable]

    def map(self, func: _Function, iterable: Iterable[Any], chunksize: int | None = None) -> list[Any]:
        return self.starmap(func, zip(iterable))

    def imap(self, func: _Function, iterable: Iterable[Any], chunksize: int = 1) -> Iterator[Any]:
        return iter(self.map(func, iterable))

    imap_unordered = imap

    def __getattr__(self, name: str) -> _Function:
        if name not in ("apply_async", "map_async", "starmap_async"):
            raise AttributeError(f"'Pool' object has no attribute {name!r}")
        return partial(_as_if_later, getattr(self, name.removesuffix("_async")))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Nothing is left running."""

    close = join = terminate = __exit__


def _start(workers: int | None, initializer: _Function | None, arguments: Iterable[Any]) -> None:
    if workers is not None and workers < 1:
        raise ValueError("Number of processes must be at least 1")
    if initializer:
        initializer(*arguments)


def _as_if_later(
    work: _Function, *arguments: Any, callback: Any = None, error_callback: Any = None, **keywords: Any
) -> Any:
    from concurrent.futures import Future

    future: Future[Any] = Future()
    try:
        future.set_result(work(*arguments, **keywords))
    except Exception as error:
        future.set_exception(error)
    if told := error_callback if future.exception() else callback:
        told(future.exception() or future.result())
    return SimpleNamespace(
        get=future.result, wait=lambda timeout=None: None, ready=future.done, successful=lambda: not future.exception()
    )
