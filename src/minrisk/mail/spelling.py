"""One spelling for letters that a reader takes for the same, however Unicode codes them."""

import re
import unicodedata
from functools import lru_cache

# These take no room, though their categories do not say so: fillers and variation selectors.
_BLANK = (
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u3164\ufe00-\ufe0d\uffa0\U000e0100-\U000e01ef]"
)
_LATIN_NAME = r"LATIN (?:(SMALL)|CAPITAL) (?:LETTER|CAPITAL) (?:[A-Z]+ )*?([A-Z])\b"
# Cyrillic and Greek letters that are drawn as Latin ones.
_LOOK_ALIKES = dict(
    zip(
        "авекмнорстхуіјѕһԁԛԝӏАВЕКМНОРСТХУІЈЅαβεζηικμνορτυχΑΒΕΖΗΙΚΜΝΟΡΤΥΧ",
        "abekmhopctxyijshdqwlABEKMHOPCTXYIJSabezhikmvoptuxABEZHIKMNOPTYX",
        strict=True,
    )
)


def normalized(text: str) -> str:
    r"""Text without what is invisible, its letters in their plain form, and no stray marks on them.

    >>> normalized("\uff26\U0001d42b\u200be\u0310\u1d07 cafe\u0301")
    'Free café'
    """
    if "\u202e" in text:  # what follows this is shown backwards
        text = re.sub("\u202e([^\u202c\n]*)", lambda run: run[1][::-1], text)
    text = re.sub("[^\0-\x7f]+", lambda run: _plain(run[0]), text)
    text = unicodedata.normalize("NFC", text)
    # In alphabets that come composed, a mark that is left over belongs to no language's spelling.
    left_over = r"[^\w\s\0-\u02ff](?<=[\0-\u052f].)[^\w\s\0-\x7f]*"
    return re.sub(left_over, lambda run: _strip_marks(run[0]), text)


def unaccented(word: str) -> str:
    r"""A word without its accents, and with Latin letters for those that look like them.

    >>> unaccented("Cl\xe1im y\xf8ur \u0440rize")
    'Claim your prize'
    """
    return "".join(map(_bare_letter, word))


def _plain(run: str) -> str:
    plain = "".join(map(_plain_letter, run))
    # Composing takes quadratic time over a pile of marks, and Unicode lets one be cut at 30.
    return re.sub(r"([^\w\s]{30})[^\w\s]+", r"\1", plain) if len(plain) > 30 else plain


@lru_cache(maxsize=10_000)
def _plain_letter(character: str) -> str:
    if unicodedata.category(character) == "Cf" or re.match(_BLANK, character):
        return ""
    plain = unicodedata.normalize("NFKC", character)
    if len(plain) > 1 and not character.isalpha():  # ™ and ½ are no part of the word before them
        plain = character
    # Unicode gives no plain form to small capitals, or to letters in brackets and dark boxes.
    name = unicodedata.name(plain[0], "")
    if styled := re.fullmatch(r"LATIN LETTER SMALL CAPITAL (.)|.+ LATIN (\w+) LETTER (.)", name):
        letter = styled[1] or styled[3]
        if not name.startswith("COMBINING"):
            return letter if styled[2] == "CAPITAL" else letter.lower()
    return "'" if plain == "’" else plain


def _strip_marks(text: str) -> str:
    return "".join(c for c in text if unicodedata.category(c) not in ("Mn", "Me"))


@lru_cache(maxsize=10_000)
def _bare_letter(character: str) -> str:
    bare = unicodedata.normalize("NFC", _strip_marks(unicodedata.normalize("NFD", character)))
    if len(bare) == 1 and (latin := re.match(_LATIN_NAME, unicodedata.name(bare, ""))):
        return latin[2].lower() if latin[1] else latin[2]  # as ø and ł, which do not come apart
    return _LOOK_ALIKES.get(bare, bare)
