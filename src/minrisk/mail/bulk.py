"""The steps of learning that touch millions of ids, in NumPy, which a delivery never loads."""

from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from minrisk.arrays import Positions
from minrisk.mail.parallel import batches
from minrisk.mail.score import Scores, Weights
from minrisk.mail.tokens import Ids, Run

Checksums = NDArray[np.uint32]

_BLOCK_BYTES = 300_000  # of words, whose arrays then fit the processor's cache
_LONGEST_WORD = 40  # the few longer ones go to zlib, one by one
_CRC_TABLE = np.array([crc32(bytes([byte]), 0xFFFFFFFF) ^ 0xFFFFFFFF for byte in range(256)], "u4")


def token_ids(messages: Iterable[tuple[list[Run], list[Run]]]) -> Iterator[Ids]:
    """The ids of each message's header and body, with no Python object made for any token."""

    def size(groups: tuple[list[Run], list[Run]]) -> int:
        return sum(len(run.words) for run in chain(*groups))

    for block in batches(messages, size, _BLOCK_BYTES):
        groups = _group_ids(list(chain.from_iterable(block)))
        yield from map(Ids, groups[::2], groups[1::2])


def _group_ids(groups: list[list[Run]]) -> "list[array[int]]":
    """For each group of runs, the distinct checksums of their tokens."""
    prefixes, texts, paired = zip(*chain.from_iterable(groups), strict=True)
    text = b" ".join([b"", *texts, b""])
    edges = np.flatnonzero(np.diff(np.frombuffer(text, np.uint8) != ord(" "))) + 1
    starts, ends = edges[::2], edges[1::2]
    run_ends = np.cumsum([len(words) + 1 for words in texts])
    run = np.repeat(np.arange(len(texts)), np.diff(np.searchsorted(starts, run_ends), prepend=0))
    words = _checksums(text, starts, ends, np.array(list(map(crc32, prefixes)), np.uint32)[run])
    # A pair's checksum is its first word's, carried on over one space and the second word.
    first = np.flatnonzero((run[:-1] == run[1:]) & np.array(paired)[run[1:]])
    pairs = _checksums(text, starts[first + 1] - 1, ends[first + 1], words[first])
    # Under its group's number, one sort brings each group's ids together, and repeats side by side.
    group = np.repeat(np.arange(len(groups)) << 32, list(map(len, groups)))[run]
    keys = np.sort(np.concatenate([group | words, group[first] | pairs]))
    keys = keys[np.diff(keys, prepend=-1) > 0]
    cuts = np.searchsorted(keys, np.arange(1, len(groups)) << 32)
    return [array("I", ids.tobytes()) for ids in np.split(keys.astype(np.uint32), cuts)]


def _checksums(text: bytes, starts: Positions, ends: Positions, before: Checksums) -> Checksums:
    """`crc32(text[start:end], before)` for each span, a byte of every span at a time."""
    lengths = np.minimum(ends - starts, _LONGEST_WORD + 1).astype(np.uint8)
    order = np.argsort(lengths, kind="stable")
    data, at, states = np.frombuffer(text, np.uint8), starts[order], ~before[order]
    for offset, done in enumerate(np.cumsum(np.bincount(lengths))[:-1].tolist()):
        state, byte = states[done:], data[offset:].take(at[done:])
        state[:] = _CRC_TABLE.take(state.astype(np.uint8) ^ byte) ^ (state >> 8)
    checksums = np.empty_like(before)
    checksums[order] = ~states
    for i in np.flatnonzero(lengths > _LONGEST_WORD).tolist():
        checksums[i] = crc32(text[starts[i] : ends[i]], before[i])
    return checksums


def token_counts(messages: Sequence[Ids]) -> list[int]:
    """Each id, in order, followed by how many of the messages have it."""
    counts = np.unique(
        _concatenate([group for ids in messages for group in ids]), return_counts=True
    )
    flat: list[int] = np.column_stack(counts).ravel().tolist()
    return flat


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
        pairs = np.sort(_concatenate(groups).astype(np.uint64) << np.uint64(32) | owners)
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


def _concatenate(groups: "list[array[int]]") -> NDArray[np.uint32]:
    return np.frombuffer(b"".join(groups), np.uint32)
