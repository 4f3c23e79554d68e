"""The spamd protocol: a line, fields and a message come in, and the same go back, once."""

import re
import zlib
from collections.abc import Iterable
from enum import IntEnum
from io import BufferedIOBase
from typing import NamedTuple

from minrisk.errors import printable, quoted

_LONGEST_LINE = 1_000
_MOST_FIELDS = 50
_WITHOUT_MESSAGE = ("PING", "SKIP")


class Code(IntEnum):
    """A reply's status. As in spamd, it is one of the system's exit statuses."""

    EX_OK = 0
    EX_DATAERR = 65
    EX_NOUSER = 67
    EX_SOFTWARE = 70
    EX_TEMPFAIL = 75
    EX_PROTOCOL = 76
    EX_NOPERM = 77
    EX_TIMEOUT = 79


class RequestError(Exception):
    """A request that gets an error for its reply."""

    def __init__(self, code: Code, reason: str) -> None:
        super().__init__(reason)
        self.code = code

    def reply(self) -> bytes:
        """One line alone: `spamc -L` reads no status, and takes a blank line for success."""
        line = f"SPAMD/1.0 {self.code.value} {self.code.name} {printable(self)}\r\n"
        return line.encode("ascii", "backslashreplace")


class Request(NamedTuple):
    """What a client asks. The fields' names are in lower case."""

    command: str
    version: tuple[int, int]
    fields: dict[str, str]
    message: bytes

    def reply(self, fields: Iterable[str], body: bytes | None = None) -> bytes:
        """A reply of success."""
        # Exim asks in version 1.2, and takes whatever follows the first field for the report.
        sized = body is not None and self.version >= (1, 3)
        length = [f"Content-length: {len(body or b'')}"] if sized else []
        lines = ["SPAMD/1.1 0 EX_OK", *length, *fields, "", ""]
        return "\r\n".join(lines).encode() + (body or b"")


PONG = b"SPAMD/1.5 0 PONG\r\n"


def read_request(stream: BufferedIOBase, most_bytes: int) -> Request:
    """Read one request, whose message has at most `most_bytes`."""
    line = _line(stream)
    if not (start := re.fullmatch(r"([A-Z_]+) +SPAMC/(\d{1,3})\.(\d{1,3})", line)):
        raise RequestError(Code.EX_PROTOCOL, f"Expected COMMAND SPAMC/1.5, not {quoted(line)}.")
    command, version = start[1], (int(start[2]), int(start[3]))
    if command in _WITHOUT_MESSAGE:
        return Request(command, version, {}, b"")
    fields = _fields(stream)
    return Request(command, version, fields, _message(stream, fields, most_bytes))


def _line(stream: BufferedIOBase) -> str:
    line = stream.readline(_LONGEST_LINE)
    if not line.endswith(b"\n"):
        raise RequestError(Code.EX_PROTOCOL, "A line of the request is unfinished or too long.")
    return line.decode("utf-8", "surrogateescape").strip()


def _fields(stream: BufferedIOBase) -> dict[str, str]:
    fields: dict[str, str] = {}
    for _ in range(_MOST_FIELDS):
        if not (line := _line(stream)):
            return fields
        name, colon, value = line.partition(":")
        if not colon:
            raise RequestError(Code.EX_PROTOCOL, f"Expected NAME: VALUE, not {quoted(line)}.")
        fields[name.strip().lower()] = value.strip()
    raise RequestError(Code.EX_PROTOCOL, "The request has too many fields.")


def _message(stream: BufferedIOBase, fields: dict[str, str], most: int) -> bytes:
    too_large = RequestError(Code.EX_DATAERR, f"The message has over {most:,} bytes (--max-size).")
    length = fields.get("content-length")
    if length is None:  # it ends when the client stops sending
        message = stream.read(most + 1)
    elif not re.fullmatch("[0-9]+", length):
        raise RequestError(Code.EX_PROTOCOL, f"Content-length cannot be {quoted(length)}.")
    elif int(length) > most:
        raise too_large
    elif len(message := stream.read(int(length))) < int(length):
        raise RequestError(Code.EX_PROTOCOL, "The message is shorter than its Content-length.")
    if "compress" in fields:
        message = _decompress(message, most)
    if len(message) > most:
        raise too_large
    return message


def _decompress(packed: bytes, most: int) -> bytes:
    """The message, or as much of it as shows that it has over `most` bytes."""
    unpacker = zlib.decompressobj()
    try:
        message = unpacker.decompress(packed, most + 1)
    except zlib.error:
        message = b""
    if not unpacker.eof and len(message) <= most:
        raise RequestError(Code.EX_PROTOCOL, "The message is not compressed with zlib.")
    return message
