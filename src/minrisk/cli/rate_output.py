"""The figures that `rate` and `compare` both give, and how they are worded."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from minrisk.cli.options.counts import Counts
from minrisk.cli.output import print_table, say
from minrisk.errors import listed, quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from minrisk.rates.distribution import Distribution

Figures = dict[str, Any]
"""Plain values, as `--json` prints them."""


def setting(counts: Counts, prior: Distribution, level: float) -> Figures:
    """What holds for every group."""
    return {
        "family": "gamma" if counts.of_events else "beta",
        "counted": counts.source,
        "prior": [float(parameter) for parameter in prior._parameters],
        "level": level,
    }


def columns_of(counts: Counts, posterior: Distribution, level: float) -> Figures:
    """A list or an array for each figure of the groups. A tuple of them is a pair."""
    import numpy as np

    count, size = counts.words
    return {
        "name": counts.names,
        count: np.array(counts.counts, dtype=np.int64),
        size: np.array(counts.sizes, dtype=float if counts.of_events else np.int64),
        "posterior": posterior._parameters,
        "mean": posterior.mean,
        "interval": posterior.interval(level),
    }


def by_group(columns: Figures, first: int | None = None) -> list[Figures]:
    """The same figures as one record for each group, or for the `first` few."""

    def cells(column: Any) -> Any:
        if isinstance(column, tuple):
            return map(list, zip(*map(cells, column), strict=True))
        return column[:first] if isinstance(column, list) else column[:first].tolist()

    rows = zip(*map(cells, columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def say_what_was_counted(figures: Figures) -> None:
    """Repeat the user's choice of success, so that a wrong one shows."""
    counted = figures["counted"]
    if "outcome" in counted:
        failure = f" A failure is {listed(counted['failure'])}." * bool(counted["failure"])
        say(f"A success is {listed(counted['success'])} in {quoted(counted['outcome'])}.{failure}")
    elif counted:
        count, size = (quoted(column) for flag, column in counted.items() if flag != "by")
        say(f"The rate is {count} over {size}.")


def distribution(figures: Figures, parameters: list[float]) -> str:
    """`Beta(119, 12)`."""
    return f"{figures['family'].title()}({', '.join(amount(p, grouped=False) for p in parameters)})"


def amount(value: float, digits: int = 4, grouped: bool = True) -> str:
    """A number to so many digits, with all those before the point, and a half kept.

    >>> amount(1234567.0), amount(0.0123456), amount(8502.5)
    ('1,234,567', '0.01235', '8,502.5')
    """
    if not 1e-7 <= abs(value) < 1e16:
        return f"{value:.{digits}g}"
    places = max(digits - 1 - math.floor(math.log10(abs(value))), 1 if value % 1 == 0.5 else 0)
    text = f"{value:{',' * grouped}.{places}f}"
    return text.rstrip("0").rstrip(".") if places else text


def rate_writer(figures: Figures, groups: list[Figures]) -> Callable[[float], str]:
    """Writes rates to the same decimal place: one fine enough to show the narrowest interval."""
    scale, unit = (100, "%") if figures["family"] == "beta" else (1, "")
    narrowest = min(group["interval"][1] - group["interval"][0] for group in groups) * scale
    places = max(0, 1 - math.floor(math.log10(narrowest))) if narrowest > 1e-13 else 14
    return lambda rate: f"{rate * scale:,.{max(places + (len(groups) == 1), 1)}f}{unit}"


def chance(p: float) -> str:
    """A probability that is never rounded to a certainty.

    >>> chance(0.9079), chance(1e-9), chance(1.0)
    ('90.79%', '<0.01%', '>99.99%')
    """
    return "<0.01%" if p < 0.0001 else ">99.99%" if p > 0.9999 else f"{p:.2%}"


def percent(share: float) -> str:
    """A level as it was typed: `95%`, `99.9%`."""
    return f"{share * 100:.12g}%"


def counts_of(group: Figures) -> tuple[float, float]:
    """A group's successes and trials, or its events and exposure."""
    count, size = ("successes", "trials") if "trials" in group else ("events", "exposure")
    return group[count], group[size]


def fraction(group: Figures) -> str:
    """`118 of 129`, or `217 in 111`."""
    count, size = counts_of(group)
    return f"{count:,} {'of' if 'trials' in group else 'in'} {amount(size, 7)}"


def row_for(figures: Figures, group: Figures, rate: Callable[[float], str]) -> dict[str, str]:
    """The cells that every table of groups starts with, by their headings."""
    return {
        "counts": fraction(group),
        "mean": rate(group["mean"]),
        f"{percent(figures['level'])} interval": " to ".join(map(rate, group["interval"])),
    }


def print_rows(figures: Figures, groups: list[Figures], rows: list[Figures]) -> None:
    """Print a table with each group's name, then its row."""
    named = ([group["name"], *row.values()] for group, row in zip(groups, rows, strict=True))
    print_table([figures["counted"].get("by", ""), *rows[0]], named)
