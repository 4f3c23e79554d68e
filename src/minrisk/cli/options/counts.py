"""The counts that `rate` and `compare` take: typed, or in the columns of a file."""

from __future__ import annotations

import argparse
import os
import re
from collections import Counter

from minrisk.cli.options.reading import add_reading_flags, open_data
from minrisk.cli.output import progress
from minrisk.cli.parser import Reads
from minrisk.columns.numerals import number
from minrisk.errors import MinriskError, quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from minrisk.rates.counts import Counts

# The flags that go together, and the --family that they amount to.
_WAYS = {
    ("outcome", "success"): "beta",
    ("successes", "trials"): "beta",
    ("events", "exposure"): "gamma",
    ("amount",): None,
    ("amount", "trials"): None,
    ("rating",): None,
    ("rating", "grades"): None,
}
_VALUES = "success", "grades"  # all the other flags name columns
_BETWEEN = re.compile(r"/|\b(?:out of|of|in)\b")
_THOUSANDS = re.compile(r"([1-9]\d{0,2})([.,])(\d{3})")


def add_count_flags(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    """Add the counts themselves, and the flags that find them in a file, whose group it returns."""
    parser.add_argument(
        "data",
        nargs="+",
        type=Reads.DATA,
        metavar="COUNTS",
        help="counts such as 118/129 or A=120/1000, or files",
    )
    parser.add_argument(
        "--family",
        choices=("beta", "gamma"),
        help="whether typed counts are successes/trials (beta, the default) or events/exposure",
    )
    in_a_file = parser.add_argument_group("counts in a file")
    add = in_a_file.add_argument
    add("--by", metavar="COLUMN", help="the column that names each row's group")
    add("--unit", metavar="COLUMN", help="what was randomised, such as the user, if not the row")
    add("--outcome", metavar="COLUMN", help="the outcome, where each row is one trial")
    add("--success", metavar="VALUE", action="append", help="an outcome that counts (repeatable)")
    add("--successes", metavar="COLUMN", help="the number of successes in each row")
    add("--trials", metavar="COLUMN", help="the number of trials in each row")
    add("--events", metavar="COLUMN", help="the number of events in each row")
    add("--exposure", metavar="COLUMN", help="each row's time, distance or population")
    add("--rating", metavar="COLUMN", help="stars or other grades, where each row is one rating")
    add("--grades", nargs="+", metavar="GRADE", help="every grade of --rating, from the lowest up")
    add_reading_flags(parser)
    return in_a_file


def read_counts(arguments: argparse.Namespace, need_groups: bool) -> Counts:
    """The counts that the command line gives.

    Without `--by`, a file's rows are added up, or with `need_groups` each is a group of its own.
    """
    given = {flag: text for flag, text in vars(arguments).items() if text is not None}
    flags = {flag for way in _WAYS for flag in way if flag in given}
    groups = {flag for flag in ("by", "within", "unit") if flag in given}
    typed = not any(text == "-" or os.path.exists(text) for text in arguments.data)
    if typed and not flags and not groups:
        return _typed(arguments.data, arguments.family == "gamma")
    way = next((way for way in _WAYS if set(way) == flags), None)
    if way is None:
        raise MinriskError(
            "To count in a file, give --outcome COLUMN --success VALUE, "
            "or --successes COLUMN --trials COLUMN, or --events COLUMN --exposure COLUMN, "
            f"{'or --amount COLUMN, ' if 'amount' in arguments else ''}or --rating COLUMN."
        )
    if arguments.family not in (None, _WAYS[way]):
        raise MinriskError("In a file, the columns settle the family. Leave out --family.")
    each_row = need_groups and "by" not in groups
    if each_row and (groups or way[0] not in ("successes", "events")):
        raise MinriskError("Give --by COLUMN, to say which group each row belongs to.")
    from minrisk.rates.tally import count_by_group

    named = {flag: given[flag] for flag in (*sorted(groups), *way)}
    columns = [name for flag, name in named.items() if flag not in _VALUES]
    table = open_data(arguments.data, arguments, expect=columns)
    with progress() as report:
        return count_by_group(table, **named, each_row=each_row, progress=report)


def _typed(texts: list[str], of_events: bool) -> Counts:
    from minrisk.rates.counts import as_counts

    names, counts, sizes = zip(*(typed_counts(text, of_events) for text in texts), strict=True)
    names = tuple(name or _letter(place) for place, name in enumerate(names))
    name, uses = Counter(names).most_common(1)[0]
    if uses > 1:
        raise MinriskError(f"Two groups are named {quoted(name)}. Give each its own name.")
    if of_events:
        return as_counts(None, names, events=counts, exposure=sizes)
    return as_counts(None, names, successes=counts, trials=sizes)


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


def typed_split(words: list[str]) -> tuple[tuple[str, ...], list[float]]:
    """The names, which may be empty, and the shares in `90 10`, `90/10` or `A=90% B=10%`."""
    if len(words) == 1 and "=" not in words[0]:
        words = re.split(r"[/:,;\s-]+", words[0].strip())
    labels, _, texts = zip(*(word.rpartition("=") for word in words), strict=True)
    if any(labels) != all(labels):
        raise MinriskError("In --split, name every share or none, as in A=90 B=10 or 90 10.")
    return labels, [number(text, "A share of --split") for text in texts]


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
