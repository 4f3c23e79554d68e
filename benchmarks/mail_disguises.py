"""Spam rebuilt to slip past a filter, for the mail benchmark."""

import html
import random
import re
from email.message import EmailMessage

from minrisk.mail.markup import read_page
from minrisk.mail.mime import Part

ACCENTED = str.maketrans("aeiouAEIOU", "áéíóúÁÉÍÓÚ")
CYRILLIC = str.maketrans("aceopx", "\u0430\u0441\u0435\u043e\u0440\u0445")
BOLD = {ord("a") + n: 0x1D41A + n for n in range(26)}
IMAGE = f'<img src="data:image/png;base64,{"A" * 200_000}">'


def text_of(data):
    """What a message's parts show."""
    texts = ((part.type, part.text()) for part in Part(data).leaves())
    return "\n".join(read_page(text).text if kind == b"text/html" else text for kind, text in texts)


def rebuilt(data, plain=None, page=None):
    """The message's own header over a new body."""
    fields = Part(data).fields
    kept = [b"%s: %s\n" % f for f in fields if not f[0].startswith((b"content-", b"mime-"))]
    body = EmailMessage()
    if plain is not None:
        body.set_content(plain)
    if page is not None:
        (body.set_content if plain is None else body.add_alternative)(page, subtype="html")
    return b"".join(kept) + bytes(body)


def inside_words(text, filler):
    """`text` with `filler` after the second letter of each word, but for links and entities."""
    return re.sub(r"(?<!\S)([A-Za-z]{2})(?=[A-Za-z]+\b(?!://))", rf"\1{filler}", text)


def respelled(text, table):
    return re.sub(r"\S+", lambda w: w[0] if "://" in w[0] else w[0].translate(table), text)


def disguises(good_mail):
    """Each disguise's name, and the function from a spam's text to its new plain and HTML parts."""
    rng = random.Random(0)
    letters = [text_of(data) for data in good_mail if b"<html" not in data.lower()]
    words = [word for text in letters for word in re.findall("[A-Za-z]{3,}", text)]

    def padding(count):
        return " ".join(rng.choices(words, k=count))

    def page(change):
        return lambda text: (None, change(html.escape(text, quote=False)))

    return {
        "None": lambda text: (text, None),
        "100 random good words added": lambda text: (f"{text}\n{padding(100)}", None),
        "1,000 random good words added": lambda text: (f"{text}\n{padding(1000)}", None),
        "A good letter as the plain part, and the spam as HTML": lambda text: (
            rng.choice(letters),
            html.escape(text),
        ),
        "A tag inside each word": page(lambda text: inside_words(text, "<b></b>")),
        "1,000 good words that CSS hides": page(
            lambda text: f"<style>.a{{display:none}}</style>{text}<p class=a>{padding(1000)}"
        ),
        "1,000 good words in white on white": page(
            lambda text: f"{text}<p style='color:#fff'>{padding(1000)}"
        ),
        "1,000 good words in a style sheet": page(
            lambda text: f"<style>{padding(1000)}</style>{text}"
        ),
        "A 200 kB image above the text": page(lambda text: IMAGE + text),
        "A combining mark inside each word": lambda text: (inside_words(text, "\u0310"), None),
        "An accent on each vowel": lambda text: (respelled(text, ACCENTED), None),
        "Cyrillic look-alike letters": lambda text: (respelled(text, CYRILLIC), None),
        "Unicode's bold letters": lambda text: (respelled(text, BOLD), None),
    }
