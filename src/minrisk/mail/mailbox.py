"""Messages from where people keep them: a file, an mbox, a Maildir or an MH folder."""

import os
import re
import sys
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from contextlib import AbstractContextManager
from io import BufferedIOBase, BufferedWriter

from minrisk.errors import MinriskError
from minrisk.mail.light import NamedTuple

# A line of prose may start with "From " too, so a separator must end in a time and a year, or
# else stand between a blank line and a field.
_SEPARATOR = (
    rb"\n(?:From (?=.{1,300}\d:\d\d\b.{1,20}\d{4}(?: [+-]\d{4})?\r?\n)"
    rb"|(?:(?<=\n\n)|(?<=\n\r\n))From (?=.{0,300}\n[!-9;-~]{1,80}:))"
)
_LONGEST_SEPARATOR = 500
_BLOCK_BYTES = 1 << 20
_NOT_MAIL = {
    b"\x1f\x8b": "compressed. Unpack it first",
    b"\xfd7zXZ": "compressed. Unpack it first",
    b"PK\x03\x04": "a zip archive. Unpack it first",
    b"!BDN": "an Outlook data file. Export its mail as an mbox first",
    b"\xd0\xcf\x11\xe0": "an Outlook or Office file. Save the message as .eml",
    BOM_UTF16_LE: "UTF-16 text, not mail as it is sent. Save it as UTF-8",
    BOM_UTF16_BE: "UTF-16 text, not mail as it is sent. Save it as UTF-8",
}


class Message(NamedTuple):
    """A raw message, the file it came from, and its place from 1 in that file."""

    data: bytes
    path: str
    number: int = 1


def read_path(path: str, split: bool = True) -> Iterator[Message]:
    """The messages in a folder or a file. Unless `split`, an mbox counts as one message."""
    if not os.path.isdir(path):
        with open(path, "rb") as file:
            start = file.read(_BLOCK_BYTES)
            for signature, problem in _NOT_MAIL.items():
                if start.startswith(signature):
                    raise MinriskError(f"{path} is {problem}.")
            yield from read_stream(file, path, split, start)
        return
    for member in _members(path):
        try:
            with open(member, "rb") as file:
                data = file.read()
        except FileNotFoundError:
            continue  # a mail program has moved it since the folder was listed
        yield Message(data, member)


def read_stream(
    file: BufferedIOBase, name: str, split: bool, start: bytes = b""
) -> Iterator[Message]:
    """The messages in an open file, of which `start` has been read. No byte is left out."""
    start = start or file.read(_BLOCK_BYTES)
    if split and start.removeprefix(BOM_UTF8).lstrip().startswith(b"From "):
        for number, data in enumerate(_split_mbox(file, start), 1):
            yield Message(data, name, number)
    else:
        yield Message(start + file.read(), name)


def _split_mbox(file: BufferedIOBase, start: bytes) -> Iterator[bytes]:
    pending = bytearray(start)
    searched = start.index(b"From ")
    separator = re.compile(_SEPARATOR)
    while True:
        if found := separator.search(pending, searched):
            yield bytes(pending[: found.start() + 1])
            del pending[: found.start() + 1]
            searched = 0
        elif block := file.read(_BLOCK_BYTES):
            searched = max(searched, len(pending) - _LONGEST_SEPARATOR)
            pending += block
        else:
            yield bytes(pending)
            return


def _members(folder: str) -> list[str]:
    """A Maildir's `new` and `cur`, an MH folder's numbered files, or else every visible file."""
    maildir = [path for name in ("new", "cur") if os.path.isdir(path := os.path.join(folder, name))]
    if maildir:
        return [entry.path for path in maildir for entry in _visible(path) if entry.is_file()]
    entries = _visible(folder)
    files = [entry for entry in entries if entry.is_file()]
    if entries and not files:
        raise MinriskError(f"{folder} holds only further folders. Name those that hold the mail.")
    numbered = sorted((int(entry.name), entry.path) for entry in files if entry.name.isdecimal())
    return [path for _, path in numbered] or [entry.path for entry in files]


def _visible(folder: str) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        return sorted((e for e in entries if not e.name.startswith(".")), key=lambda e: e.name)


def standard_input() -> BufferedIOBase:
    """Standard input, as bytes."""
    return sys.stdin.buffer  # type: ignore[return-value]


def writing_to(path: str | None) -> AbstractContextManager[BufferedWriter]:
    """A file that appears only once it is whole, or else standard output.

    `sys.stdout.buffer` will not do: under `python -u` it may write part of a message in silence.
    """
    if path is None:
        return open(sys.stdout.fileno(), "wb", closefd=False)
    from minrisk.atomic import replacing

    return replacing(path, 0o600)
