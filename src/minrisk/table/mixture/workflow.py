"""Fitting a mixture to a table, and going through a table with one. All of it streams."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple, TypeVar

import numpy as np
import polars as pl

from minrisk.arrays import Floats
from minrisk.compiled import one_blas_thread
from minrisk.errors import MinriskError, Notice, counted, quoted, warn
from minrisk.files import Batch, Table, write_table
from minrisk.table.data import frames
from minrisk.table.data.blocks import Block, stacked
from minrisk.table.data.bounds import MOST_CLUSTERS
from minrisk.table.data.dataset import Progress, no_progress
from minrisk.table.decide.output import free_prefix
from minrisk.table.features.encoder import Encoder, InvalidCells, reporting
from minrisk.table.features.kinds import guess_schema
from minrisk.table.features.rows import Features
from minrisk.table.mixture import em, words
from minrisk.table.mixture.margins import Margins
from minrisk.table.mixture.model import ROWS_AT_ONCE, MixtureModel, scores

T = TypeVar("T")

_SAMPLE_ROWS = 20_000  # over a thousand for each of the finest mixture's components
_SAMPLE_CELLS = 2_000_000  # bounds a wide table's sample
_FEWEST_SAMPLED = 1_000
_FOLDS = 4  # usual rows are scored by mixtures that lack a quarter of the rows,
_USUAL_SCORES = 4_000  # until so many are, which resolves a share of 0.03%
_REASONS = 3
_EXPLAINED = 0.05  # the usual share up to which a row of a whole table gets reasons


class Fitted(NamedTuple):
    model: MixtureModel
    sample: Features


@one_blas_thread
def fit(table: Any, size: int | None, kinds: Mapping[str, str | None]) -> Fitted:
    """A mixture of a seeded sample of the rows, with `size` clusters or as many as suit them."""
    if size is not None and not (isinstance(size, Integral) and 1 <= int(size) <= MOST_CLUSTERS):
        raise MinriskError(
            f"The number of clusters must be from 1 to {MOST_CLUSTERS}, not {quoted(size)}."
        )
    head = frames.header(table)
    wide = max(_SAMPLE_CELLS // max(len(head.columns), 1), _FEWEST_SAMPLED)
    block, fewest = _sample(table, min(_SAMPLE_ROWS, wide)), max(size or 1, 2)
    if len(block) < fewest:
        found = counted(len(block), "sample")  # scikit-learn's word, which its checks look for
        raise MinriskError(f"The mixture needs at least {fewest} rows, but got {found}.")
    schema = guess_schema(block, head.columns, head.named, kinds)
    for column in schema.columns:
        if column.kind == "ignore" and not column.requested:
            warn(f"Left out {quoted(column.name)}, {column.role.wording}.", Notice)
    rows, _ = Encoder(schema, head.columns, head.named).encode(block)
    margins = Margins.of(rows)
    warped = margins.warped(rows)
    clusters = em.clusters(warped, size or em.best_size(warped))
    if size and len(clusters) < size:
        warn(f"The rows differ only enough for {counted(len(clusters), 'cluster')}.")
    return Fitted(
        MixtureModel(schema, margins, clusters, em.densities(warped), _held_out(rows)), rows
    )


def _sample(table: Any, size: int) -> Block:
    generator = np.random.default_rng(0)
    blocks = frames.map_blocks(lambda block: block, table, sys.maxsize)
    return _lowest(((block, generator.random(len(block))) for block in blocks), size)[0]


def _lowest(blocks: Iterator[tuple[Block, Floats]], size: int | None) -> tuple[Block, Floats]:
    """The rows with the lowest keys, and those, in their order. A tie keeps the table's."""
    kept: list[tuple[Block, Floats]] = []
    for block, keys in blocks:
        kept.append(_first([(block, keys)], size))
        if size is not None and sum(len(keys) for _, keys in kept) > 2 * size:
            kept = [_first(kept, size)]
    return _first(kept, size)


def _first(parts: list[tuple[Block, Floats]], size: int | None) -> tuple[Block, Floats]:
    blocks, keys = zip(*parts, strict=True)
    order = np.argsort(every := np.concatenate(keys), kind="stable")[:size]
    return stacked(blocks).take(order), every[order]


