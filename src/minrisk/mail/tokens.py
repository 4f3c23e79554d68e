"""What is counted in a message.

Stores hold the checksums of these tokens, so the way that a word is spelled as a token may never
change. Which words are found may: a store keeps each message's own ids, and forgets by those.
"""

import re
from array import array
from collections.abc import Container, Iterable
from functools import lru_cache
from itertools import chain, filterfalse, pairwise
from typing import NamedTuple
from zlib import crc32

from minrisk.mail.marks import Marks
from minrisk.mail.mime import Part, field_text
from minrisk.mail.spelling import normalized, unaccented

MAX_HEADER_BYTES = 100_000
MAX_PART_CHARACTERS = 50_000
MAX_TEXT_CHARACTERS = 200_000
MAX_NAMES = 100  # of hosts, and of words in a file's name, for each part
_LONGEST_FIELD_NAME = 80
_MOST_PADDING = 10  # times a part's allowance, since each character outside ASCII takes time

# Dates say when mail was collected, and the rest is added later, by programs that saw its label.
_IGNORED_FIELDS = (
    *(b"date", b"delivery-date", b"resent-date", b"x-original-date", b"x-originalarrivaltime"),
    *(b"status", b"x-status", b"x-uid", b"x-keywords", b"x-label", b"content-length", b"lines"),
    *(b"x-imap", b"x-mozilla-", b"x-evolution", b"x-kmail-", b"x-gmail-labels", b"x-gm-"),
    *(b"x-tuid", b"x-bogosity", b"x-spam", b"x-dspam-", b"x-rspamd-"),
)
# Scripts that put no spaces between words, and symbols: each of these characters is a word.
_STANDS_ALONE = "([^\0-\x7f\xc0-\u0dff\u10a0-\u10ff\u1e00-\u1fff])"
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


class Run(NamedTuple):
    """Words between spaces. After `prefix`, each is a token, as is each pair if `paired`."""

    prefix: bytes
    words: bytes
    paired: bool = False

    def tokens(self) -> Iterable[bytes]:
        words = self.words.split()
        tokens = chain(words, map(b" ".join, pairwise(words))) if self.paired else words
        return [self.prefix + token for token in tokens] if self.prefix else tokens


class Tokens(NamedTuple):
    """A message's tokens in UTF-8. Header and body are scored apart."""

    header: set[bytes]
    body: set[bytes]

    def ids(self) -> Ids:
        return Ids(*(array("I", list(map(token_id, tokens))) for tokens in self))

    def unaccented(self) -> dict[bytes, bytes]:
        """Each token that has accents or look-alike letters, with its bare spelling."""
        tokens = filterfalse(bytes.isascii, chain(*self))
        spellings = ((token, unaccented(token.decode()).encode()) for token in tokens)
        return {token: bare for token, bare in spellings if bare != token}

    def query(self) -> "Query":
        return Query(self.ids(), {token_id(a): token_id(b) for a, b in self.unaccented().items()})

    def words_only(self) -> "Tokens":
        """Just the lower-case words of the subject and the text, as the textbook counts them."""
        return Tokens(set(), {t for t in self.body if _is_lower_case_word(t.decode())})


class Query(NamedTuple):
    """A message to be judged: its ids, and for each accented token that of its bare spelling."""

    ids: Ids
    unaccented: dict[int, int]

    def known_ids(self, known: Container[int]) -> Ids:
        """The ids, in which an accented word that was never seen counts as the bare one."""
        swaps = {a: b for a, b in self.unaccented.items() if a not in known and b in known}
        if not swaps:
            return self.ids
        return Ids(*(array("I", {swaps.get(i, i) for i in group}) for group in self.ids))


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
    groups = read_runs(data, marks)
    return Tokens(*(set(chain.from_iterable(map(Run.tokens, runs))) for runs in groups))


