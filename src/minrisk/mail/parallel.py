"""Bulk work in batches, spread over the processor's cores."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    Item = TypeVar("Item")
    Result = TypeVar("Result")

_BATCH_ITEMS = 5_000
_BATCH_BYTES = 50_000_000
_LEAST_SHARE = 100  # fewer items do not repay a fork
_MOST_WORKERS = 4


def batches(items: Iterable[Item], size: Callable[[Item], int]) -> Iterator[list[Item]]:
    """Lists of items that are long enough to spread, and small enough to hold in memory."""
    batch, total = [], 0
    for item in items:
        batch.append(item)
        total += size(item)
        if len(batch) == _BATCH_ITEMS or total >= _BATCH_BYTES:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def spread(work: Callable[[Sequence[Item]], list[Result]], items: Sequence[Item]) -> list[Result]:
    """`work(items)`, where `work` gives one result for each item and changes nothing."""
    shares = in_shares(work, items)
    return [shares[i % len(shares)][i // len(shares)] for i in range(len(items))]


def in_shares(work: Callable[[Sequence[Item]], Result], items: Sequence[Item]) -> list[Result]:
    """Deal the items out, and return what `work`, which changes nothing, makes of each share.

    Forked workers inherit their input, and end by themselves if this process is killed; a pool
    from `multiprocessing` would pickle the former and could not promise the latter. `work`
    must not use an SQLite connection that it inherits; a worker exits without closing any.
    """
    workers = min(len(items) // _LEAST_SHARE, _MOST_WORKERS)
    if workers < 2 or (workers := min(workers, _usable_cores())) < 2:
        return [work(items)]
    with ExitStack() as cleanup:
        pending = [_start(work, items[i::workers], cleanup) for i in range(1, workers)]
        return [work(items[::workers]), *(finish() for finish in pending)]


def _usable_cores() -> int:
    """1 unless forking is known to be safe, as on Linux in a process with a single thread."""
    try:
        return len(os.sched_getaffinity(0)) if len(os.listdir("/proc/self/task")) == 1 else 1
    except (AttributeError, OSError):
        return 1


def _start(
    work: Callable[[Sequence[Item]], Result], items: Sequence[Item], cleanup: ExitStack
) -> Callable[[], Result]:
    """Fork a worker, and return the function that waits for its result."""
    import pickle

    read_end, write_end = os.pipe()
    pipe = cleanup.enter_context(open(read_end, "rb"))  # noqa: SIM115
    with open(write_end, "wb") as answer:
        try:
            worker = os.fork()
        except OSError:
            return lambda: work(items)
        if worker == 0:
            try:
                pipe.close()
                pickle.dump(work(items), answer)
                answer.flush()
            finally:
                os._exit(0)
    cleanup.callback(_end, worker)

    def finish() -> Result:
        try:
            result: Result = pickle.load(pipe)
        except (EOFError, pickle.UnpicklingError):
            return work(items)  # the worker failed; if the work is at fault, it raises here
        return result

    return finish


def _end(worker: int) -> None:
    from signal import SIGKILL

    try:
        if os.waitpid(worker, os.WNOHANG) == (0, 0):
            os.kill(worker, SIGKILL)
            os.waitpid(worker, 0)
    except (ChildProcessError, ProcessLookupError):
        pass  # a caller that ignores SIGCHLD has its children reaped for it
