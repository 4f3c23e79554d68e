"""Messages from where people keep them: a file, an mbox, a Maildir or an MH folder."""

import os
import re
import sys
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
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
    b"\x28\xb5\x2f\xfd": "compressed. Unpack it first",
    b"BZh91AY": "compressed. Unpack it first",
    b"PK\x03\x04": "a zip archive. Unpack it first",
    b"// <!-- <mdb:mork": "Thunderbird's index of a mailbox. Name the mailbox beside it",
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
        yield from _read_file(path, split)
        return
    members, one_each = _members(path)
    for member in members:
        with suppress(FileNotFoundError):  # a mail program has moved it since it was listed
            yield from _read_file(member, split and not one_each)


def read_stream(file: BufferedIOBase, name: str, split: bool) -> Iterator[Message]:
    """The messages in a stream. Unless `split`, it is a delivery, which is never refused."""
    return _checked(file, name, split) if split else iter([Message(file.read(), name)])


def _read_file(path: str, split: bool) -> Iterator[Message]:
    with open(path, "rb") as file:
        yield from _checked(file, path, split)


def _checked(file: BufferedIOBase, name: str, split: bool) -> Iterator[Message]:
    """The messages in a file, with no byte left out, unless it is plainly something else."""
    start = file.read(_BLOCK_BYTES)
    is_mbox = split and start.removeprefix(BOM_UTF8).lstrip().startswith(b"From ")
    problem = next((why for sign, why in _NOT_MAIL.items() if start.startswith(sign)), None)
    if is_mbox and b"\n" not in start and b"\rFrom " in start:
        problem = "an mbox whose lines end in CR alone. Convert them to LF first"
    if problem:
        raise MinriskError(f"{'The input' if name in ('', '-') else name} is {problem}.")
    messages = _split_mbox(file, start) if is_mbox else [start + file.read()]
    return (Message(data, name, number) for number, data in enumerate(messages, 1))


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


def _members(folder: str) -> tuple[list[str], bool]:
    """A folder's files, and whether its format says that each is one message.

    They are a Maildir's `new` and `cur`, an MH folder's numbered files, or else all visible ones.
    """
    maildir = [path for name in ("new", "cur") if os.path.isdir(path := os.path.join(folder, name))]
    if maildir:
        return [entry.path for path in maildir for entry in _visible(path) if entry.is_file()], True
    entries = _visible(folder)
    files = [entry for entry in entries if entry.is_file()]
    if entries and not files:
        raise MinriskError(f"{folder} holds only further folders. Name those that hold the mail.")
    numbered = sorted((int(entry.name), entry.path) for entry in files if entry.name.isdecimal())
    return [path for _, path in numbered] or [entry.path for entry in files], bool(numbered)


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