def read_runs(data: bytes, marks: Marks) -> tuple[list[Run], list[Run]]:
    """The runs of words in a raw message's header, and those in its body."""
    message = Part(data)
    charset = "" if data.isascii() else message.charset()  # which old mail uses in its header too
    subject = marks.untagged(field_text(message.get(b"subject"), charset))
    header, body = _text_runs(subject, b"subject:"), _text_runs(subject)
    apart, names, size = (b"subject", marks.field.lower().encode()), [], 0
    for name, value in message.fields:
        if size < MAX_HEADER_BYTES and not (name in apart or name.startswith(_IGNORED_FIELDS)):
            header.append(run := _field_run(name, value, charset))
            names.append(run.prefix)
            size += len(value)
    header.append(Run(b"", b" ".join(names)))
    parts, texts = message.leaves(), []
    for part in parts:
        text, links = _visible_text(part, len(parts))
        if part is not message or not text:
            body += _attachment_runs(part)
        body.append(Run(b"", b" ".join(_link_tokens(" ".join([text, *links])))))
        texts.append(text)
    # Parts share the allowance, so that a long innocent one cannot push another out of sight.
    share = min(MAX_PART_CHARACTERS, MAX_TEXT_CHARACTERS // max(1, sum(map(bool, texts))))
    for text in texts:
        body += _text_runs(_start(text, share))
    return header, body


def _is_lower_case_word(token: str) -> bool:
    return " " not in token and ":" not in token and token == token.lower()


def _separate_words(text: str) -> bytes:
    """UTF-8 in which only ASCII characters separate words."""
    if not text.isascii():
        text = " ".join(" ".join(re.split(_STANDS_ALONE, normalized(text))).split())
    return text.encode("utf-8", "ignore")


def _text_runs(text: str, prefix: bytes = b"") -> list[Run]:
    """Words as written, and words and adjacent pairs in lower case."""
    text = text.replace("\xa0", " ")  # which alone keeps most pages from being ASCII
    written = _separate_words(text).translate(_PROSE)
    lower = written.lower() if text.isascii() else written.decode().lower().encode()
    return [Run(prefix, written), Run(prefix, lower, paired=True)]


@lru_cache(maxsize=2_000)  # many fields are the same in message after message
def _field_run(name: bytes, value: bytes, charset: str) -> Run:
    """Each word or dotted name and each adjacent pair, after the field's name."""
    if name == b"received":
        value = value.rpartition(b";")[0] or value  # the date follows the semicolon
    words = _separate_words(field_text(value, charset)).translate(_DOTTED_NAMES)
    return Run(name[:_LONGEST_FIELD_NAME] + b":", words, paired=True)


def _attachment_runs(part: Part) -> list[Run]:
    if not (part.declares("content-type") or part.declares("content-disposition")):
        return []
    words = _separate_words(part.filename().lower()).translate(_PROSE).split()
    return [Run(b"type:", part.type), Run(b"file:", b" ".join(words[:MAX_NAMES]))]


def _link_tokens(text: str) -> list[bytes]:
    """The hosts that a text links to, whole and in parts."""
    found = re.findall(r"://([a-zA-Z0-9._-]{1,80})", text) if "://" in text else []
    hosts = [host.lower().encode() for host in list(dict.fromkeys(found))[:MAX_NAMES]]
    return [b"url:" + name for host in hosts for name in (host, *host.split(b"."))]


def _visible_text(part: Part, parts: int) -> tuple[str, list[str]]:
    """The text that a part shows, and the addresses behind it. `parts` share the parser's time."""
    text = part.text()
    undeclared = "<" in text and not part.declares("content-type")
    if part.type != b"text/html" and not (undeclared and re.search(_LOOKS_LIKE_HTML, text)):
        return text, []
    from minrisk.mail.markup import MAX_TAGS, read_page

    return read_page(text, MAX_TAGS // parts)


def _start(text: str, most: int) -> str:
    """The first `most` characters. Padding that shows as nothing or as a gap uses none of them."""
    if len(text) <= most:
        return text
    text = text if text.isascii() else normalized(text[: _MOST_PADDING * most])
    return " ".join(text.split(maxsplit=most))[:most]
