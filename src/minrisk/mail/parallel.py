"""Bulk work in batches, spread over the processor's cores."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_BATCH_ITEMS = 5_000
_BATCH_BYTES = 50_000_000
_LEAST_SHARE = 100  # fewer items do not repay a fork
_MOST_WORKERS = 4  # with more, the one process that writes the store is what all wait for

_work_on_share: Callable[[int], Any]  # set in each worker


def batches(
    items: Iterable[Item], size: Callable[[Item], int], most: int = _BATCH_BYTES
) -> Iterator[list[Item]]:
    """Lists of items that are long enough to spread, and small enough to hold in memory."""
    batch, total = [], 0
    for item in items:
        batch.append(item)
        total += size(item)
        if len(batch) == _BATCH_ITEMS or total >= most:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def spread(work: Callable[[Sequence[Item]], list[Result]], items: Sequence[Item]) -> list[Result]:
    """`work(items)`, where `work` gives one result for each item and changes nothing."""
    shares = _in_shares(work, items)
    return [shares[i % len(shares)][i // len(shares)] for i in range(len(items))]


def _in_shares(work: Callable[[Sequence[Item]], Result], items: Sequence[Item]) -> list[Result]:
    """Deal the items out, and return what `work` makes of each share.

    This process takes the first share. The workers are forked, so they inherit `work` and the items
    unpickled; `work` must not use an SQLite connection that it inherits.
    """
    count = min(len(items) // _LEAST_SHARE, _MOST_WORKERS)
    if count < 2 or (count := min(count, _usable_cores())) < 2:
        return [work(items)]
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
    from contextlib import ExitStack
    from multiprocessing import current_process, get_context

    def work_on_share(share: int) -> Result:
        return work(items[share::count])

    if current_process().daemon:  # another pool's worker may have none of its own
        return [work(items)]
    with ExitStack() as cleanup:
        try:
            pool = ProcessPoolExecutor(count - 1, get_context("fork"), _set_up, (work_on_share,))
            others = cleanup.enter_context(pool).map(_run, range(1, count))
        except (OSError, NotImplementedError):  # no more processes, or no shared semaphores
            return [work(items)]
        try:
            return [work_on_share(0), *others]
        except BrokenExecutor:  # a worker was killed
            return [work(items)]


def _usable_cores() -> int:
    """1 unless forking is safe: on Linux, and with no other thread that runs Python.

    A numerical library's idle threads do no harm, since a worker never calls on them.
    """
    from minrisk.compiled import cores

    alone = sys.platform == "linux" and len(sys._current_frames()) == 1
    return cores() if alone else 1


def _set_up(work_on_share: Callable[[int], Any]) -> None:
    from multiprocessing import parent_process
    from threading import Thread

    def end_with_parent() -> None:  # a pool's workers would wait for ever on one that was killed
        if parent := parent_process():
            parent.join()
            os._exit(1)

    global _work_on_share
    _work_on_share = work_on_share
    Thread(target=end_with_parent, daemon=True).start()


def _run(share: int) -> Any:
    return _work_on_share(share)
