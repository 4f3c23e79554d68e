"""How far a column's drift has moved the decisions: they are made again with it put back."""

from dataclasses import replace

import numpy as np

from minrisk.arrays import Floats, Ints, ratio
from minrisk.decision import posterior
from minrisk.table.features.rows import MISSING, Features, Levels
from minrisk.table.monitor.profiles import LevelProfile, MomentProfile, NumberProfile
from minrisk.table.monitor.stability import Change
from minrisk.table.predict.predictor import Decisions, Predictor


def effect(change: Change, predictor: Predictor, decided: Decisions) -> tuple[float, Floats] | None:
    """The share of the decisions that differ, and by action the rise in its share.

    There is none for a date or a text, which the counts cannot bring back, nor for one of
    several given probabilities, which cannot change alone.
    """
    if (given := predictor.model.schema.given) and len(given.columns) > 1:
        return None
    rows = _restored(change, decided.rows, predictor.priors)
    kept = np.setdiff1d(np.arange(len(decided.rows)), decided.skipped)
    if rows is None or not len(kept):
        return None
    likelihoods = predictor.model.log_likelihoods(rows)
    again = predictor.policy.choose(
        posterior(likelihoods, predictor.priors), decided.choices.amounts, likelihoods
    )
    now, then, actions = decided.choices.chosen[kept], again.chosen[kept], again.risks.shape[1]
    rise = np.bincount(now, minlength=actions) - np.bincount(then, minlength=actions)
    return float(np.mean(now != then)), rise / len(kept)


def _restored(change: Change, rows: Features, mix: Floats) -> Features | None:
    """The rows, changed as little as gives the column its training distribution."""
    profile, random = change.profile, np.random.default_rng(0)
    if isinstance(profile, LevelProfile):
        categories = list(rows.categories)
        categories[profile.feature] = _levels(profile, change, rows, random)
        return replace(rows, categories=categories, bins={})
    if not isinstance(profile, NumberProfile | MomentProfile):
        return None
    if rows.schema.numbers[profile.feature].aspect:
        return None
    values = rows.numbers[:, profile.feature].astype(float)
    was, now = (np.array([1 - each[-1], each[-1]]) for each in (change.expected, change.observed))
    blank = _refilled(np.isnan(values).astype(np.intp), was, now, random) == 1
    numbers = rows.numbers.copy()
    numbers[blank, profile.feature] = np.nan
    if not blank.all():
        numbers[~blank, profile.feature] = (
            _by_quantiles(profile, values[~blank], mix, random)
            if isinstance(profile, NumberProfile)
            else _by_moments(profile, values[~blank], mix, random)
        )
    return replace(rows, numbers=numbers, bins={})


def _refilled(bins: Ints, expected: Floats, observed: Floats, random: np.random.Generator) -> Ints:
    """The surplus of each bin, dealt to those that lack rows."""
    lacking = np.maximum(expected - observed, 0)
    if not lacking.any():
        return bins
    stays = random.random(len(bins)) < ratio(expected, observed)[bins]
    return np.where(stays, bins, random.choice(len(lacking), len(bins), p=lacking / lacking.sum()))


def _levels(
    profile: LevelProfile, change: Change, rows: Features, random: np.random.Generator
) -> Levels:
    """A row that is dealt to the rare levels gets the first of them."""
    levels, bins = rows.categories[profile.feature], profile.bins(rows)
    dealt = _refilled(bins, change.expected, change.observed, random)
    keys = dict(zip(profile.groups[-2::-1].tolist(), profile.axis.keys[::-1], strict=True))
    names = [*levels.names, *(keys.get(group, MISSING) for group in range(len(profile.names)))]
    codes = np.where(dealt == bins, levels.codes, len(levels.names) + dealt)
    return Levels(codes.astype(np.int32), names)


def _by_quantiles(
    profile: NumberProfile, values: Floats, mix: Floats, random: np.random.Generator
) -> Floats:
    """Each value goes to the bin that had its rank in training. Ties and blanks draw lots."""
    known, bins, edges = ~np.isnan(values), profile.fine_bins(values), profile.edges
    ranks = random.random(len(values))
    order = np.lexsort([ranks[known], values[known]])
    ranks[np.flatnonzero(known)[order]] = (np.arange(len(order)) + 0.5) / max(len(order), 1)
    shares = np.cumsum(ratio(mix, profile.fine.sum(axis=1)) @ profile.fine[:, :-1])
    targets = np.searchsorted(shares, ranks * shares[-1])
    # A bin stands for a value that these rows have in it, or else for its middle.
    ends = np.r_[edges[:1] - 1e-6 * abs(edges[:1]), edges, edges[-1:]] if len(edges) else [0, 0]
    typical = np.add(ends[1:], ends[:-1]) / 2
    typical[bins[known]] = values[known]
    return np.where(targets == bins, values, typical[targets])


def _by_moments(
    profile: MomentProfile, values: Floats, mix: Floats, random: np.random.Generator
) -> Floats:
    """The values get the training mean and variance. Blanks and a constant are drawn as normal."""
    filled, _, total, squares = mix @ profile.by_class
    mean, scores = total / filled, random.normal(size=len(values))
    if len(own := values[known := ~np.isnan(values)]) and np.ptp(own):
        scores[known] = (own - own.mean()) / own.std()
    spread = max(squares / filled - mean**2, 0) ** 0.5
    return np.asarray(profile.centre + profile.scale * (mean + spread * scores))