def _held_out(rows: Features) -> Floats:
    """Scores of rows by mixtures that have not seen them. The rows are in random order."""
    found: list[float] = []
    for fold in range(min(_FOLDS, len(rows))):
        held = np.arange(len(rows)) % _FOLDS == fold
        rest = rows.take(np.flatnonzero(~held))
        margins = Margins.of(rest)
        found += scores(
            margins, em.densities(margins.warped(rest)), rows.take(np.flatnonzero(held))
        ).tolist()
        if len(found) >= _USUAL_SCORES:
            break
    return np.sort(found)


def mapped(
    model: MixtureModel,
    table: Any,
    work: Callable[[Encoder, Block, Features], T],
    progress: Callable[[float], None] | None = None,
) -> Iterator[T]:
    """`work` on each block of a table and its features, with a warning about invalid cells."""
    head = frames.header(table)
    encoder = Encoder(model.schema, head.columns, head.named)

    def encoded(block: Block) -> tuple[T, InvalidCells]:
        rows, invalid = encoder.encode(block)
        return work(encoder, block, rows), invalid

    return reporting(frames.map_blocks(encoded, table, ROWS_AT_ONCE, progress))


class Ranking(NamedTuple):
    """A table's oddest rows, the oddest first, and the columns to add to them."""

    rows: Batch
    added: pl.DataFrame


def rank(
    model: MixtureModel, table: Table, top: int | None, progress: Progress = no_progress
) -> Ranking:
    """Without `top`, all the rows, which then have to fit in memory."""
    scored = mapped(
        model,
        table,
        lambda _, block, rows: (block, model.scores(rows)),
        partial(progress, "Scoring"),
    )
    batch, found = _lowest(scored, top)
    assert isinstance(batch, Batch)
    shares = model.usual_shares(found)
    # Explaining a row takes as long as scoring it once for each column, so usual ones go without.
    odd = batch if top else batch.take(shares <= _EXPLAINED)
    encoder = Encoder(model.schema, table.columns)
    explained = frames.map_blocks(
        lambda b: words.anomalies(model, encoder, b, encoder.encode(b)[0]), odd, ROWS_AT_ONCE
    )
    texts = [[cell.text for cell in each.cells] for some in explained for each in some]
    texts += [[]] * (len(batch) - len(texts))
    reasons = {
        f"reason_{n + 1}": pl.Series(
            [own[n] if own[n:] else None for own in texts], dtype=pl.String
        )
        for n in range(_REASONS)
    }
    return Ranking(
        batch,
        pl.DataFrame({"row": batch.row_numbers, "score": found, "usual_share": shares, **reasons}),
    )


def write_ranking(ranking: Ranking, table: Table, path: str) -> None:
    with write_table(path, table) as writer:
        writer.write(ranking.rows, _beside(ranking.added, table))


class Clustering(NamedTuple):
    name: str  # of the table
    sizes: list[int]
    profiles: words.Profiles

    def to_dict(self) -> dict[str, Any]:
        pairs = enumerate(zip(self.sizes, self.profiles.marks, strict=True))
        clusters = [{"cluster": n, "rows": rows, "traits": marks} for n, (rows, marks) in pairs]
        return {"rows": sum(self.sizes), "clusters": clusters}


def cluster(
    fitted: Fitted, table: Table, path: str | None, progress: Progress = no_progress
) -> Clustering:
    """Describe the clusters. With a `path`, write the table with each row's and its probability."""
    model = fitted.model
    sizes = np.zeros(len(model.clusters), dtype=int)
    found = mapped(
        model,
        table,
        lambda _, block, rows: (block, model.probabilities(rows)),
        partial(progress, "Clustering"),
    )
    with nullcontext() if path is None else write_table(path, table) as writer:
        for batch, probabilities in found:
            assert isinstance(batch, Batch)
            added = pl.DataFrame(
                {"cluster": probabilities.argmax(axis=1), "p_cluster": probabilities.max(axis=1)}
            )
            if writer:
                writer.write(batch, _beside(added, table))
            sizes += np.bincount(added["cluster"], minlength=len(sizes))
    return Clustering(table.name, sizes.tolist(), words.profiles(model, fitted.sample))


def _beside(added: pl.DataFrame, table: Table) -> pl.DataFrame:
    return added.select(pl.all().name.prefix(free_prefix(added.columns, table.columns)))
