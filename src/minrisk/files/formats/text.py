"""A text file as UTF-8 lines, whatever its compression, encoding and line ends."""

import codecs
import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from math import inf
from typing import Any

from minrisk.errors import MinriskError, quoted, warn
from minrisk.files import limits
from minrisk.files.formats.reader import File, reading

_GUESSES = ["cp1252", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
# Only a letter outside ASCII shows an encoding, and the first may stand far down the file.
_SAMPLE_BYTES = 32 << 20


class Text:
    """`head` holds the first lines; `blocks` gives them all. Every line ends with LF."""

    def __init__(self, file: File, encoding: str | None) -> None:
        self.file = file
        with file.open() as raw:
            self._gzipped = raw.read(2) == b"\x1f\x8b"
        self.encoding = _check_encoding(encoding or self._detect_encoding())
        with self._bytes() as (stream, _):
            text = stream.read(limits.HEAD_BYTES).decode(self.encoding, "replace")
        if _is_binary(text):
            raise MinriskError(
                f"{file.name} is not a table that minrisk reads: CSV, TSV, Excel, Parquet, "
                "JSON Lines, ARFF, SPSS, Stata or SAS. If it is text, give --encoding."
            )
        self.bom = "\ufeff" if text.startswith("\ufeff") else ""
        self.start = len(self.bom.encode())  # of the first line, in bytes
        first = text.partition("\n")[0]
        self.newline = "\r\n" if first.endswith("\r") else "\n"
        self._bare_returns = "\r" in first.rstrip("\r") and text.count("\r") > 2 * text.count("\n")
        self.seekable = self.encoding == "utf-8" and not (self._gzipped or self._bare_returns)
        self._rewrites: list[Callable[[bytes], bytes]] = []
        self.head, done = next(self.blocks(size=limits.HEAD_BYTES))
        self.is_all_head = done == 1

    def rewrite(self, change: Callable[[bytes], bytes]) -> None:
        """From now on, pass all lines through `change`, which must treat each line by itself."""
        self._rewrites.append(change)
        self.head, self.seekable = change(self.head), False

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "head": b""}

    def _detect_encoding(self) -> str:
        """UTF-8 where the text is that, and else whatever charset-normalizer says."""
        with self._bytes() as (stream, _):
            sample = stream.read(_SAMPLE_BYTES)
        if len(sample) == _SAMPLE_BYTES:  # end between two letters, in any of the encodings
            ends = range(len(sample), 0, -4)
            sample = sample[: next((end for end in ends if sample[end - 1] < 0x80), None)]
        # The library (3.5) is not asked of UTF-8, since it takes a table with one `€` for cp1252.
        with suppress(UnicodeDecodeError):
            if not _is_binary(sample.decode()):
                return "utf-8"
        from charset_normalizer import from_bytes

        # No text is too messy to be a table, and a cell that names a charset declares nothing.
        guess = from_bytes(
            sample, cp_isolation=_GUESSES, threshold=inf, preemptive_behaviour=False
        ).best()
        if guess is None or _is_binary(str(guess)):
            raise MinriskError(
                f"{self.file.name} is not a table in UTF-8, UTF-16 or cp1252. "
                "If it is text, give --encoding."
            )
        if not guess.bom:
            warn(
                f"Reading {self.file.name} as {guess.encoding}. If that is wrong, give --encoding."
            )
        return guess.encoding

    @contextmanager
    def _bytes(self) -> Iterator[tuple[Any, Any]]:
        with reading(self.file, "text", EOFError, zlib.error), self.file.open() as raw:
            yield gzip.GzipFile(fileobj=raw) if self._gzipped else raw, raw

    def blocks(self, start: int = 0, size: int | None = None) -> Iterator[tuple[bytes, float]]:
        """Whole lines from byte `start` on, with the share done, which is 1 only at the end.

        The last block holds at least the last `TAIL_BYTES`, so that a footer is never split.
        """
        cut = self._cut_in_place if self.seekable else self._cut_as_decoded
        skipped = start if self._rewrites else 0  # `start` then counts rewritten bytes
        with self._bytes() as (stream, raw):
            for block, last in cut(stream, start - skipped, size or limits.BATCH_BYTES):
                if not (last or block.endswith(b"\n")):
                    raise MinriskError(
                        f"{self.file.name} has a row past the {limits.ROW_BYTES >> 20} MB limit."
                    )
                block = block if block.endswith(b"\n") else block + b"\n"
                for change in self._rewrites:
                    block = change(block)
                block, skipped = block[skipped:], max(skipped - len(block), 0)
                if last:
                    yield block or b"\n", 1.0
                    return
                if block:
                    yield block, min(raw.tell() / self.file.size, 0.999)

    def _cut_in_place(self, stream: Any, start: int, size: int) -> Iterator[tuple[bytes, bool]]:
        """Find each block's end first, so that its bytes are read once and never copied."""
        while True:
            end = stream.seek(start + size) + len(stream.readline(limits.ROW_BYTES))
            last = end + limits.TAIL_BYTES > self.file.size
            stream.seek(start)
            yield stream.read((self.file.size if last else end) - start), last
            start = end

    def _cut_as_decoded(self, stream: Any, start: int, size: int) -> Iterator[tuple[bytes, bool]]:
        newline = None if self._bare_returns else "\n"
        with io.TextIOWrapper(stream, self.encoding, newline=newline) as text:
            try:
                # A character is at most four bytes, so this never reads past `start`.
                while start > 0 and (skipped := text.read(start // 4 or 1)):
                    start -= len(skipped.encode())
                ahead = ""
                while True:
                    lines = "".join([ahead, text.read(size), text.readline(limits.ROW_BYTES)])
                    ahead = text.read(limits.TAIL_BYTES)
                    last = len(ahead) < limits.TAIL_BYTES
                    yield (lines + ahead if last else lines).encode(), last
            except UnicodeError:
                raise self.undecodable(self.file.name) from None

    def lines_at(self, start: int, length: int) -> bytes:
        """A stretch of a `seekable` file that `blocks` has given before."""
        with self._bytes() as (stream, _):
            stream.seek(start)
            lines: bytes = stream.read(length)
            if stream.seek(0, io.SEEK_END) != self.file.size:
                raise MinriskError(f"{self.file.name} changed while it was being read. Try again.")
        return lines if len(lines) == length else lines + b"\n"

    def undecodable(self, where: str) -> MinriskError:
        """The error for bytes that are not in the file's encoding."""
        return MinriskError(
            f"{where}: some text is not {self.encoding}. Give --encoding, such as cp1252."
        )


def _is_binary(text: str) -> bool:
    """Whether it starts with more NULs than the stray one that an export may leave."""
    start = text[:1024]
    return 20 * start.count("\0") > len(start)


def _check_encoding(encoding: str) -> str:
    try:
        b"test".decode(encoding, "replace")
    except (LookupError, ValueError):
        raise MinriskError(
            f"There is no encoding {quoted(encoding)}. Try utf-8, utf-16, cp1252 or cp1250."
        ) from None
    return codecs.lookup(encoding).name.removesuffix("-sig")
