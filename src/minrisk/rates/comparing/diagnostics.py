"""Signs that an experiment was not what its analysis takes it for. Each gives a warning's text."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from minrisk.arrays import Floats
from minrisk.errors import MinriskError, hint, listed, quoted
from minrisk.rates import checks
from minrisk.rates.comparing import leads
from minrisk.rates.counts import Counts

_BROKEN_SPLIT = 0.001  # the usual p-value for a sample ratio mismatch: few false alarms, even daily
_NOT_IN_THE_SPLIT = 1e-3  # a variant this much smaller than the largest was never meant to equal it
_REVERSAL = 0.05  # the chance of falsely finding one, over all segments and rivals
_VARIANTS_NAMED = 6


def assigned(counts: Counts) -> Floats:
    """How many units each variant was given or, if the counts name no unit, how many trials."""
    return counts._spread.units if counts._spread and "unit" in counts.counted else counts._sums[1]


def intended_shares(split: Any, counts: Counts) -> Floats:
    """Each variant's intended share of the trials. A share of 0 leaves it out of the check."""
    names, sizes = counts.names, assigned(counts)
    if split is None:
        even = sizes >= _NOT_IN_THE_SPLIT * sizes.max()
        return np.asarray(even / even.sum())
    if named := isinstance(split, Mapping):
        for name in set(split) - set(names):
            raise MinriskError(f"The split's {quoted(name)} is no variant. {hint(name, names)}")
        split = [split[name] for name in names if name in split]
    weights = checks.positives("split", split)
    if weights.shape != (len(names),):
        raise MinriskError(f"The split must have a share for each of {listed(names)}.")
    if "by" in counts.counted and not named:  # which group comes first in a table is an accident
        weights = np.sort(weights)[sizes.argsort().argsort()]
    return np.asarray(weights / weights.sum())


def split_p_value(sizes: Floats, shares: Floats) -> float:
    """The chance of a split this far from the intended one, by Pearson's chi-squared test."""
    from scipy.special import chdtrc

    sizes, shares = sizes[shares > 0], shares[shares > 0]
    if len(sizes) < 2 or not sizes.any():
        return 1.0
    expected = shares * sizes.sum()
    return float(chdtrc(len(sizes) - 1, ((sizes - expected) ** 2 / expected).sum()))


def broken_split(counts: Counts, shares: Floats, given: bool) -> Iterator[str]:
    names, sizes = counts.names, assigned(counts)
    if split_p_value(sizes, shares) >= _BROKEN_SPLIT:
        return
    expected = shares * sizes[shares > 0].sum()
    worst = np.argsort(-np.abs(sizes - expected) * (shares > 0), kind="stable")[:_VARIANTS_NAMED]
    found = ", ".join(
        f"{quoted(names[i])} has {sizes[i]:,.0f} for {expected[i]:,.0f} expected"
        for i in sorted(worst)
        if shares[i]
    )
    split = quoted(counts.counted["unit"]) if "unit" in counts.counted else "trials"
    advice = "" if given else " If it is meant to be uneven, give --split."
    yield (
        f"The split of {split} is too far from {'the one given' if given else 'even'} to be "
        f"chance: {found}. Assignment or logging may be broken (a sample ratio mismatch), which "
        f"can bias every figure.{advice}"
    )


def unused_control(names: list[Any]) -> Iterator[str]:
    """For a comparison whose baseline was left to be the first variant."""
    controls = [name for name in names if str(name).strip().casefold() == "control"]
    if controls and controls[0] != names[0]:
        yield (
            f"The baseline is {quoted(names[0])}, since it comes first. "
            f"To measure against {quoted(controls[0])}, give --baseline {controls[0].strip()}."
        )


def disagreement(counts: Counts, leader: int, lowest: bool) -> Iterator[str]:
    """Where the segments do not bear out the lead that a variant has overall."""
    from scipy.special import ndtri

    better, names = -1 if lowest else 1, counts.names
    position = {name: i for i, name in enumerate(names)}
    # Each rival's advantage over the leader, [segment, variant], and what it weighs.
    gaps, weights, scores = np.zeros((3, len(counts.segments), len(names)))
    for row, part in enumerate(counts.segments.values()):
        present = np.array([position[name] for name in part.names])
        if (chosen := present == leader).any():
            size, observed = part._sums[1], part._observed
            gaps[row, present] = better * np.nan_to_num(observed - observed[chosen])
            both = np.maximum(size + size[chosen], checks.SMALLEST)
            weights[row, present] = ~chosen * size * size[chosen] / both  # Mantel and Haenszel's
            scores[row, present] = better * np.divide(
                *leads.differences(part._effective()._neutral(), chosen)
            )
    overall = better * (counts._observed - counts._observed[leader])
    adjusted = (weights * gaps).sum(axis=0) / np.maximum(weights.sum(axis=0), checks.SMALLEST)
    _, error = leads.differences(counts._effective()._neutral(), np.arange(len(names)) == leader)
    everywhere = ((gaps > 0) | (weights == 0)).all(axis=0)
    # Random assignment moves the lead by far less than its standard error.
    explained = (adjusted > overall / 2) & (adjusted - overall > error)
    suspects = np.flatnonzero(weights.any(axis=0) & (overall < 0) & (everywhere | explained))
    lead, within = f"{quoted(names[leader])} leads overall", quoted(counts.counted["within"])
    if len(suspects):
        rival = suspects[adjusted[suspects].argmax()]
        other = quoted(names[rival])
        finding = f"most of its lead over {other} is gone within the segments of {within}"
        if adjusted[rival] > 0:
            where = "in every segment" if everywhere[rival] else "on average within the segments"
            finding = f"{other} does better {where} of {within} (Simpson's paradox)"
        yield (
            f"{lead}, but {finding}. The variants have different mixes of segments, "
            "so go by the segments."
        )
    elif (reversals := scores > -ndtri(_REVERSAL / max(int((weights > 0).sum()), 1))).any():
        rival = scores.max(axis=0).argmax()
        segments = [name for name, r in zip(counts.segments, reversals[:, rival], strict=True) if r]
        yield (
            f"{lead}, but the segments disagree: {quoted(names[rival])} does clearly better "
            f"where {within} is {listed(segments)}."
        )
