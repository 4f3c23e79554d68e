"""The cells of the short tables that a notebook shows."""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from minrisk.rates.distribution import Distribution

ESTIMATE = "mean", "95% interval"
ROWS = 20

Place = tuple[int, ...]


def first_places(shape: Place) -> list[Place]:
    """The indices of as many of an array's values as are shown."""
    return list(islice(np.ndindex(shape), ROWS))


def brief(value: float, family: str) -> str:
    """Four digits, and a percentage where the value is a chance."""
    return f"{value * 100:.4g}%" if family == "beta" else f"{value:.4g}"


def estimate(rate: Distribution) -> list[str]:
    """One rate's cells under the headings `ESTIMATE`."""
    mean, low, high = (brief(value, rate.family) for value in (rate.mean, *rate.interval()))
    return [mean, f"{low} to {high}"]


def numbered(
    header: list[str], rows: list[list[str]], places: list[Place]
) -> tuple[list[str], list[list[str]]]:
    """The table with each row's index before it, unless it is of a lone value."""
    if not any(places):
        return header, rows
    indices = (", ".join(map(str, place)) for place in places)
    return ["", *header], [[index, *row] for index, row in zip(indices, rows, strict=True)]
