"""A message's fields, parts and text, read by `email` as leniently as a mail program shows them.

Nothing here raises on a malformed message.
"""

import binascii
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from email.errors import HeaderParseError
from email.feedparser import BytesFeedParser
from email.header import decode_header
from email.message import Message
from functools import cached_property
from itertools import islice
from typing import Any

from minrisk.mail.charsets import decode

MAX_DEPTH = 20  # a part nested deeper is read as plain text
MAX_ENCODED_DEPTH = 3  # of attached messages in base64, each of which is parsed anew
MAX_PARTS = 200
MAX_FIELDS = 500
MAX_FIELD_BYTES = 4_000
MAX_PARAMETERS = 100  # `email` takes quadratic time over them
MAX_PART_BYTES = 10_000_000  # HTML may hold its images, above the text
# `email` takes time and memory for each line, and far more for each part.
MAX_BYTES = 50_000_000
MAX_LINES = 1_000_000
MAX_BOUNDARIES = 10_000

_BLOCK_BYTES = 1 << 16
# Possessive, so that a header of any length is matched in one pass and in constant memory. Before
# Python 3.11.5, a possessive group goes wrong if it can fail after a repeat inside it. This cannot.
# Stored identities depend on this pattern, so it may never change.
FIELD = re.compile(rb"(?m)^([!-9;-~]++)[ \t]*+:(.*+(?:\n[ \t].*+)*+)\n?")
_IN_HEADER = rb"[!-9;-~]*+[ \t]*+:|[ \t]|From "  # how a line of a header starts
_HEADER_END = re.compile(rb"\n(?!%b)" % _IN_HEADER)
_CONTAINERS = ("multipart/", "message/")
_MIME_FIELDS = ("content-type", "content-transfer-encoding", "content-disposition")
_ENCODED_WORD = r"=\?[^?\s]*\?[bBqQ]\?[^?]*\?="
_ENCODED_WORDS = rf"{_ENCODED_WORD}(?:\s*{_ENCODED_WORD})*"
_BASE64 = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="
_NOT_BASE64 = bytes(set(range(256)).difference(_BASE64))


class Part:
    """A message, given as its bytes, or one part of one.

    A message's `fields` are each one's name in lower case, and its value as it was sent.
    """

    def __init__(self, source: "bytes | _Entity") -> None:
        self.fields: list[tuple[bytes, bytes]] = []
        if isinstance(source, bytes):
            fields, body = _split(source)
            self.fields, source = fields[:MAX_FIELDS], _parse(fields, body)
        self._entity = source
        self.type = _as_sent(source.get_content_type())

    def get(self, name: bytes) -> bytes:
        """The value of a message's first field of this name, or nothing."""
        return next((value for key, value in self.fields if key == name), b"")

    def declares(self, field: str) -> bool:
        """Whether the part has this one of MIME's fields."""
        return bool(self._entity.get(field))

    def boundary(self) -> bytes:
        """What separates the parts of this one, or nothing."""
        return _as_sent(self._entity.get_boundary(""))

    def leaves(self) -> list["Part"]:
        """The first `MAX_PARTS` parts that hold content rather than further parts."""
        entities = islice(self._entity.leaves(MAX_ENCODED_DEPTH), MAX_PARTS)
        return [self if entity is self._entity else Part(entity) for entity in entities]

    def charset(self) -> str:
        """The charset that this part declares, or else the first that one of its parts does."""
        return next(filter(None, self._entity.get_charsets("")), "")

    def filename(self) -> str:
        """The name under which this part is attached, or nothing."""
        return field_text(_as_sent(self._entity.get_filename("")))

    def text(self) -> str:
        """The start of the content, decoded; nothing if it is an image or some other file."""
        if not self.type.startswith((b"text/", b"multipart/", b"message/")):
            return ""
        return decode(self._entity.content(), self._entity.get_content_charset(""))


def header_start(data: bytes) -> int:
    """Where the fields begin: after an editor's byte order mark, and an mbox's `From ` line."""
    start = len(BOM_UTF8) if data.startswith(BOM_UTF8) else 0
    if data.startswith((b"From ", b">From "), start):
        return data.find(b"\n", start) + 1 or start
    return start


def field_text(value: bytes, presumed: str = "") -> str:
    """A field's value as text, with its encoded words decoded. `presumed` is as for `decode`.

    >>> field_text(b"Re: =?iso-8859-1?Q?caf=E9_?= =?utf-8?B?5Lit5paH?=")
    'Re: café 中文'
    """
    text = decode(value, presumed=presumed)
    # `decode_header` gets only the encoded words, since it mangles raw text between them.
    return re.sub(_ENCODED_WORDS, _decoded_words, text) if "=?" in text else text


def _decoded_words(words: re.Match[str]) -> str:
    try:
        pieces = decode_header(re.sub(r"[\r\n]", "", words[0]))
    except HeaderParseError:
        return words[0]
    return "".join(  # a language may follow the charset
        decode(piece, (charset or "").partition("*")[0], "cp1252")
        if isinstance(piece, bytes)
        else piece
        for piece, charset in pieces
    )


