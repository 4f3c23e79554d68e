"""Hot loops: compiled by Numba, and spread over the cores by plain threads.

Numba's own parallel mode is left alone, since its thread pools do not all survive a fork or a
call from two threads at once, and scikit-learn and Dask do both.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ContextDecorator
from functools import cached_property
from itertools import islice, pairwise
from threading import Lock
from typing import Any, TypeVar, cast

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_ROWS_WORTH_A_THREAD = 16_384  # fewer take less time than starting a thread does
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: _Function) -> _Function:
    """Compile `function` on its first call, and keep the result on disk where that is allowed.

    Give a kernel its scratch arrays, and write its loops out: each NumPy function that it calls is
    compiled too, which the first job after an install has to wait for.
    """
    import numba

    try:
        return cast(_Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # a read-only install with no home folder has nowhere to cache
        return cast(_Function, numba.njit(**_OPTIONS)(function))


def inner(function: _Function) -> _Function:
    """Mark a function that only kernels call, and that is compiled as part of them."""
    from numba.extending import register_jitable

    return register_jitable(**_OPTIONS)(function)


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _OneBlasThread(ContextDecorator):
    """Holds BLAS to one thread while any caller is inside.

    Its threads spin as they wait for each other. Beside ours, or on a busy machine, that made
    many small products ten times slower.
    """

    def __init__(self) -> None:
        self._lock, self._inside = Lock(), 0

    @cached_property
    def _libraries(self) -> Any:
        from threadpoolctl import ThreadpoolController

        return ThreadpoolController().select(user_api="blas")

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._limits = self._libraries.limit(limits=1)
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._limits.restore_original_limits()


one_blas_thread = _OneBlasThread()


def map_in_threads(work: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
    """`work` on every item, on all cores, with the results in order."""
    return list(stream_in_threads(work, items))


def in_threads(work: Callable[[slice], _Result], rows: int) -> list[_Result]:
    """`work` on consecutive slices of `rows` rows: one slice per core, if there are enough rows."""
    pieces = max(1, min(cores(), rows // _ROWS_WORTH_A_THREAD))
    edges = [rows * piece // pieces for piece in range(pieces + 1)]
    return map_in_threads(work, (slice(*ends) for ends in pairwise(edges)))


def stream_in_threads(
    work: Callable[[_Item], _Result], items: Iterable[_Item]
) -> Iterator[_Result]:
    """`work` on every item, in order, drawing items only as cores come free."""
    items = iter(items)
    first = list(islice(items, 2))
    if len(first) < 2:
        yield from map(work, first)
        return
    with one_blas_thread, ThreadPoolExecutor(cores()) as pool:
        running = deque(pool.submit(work, first.pop(0)) for _ in range(2))
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > cores():
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
