"""Messages from where people keep them: a file, an mbox, a Maildir or an MH folder."""

import os
import re
import sys
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from io import BufferedIOBase, BufferedWriter
from typing import NamedTuple

from minrisk.errors import MinriskError
from minrisk.mail.compressed import MAX_MESSAGE_BYTES, PACKERS, decompress
from minrisk.mail.mime import header_start

# A line of prose may start with "From " too. So a separator ends in a date as mail programs write
# it, or else names a sender and stands between a blank line and a field.
_DATE = rb"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? +(?:[A-Z][a-z]{2} +\d\d?|\d\d? [A-Z][a-z]{2} \d{4}) "
_TIME = rb" ?\d\d?:\d\d(?::\d\d)?(?: +(?:[A-Z]{1,5}|[+-]?\d{4})){0,3}(?: remote from \S{1,80})?"
_SENDER = rb'(?:\S{0,200}|"[^"\n]{0,100}"\S{0,100}|\S{1,100} at \S{1,100})'
_SEPARATOR = (
    rb"\n(?:From (?=" + _SENDER + rb" {0,20}" + _DATE + _TIME + rb" {0,20}\r?\n)"
    rb"|(?:(?<=\n\n)|(?<=\n\r\n))From (?=(?:\S{0,200}|(?:-|MAILER-DAEMON|\S{1,100}@\S{1,100})"
    rb" .{0,99}\d.{0,20}|.{0,200}" + _DATE + _TIME + rb") ?\r?\n[!-9;-~]{1,80}:))"
)
_LONGEST_SEPARATOR = 600
_BLOCK_BYTES = 1 << 20
# The standard allows a field almost any name, but then JSON, a web address or noise would pass.
_FIRST_FIELD = rb"[A-Za-z][\w.-]{0,80}[ \t]*:(?!//)"
_PIPE = ("", "-")  # the names of standard input
_MH_SIGNS = (".mh_sequences", ".xmhcache", ".claws_mark", ".sylpheed_mark")
_MH_LEFTOVER = r"[,#]\d+|\d+(?:~|\.orig)"  # a message that was deleted or edited
# A Maildir marks deleted mail in the file's name. In an mbox, mutt and Thunderbird do in a field.
_TRASHED_NAME = r"[:;!]2,[A-Z]*T[A-Za-z]*$"
_TRASHED_FIELD = rb"\n(?:X-Status: *[A-Z]*D|X-Mozilla-Status: *[0-9a-fA-F]{3}[89a-fA-F]\b)"
_TRASHED_WITHIN_BYTES = 20_000
_NOT_MAIL = {
    **dict.fromkeys(
        [b"\x1f\x8b", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"BZh91AY", b"Dovecot-LZ4"],
        "compressed. Unpack it first",
    ),
    b"CRYPTED\x03\x07": "encrypted by Dovecot. Fetch the mail through IMAP or doveadm first",
    b"PK\x03\x04": "a zip archive. Unpack it first",
    b"// <!-- <mdb:mork": "Thunderbird's index of a mailbox. Name the mailbox beside it",
    b"!BDN": "an Outlook data file. Export its mail as an mbox first",
    b"\xd0\xcf\x11\xe0": "an Outlook or Office file. Save the message as .eml",
    BOM_UTF16_LE: "UTF-16 text, not mail as it is sent. Save it as UTF-8",
    BOM_UTF16_BE: "UTF-16 text, not mail as it is sent. Save it as UTF-8",
}


class Message(NamedTuple):
    """A raw message, the file it came from, and its place from 1 in that file.

    One that is `deleted` only waits for its folder to be expunged, so it is no example of that
    folder's mail: it has often been moved to the other class's.
    """

    data: bytes
    path: str
    number: int = 1
    deleted: bool = False


def read_path(path: str, split: bool = True) -> Iterator[Message]:
    """The messages in a folder or a file. Unless `split`, an mbox counts as one message."""
    if not os.path.isdir(path):
        with open(path, "rb") as file:
            yield from _read_file(file, path, split)
        return
    members, one_each = _members(path)
    for member in members:
        # A mail program may have moved it since it was listed.
        with suppress(FileNotFoundError), open(member, "rb") as file:
            if one_each:  # and perhaps compressed, as by Dovecot
                plain = decompress(file, member, MAX_MESSAGE_BYTES)
                [message] = _read_file(plain, member, split=False)
                yield message._replace(deleted=bool(re.search(_TRASHED_NAME, member)))
            else:
                yield from _read_file(file, member, split)


