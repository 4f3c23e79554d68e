"""A message's fields, parts and text, read as leniently as a mail program would show them.

Nothing here raises on a malformed message. The tests hold the results to those of `email`, which
is not used because importing it would make every delivery a third slower.
"""

import binascii
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from itertools import islice

MAX_DEPTH = 20  # a part nested deeper is read as plain text
MAX_PARTS = 200
MAX_FIELDS = 500
MAX_FIELD_BYTES = 4_000
MAX_PART_BYTES = 200_000

# Possessive, so that a header of any length is matched in one pass and in constant memory. Before
# Python 3.11.5, a possessive group goes wrong if it can fail after a repeat inside it. This cannot.
_FIELD = re.compile(rb"([!-9;-~]++)[ \t]*+:(.*+(?:\n[ \t].*+)*+)\n?")
_ENCODED_WORD = rb"=\?([^?\s*]*+)[^?\s]*+\?([bBqQ])\?([^?]*+)\?=(?:\s++(?==\?))?"
_BASE64 = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="
_NOT_BASE64 = bytes(set(range(256)).difference(_BASE64))
# Mail programs put these names on text of any kind, so they say nothing about it.
_VAGUE_CHARSETS = ("", "ascii", "us-ascii", "iso-8859-1", "latin1", "windows-1252", "utf-8", "utf8")
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "big5": "cp950", "ks_c_5601-1987": "cp949"}


class Part:
    """A message, or one part of one: `data[start:end]`, which is never copied whole."""

    def __init__(self, data: bytes, start: int = 0, end: int | None = None) -> None:
        self._data = data
        self._end = len(data) if end is None else end
        self.fields: list[tuple[bytes, bytes]] = []  # lower-case name, raw value
        start = header_start(data, start, self._end)
        # The first line that is not a field begins the body, with or without a blank line.
        while len(self.fields) < MAX_FIELDS and (field := _FIELD.match(data, start, self._end)):
            self.fields.append((field[1].lower(), field[2][:MAX_FIELD_BYTES].strip()))
            start = field.end()
        self._body_start = start
        self._values = dict(reversed(self.fields))
        kind = self.get(b"content-type").partition(b";")[0].lower().split()
        self.type = kind[0] if kind and b"/" in kind[0] else b"text/plain"

    def get(self, name: bytes) -> bytes:
        """The raw value of the first field of this lower-case name, or nothing."""
        return self._values.get(name, b"")

    def body(self) -> bytes:
        """Everything after the fields, as it was sent."""
        return self._data[self._body_start : self._end]

    def leaves(self) -> Iterator["Part"]:
        """The first `MAX_PARTS` parts that hold content rather than further parts."""
        return islice(self._leaves(MAX_DEPTH), MAX_PARTS)

    def _leaves(self, depth_left: int) -> Iterator["Part"]:
        alone = True
        for child in self._children() if depth_left else ():
            alone = False
            yield from child._leaves(depth_left - 1)
        if alone:
            yield self

    def _children(self) -> Iterator["Part"]:
        data, end = self._data, self._end
        if self.type == b"message/rfc822":
            yield Part(data, data.find(b"\n", self._body_start, end) + 1 or end, end)
        elif self.type.startswith(b"multipart/"):
            boundary = _parameter(self.get(b"content-type"), b"boundary")
            start = None
            for before, after, closing in self._delimiters(b"\n--" + boundary) if boundary else ():
                if start is not None:
                    yield Part(data, start, max(start, before))
                if closing:
                    return
                start = after
            if start is not None:
                yield Part(data, start, end)

    def _delimiters(self, mark: bytes) -> Iterator[tuple[int, int, bool]]:
        """Where each boundary line starts and ends, and whether it is the closing one."""
        at = self._body_start - 1
        for _ in range(10 * MAX_PARTS):  # allows for inner boundaries that start like this one
            if (before := self._data.find(mark, at, self._end)) < 0:
                return
            after = self._data.find(b"\n", before + 1, self._end) + 1 or self._end
            rest = self._data[before + len(mark) : after].strip()
            if rest in (b"", b"--"):
                yield before, after, bool(rest)
            at = after - 1

    def filename(self) -> str:
        """The name under which this part is attached, or nothing."""
        name = _parameter(self.get(b"content-disposition"), b"filename")
        return field_text(name or _parameter(self.get(b"content-type"), b"name"))

    def text(self) -> str:
        """The start of the content, decoded; nothing if it is an image or some other file."""
        if not self.type.startswith((b"text/", b"multipart/", b"message/")):
            return ""
        content = self._data[self._body_start : min(self._end, self._body_start + MAX_PART_BYTES)]
        content = content.removeprefix(b"\r").removeprefix(b"\n")
        encoding = self.get(b"content-transfer-encoding").lower()
        if b"base64" in encoding:
            content = _from_base64(content)
        elif b"quoted-printable" in encoding:
            content = binascii.a2b_qp(content)
        return _decoded(content, _parameter(self.get(b"content-type"), b"charset"))


