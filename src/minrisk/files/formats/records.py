"""Where a block's records end, and how many cells each has, without parsing it.

Polars pads a short row in silence, reads an empty line as a row, and checks nothing in the columns
that it skips. Knowing the records first gives the same rows whichever columns are read.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from minrisk.arrays import Mask, Positions
from minrisk.files.formats.dialect import Dialect

Bytes = NDArray[np.uint8]

_QUOTE, _LF, _CR = b'"\n\r'
_BLANKS = b' \t\r\n"\x1a'
_CACHE_BYTES = 1 << 18


class Records:
    """The complete records at the start of `lines`. `data` holds them with strict quoting."""

    def __init__(self, lines: bytes, dialect: Dialect) -> None:
        self._lines, self.data, self._dialect = lines, lines, dialect
        self._separator = ord(dialect.separator)
        self.bad_quote = False  # whether the next record has a quote that cannot be closed
        quotes = self._quotes()
        if not self._strictly_quoted(quotes):
            self.data, self.bad_quote = dialect.requoted(lines)
            quotes = self._quotes()
        self._bytes = np.frombuffer(self.data, np.uint8)
        self._line_ends = _find(self._bytes, _LF)
        unquoted = np.searchsorted(quotes, self._line_ends) % 2 == 0 if len(quotes) else ...
        self.ends = self._line_ends[unquoted] + 1
        self.starts = np.append(0, self.ends)[:-1]
        self._quote_places = quotes

    def __len__(self) -> int:
        return len(self.ends)

    @cached_property
    def widths(self) -> Positions:
        """How many cells each record has."""
        before = _counter(self._bytes, lambda data: data == self._separator)
        separators, quotes = before(self.ends), self._quote_places
        if len(quotes) > 1:
            opens, closes = quotes[:-1:2], quotes[1::2]
            inside = np.append(0, np.cumsum(before(closes) - before(opens)))
            separators -= inside[np.searchsorted(closes, self.ends)]
        return np.diff(separators, prepend=0) + 1

    def _quotes(self) -> Positions:
        if not self._dialect.quotes or _QUOTE not in self.data:
            return np.empty(0, np.intp)
        return _find(np.frombuffer(self.data, np.uint8), _QUOTE)

    def _strictly_quoted(self, quotes: Positions) -> bool:
        """Whether every other quote starts a cell and the rest end one, or are doubled."""
        data = np.frombuffer(self.data, np.uint8)
        edge = _among(bytes([self._separator, _LF, _QUOTE]))
        after = quotes[1::2] + 1
        after += data[after] == _CR
        doubled_across_return = (data[after] != _LF) & (data[after - 1] == _CR)
        return bool(
            edge[data[quotes[0::2] - 1]].all()
            and edge[data[after]].all()
            and not doubled_across_return.any()
        )

    def length(self) -> int:
        """How many bytes of the original lines the records take."""
        if not len(self) or self.data is self._lines:
            return int(self.ends[-1]) if len(self) else 0
        line = np.searchsorted(self._line_ends, self.ends[-1] - 1)
        return int(_find(np.frombuffer(self._lines, np.uint8), _LF)[line]) + 1

    def filled(self) -> Positions:
        """The records that hold more than separators and spaces."""
        blank = _among(_BLANKS + bytes([self._separator]))
        doubtful = np.flatnonzero(blank.take(self._bytes.take(self.starts)))
        second = np.minimum(self.starts[doubtful] + 1, self.ends[doubtful] - 1)
        if not blank[self._bytes[second]].any():
            return np.arange(len(self))
        before = _counter(self._bytes, lambda data: ~blank.take(data))
        return np.flatnonzero(before(self.ends) > before(self.starts))

    def equal_to(self, line: bytes) -> Positions:
        """The records that are exactly `line`."""
        found = np.flatnonzero(self.ends - self.starts == len(line))
        for offset, byte in enumerate(line):
            if not len(found):
                break
            found = found[self._bytes[self.starts[found] + offset] == byte]
        return found

    def cells(self, record: int) -> list[str]:
        """One record's trimmed cells."""
        return next(self._dialect.rows(self.data[self.starts[record] : self.ends[record]])).cells

    def stretches(self, chosen: Positions) -> Sequence[bytes | memoryview]:
        """The bytes of the chosen records, with neighbours in one piece."""
        if not len(chosen):
            return []
        breaks = np.flatnonzero(np.diff(chosen) != 1)
        if len(chosen) == len(self) and not len(breaks) and self.ends[-1] == len(self.data):
            return [self.data]
        starts = self.starts[chosen[np.append(0, breaks + 1)]].tolist()
        ends = self.ends[chosen[np.append(breaks, -1)]].tolist()
        view = memoryview(self.data)
        return [view[start:end] for start, end in zip(starts, ends, strict=True)]


def _find(data: Bytes, byte: int) -> Positions:
    """Where `byte` occurs. Working on a piece that fits the cache is several times as fast."""
    steps = range(0, len(data) + 1, _CACHE_BYTES)
    return np.concatenate([np.flatnonzero(data[i : i + _CACHE_BYTES] == byte) + i for i in steps])


def _among(members: bytes) -> Mask:
    table = np.zeros(256, bool)
    table[list(members)] = True
    return table


def _counter(data: Bytes, test: Callable[[Bytes], Mask]) -> Callable[[Positions], Positions]:
    """A function that counts the bytes before each position that pass `test`, 64 at a time."""
    bits = np.zeros(len(data) // 64 * 8 + 8, np.uint8)
    for start in range(0, len(data), _CACHE_BYTES):
        packed = np.packbits(test(data[start : start + _CACHE_BYTES]), bitorder="little")
        bits[start // 8 : start // 8 + len(packed)] = packed
    words = bits.view("<u8")
    totals = np.cumsum(np.bitwise_count(words), dtype=np.intp)

    def before(positions: Positions) -> Positions:
        word = positions >> 6
        counts: Positions = totals[word] - np.bitwise_count(
            words[word] >> (positions & 63).view("u8")
        )
        return counts

    return before
