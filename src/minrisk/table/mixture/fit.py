"""Fitting a mixture to a seeded sample of a table's rows."""

import sys
from typing import Any, NamedTuple

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.compiled import one_blas_thread
from minrisk.errors import MinriskError, Notice, counted, quoted, warn
from minrisk.table.data import frames
from minrisk.table.data.blocks import Block
from minrisk.table.data.row_roles import checked_weights
from minrisk.table.data.row_sample import LowestRows
from minrisk.table.features.encoder import Encoder
from minrisk.table.features.kinds import guess_schema
from minrisk.table.features.rows import Features, Sample
from minrisk.table.learn.holdout import splits
from minrisk.table.mixture import em
from minrisk.table.mixture.components import Components
from minrisk.table.mixture.margins import Margins, dithered, flags, without_outliers, without_strays
from minrisk.table.mixture.model import MixtureModel, scores
from minrisk.table.settings import MixtureSettings

_SAMPLE_ROWS = 20_000  # over a thousand for each of the finest mixture's components
_SAMPLE_CELLS = 2_000_000  # bounds a wide table's sample
_FEWEST_SAMPLED = 1_000
_FOLDS = 4  # usual rows are scored by mixtures that lack a quarter of the rows,
_USUAL_SCORES = 4_000  # until so many are, which resolves a share of 0.03%


class Fitted(NamedTuple):
    model: MixtureModel
    sample: Features


@one_blas_thread
def fit(table: Any, settings: MixtureSettings, weights: Any = None) -> Fitted:
    """A mixture of some files, a frame or an array, and the sample that it learned from."""
    head, size = frames.header(table), settings.clusters
    wide = max(_SAMPLE_CELLS // max(len(head.columns), 1), _FEWEST_SAMPLED)
    block, keys = _sample(table, min(_SAMPLE_ROWS, wide), weights)
    if len(block) < (fewest := max(size or 1, 2)):
        found = counted(len(block), "sample")  # scikit-learn's word, which its checks look for
        raise MinriskError(f"The mixture needs at least {fewest} rows, but got {found}.")
    schema = guess_schema(block, head.columns, head.named, settings.kinds)
    rows, _ = Encoder(schema, head.columns, head.named).encode(block)
    # A text counts only by its length, so ticked boxes tell more as a level for each combination.
    boxes = [c.name for c in schema.columns if c.notation.separator and not c.requested]
    if categories := flags(rows) + boxes:
        kinds = {**dict.fromkeys(categories, "category"), **settings.kinds}
        schema = guess_schema(block, head.columns, head.named, kinds)
        rows, _ = Encoder(schema, head.columns, head.named).encode(block)
    for column in schema.columns:
        if column.kind == "ignore" and not column.requested:
            warn(f"Left out {quoted(column.name)}, {column.role.wording}.", Notice)
    margins, densities = _fit_densities(rows)
    usual = without_strays(rows)
    count = size or em.best_size(margins.warped(dithered(without_outliers(usual))))
    clusters = em.clusters(margins.warped(usual), count)
    if size and len(clusters) < size:
        warn(f"The rows differ only enough for {counted(len(clusters), 'cluster')}.")
    usual_scores = _held_out_scores(rows, np.unique(keys, return_inverse=True)[1])
    return Fitted(MixtureModel(schema, margins, clusters, densities, usual_scores), rows)


def _sample(table: Any, size: int, weights: Any) -> tuple[Block, Floats]:
    """At most `size` rows in random order, and their keys, which a weighted row's copies share."""
    sample, random, end = LowestRows(size), np.random.default_rng(0), 0
    copies = None
    if weights is not None:
        copies = _copies(weights, sum(frames.map_blocks(len, table, sys.maxsize)), size)
    for block in frames.map_blocks(lambda block: block, table, sys.maxsize):
        rows = np.arange(len(block))
        if copies is not None:
            rows = np.repeat(rows, copies[end : (end := end + len(block))])
        sample.add(block if copies is None else block.take(rows), random.random(len(block))[rows])
    return sample.lowest()


def _copies(given: Any, rows: int, most: int) -> Ints:
    """How often to repeat each row, by systematic resampling.

    Whole weights count rows. Others only compare them, and add up to as many rows as have one.
    """
    weights = checked_weights(given, rows)
    if weights is None or not weights.any():
        raise MinriskError("The sample weights are all zero, so there is no row to learn from.")
    total = min(np.count_nonzero(weights) if (weights % 1).any() else weights.sum(), most)
    order = np.random.default_rng(1).permutation(rows)  # a file may have a rhythm
    ends = np.rint(np.cumsum(weights[order]) * (total / weights.sum()))
    return np.asarray(np.diff(ends, prepend=0)[np.argsort(order)], dtype=int)


def _fit_densities(rows: Features) -> tuple[Margins, tuple[Components, ...]]:
    """What scores a row."""
    margins = Margins.of(rows)
    return margins, em.densities(margins.warped(dithered(without_strays(rows))))


def _held_out_scores(rows: Features, groups: Ints) -> Floats:
    """Scores of rows, in order, by mixtures that have seen none of their group."""
    found: list[float] = []
    ones = np.ones(len(rows))
    sample = Sample(rows, np.zeros(len(rows), np.int32), ones, 1, ones, groups)
    # Copies of a single row leave nothing to hold out.
    for rest, held in splits(sample, _FOLDS) if groups.any() else [(sample, sample)]:
        found += scores(*_fit_densities(rest.rows), held.rows).tolist()
        if len(found) >= _USUAL_SCORES:
            break
    return np.sort(found)
