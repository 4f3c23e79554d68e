"""The digests by which a store knows a message, whatever delivery and filing have done to it.

Stores hold these digests, so nothing that goes into them may ever change. That is why they are
taken from the raw bytes, and owe nothing to `email` or to any other library's next release.
"""

import binascii
import re
from collections.abc import Callable
from hashlib import sha256

from minrisk.mail.mime import FIELD, from_base64, header_start

_AUTHORS_FIELDS = (b"message-id", b"from", b"to", b"cc", b"date")
_MOST_FIELDS = 500
_MOST_FIELD_BYTES = 4_000

_ENCODED_WORD = rb"=\?([^?\s*]*+)[^?\s]*+\?([bBqQ])\?([^?]*+)\?=(?:\s++(?==\?))?"
_VAGUE_CHARSETS = ("", "ascii", "us-ascii", "iso-8859-1", "latin1", "windows-1252", "utf-8", "utf8")
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "big5": "cp950", "ks_c_5601-1987": "cp949"}


def identities(data: bytes, untagged: Callable[[str], str]) -> list[bytes]:
    """The digests under which a message may have been learned. It is learned under the first.

    A program that writes a message of several parts out again respells its boundaries and refolds
    the parts' fields, so the first digest of such a one leaves out those lines and all white space.
    Its second is the one that release 0.1 gave it.
    """
    fields, body = _split(data if b"\n" in data else data.replace(b"\r", b"\n"))
    written = [fields.get(name, b"") for name in _AUTHORS_FIELDS]
    if not fields.get(b"message-id"):  # beside an id, even an unknown tag does no harm
        written.append(untagged(_subject(fields.get(b"subject", b""))).encode("utf-8", "replace"))
    header = b"\0".join(b"".join(value.split()) for value in written) + b"\0"
    body = body.translate(None, b"\r")
    if b">From " in body:  # an mbox quotes such lines
        body = re.sub(rb"(?m)^>++(?=From )", b"", body)
    body = body.strip()
    exact = _digest(header, body)
    if not re.search(rb"(?i)multipart/|message/", fields.get(b"content-type", b"")):
        return [exact]
    body = re.sub(rb"\A--.*+|\n--.*+" if body.startswith(b"--") else rb"\n--.*+", b"", body)
    return [_digest(header, body.translate(None, b" \t\n")), exact]


def _digest(header: bytes, body: bytes) -> bytes:
    digest = sha256(header)
    digest.update(body)
    return digest.digest()[:16]


def _split(data: bytes) -> tuple[dict[bytes, bytes], bytes]:
    """The first field of each name, and the body, which begins at the first line that is none."""
    fields: dict[bytes, bytes] = {}
    data, at = data[header_start(data) :], 0
    for _ in range(_MOST_FIELDS):
        if not (field := FIELD.match(data, at)):
            break
        fields.setdefault(field[1].lower(), field[2][:_MOST_FIELD_BYTES].strip())
        at = field.end()
    return fields, data[at:]


def _subject(value: bytes) -> str:
    """The subject as it goes into a digest, which is not always as a reader sees it."""
    first, *rest = re.split(_ENCODED_WORD, value)
    pieces = [_decode(first)]
    for at in range(0, len(rest), 4):
        charset, encoding, word, plain = rest[at : at + 4]
        word = from_base64(word) if encoding in b"bB" else binascii.a2b_qp(word, header=True)
        pieces += _decode(word, charset.decode("latin-1").lower()), _decode(plain)
    return "".join(pieces)


def _decode(content: bytes, charset: str = "") -> str:
    if content.isascii() and not charset.startswith(("iso-2022", "utf-7", "utf-16", "hz")):
        return content.decode("ascii")
    text = content.decode("utf-8", "replace")
    if not content.isascii() and text.count("\ufffd") * 10 <= len(content) - len(text):
        return text
    if charset not in _VAGUE_CHARSETS and "puny" not in charset:  # punycode takes quadratic time
        try:
            return content.decode(_SUPERSETS.get(charset, charset), "replace")
        except (LookupError, ValueError, Warning):
            pass
    chinese = re.search(rb"[\xa1-\xfe]{4}", content)
    return content.decode("gb18030" if chinese else "cp1252", "replace")
