"""The same work as on one machine, handed to Dask one part at a time.

Every task is a pure function of its part, so Dask may run one again after a worker dies, and
its result still enters the sum once.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial, reduce
from itertools import repeat
from operator import add
from typing import Any, Self, TypeVar

from minrisk.errors import MinriskError
from minrisk.table.data.dataset import Chunk, Dataset, Partition, Progress, Work

try:
    import dask
    import distributed
except ImportError:
    raise MinriskError(
        "Working on a cluster needs Dask. Install minrisk with its extra: pip install '.[cluster]'."
    ) from None

T = TypeVar("T")

_FAN_IN = 4  # counts added in one task, which holds them all in memory
_SECONDS_TO_CONNECT = 15  # long enough for a scheduler that is still starting
_delayed: Any = partial(dask.delayed, traverse=False)  # type: ignore[attr-defined]


class DaskDataset(Dataset):
    """A dataset whose parts are worked on by the current Dask scheduler."""

    def each(self, stage: str, works: Sequence[Work[T]], whole: bool) -> list[T]:
        tasks = [
            _delayed(_work_on)(_opaque(work), _opaque(part), whole)
            for work, part in zip(works, self.partitions, strict=True)
        ]
        return _compute(tasks, tasks, stage, self.progress)

    def total(self, stage: str, count: Callable[[Chunk], T], nothing: T) -> T:
        work = _opaque(partial(_sum, count, nothing))
        level = leaves = [_delayed(_work_on)(work, _opaque(part), True) for part in self.partitions]
        while len(level) > 1:
            groups = (level[i : i + _FAN_IN] for i in range(0, len(level), _FAN_IN))
            level = [_delayed(_add_all)(*group) for group in groups]
        totals: list[T] = _compute(level, leaves, stage, self.progress)
        return totals[0] if totals else nothing

    def through(self, change: Callable[[Partition, bool], Iterable[Chunk]]) -> Self:
        """A frame's part is a task, which Dask would not find inside a plain function."""
        parts = [
            _delayed(partial)(_opaque(change), part)
            if hasattr(part, "dask")
            else partial(change, part)
            for part in self.partitions
        ]
        return replace(self, partitions=parts)


def labelled_partitions(
    labelled: Callable[..., Partition], table: Any, *beside: Any
) -> list[Partition]:
    """A Dask DataFrame's partitions, each with its own share of the Dask Series `beside` it."""
    # Dask would fuse the reads of each collection in its own way, and so part them differently.
    alone = not any(hasattr(values, "dask") for values in beside)
    shares: list[Iterable[Any]] = []
    for values in beside:
        if values is None or isinstance(values, str):
            shares.append(repeat(values))
        elif getattr(values, "npartitions", None) == table.npartitions:
            shares.append(values.to_delayed(optimize_graph=False))
        else:
            raise MinriskError(
                "With a Dask DataFrame, y and sample_weight must be Dask Series with the same "
                "partitions, as must groups. Each may also name a column."
            )
    parts = table.to_delayed(optimize_graph=alone)
    return [_delayed(labelled)(*own) for own in zip(parts, *shares, strict=False)]


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Make the scheduler at `address` the current one, and word its failures."""
    try:
        client: Any = distributed.Client(address, timeout=_SECONDS_TO_CONNECT)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise MinriskError(f"Cannot reach a Dask scheduler at {address}: {error}.") from None
    try:
        with client:
            yield
    except distributed.KilledWorker:
        raise MinriskError(
            "Workers kept dying on one part of the table. Give them more memory."
        ) from None


def stream(work: Callable[[Any], T], partitions: Iterable[Any]) -> Iterator[T]:
    """`work` on every part, in order, with only a few results waiting at any time."""
    client: Any = distributed.get_client()
    running: deque[Any] = deque()
    shared = client.submit(_unseal, _Sealed(work), pure=False)
    ahead = 2 * max(sum(client.nthreads().values()), 1)
    for part in partitions:
        running.append(client.submit(_call, shared, _Sealed(part), pure=False))
        if len(running) > ahead:
            yield running.popleft().result()
    while running:
        yield running.popleft().result()


class _Sealed:
    """Keeps Dask from taking a value apart in search of tasks."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _opaque(value: Any) -> Any:
    return value if hasattr(value, "dask") else _delayed(_unseal)(_Sealed(value))


def _unseal(sealed: _Sealed) -> Any:
    return sealed.value


def _call(work: Callable[[Any], T], part: _Sealed) -> T:
    return work(part.value)


def _work_on(work: Work[T], part: Partition, whole: bool) -> T:
    return work(iter(part(whole)))


def _sum(count: Callable[[Chunk], T], nothing: T, chunks: Iterator[Chunk]) -> T:
    return reduce(add, map(count, chunks), nothing)


def _add_all(*counts: T) -> T:
    return reduce(add, counts)


def _compute(wanted: list[Any], watched: list[Any], stage: str, progress: Progress) -> list[Any]:
    """The `wanted` results. On a cluster, progress follows the `watched` tasks."""
    try:
        client: Any = distributed.get_client()
    except ValueError:  # a Dask DataFrame with no cluster runs on this machine's threads
        return list(dask.compute(*wanted))  # type: ignore[attr-defined,no-untyped-call]
    futures = client.compute([*wanted, *(_delayed(bool)(_delayed(id)(task)) for task in watched)])
    finished = distributed.as_completed(futures[len(wanted) :])  # type: ignore[no-untyped-call]
    for done, future in enumerate(finished, 1):
        future.result()
        future.release()
        progress(stage, done / len(watched))
    return list(client.gather(futures[: len(wanted)]))
