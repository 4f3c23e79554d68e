"""The two steps of learning that touch millions of ids, in NumPy, which a delivery never loads."""

from array import array
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from minrisk.mail.score import Scores, Weights
from minrisk.mail.tokens import Ids


def ids_by_count(messages: Sequence[Ids]) -> dict[int, list[int]]:
    """For each number of messages, the ids that so many of them have, in order."""
    ids, counts = np.unique(_joined([g for ids in messages for g in ids]), return_counts=True)
    order = np.argsort(counts, kind="stable")
    distinct, starts = np.unique(counts[order], return_index=True)
    groups = (ids[order[a:b]].tolist() for a, b in pairwise([*starts, len(ids)]))
    return dict(zip(distinct.tolist(), groups, strict=True))


def scores(weights: Weights, messages: Sequence[Ids], tallies: Mapping[int, int]) -> list[Scores]:
    """What `weights.scores` gives for each of the messages."""
    if not (messages and tallies):
        return [weights.scores(ids, tallies) for ids in messages]
    known = np.fromiter(tallies, np.int64, len(tallies))
    distinct, tally_of = np.unique(np.fromiter(tallies.values(), np.int64), return_inverse=True)
    weight_of = np.array([weights[tally] for tally in distinct.tolist()])
    telling = np.flatnonzero(weight_of[tally_of])
    telling = telling[np.argsort(known[telling])]
    known, tally_of = np.append(known[telling], 1 << 32), tally_of[telling]  # no id is past the end

    def sums(groups: "list[array[int]]", power: float) -> list[list[float]]:
        """Each message's weight and count of telling tokens, n of one tally counting n ** power."""
        # Sorted together with its message's number, each id is found in the processor's cache.
        owners = np.repeat(np.arange(len(groups), dtype=np.uint64), list(map(len, groups)))
        pairs = np.sort(_joined(groups).astype(np.uint64) << np.uint64(32) | owners)
        ids, owner = (pairs >> np.uint64(32)).view(np.int64), pairs.astype(np.uint32)
        at = np.searchsorted(known, ids)
        found = known[at] == ids
        keys = owner[found] * np.int64(len(distinct)) + tally_of[at[found]]
        keys, n = np.unique(keys, return_counts=True)
        (owner, tally), sizes = np.divmod(keys, len(distinct)), n**power
        return [
            np.bincount(owner, x, len(groups)).tolist() for x in (sizes * weight_of[tally], sizes)
        ]

    header, body = sums([m.header for m in messages], 0.5), sums([m.body for m in messages], 1.0)
    return [Scores.from_sums(*row) for row in zip(*header, *body, strict=True)]


def _joined(groups: "list[array[int]]") -> NDArray[np.uint32]:
    return np.frombuffer(b"".join(groups), np.uint32)
