"""The counts that `rate` and `compare` take: typed, or in the columns of a file."""

import argparse
import os
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from minrisk.cli.options.numbers import allow_negative_values, number
from minrisk.cli.options.reading import add_reading_flags
from minrisk.errors import MinriskError, quoted

_PAIRS = {"outcome": "success", "successes": "trials", "events": "exposure"}
_BETWEEN = re.compile(r"/|\b(?:out of|of|in)\b")
_THOUSANDS = re.compile(r"([1-9]\d{0,2})([.,])(\d{3})")


@dataclass(frozen=True)
class Counts:
    """Each group's successes in trials, or its events in an exposure."""

    names: list[str]
    counts: Any
    sizes: Any
    of_events: bool
    source: dict[str, Any] = field(default_factory=dict)  # what was counted in a file

    @property
    def words(self) -> tuple[str, str]:
        """What the two numbers are called."""
        return ("events", "exposure") if self.of_events else ("successes", "trials")

    @property
    def keywords(self) -> dict[str, Any]:
        """The numbers as the library's functions take them."""
        return dict(zip(self.words, (self.counts, self.sizes), strict=True))


def add_count_flags(parser: argparse.ArgumentParser) -> None:
    """Add the counts themselves, and the flags that find them in a file."""
    allow_negative_values(parser)
    parser.add_argument(
        "data", nargs="+", metavar="COUNTS", help="counts such as 118/129 or A=120/1000, or files"
    )
    parser.add_argument(
        "--family",
        choices=("beta", "gamma"),
        help="whether typed counts are successes/trials (beta, the default) or events/exposure",
    )
    add = parser.add_argument_group("counts in a file").add_argument
    add("--by", metavar="COLUMN", help="the column that names each row's group")
    add("--outcome", metavar="COLUMN", help="the outcome, where each row is one trial")
    add("--success", metavar="VALUE", action="append", help="an outcome that counts (repeatable)")
    add("--successes", metavar="COLUMN", help="the number of successes in each row")
    add("--trials", metavar="COLUMN", help="the number of trials in each row")
    add("--events", metavar="COLUMN", help="the number of events in each row")
    add("--exposure", metavar="COLUMN", help="each row's time, distance or population")
    add_reading_flags(parser)


def read_counts(arguments: argparse.Namespace, need_groups: bool) -> Counts:
    """The counts that the command line gives.

    Without `--by`, a file's rows are added up, or with `need_groups` each is a group of its own.
    """
    given = vars(arguments)
    flags = {flag for pair in _PAIRS.items() for flag in pair if given[flag] is not None}
    typed = not any(text == "-" or os.path.exists(text) for text in arguments.data)
    if typed and not flags and arguments.by is None:
        return _typed(arguments.data, arguments.family == "gamma")
    if flags not in [set(pair) for pair in _PAIRS.items()]:
        raise MinriskError(
            "To count in a file, give --outcome COLUMN --success VALUE, "
            "or --successes COLUMN --trials COLUMN, or --events COLUMN --exposure COLUMN."
        )
    if arguments.family not in (None, "gamma" if "events" in flags else "beta"):
        raise MinriskError("In a file, the columns settle the family. Leave out --family.")
    if need_groups and arguments.by is None and "outcome" in flags:
        raise MinriskError("Give --by COLUMN, to say which group each outcome belongs to.")
    from minrisk.cli.options.tally import tally

    return tally(arguments, each_row=need_groups and arguments.by is None)


def _typed(texts: list[str], of_events: bool) -> Counts:
    names, counts, sizes = zip(*(typed_counts(text, of_events) for text in texts), strict=True)
    names = tuple(name or _letter(place) for place, name in enumerate(names))
    name, uses = Counter(names).most_common(1)[0]
    if uses > 1:
        raise MinriskError(f"Two groups are named {quoted(name)}. Give each its own name.")
    return Counts(list(names), counts, sizes, of_events)


def _letter(place: int) -> str:
    return chr(ord("A") + place) if place < 26 else str(place + 1)


def typed_counts(text: str, of_events: bool = False) -> tuple[str, float, float]:
    """The name, which may be empty, and the two numbers of one group.

    >>> typed_counts("new page = 1,200 of 10,000")
    ('new page', 1200.0, 10000.0)
    """
    from minrisk.rates import checks

    name, _, fraction = text.rpartition("=")
    parts = _BETWEEN.split(fraction)
    if len(parts) != 2 or not all(re.search(r"\d", part) for part in parts):
        raise MinriskError(
            f"{quoted(text)} is neither a file nor counts. Write counts as 118/129 or A=120/1000."
        )
    try:
        if of_events:
            pair = whole(parts[0], "events"), number(parts[1], "exposure")
            checks.events_in_exposure(*pair)
        else:
            pair = whole(parts[0], "successes"), whole(parts[1], "trials")
            checks.successes_in_trials(*pair)
    except MinriskError as error:
        raise MinriskError(f"In {quoted(text)}, {error}") from None
    return name.strip(), *pair


def whole(text: str, what: str) -> float:
    """A typed count. Since it has no fraction, `1,200` can only be twelve hundred."""
    grouped = _THOUSANDS.fullmatch(text.strip())
    if grouped and grouped.groups()[1:] == (".", "000"):
        raise MinriskError(
            f"{what} is {quoted(text)}, which can be read in two ways. "
            f"Write {grouped[1]}000 or {grouped[1]}."
        )
    if "%" in text:
        raise MinriskError(f"{what} is {quoted(text)}, but must be a count.")
    return number(text.replace(",", "") if grouped else text, what)
