"""How the figures of rates are written out."""

import math
from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np

from minrisk.errors import counted, figure
from minrisk.rates.figures import Figures
from minrisk.summary import Table

Writer = Callable[[float], str]

_ARRAY_ROWS = 20


def amount(value: float, digits: int = 4) -> str:
    """A `figure` that keeps a half, as a count under Jeffreys's prior has.

    >>> amount(1234567.0), amount(0.0123456), amount(8502.5)
    ('1,234,567', '0.01235', '8,502.5')
    """
    return f"{value:,.1f}" if value % 1 == 0.5 else figure(value, digits)


def unbounded(ends: Sequence[float | None]) -> list[float]:
    """An interval with the infinities that its None stands for."""
    widest = -math.inf, math.inf
    return [limit if end is None else end for end, limit in zip(ends, widest, strict=True)]


def rate_writer(family: str, intervals: Sequence[Sequence[float]], sign: str = "") -> Writer:
    """Writes rates to the same decimal place: one fine enough to show the narrowest interval."""
    scale, unit = (100, "%") if family == "beta" else (1, "")
    narrowest = min(min(high - low for low, high in intervals) * scale, 1e300)
    places = max(0, 1 - math.floor(math.log10(narrowest))) if narrowest > 1e-13 else 14
    places = max(places + (len(intervals) == 1), 1)
    return lambda rate: f"{rate * scale:{sign}z,.{places}f}{unit}"


def chance(p: float) -> str:
    """A probability that is never rounded to a certainty.

    >>> chance(0.9079), chance(1e-9), chance(1.0)
    ('90.79%', '<0.01%', '>99.99%')
    """
    return "<0.01%" if p < 0.0001 else ">99.99%" if p > 0.9999 else f"{p:.2%}"


def percent(share: float) -> str:
    """A level as it was typed: `95%`, `99.9%`."""
    return f"{share * 100:.12g}%"


def distribution(family: str, parameters: Sequence[float]) -> str:
    """`Beta(119, 12)`."""
    return f"{family.title()}({', '.join(amount(p).replace(',', '') for p in parameters)})"


def counts_of(group: Figures) -> str:
    """`118 of 129`, `217 in 111`, `45 ratings`, or `1,250.5 from 12 of 900`."""
    if "events" in group:
        return f"{group['events']:,} in {amount(group['exposure'], 7)}"
    if "rating_counts" in group:
        return counted(group["trials"], "rating")
    total = f"{amount(group['total'])} from " if "total" in group else ""
    return f"{total}{group['successes']:,} of {group['trials']:,}"


def lift(share: float | None, ends: Sequence[float | None]) -> str:
    """`+16.5% (-7.0% to +46.4%)`, or nothing where there is no ratio."""
    if share is None:
        return ""
    interval = unbounded(ends)
    width = interval[1] - interval[0]
    places = 1 - math.floor(math.log10(width * 100)) if 0 < width < 0.01 else 1
    middle, low, high = (
        f"{each:+,.{places}%}" if each < 1e6 else f"×{each:.2g}" for each in (share, *interval)
    )
    return f"{middle} ({low} to {high})"


def brief(value: float, family: str) -> str:
    """Four digits, and a percentage where the value is a chance."""
    return f"{value * 100:.4g}%" if family == "beta" else f"{value:.4g}"


def array_table(
    header: Sequence[str], shape: tuple[int, ...], cells: Callable[[tuple[int, ...]], list[str]]
) -> Table:
    """A table of an array's first values, each with its index and its `cells`."""
    if not shape:
        return Table(header, [cells(())])
    places = islice(np.ndindex(shape), _ARRAY_ROWS)
    rows = [[", ".join(map(str, at)), *cells(at)] for at in places]
    more = math.prod(shape) - len(rows)
    return Table(["", *header], rows, note=f"and {more:,} more" if more else "")
