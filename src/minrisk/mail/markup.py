"""What a reader sees of an HTML part. Tags are not counted: newsletters share them with spam."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from lxml.etree import HTMLParser

from minrisk.mail.css import Names, Sheet, Style
from minrisk.mail.visibility import UNKNOWN, Look

MAX_TAGS = 200_000  # in all of a message's parts
MAX_DEPTH = 500  # about where browsers stop nesting
_BLOCK_CHARACTERS = 16_000

_BLOCKS = frozenset(
    """address article aside blockquote body br button caption center dd details dir div dl dt
    fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr input legend li listing main
    marquee menu nav ol option p plaintext pre section select summary table td textarea th tr ul
    xmp""".split()
)
_UNSEEN = frozenset("datalist iframe noembed noframes script style template title".split())
# These can have no content. libxml2 2.14 does not know that, and puts what follows inside them.
_VOID = re.compile(r"(?i)<(?:wbr|embed|source|track|keygen|bgsound|image)(?=[\s/>])")
_UP_TO_LAST_SHEET = re.compile(r"(?is).*<style.*?(?:</style>|\Z)")
_LINKS = ("href", "src", "action", "background")
_LONGEST_VALUE = 200

Attributes = Mapping[str, str]


class Page(NamedTuple):
    """The text that shows, and the addresses that the elements which show link to."""

    text: str
    links: list[str]


def read_page(html: str, most_tags: int = MAX_TAGS) -> Page:
    """Lay a page out as a mail program would, as far as its words go.

    >>> read_page("<p>Cl<b>aim</b><span hidden>ed</span></p>now").text.split()
    ['Claim', 'now']
    """
    html, styles = _VOID.sub("<area", html), _Styles()
    if sheets := _UP_TO_LAST_SHEET.match(html):  # a sheet may come after its use
        _parse(sheets[0], styles, most_tags)
    layout = _Layout(Sheet("".join(styles.pieces)))
    _parse(html, layout, most_tags)
    return Page("".join(layout.pieces), layout.links)


class _Styles:
    """Takes the parser's events, and keeps the text of the style sheets."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.open: list[bool] = [False]  # for each open element, whether it is a sheet

    def start(self, tag: str, attributes: Attributes) -> None:
        self.open.append(tag == "style" and attributes.get("media", "all") in ("all", "screen"))

    def end(self, tag: str) -> None:
        self.open.pop()

    def data(self, text: str) -> None:
        if self.open[-1]:
            self.pieces.append(text)

    def close(self) -> None:
        del self.open[1:]


class _Layout:
    """Takes the parser's events, and keeps the text and the links that show."""

    def __init__(self, sheet: Sheet) -> None:
        self.pieces: list[str] = []
        self.links: list[str] = []
        self.open = [(Look(), "")]  # each open element's look, and what it puts between words
        self._sheet = sheet if sheet.has_rules() else None
        self._path: list[Names] = []

    def start(self, tag: str, attributes: Attributes) -> None:
        look, style = self.open[-1][0], _presentation(tag, attributes) if attributes else ()
        if self._sheet:
            self._path[len(self.open) - 1 :] = [_names(tag, attributes)]
            style += self._sheet.style(self._path, attributes.get("style", ""))
        elif attributes and "style" in attributes:
            style += Sheet.inline(attributes["style"])
        self.open.append(box := _box(look, tag, style))
        self.pieces.append(box[1])
        if attributes and not box[0].gone:
            for name in _LINKS:
                if name in attributes:
                    self.links.append(attributes[name])

    def end(self, tag: str) -> None:
        self.pieces.append(self.open.pop()[1])

    def data(self, text: str) -> None:
        stand_in = self.open[-1][0].stand_in
        self.pieces.append(text if stand_in is None else stand_in)

    def close(self) -> None:
        del self.open[1:]


def _parse(html: str, target: _Styles | _Layout, most_tags: int) -> None:
    parser = HTMLParser(target=target, encoding="utf-8", huge_tree=True)
    for block in _blocks(html):
        # The parser searches all open elements at each end tag, so too deep a page starts anew.
        if len(target.open) > MAX_DEPTH:
            parser.close()
        parser.feed(block.encode("utf-8", "ignore"))
        if (most_tags := most_tags - block.count("<")) < 0:
            break
    parser.close()


def _blocks(html: str) -> Iterator[str]:
    """Stretches that each start with a tag. There is one even of an empty page."""
    start = 0
    while (end := html.find("<", start + _BLOCK_CHARACTERS)) > 0:
        yield html[start:end]
        start = end
    yield html[start:] + "\n"


def _names(tag: str, attributes: Attributes) -> Names:
    classes = (f".{name}" for name in attributes.get("class", "").split())
    return frozenset((tag, f"#{attributes.get('id', '')}", *classes))


def _presentation(tag: str, attributes: Attributes) -> Style:
    """What the attributes of the days before CSS say of an element's style."""
    style = []
    if "hidden" in attributes:
        style.append(("display", "none"))
    if tag == "font" and "size" in attributes:
        style.append(("font-size", UNKNOWN))  # even the least can be read
    if tag == "a":
        style.append(("color", UNKNOWN))  # a link has a colour of its own
    elif tag in ("font", "body") and (color := attributes.get("color") or attributes.get("text")):
        style.append(("color", color[:_LONGEST_VALUE].strip().lower()))
    if "background" in attributes:  # an image
        style.append(("background", UNKNOWN))
    elif color := attributes.get("bgcolor"):
        style.append(("background", color[:_LONGEST_VALUE].strip().lower()))
    return tuple(style)


@lru_cache(maxsize=2_000)  # a page has many elements, but of few kinds
def _box(outer: Look, tag: str, style: Style) -> tuple[Look, str]:
    """An element's look, and what it puts between the words before, in and after it."""
    values = {"display": "none"} if tag in _UNSEEN else dict(style)
    look, display = outer.styled(values), values.get("display", UNKNOWN)
    is_block = tag in _BLOCKS if display == UNKNOWN else not display.startswith("inline")
    return look, " " if is_block and not look.gone else ""
