"""A sample of an update's rows, which a model's terms read as if they had not been counted."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from operator import add
from typing import Self

import numpy as np

from minrisk.arrays import Floats, members, ratio
from minrisk.decision.logit import Prior
from minrisk.table.data.dataset import Dataset
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.features.encoder import Encoder
from minrisk.table.features.rows import Labelled, Sample
from minrisk.table.learn.bags import Folds
from minrisk.table.learn.copies import without_copies
from minrisk.table.learn.planning_sample import draw, groups_by
from minrisk.table.learn.stacking import Stacker
from minrisk.table.model.counts.cells import Cells
from minrisk.table.model.model import Model

_TRUST_SPREAD = 0.3  # beforehand, so that a model with hardly any evidence is trusted as it is
_FEW = 0.25  # of the earlier rows' weight: fewer leave the counts much as they were
_GROUP_FOLDS = 5
_ROWS_AT_ONCE = 2**15


@dataclass(frozen=True, eq=False)
class NewRows:
    earlier: Model
    model: Model  # which has counted the rows too
    sample: Sample  # weighted as they were counted
    drawn: Labelled  # the same rows with their copies, in the table's order

    @classmethod
    def draw(
        cls, earlier: Model, model: Model, dataset: Dataset, counts: ClassCounts, size: int
    ) -> Self:
        """About `size` rows. They are in groups if they have the column that the fit's were by."""
        encoder = Encoder(model.schema, dataset.columns, dataset.named)
        group = partial(groups_by, column=Folds.of(model, dataset).group)
        data, groups, _ = draw(dataset, counts, encoder, size, group)
        sample, units = without_copies(data, groups)
        if groups is not None and sample.groups is None:  # they are all of one group
            sample = replace(sample, groups=np.zeros(len(sample.labels), np.int64))
        return cls(earlier, model, _scaled(sample, units / model.unit_weights), data)

    @property
    def totals(self) -> Floats:
        """The weight of each class in the whole update."""
        return self.model.totals - self.earlier.totals

    @cached_property
    def _uncounted(self) -> Sample:
        """The sample, for terms that are to take nothing out of their counts."""
        return replace(self.sample, own=np.zeros(len(self.sample.own)))

    def independent_weights(self) -> Floats:
        """Each row's weight in independent observations, and in the whole update's class mix."""
        factors = ratio(self.totals / self.model.unit_weights.min(), self.sample.totals)
        sample = _scaled(self.sample, factors)
        return sample.weights / sample.design_effect_at(self.model.shares)

    def readings(self) -> Iterator[Floats]:
        """The evidence [class, row] that each weight is for, from counts that lack the row.

        A few rows are read by the earlier counts, so that neighbours in time cannot flatter them.
        """
        sample, are_few = self.sample, self.totals.sum() < _FEW * self.earlier.totals.sum()
        folds, by_group = np.arange(len(sample.labels)) // _ROWS_AT_ONCE, False
        if sample.groups is not None and not are_few:
            folds, by_group = sample.groups % _GROUP_FOLDS, True
        if are_few or by_group:
            sample = self._uncounted
        places = [*members(folds).values()]
        parts, order = [*map(sample.take, places)], np.argsort(np.concatenate(places))
        for old, new in zip(self.earlier.weighted_terms, self.model.weighted_terms, strict=True):
            terms = [old if are_few else new] * len(parts)
            if by_group:
                counts = [*map(new.count, parts)]
                others = (counts[:fold] + counts[fold + 1 :] for fold in range(len(parts)))
                terms = [replace(new, counts=reduce(add, each, old.counts)) for each in others]
            found = [term.held_out(part) for term, part in zip(terms, parts, strict=True)]
            yield from np.concatenate(found, axis=2).take(order, axis=2)

    def counted_readings(self) -> Iterator[Floats]:
        """The `readings` of the updated model as it is, which has the rows in its counts."""
        terms = self.model.weighted_terms
        return (reading for term in terms for reading in term.held_out(self._uncounted))

    def trust(self) -> float:
        """The factor on the earlier model's evidence that suits these rows best.

        It is below 1 after a change in the world. It is above 1 if that model had counted them,
        but also if its plan is timid.
        """
        stacker, at_one = Stacker(self.sample), np.r_[np.zeros(self.sample.classes), 1]
        evidence = sum(
            term.held_out_evidence(self._uncounted) for term in self.earlier.weighted_terms
        )
        stacker.add_features([np.asarray(evidence)], 1)
        stacker.fit(Prior(np.diag(0.1 + at_one / _TRUST_SPREAD**2), at_one), at_one, 1e-4)
        return float(stacker.coefficients[0])

    def novelty(self) -> float:
        """About the share of the rows that are new; less, if the earlier counts have faded.

        Only a new row can land in a cell that its class had left empty. By Good and Turing's rule,
        it does so as often as an earlier row is alone in its cell.
        """
        old, new = _cells(self.earlier), _cells(self.model)
        expected = ratio(old[old < 1.5].sum(), old.sum()) * (new.sum() - old.sum())
        return float(ratio(new[old == 0].sum(), expected))


def is_drawn(earlier: Model, chance: float) -> bool:
    """Whether the next update is among a random share of them. Its own rows have no say."""
    return np.random.default_rng(earlier.totals.view(np.uint64)).random() < chance


def _cells(model: Model) -> Floats:
    """The counts of all the cells that the plan fixed, end to end."""
    counts = (term.counts for term in model.weighted_terms)
    return np.hstack([0.0, *(each.table.ravel() for each in counts if isinstance(each, Cells))])


def _scaled(sample: Sample, by_class: Floats) -> Sample:
    scale = by_class[sample.labels]
    return replace(sample, weights=sample.weights * scale, own=sample.own * scale)
