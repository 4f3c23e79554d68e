"""What is counted in a message.

Stores hold the checksums of these tokens, so any change to them needs a new store format.
"""

import re
from array import array
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain, pairwise
from zlib import crc32

from minrisk.mail.light import NamedTuple
from minrisk.mail.marks import Marks
from minrisk.mail.mime import Part, field_text, parse

MAX_HEADER_TOKENS = 5_000
MAX_PART_CHARACTERS = 50_000
MAX_TEXT_CHARACTERS = 200_000
MAX_NAMES = 100  # of hosts, and of words in a file's name, for each part
_LONGEST_FIELD_NAME = 80

# Dates say when mail was collected, and the rest is added later, by programs that saw its label.
_IGNORED_FIELDS = (
    *(b"date", b"delivery-date", b"resent-date", b"x-original-date", b"x-originalarrivaltime"),
    *(b"status", b"x-status", b"x-uid", b"x-keywords", b"x-label", b"content-length", b"lines"),
    *(b"x-imap", b"x-mozilla-", b"x-evolution", b"x-kmail-", b"x-gmail-labels", b"x-gm-"),
    *(b"x-tuid", b"x-bogosity", b"x-spam", b"x-dspam-", b"x-rspamd-"),
)
# Scripts that put no spaces between words, and symbols: each of these characters is a word.
_STANDS_ALONE = "([^\0-\x7f\xc0-\u0dff\u10a0-\u10ff\u1e00-\u1fff])"
_INVISIBLE = "[\xad\u200b-\u200f\u2060\ufeff]"
_LOOKS_LIKE_HTML = r"(?i)<(?:html|body|font|br|a href)\b"


def _spaces_for_all_but(kept: bytes) -> bytes:
    """A table for `bytes.translate` that blanks ASCII punctuation and control characters."""
    return bytes(c if c > 127 or c in kept or chr(c).isalnum() else 32 for c in range(256))


_PROSE = _spaces_for_all_but(b"$'!%")
_DOTTED_NAMES = _spaces_for_all_but(b"$!-_.")


class Ids(NamedTuple):
    """The checksums of a message's tokens, in no order."""

    header: "array[int]"
    body: "array[int]"


class Tokens(NamedTuple):
    """A message's tokens in UTF-8. Header and body are scored apart."""

    header: set[bytes]
    body: set[bytes]

    def ids(self) -> Ids:
        return Ids(*(array("I", list(map(token_id, tokens))) for tokens in self))

    def words_only(self) -> "Tokens":
        """Just the lower-case words of the subject and the text, as the textbook counts them."""
        return Tokens(set(), {t for t in self.body if _is_lower_case_word(t.decode())})


token_id = crc32


def every_id(messages: Iterable[Ids]) -> Iterable[int]:
    """The ids of all the messages, one after another."""
    return chain.from_iterable(chain.from_iterable(messages))


def tokenize(data: bytes, marks: Marks) -> Tokens:
    r"""The tokens of a raw message, leaving out the `marks` that filtering may have put on it.

    >>> header, body = tokenize(b"To: ann@example.org\n\nCheap pills", Marks())
    >>> b"to:example.org" in header, sorted(body)
    (True, [b'Cheap', b'cheap', b'cheap pills', b'pills'])
    """
    message = parse(data)
    subject = marks.untagged(field_text(message.get(b"subject")))
    body = _text_tokens(subject)
    header = [b"subject:" + token for token in body]
    apart = (b"subject", marks.field.lower().encode())
    for name, value in message.fields:
        if len(header) >= MAX_HEADER_TOKENS:
            break
        if not (name in apart or name.startswith(_IGNORED_FIELDS)):
            header += _field_tokens(name, value)
    texts = []
    for part in message.leaves():
        text = part.text()
        if part is not message or not text:
            body += _attachment_tokens(part)
        body += _link_tokens(text)
        if part.type == b"text/html" or ("<" in text and re.search(_LOOKS_LIKE_HTML, text)):
            text = _without_markup(text)
        texts.append(text)
    # Parts share the allowance, so that a long innocent one cannot push another out of sight.
    share = min(MAX_PART_CHARACTERS, MAX_TEXT_CHARACTERS // max(1, sum(map(bool, texts))))
    for text in texts:
        body += _text_tokens((text if len(text) <= share else " ".join(text.split()))[:share])
    return Tokens(set(header), set(body))


def _is_lower_case_word(token: str) -> bool:
    return " " not in token and ":" not in token and token == token.lower()


def _spaced(text: str) -> bytes:
    """UTF-8 in which only ASCII characters separate words."""
    if not text.isascii():
        text = re.sub(_INVISIBLE, "", text).replace("’", "'")
        text = " ".join(" ".join(re.split(_STANDS_ALONE, text)).split())
    return text.encode("utf-8", "ignore")


def _pairs(words: list[bytes]) -> Iterable[bytes]:
    return map(b" ".join, pairwise(words))


def _text_tokens(text: str) -> list[bytes]:
    """Words as written, and words and adjacent pairs in lower case."""
    written = _spaced(text).translate(_PROSE)
    words = (written.lower() if text.isascii() else written.decode().lower().encode()).split()
    return [*written.split(), *words, *_pairs(words)]


@lru_cache(maxsize=500)  # many fields are the same in message after message
def _field_tokens(name: bytes, value: bytes) -> list[bytes]:
    """The field's name alone, and before each word or dotted name, and each adjacent pair."""
    if name == b"received":
        value = value.rpartition(b";")[0] or value  # the date follows the semicolon
    names = _spaced(field_text(value)).translate(_DOTTED_NAMES).split()
    prefix = name[:_LONGEST_FIELD_NAME] + b":"
    return [prefix + token for token in (b"", *names, *_pairs(names))]


def _attachment_tokens(part: Part) -> list[bytes]:
    if not (part.get(b"content-type") or part.get(b"content-disposition")):
        return []
    words = _spaced(part.filename().lower()).translate(_PROSE).split()
    return [b"type:" + part.type, *(b"file:" + word for word in words[:MAX_NAMES])]


def _link_tokens(text: str) -> list[bytes]:
    """The hosts that a text links to, whole and in parts."""
    found = re.findall(r"://([a-zA-Z0-9._-]{1,80})", text) if "://" in text else []
    hosts = [host.lower().encode() for host in list(dict.fromkeys(found))[:MAX_NAMES]]
    return [b"url:" + name for host in hosts for name in (host, *host.split(b"."))]


def _without_markup(html: str) -> str:
    """The text of a page. Its tags are not counted, since newsletters share them with spam."""
    html = re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", html)  # spam splits words with comments
    text = re.sub(r"<[a-zA-Z/!][^<>]*+>", " ", html).replace("&nbsp;", " ")
    if "&" not in text:
        return text
    from html import unescape

    return unescape(re.sub(r"&#0*(\d{1,8})\d*", r"&#\1", text))  # `int` refuses long numbers