def parse(data: bytes) -> Part:
    """A whole message, whose lines may end in LF, in CRLF or, as on old Macs, all in CR."""
    return Part(data if b"\n" in data else data.replace(b"\r", b"\n"))


def header_start(data: bytes, start: int, end: int) -> int:
    """Where the fields begin: after an editor's byte order mark, and an mbox's `From ` line."""
    if data.startswith(BOM_UTF8, start, end):
        start += len(BOM_UTF8)
    if data.startswith((b"From ", b">From "), start, end):
        return data.find(b"\n", start, end) + 1 or start
    return start


def field_text(value: bytes) -> str:
    """A field's value as text, with its encoded words decoded.

    >>> field_text(b"Re: =?iso-8859-1?Q?caf=E9_?= =?utf-8?B?5Lit5paH?=")
    'Re: café 中文'
    """
    if b"=?" not in value:
        return _decoded(value)
    first, *rest = re.split(_ENCODED_WORD, value)
    pieces = [_decoded(first)]
    for at in range(0, len(rest), 4):
        charset, encoding, word, plain = rest[at : at + 4]
        word = _from_base64(word) if encoding in b"bB" else binascii.a2b_qp(word, header=True)
        pieces += _decoded(word, charset), _decoded(plain)
    return "".join(pieces)


def _parameter(value: bytes, name: bytes) -> bytes:
    """One parameter of a field, which RFC 2231 lets come in numbered, percent-encoded pieces."""
    if b"=" not in value:
        return b""
    pieces: list[bytes] = []
    pattern = rb'[;\s]([\w-]++)(\*\d++)?(\*)?\s*+=\s*+(?:"([^"]*+)|([^;\s]*+))'
    for key, numbered, escaped, quoted, bare in re.findall(pattern, value):
        if key.lower() == name and (numbered or not pieces):
            piece = quoted or bare
            if escaped:
                piece = binascii.a2b_qp(piece.split(b"'", 2)[-1].replace(b"%", b"="))
            pieces.append(piece)
    return b"".join(pieces).rstrip()


def _from_base64(content: bytes) -> bytes:
    """Decode what is encoded: lists add plain footers, and gateways decode but keep the label."""
    other = re.search(rb"(?m)^(?![ \t\r]*+[A-Za-z0-9+/]*+=*+[ \t\r]*+$)", content)
    plain = content[other.start() :] if other else b""
    if len(plain.translate(None, _NOT_BASE64)) >= 0.95 * len(plain.translate(None, b"\r\n")):
        plain = b""  # merely a few stray characters, which mail programs skip
    letters = content[: len(content) - len(plain)].translate(None, _NOT_BASE64)
    runs = (run[: len(run) - (len(run) % 4 == 1)] for run in letters.split(b"=") if run)
    return b"".join(binascii.a2b_base64(run + b"==") for run in runs) + plain


def _decoded(content: bytes, charset: bytes = b"") -> str:
    """Text from bytes whose charset may be missing, unknown or wrong."""
    name = charset.decode("latin-1").lower()
    if content.isascii() and not name.startswith(("iso-2022", "utf-7", "utf-16", "hz")):
        return content.decode("ascii")
    text = content.decode("utf-8", "replace")
    if not content.isascii() and text.count("\ufffd") * 10 <= len(content) - len(text):
        return text  # other charsets do not pass for UTF-8 by chance
    if name not in _VAGUE_CHARSETS and "puny" not in name:  # punycode takes quadratic time
        try:
            return content.decode(_SUPERSETS.get(name, name), "replace")
        except (LookupError, ValueError, Warning):
            pass
    # Accented letters stand apart, while Chinese is long runs of high bytes.
    chinese = re.search(rb"[\xa1-\xfe]{4}", content)
    return content.decode("gb18030" if chinese else "cp1252", "replace")