def read_stream(file: BufferedIOBase, name: str, split: bool) -> Iterator[Message]:
    """The messages in a stream. Unless `split`, it is a delivery, which is never refused."""
    return _read_file(file, name, split) if split else iter([Message(file.read(), name)])


def examples(messages: Iterable[Message]) -> Iterator[Message]:
    """The messages, to be learned from. A file that holds something else is refused."""
    for message in messages:
        data = message.data
        # In a pipe, a blank first line is how a script says that the header is empty.
        is_meant = message.number > 1 or (message.path in _PIPE and data.startswith(b"\n"))
        if not (is_meant or _has_header(data) or not data.strip()):
            problem = "not mail: it has no header, as its first line is no field like 'From: ...'"
            raise _refusal(message.path, problem)
        yield message


def _has_header(data: bytes) -> bool:
    if mbox := re.match(rb"(?:\xef\xbb\xbf)?\s*+(?=From )", data):  # blank lines may come first
        data = data[mbox.end() :]
    return bool(re.compile(_FIRST_FIELD).match(data, header_start(data)))


def _refusal(name: str, problem: str) -> MinriskError:
    return MinriskError(f"{'The input' if name in _PIPE else name} is {problem}.")


def _read_file(file: BufferedIOBase, name: str, split: bool) -> Iterator[Message]:
    """The messages in a file, with no byte left out, unless it is plainly something else."""
    start = file.read(_BLOCK_BYTES)
    is_mbox = split and start.removeprefix(BOM_UTF8).lstrip().startswith(b"From ")
    problem = next((why for sign, why in _NOT_MAIL.items() if start.startswith(sign)), None)
    if is_mbox and b"\n" not in start and b"\rFrom " in start:
        problem = "an mbox whose lines end in CR alone. Convert them to LF first"
    if problem:
        raise _refusal(name, problem)
    if not is_mbox:
        return iter([Message(start + file.read(), name)])
    messages = enumerate(_split_mbox(file, start), 1)
    return (Message(data, name, number, _is_trashed(data)) for number, data in messages)


def _is_trashed(message: bytes) -> bool:
    header = message[:_TRASHED_WITHIN_BYTES].partition(b"\n\n")[0].partition(b"\n\r\n")[0]
    return bool(re.search(_TRASHED_FIELD, header))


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
    A number may also be a year's mbox, so only an MH program's own file proves an MH folder.
    """
    maildir = [path for name in ("new", "cur") if os.path.isdir(path := os.path.join(folder, name))]
    if maildir:
        return [entry.path for path in maildir for entry in _visible(path) if entry.is_file()], True
    entries = _visible(folder)
    files = [entry for entry in entries if entry.is_file()]
    if entries and not files:
        raise MinriskError(f"{folder} holds only further folders. Name those that hold the mail.")
    named = [entry for entry in files if not entry.name.isdecimal()]
    numbered = sorted((int(entry.name), entry.path) for entry in files if entry.name.isdecimal())
    paths = [path for _, path in numbered]
    if not paths:
        return [entry.path for entry in named], False
    if any(os.path.exists(os.path.join(folder, sign)) for sign in _MH_SIGNS):
        return paths, True
    others = (entry.path for entry in named if not re.fullmatch(_MH_LEFTOVER, entry.name))
    return [*paths, *filter(_starts_as_mail, others)], False


def _starts_as_mail(path: str) -> bool:
    with open(path, "rb") as file:
        start = file.read(_LONGEST_SEPARATOR)
    return _has_header(start) or start.startswith(tuple(PACKERS))


def _visible(folder: str) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        return sorted((e for e in entries if not e.name.startswith(".")), key=lambda e: e.name)


def standard_input() -> BufferedIOBase:
    """Standard input, as bytes."""
    return sys.stdin.buffer  # type: ignore[return-value]


def writing_to(path: str | None, kind: str = "mail") -> AbstractContextManager[BufferedWriter]:
    """A file that appears only once it is whole, or else standard output.

    `sys.stdout.buffer` will not do: under `python -u` it may write part of a message in silence.
    """
    if path is None or path == "-":
        return open(sys.stdout.fileno(), "wb", closefd=False)
    from minrisk.atomic import replacing

    return replacing(path, 0o600, kind)