class _Entity(Message):
    """A part as `email` builds it, with limits, with comments left out, and raising nothing.

    It has the policy compat32, since the newer ones are 26 times as slow and raise on real mail.
    """

    _depth = 0
    _payload: Any

    @cached_property
    def _values(self) -> dict[str, str]:  # first asked for when the parser has set them all
        fields = reversed([*self.raw_items()])  # the first of a name counts
        values = {name.lower(): value[:MAX_FIELD_BYTES] for name, value in fields}
        for name in values.keys() & _MIME_FIELDS:
            value = ";".join(values[name].split(";")[:MAX_PARAMETERS])
            value = value.replace("\r", "").replace("\n", "")
            values[name] = (_without_comments(value) if "(" in value else value).strip()
        return values

    def get(self, name: str, failobj: Any = None) -> Any:
        return self._values.get(name.lower(), failobj)

    def attach(self, payload: Any) -> None:
        payload._depth = self._depth + 1
        super().attach(payload)

    def get_content_type(self) -> str:
        return "text/plain" if self._is_encoded_message else self._type

    @cached_property
    def _is_encoded_message(self) -> bool:  # which `email` would parse without decoding it
        encoding = self.get("content-transfer-encoding", "").lower()
        return self._type.startswith("message/") and encoding.startswith(("base64", "quoted-"))

    def leaves(self, decodings: int) -> Iterator["_Entity"]:
        """The parts without parts of their own, inside up to so many encoded messages."""
        if self.is_multipart():
            for part in self._payload:
                yield from part.leaves(decodings)
        elif self._is_encoded_message and decodings:
            yield from _parse(*_split(self.content())).leaves(decodings - 1)
        else:
            yield self

    @cached_property
    def _type(self) -> str:  # the parser asks again and again, but only once it has the fields
        kind = super().get_content_type().split()[0]  # senders forget the semicolon
        # `email` would make a part of each paragraph of a delivery report.
        flat = self._depth >= MAX_DEPTH or kind.endswith("delivery-status")
        return "text/plain" if flat and kind.startswith(_CONTAINERS) else kind

    def get_param(
        self, param: str, failobj: Any = None, header: str = "content-type", unquote: bool = True
    ) -> Any:
        if param not in self.get(header, "").lower():  # most are absent, and `email` is slow
            return failobj
        try:
            value = super().get_param(param, failobj, header, unquote)
        except (TypeError, ValueError):  # RFC 2231's pieces are misnumbered
            return failobj
        if not isinstance(value, tuple):
            return value
        charset, _, escaped = value
        return decode(escaped.encode("latin-1", "surrogateescape"), charset or "")

    def content(self) -> bytes:
        """The start of a leaf's content, out of its transfer encoding."""
        self._payload = (self._payload or "")[:MAX_PART_BYTES]
        if "base64" in self.get("content-transfer-encoding", "").lower():
            return from_base64(_as_sent(self._payload))
        content = self.get_payload(decode=True)
        return content if isinstance(content, bytes) else b""


def _split(data: bytes) -> tuple[list[tuple[bytes, bytes]], memoryview]:
    """A message's fields and its body. `email` takes five times as long over a header."""
    data = data if b"\n" in data else data.replace(b"\r", b"\n")
    start = end = header_start(data)
    if re.compile(_IN_HEADER).match(data, start):
        end = found.end() if (found := _HEADER_END.search(data, start)) else len(data)
    matches = islice(FIELD.finditer(data[start:end]), MAX_LINES)
    fields = [(field[1].lower(), field[2].strip()[:MAX_FIELD_BYTES]) for field in matches]
    blank = next(line for line in (b"\r\n", b"\n", b"") if data.startswith(line, end))
    return fields, memoryview(data)[end + len(blank) : MAX_BYTES]


def _parse(fields: list[tuple[bytes, bytes]], body: memoryview) -> Any:
    """The tree of a message's parts."""
    message = _Entity()
    for name, value in fields:
        if name.startswith(b"content-"):
            message.set_raw(name.decode(), value.decode("ascii", "surrogateescape"))
    if not message.get_content_type().startswith(_CONTAINERS):
        # Most mail has one part, and `email` need not go through its body line by line.
        message.set_payload(bytes(body[:MAX_PART_BYTES]))
        return message
    parser = BytesFeedParser(_Entity)
    parser.feed(b"".join(_as_sent(f"{name}: {message.get(name, '')}\n") for name in _MIME_FIELDS))
    parser.feed(b"\n")
    lines = boundaries = 0
    for at in range(0, len(body), _BLOCK_BYTES):
        block = bytes(body[at : at + _BLOCK_BYTES])
        parser.feed(block)
        lines += max(block.count(b"\n"), block.count(b"\r"))
        boundaries += block.count(b"\n--") + block.count(b"\r--")
        if lines > MAX_LINES or boundaries > MAX_BOUNDARIES:
            break
    return parser.close()


def _as_sent(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def _without_comments(value: str) -> str:
    """A MIME field without what stands in parentheses, which nest, outside its quoted strings."""
    kept, depth, quoted = [], 0, False
    for piece in re.findall(r'\\.?|["()]|[^\\"()]+', value):
        quoted ^= piece == '"' and not depth
        depth += piece == "(" and not quoted
        if depth:
            depth -= piece == ")"
        else:
            kept.append(piece)
    return "".join(kept)


def from_base64(content: bytes) -> bytes:
    """Decode what is encoded: lists add plain footers, and gateways decode but keep the label.

    `email` gives up on the whole part for one letter too many, where a mail program shows it.
    """
    other = re.search(rb"(?m)^(?![ \t\r]*+[A-Za-z0-9+/]*+=*+[ \t\r]*+$)", content)
    plain = content[other.start() :] if other else b""
    if len(plain.translate(None, _NOT_BASE64)) >= 0.95 * len(plain.translate(None, b"\r\n")):
        plain = b""  # merely a few stray characters, which mail programs skip
    letters = content[: len(content) - len(plain)].translate(None, _NOT_BASE64)
    runs = (run[: len(run) - (len(run) % 4 == 1)] for run in letters.split(b"=") if run)
    return b"".join(binascii.a2b_base64(run + b"==") for run in runs) + plain
