"""Adding up what held-out rows cost, in memory that does not grow with their number."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from operator import add
from typing import Any

import numpy as np

from minrisk.additive import Additive
from minrisk.arrays import Floats, Ints, ratio
from minrisk.decision import Costs, cheapest, class_priors
from minrisk.decision.clinical import ClinicalSums
from minrisk.decision.metrics import Mean, Metrics, Segments, Weights, incurred_costs, row_losses
from minrisk.decision.ranking import Ranking
from minrisk.errors import MinriskError, quoted
from minrisk.table.data.row_sample import LowestRows
from minrisk.table.data.segments import Segmenter
from minrisk.table.evaluate.held_out import Scored, Tested
from minrisk.table.evaluate.performance import Baseline, HeldOut, Pair, actions_if
from minrisk.table.evaluate.splits import Holdout
from minrisk.table.features.encoder import InvalidCells

_KEPT_VALUES = 60_000  # rows times classes; a report with that many stays under 2 MB


def class_mix(holdout: Holdout, priors: Any) -> tuple[list[float], Floats]:
    """The mix that the priors ask for, and by class the factor that weighs tested rows to it."""
    classes = holdout.counts.classes
    totals = np.zeros(len(classes))
    for chunk, held, _ in holdout.deal(False):
        weights = sum(map(held, range(len(holdout.trains))), np.zeros(len(chunk.codes)))
        totals += np.bincount(chunk.classes(holdout.counts.positions).clip(0), weights, len(totals))
    mix = np.array(class_priors(priors, classes, ratio(totals, totals.sum()).tolist()))
    for k in np.flatnonzero((mix > 0) & (totals == 0)):
        raise MinriskError(f"No tested row has the class {quoted(classes[k])}, which has a prior.")
    return mix.tolist(), ratio(mix * totals.sum(), totals)


@dataclass(frozen=True, eq=False)
class _Sums(Additive):
    """One learner's, over some rows."""

    metrics: Metrics
    rankings: list[Ranking]
    segments: Segments | None
    baselines: list[Baseline]  # the likeliest class, and the least expected cost with no limits
    singles: list[Mean]  # the saving against always taking each action
    invalid: InvalidCells
    clinical: ClinicalSums | None  # of two classes


class Score:
    """One learner's running figures."""

    def __init__(self, costs: Costs, segmenter: Segmenter | None) -> None:
        self._costs, self._segmenter = costs, segmenter
        classes, actions = len(costs.classes), len(costs.actions)
        self._confusion, self._confusion_cost = np.zeros((2, classes, actions))
        self._tested = np.zeros(classes, dtype=np.int64)
        self._kept = LowestRows(_KEPT_VALUES // classes)
        self._sums: _Sums | None = None

    @property
    def sums(self) -> _Sums:
        if self._sums is None:
            raise MinriskError("There are no labelled rows to test on.")
        return self._sums

    def add(self, rows: Tested, scored: Scored, weights: Weights, places: Ints | None) -> Floats:
        """Count rows, of these `weights` under the priors. Returns the three losses."""
        costs, labels, choices = self._costs, rows.labels, scored.choices
        incurred = incurred_costs(costs, labels, choices.amounts)
        losses, p = row_losses(costs, choices, labels), choices.probabilities
        cost, metrics, segments = losses.cost, Metrics.of(costs, choices, labels, weights), None
        likeliest = actions_if(costs, p.argmax(axis=1), choices.amounts)

        def baseline(chosen: Ints) -> Baseline:
            saving = Mean.of(incurred[np.arange(len(labels)), chosen] - cost, weights)
            if np.array_equal(chosen, choices.chosen):
                return Baseline(metrics, saving)
            other = replace(choices, chosen=chosen)
            return Baseline(Metrics.of(costs, other, labels, weights), saving)

        if self._segmenter and places is not None:
            segments = Segments.of(self._segmenter.name, places, costs, choices, labels, weights)
        clinical = ClinicalSums.of(p, labels, losses.verdicts, weights) if p.shape[1] == 2 else None
        sums = _Sums(
            metrics,
            [Ranking.of(own, labels == k, weights.values, p.shape[1]) for k, own in enumerate(p.T)],
            segments,
            [baseline(likeliest), baseline(cheapest(choices.risks))],
            [Mean.of(each - cost, weights) for each in incurred.T],
            scored.invalid,
            clinical,
        )
        self._sums = sums if self._sums is None else self._sums + sums
        np.add.at(self._confusion, (labels, choices.chosen), rows.weights.values)
        np.add.at(self._confusion_cost, (labels, choices.chosen), rows.weights.values * cost)
        self._tested += np.bincount(labels, minlength=len(self._tested))
        kept = [rows.folds, choices.chosen, rows.weights.values, p, scored.log_likelihoods]
        amounts = [choices.amounts[name] for name in costs.columns]
        self._kept.add_numbers(np.column_stack([*kept, *amounts]), labels)
        return np.array([cost, losses.error, losses.log_loss])

    def figures(self, shares: Floats) -> dict[str, Any]:
        """The fields of a `Performance` that come from the rows. `shares` are the folds' own."""
        sums, classes = self.sums, len(self._costs.classes)
        kept, labels = self._kept.numbers()
        head, p, likelihoods, amounts = np.hsplit(kept, 3 + classes * np.arange(3))
        folds, chosen = head.T[:2].astype(int)
        by_name = dict(zip(self._costs.columns, amounts.T, strict=True))
        return {
            "metrics": sums.metrics,
            "rankings": sums.rankings,
            "segments": sums.segments,
            "clinical_sums": sums.clinical,
            "confusion": self._confusion,
            "confusion_cost": self._confusion_cost,
            "likeliest": sums.baselines[0],
            "unlimited": sums.baselines[1],
            "single_savings": [each.estimate for each in sums.singles],
            "held_out": HeldOut(labels, chosen, head[:, 2], p, likelihoods, by_name, folds, shares),
            "tested": self._tested,
            "most_kept": _KEPT_VALUES // classes,
        }


def score(
    tested: Iterable[Tested],
    names: Sequence[str],
    costs: Costs,
    factors: Floats,
    segmenter: Segmenter | None = None,
) -> tuple[list[Score], list[Pair]]:
    """Each learner's figures, and each pair's differences. `factors` weigh the classes."""
    scores = [Score(costs, segmenter) for _ in names]
    gaps: dict[tuple[int, int], list[Mean]] = {}
    for rows in tested:
        weights = rows.weights.scaled(factors[rows.labels])
        places = segmenter.places(rows.block) if segmenter else None
        losses = [
            own.add(rows, scored, weights, places)
            for own, scored in zip(scores, rows.scored, strict=True)
        ]
        for i, j in combinations(range(len(names)), 2):
            more = [Mean.of(gap, weights) for gap in losses[i] - losses[j]]
            gaps[i, j] = list(map(add, gaps[i, j], more)) if (i, j) in gaps else more
    pairs = [
        Pair(names[i], names[j], *(mean.estimate for mean in means))
        for (i, j), means in gaps.items()
    ]
    return scores, pairs
