"""Style sheets and the cascade, for the properties that can hide text."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, pairwise
from typing import NamedTuple

from minrisk.mail.visibility import PROPERTIES, UNKNOWN

Style = tuple[tuple[str, str], ...]  # properties with their values, of which the later win
Names = frozenset[str]  # an element's tag, `.class`es and `#id`

# Past either of these, a style sheet is dropped, and hides nothing.
MAX_CHARACTERS = 200_000
MAX_CHECKS = 100_000  # of a rule against an element
_NEAREST_ANCESTORS = 20

_SHORTHANDS = {"background-color": "background", "font": "font-size"}


class _Rule(NamedTuple):
    rank: tuple[int, ...]  # its selector's specificity, then its place in the sheet
    names: Names
    ancestors: list[tuple[Names, bool]]  # the nearest first, each with whether it is a parent
    normal: Style
    important: Style

    def matches(self, path: Sequence[Names]) -> bool:
        if not self.names <= path[-1]:
            return False
        above = iter(path[-2 : -2 - _NEAREST_ANCESTORS : -1])
        return all(
            names <= next(above, frozenset()) if is_parent else any(map(names.issubset, above))
            for names, is_parent in self.ancestors
        )


class Sheet:
    """A page's style rules."""

    def __init__(self, text: str) -> None:
        self._rules: defaultdict[str, list[_Rule]] = defaultdict(list)  # by a name that they need
        self._checks = 0
        blocks = _blocks(text) if len(text) <= MAX_CHARACTERS else ()
        for place, (selector, block, certain) in enumerate(blocks):
            if any(_declarations(block)):
                rule = _rule(place, selector.strip(), block, certain)
                self._rules[min(rule.names, default="*")].append(rule)

    def has_rules(self) -> bool:
        return bool(self._rules)

    def style(self, path: Sequence[Names], inline: str) -> Style:
        """The cascaded style of the last element of `path`, whose own attribute is `inline`."""
        candidates = [rule for name in (*path[-1], "*") for rule in self._rules.get(name, ())]
        self._checks += len(candidates)
        if self._checks > MAX_CHECKS:
            self._rules.clear()
        rules = sorted((rule for rule in candidates if rule.matches(path)), key=lambda r: r.rank)
        normal, important = _declarations(inline)
        layers = (*(r.normal for r in rules), normal, *(r.important for r in rules), important)
        return tuple(chain.from_iterable(layers))

    @staticmethod
    def inline(block: str) -> Style:
        """An element's style where there is no sheet."""
        normal, important = _declarations(block)
        return normal + important


@lru_cache(maxsize=500)  # a newsletter repeats a few styles many times
def _declarations(block: str) -> tuple[Style, Style]:
    """The normal and the `!important` values that a block gives to the properties that matter."""
    found: tuple[dict[str, str], dict[str, str]] = {}, {}
    for declaration in _without_comments(block.lower()).split(";"):
        name, _, value = map(str.strip, declaration.partition(":"))
        if _SHORTHANDS.get(name, name) in PROPERTIES:
            value, important, _ = map(str.strip, value[:200].partition("!"))
            if name == "font":  # the size is its one number with a unit, or a bare 0
                size = re.search(r"(?<![\w./])(?:0(?![\w.%])|[\d.]+[a-z%]+)", value)
                value = size[0] if size else UNKNOWN
            found[bool(important)][_SHORTHANDS.get(name, name)] = value
    return tuple(found[0].items()), tuple(found[1].items())


def _without_comments(text: str) -> str:
    """The text without its comments, or its strings, which may hold anything."""
    return re.sub(r"""(?s)/\*.*?(?:\*/|\Z)|"[^"\n]*"?|'[^'\n]*'?|<!--|-->""", "", text)


def _blocks(text: str) -> Iterator[tuple[str, str, bool]]:
    """Each selector with its block, and whether that holds on every screen."""
    preludes: list[str] = []
    for words, mark in re.findall(r"([^{}]*)([{}]|\Z)", _without_comments(text)):
        if mark == "{":
            preludes.append(words.rpartition(";")[2].strip())
        elif mark and preludes:
            selectors, outer = preludes.pop(), preludes[-2:]
            certain = all(re.fullmatch(r"@media\s+(only\s+)?(all|screen)", at) for at in outer)
            if not selectors.startswith("@") and outer != ["@media print"]:
                yield from ((selector, words, certain) for selector in selectors.split(","))


def _rule(place: int, selector: str, block: str, certain: bool) -> _Rule:
    """A rule that needs more than names and ancestry may apply to all that its last names fit."""
    normal, important = _declarations(block)
    steps = re.findall(r"[>+~]|[^\s>+~]+", selector) or ["*"]
    if not (certain and re.fullmatch(r"[\w\s.#>*-]{1,200}", selector)):
        doubts = tuple((name, UNKNOWN) for name, value in normal + important if value != "none")
        names = _names(re.split(r"[:\[]", steps[-1])[0])
        return _Rule((len(selector), 0, 0, place), names, [], (), doubts)
    ancestors = [
        (_names(step), following == ">") for step, following in pairwise(steps) if step != ">"
    ]
    tags = sum(step[0].isalpha() for step in steps)
    rank = selector.count("#"), selector.count("."), tags, place
    return _Rule(rank, _names(steps[-1]), ancestors[::-1], normal, important)


def _names(compound: str) -> Names:
    names = re.findall(r"[.#]?[\w-]+", compound)
    return frozenset(name if name[0] in ".#" else name.lower() for name in names)
