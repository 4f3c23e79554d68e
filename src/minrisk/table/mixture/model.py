"""A fitted mixture, and its file."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from minrisk.arrays import Floats
from minrisk.decision.logit import log_softmax
from minrisk.errors import MinriskError
from minrisk.table.data import frames
from minrisk.table.data.blocks import Block
from minrisk.table.features.encoder import Encoder, InvalidCells, reporting
from minrisk.table.features.rows import Features
from minrisk.table.features.schema import Schema
from minrisk.table.mixture.components import Components, level_shares
from minrisk.table.mixture.margins import Margins
from minrisk.table.model import store
from minrisk.table.model.model import AMOUNT

T = TypeVar("T")

ROWS_AT_ONCE = 8_192  # every component passes over them, so they should stay in the cache


@dataclass(frozen=True, eq=False)
class MixtureModel:
    schema: Schema
    margins: Margins
    clusters: Components
    densities: tuple[Components, ...]
    usual_scores: Floats  # of held-out rows, in order

    def probabilities(self, rows: Features) -> Floats:
        """[row, cluster]."""
        return np.exp(log_softmax(self.clusters.log_joint(self.margins.warped(rows)))).T

    def scores(self, rows: Features) -> Floats:
        return scores(self.margins, self.densities, rows)

    def cluster_scores(self, rows: Features) -> Floats:
        """How well the clusters fit each row, as a completed log likelihood."""
        own = self.margins.log_density(rows).sum(axis=1)
        return np.asarray(own + self.clusters.completed_log_likelihoods(self.margins.warped(rows)))

    def usual_shares(self, scores: Floats) -> Floats:
        """The share of usual rows that score as low: a conformal p-value."""
        as_low = np.searchsorted(self.usual_scores, scores, side="right")
        return (as_low + 1) / (len(self.usual_scores) + 1)

    @cached_property
    def features_of(self) -> dict[str, tuple[list[int], list[int]]]:
        """Each column's places among the numbers, and among the categories."""
        found: dict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, features in enumerate((self.schema.numbers, self.schema.categories)):
            for place, feature in enumerate(features):
                found[feature.column][side].append(place)
        return dict(found)

    def surprises(self, rows: Features) -> Floats:
        """[column, row]: how much higher the score would be with a typical cell there, in nats."""
        warped, own = self.margins.warped(rows), self.margins.log_density(rows)
        joints = [each.log_joint(warped) for each in self.densities]
        whole = np.mean([_log_sum(joint) for joint in joints], axis=0)
        found = []
        for numbers, categories in self.features_of.values():
            changes = (each.leaving_out(warped, numbers, categories) for each in self.densities)
            rest = np.mean([_log_sum(j + c) for j, c in zip(joints, changes, strict=True)], axis=0)
            shares = [level_shares(self.densities[0].tallies[place]) for place in categories]
            typical = self.margins.typical[numbers].sum() + sum(p @ np.log(p) for p in shares)
            found.append(rest + typical - whole - own[:, numbers].sum(axis=1))
        return np.array(found)

    def map_blocks(
        self,
        work: Callable[[Encoder, Block, Features], T],
        table: Any,
        progress: Callable[[float], None] | None = None,
    ) -> Iterator[T]:
        """`work` on each block of a table and its features, with a warning of invalid cells."""
        head = frames.header(table)
        encoder = Encoder(self.schema, head.columns, head.named)

        def encoded(block: Block) -> tuple[T, InvalidCells]:
            rows, invalid = encoder.encode(block)
            return work(encoder, block, rows), invalid

        return reporting(frames.map_blocks(encoded, table, ROWS_AT_ONCE, progress))

    def save(self, path: str | os.PathLike[str]) -> None:
        store.write({"model": store.MIXTURE, "mixture": self}, path)


def scores(margins: Margins, densities: tuple[Components, ...], rows: Features) -> Floats:
    """Each row's log density, up to a constant, as the mean over the mixtures."""
    warped = margins.warped(rows)
    mean: Floats = np.mean([_log_sum(each.log_joint(warped)) for each in densities], axis=0)
    mean += margins.log_density(rows).sum(axis=1)
    return mean


def _log_sum(joint: Floats) -> Floats:
    highest = joint.max(axis=0)
    total: Floats = highest + np.log(np.exp(joint - highest).sum(axis=0))
    return total


def load(path: str) -> MixtureModel:
    document = store.opened(store.read(path), path)
    if document.get("model") != store.MIXTURE:
        kind = "a model of an amount" if document.get("model") == AMOUNT else "a classifier"
        raise MinriskError(f"{path} holds {kind}. Give usual rows, or a saved Mixture.")
    return store.decoded(document, path, from_document)


def from_document(document: dict[str, Any]) -> MixtureModel:
    """Check all that the compiled loops take on trust."""
    model: MixtureModel = store.Decoder().value(MixtureModel, document["mixture"])
    schema, margins = model.schema, model.margins
    store.check_schema(schema)
    arrays = margins.median, margins.spread, margins.blanks, margins.low, margins.high
    agree = {array.shape for array in arrays} == {(len(schema.numbers),)}
    agree &= bool(model.densities) and model.usual_scores.ndim == 1
    agree &= margins.rows > 0 and bool(
        ((margins.blanks >= 0) & (margins.blanks <= margins.rows)).all()
    )
    if not (agree and all(all(c.checks(schema)) for c in (model.clusters, *model.densities))):
        raise ValueError("its components do not match its columns")
    for components in (model.clusters, *model.densities):  # so that no posterior fails later
        components.log_joint(Features.none(schema))
    return model
