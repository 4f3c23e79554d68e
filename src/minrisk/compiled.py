"""Hot loops: compiled by Numba, and spread over the cores by plain threads.

Numba's own parallel mode is left alone, since its thread pools do not all survive a fork or a
call from two threads at once, and scikit-learn and Dask do both.
"""

import math
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ContextDecorator, suppress
from functools import cache, cached_property
from itertools import chain, islice, pairwise, product
from pathlib import Path
from threading import Lock, local
from typing import Any, TypeVar, cast

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_ROWS_WORTH_A_THREAD = 16_384  # fewer take less time than starting a thread does
_GROUPS, _OWN_GROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
_QUOTA_FILES = {"": ["cpu.max"], "cpu": ["cpu.cfs_quota_us", "cpu.cfs_period_us"]}  # versions 2, 1
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_OPTIONS["_nrt"] = False  # with no references to count, a kernel compiles and is called sooner
_thread = local()  # has `is_worker` in the threads that `stream_in_threads` starts


def kernel(function: _Function, allocates: bool = False) -> _Function:
    """Compile `function` on its first call, and keep the result on disk where that is allowed.

    Unless it `allocates`, give it its scratch arrays. Write its loops out: each NumPy function
    that it calls is compiled too, which the first job after an install has to wait for.
    """
    import numba

    options: dict[str, Any] = _OPTIONS | {"_nrt": allocates}
    try:
        compiled: Any = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # a read-only install with no home folder has nowhere to cache
        return cast(_Function, numba.njit(**options)(function))
    if hasattr(compiled, "_cache"):  # not under NUMBA_DISABLE_JIT
        compiled._cache = _ForgivingCache(compiled._cache)
    return cast(_Function, compiled)


class _ForgivingCache:
    """Numba's cache, where a damaged or unwritable file only means compiling again.

    Numba 0.68 lets any exception out of unpickling one; tests/test_workarounds.py shows when this
    can go.
    """

    def __init__(self, cache: Any) -> None:
        self._cache = cache

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cache, name)

    def load_overload(self, *key: Any) -> Any:
        try:
            return self._cache.load_overload(*key)
        except Exception:
            with suppress(OSError):
                self._cache.flush()  # an empty index, so that the new result can be kept
            return None

    def save_overload(self, *result: Any) -> None:
        with suppress(Exception):
            self._cache.save_overload(*result)


def inner(function: _Function) -> _Function:
    """Mark a function that only kernels call, and that is compiled as part of them."""
    from numba.extending import register_jitable

    return register_jitable(**_OPTIONS)(function)


def release_memory() -> None:
    """Hand freed arrays back to the system. glibc keeps them, where Polars cannot use them."""
    if sys.platform == "linux":
        import ctypes

        with suppress(AttributeError):  # musl has no such call, and keeps nothing
            ctypes.CDLL(None).malloc_trim(0)


def cores() -> int:
    """How many cores this process may use: those it may run on, within any quota.

    joblib and Dask tell each worker its share through the variables that OpenMP and Numba read.
    One of our own worker threads has one core, since its fellows have the others.
    """
    if _is_worker():
        return 1
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    shares = (os.environ.get(name, "") for name in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"))
    limits = [int(share) for share in shares if share.isdecimal() and int(share)]
    return min([allowed or 1, *limits, *_quotas()])


def _is_worker() -> bool:
    return hasattr(_thread, "is_worker")


def _become_worker() -> None:
    _thread.is_worker = True


@cache
def _quotas() -> list[int]:
    """The cores' worth of time that Linux allows this process's control group, and each above it.

    `joblib.cpu_count` reads only the top group, and takes longer to import than a small job runs.
    """
    folders = {Path("/")}
    with suppress(OSError):
        for line in _OWN_GROUPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                folders |= {Path(path), *Path(path).parents}
    quotas = []
    for folder, (mount, names) in product(folders, _QUOTA_FILES.items()):
        with suppress(OSError, ValueError):  # no such file, or a quota of `max`
            files = (_GROUPS / mount / folder.relative_to("/") / name for name in names)
            quota, period = map(int, " ".join(file.read_text() for file in files).split())
            quotas.append(math.ceil(quota / period))
    return [quota for quota in quotas if quota > 0]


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


def start_in_threads(
    work: Callable[[_Item], _Result], items: Iterable[_Item], at_once: int = sys.maxsize
) -> Callable[[], list[_Result]]:
    """Start `work` on every item, on the cores that the caller leaves free.

    What is returned gives the results. It works on the items that no thread has begun.
    """
    if at_once == 1 or cores() == 1:
        return lambda: [*map(work, items)]
    pool = ThreadPoolExecutor(min(cores(), at_once) - 1, initializer=_become_worker)
    queued = [(pool.submit(work, item), item) for item in items]
    pool.shutdown(wait=False)

    def finish() -> list[_Result]:
        with one_blas_thread:
            own = {future: work(item) for future, item in reversed(queued) if future.cancel()}
            return [own[future] if future in own else future.result() for future, _ in queued]

    return finish


def in_threads(work: Callable[[slice], _Result], rows: int) -> list[_Result]:
    """`work` on consecutive slices of `rows` rows: one slice per core, if there are enough rows."""
    pieces = max(1, min(cores(), rows // _ROWS_WORTH_A_THREAD))
    edges = [rows * piece // pieces for piece in range(pieces + 1)]
    return map_in_threads(work, (slice(*ends) for ends in pairwise(edges)))


def stream_in_threads(
    work: Callable[[_Item], _Result], items: Iterable[_Item], at_once: int = sys.maxsize
) -> Iterator[_Result]:
    """`work` on every item, in order, drawing items only as cores come free.

    Memory may allow only so many `at_once`. Work that calls this again stays in its own thread,
    but work that runs alone is free to use every core.
    """
    items, workers = iter(items), min(cores(), at_once)
    first = [] if _is_worker() or at_once < 2 else list(islice(items, 2))
    if len(first) < 2:
        yield from map(work, chain(first, items))
        return
    with one_blas_thread, ThreadPoolExecutor(workers, initializer=_become_worker) as pool:
        running = deque(pool.submit(work, first.pop(0)) for _ in range(2))
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
