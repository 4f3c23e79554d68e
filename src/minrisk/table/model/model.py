"""A table model: a plan, and the counts made under it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from minrisk.arrays import Floats
from minrisk.decision import Loss, class_priors
from minrisk.decision.prices import LAPSED, Price, still_valid
from minrisk.decision.unit_costs import UnitCosts
from minrisk.errors import MinriskError, counted, listed, quoted, warn
from minrisk.files import match_columns
from minrisk.table.data.decay import Decay
from minrisk.table.data.labels import Label, joined, warn_of_lookalikes
from minrisk.table.features.rows import Features, Labelled
from minrisk.table.features.schema import Schema
from minrisk.table.features.spellings import Spellings, unite_spellings
from minrisk.table.model.counts import widened
from minrisk.table.model.counts.cells import Cells
from minrisk.table.model.effects import Effects
from minrisk.table.model.forecast import LEVELS, SCORES
from minrisk.table.model.forms.formula import Formula, Part, average
from minrisk.table.model.forms.lookups import Lookup
from minrisk.table.model.marginals import Marginals
from minrisk.table.model.points import whole_base
from minrisk.table.model.scorer import Scorer
from minrisk.table.model.terms.amount import Amount
from minrisk.table.model.terms.bag import Bag
from minrisk.table.model.terms.base import Term, WeightedTerm
from minrisk.table.model.terms.boosted import BoostedTrees
from minrisk.table.model.terms.challenger import Challenger
from minrisk.table.model.terms.characteristic import Characteristic
from minrisk.table.settings import NO_PRIORS, is_estimate

STACKED_MODELS = ("auto", "counts")
AMOUNT = "amount"  # the kind of a model whose rows have amounts, and all the same one class
CALIBRATION = "calibration"  # the kind of a model that reads another model's probabilities


_CELLS_AT_ONCE = 2**22  # 32 MB of scores, of which a few copies live at a time on each core
_LEAST_KEPT = 1e-9  # so that no class vanishes after a long pause
_SHARE_A_PLAN = (
    "Fit one model, then learn each further shard under its plan, with `minrisk fit --like` or "
    "`blank()`."
)


@dataclass(frozen=True, eq=False)
class Statistics:
    """All that a model takes from some rows."""

    totals: Floats  # the weight of each class
    extent: Floats  # the lowest and the highest of each number
    counts: Sequence[Any]  # by term
    spellings: tuple[Spellings, ...] = ()  # by category

    def __add__(self, other: Statistics) -> Statistics:
        low, high = zip(self.extent, other.extent, strict=True)
        return Statistics(
            self.totals + other.totals,
            np.array([np.minimum(*low), np.maximum(*high)]),
            [ours + theirs for ours, theirs in zip(self.counts, other.counts, strict=True)],
            unite_spellings(self.spellings, other.spellings),
        )


@dataclass(frozen=True)
class Survey:
    """What the planning sample showed, kept for `show` and for noticing drift."""

    rows: float = 0  # the weight of the whole table that the plan was made for
    influence: tuple[float, ...] = ()  # by used column: how far it moves a typical row's log odds
    giveaways: tuple[str, ...] = ()  # columns that alone tell the class
    bias: tuple[float, ...] = ()  # by class: its mean probability less its share of the rows


@dataclass(frozen=True, eq=False)
class Model:
    """Scores each class as log prior + intercept + the sum of the terms' evidence.

    With bags, the terms are each bag's in turn, and the evidence is the bags' mean. Those before
    the first bag only count all the rows, for the `marginals`.
    """

    kind: str
    target: str
    schema: Schema
    classes: tuple[Label, ...]
    totals: Floats
    extent: Floats
    intercepts: Floats
    terms: tuple[Term[Any], ...]
    survey: Survey = field(default_factory=Survey)
    loss: Loss = field(default_factory=Loss)
    priors: dict[Label, float] | str | None = None  # the only text is ESTIMATE
    prices: tuple[Price, ...] = ()  # which keep its limits, under its own loss
    units: tuple[float, ...] = ()  # by class: the weight that the terms count as one row, if not 1
    forgetful: bool = False  # whether it has been faded, so that new rows may stack it again
    decay: Decay | None = None  # if rows fade with their age
    spellings: tuple[Spellings, ...] = ()  # by category; formats 1 and 2 have none
    target_markers: tuple[str, ...] = ()  # of a missing class, if the first fit was given any
    effects: Effects | None = None  # of actions; the terms then ignore which one a row got
    unit_costs: UnitCosts = field(default_factory=UnitCosts)  # an amount's, in place of the `loss`

    @property
    def amount(self) -> Amount:
        """The one term of an amount's model."""
        (term,) = self.terms
        assert isinstance(term, Amount)
        return term

    @property
    def arms(self) -> tuple[Label, ...]:
        """The actions whose effects it knows."""
        return self.effects.arms if self.effects else ()

    @cached_property
    def _bag_spans(self) -> list[tuple[Bag, slice]]:
        """Each bag, and where its terms are."""
        starts = {i: term for i, term in enumerate(self.terms) if isinstance(term, Bag)}
        return [(starts[i], slice(i + 1, end)) for i, end in pairwise([*starts, len(self.terms)])]

    @property
    def _shared_terms(self) -> tuple[Term[Any], ...]:
        """The terms that are in no bag, and so count every row."""
        return self.terms[: self._bag_spans[0][1].start - 1] if self._bag_spans else self.terms

    @property
    def splits_twins(self) -> bool:
        """Whether rows with equal cells may be left out of different bags."""
        return any(bag.splits_twins for bag, _ in self._bag_spans)

    @cached_property
    def bags(self) -> list[Model]:
        """Each bag as a model of its own; none, unless it was fitted with bags."""
        return [
            replace(
                self,
                totals=bag.counts.table[:, 0] * self.unit_weights,
                intercepts=bag.intercepts,
                terms=self.terms[span],
            )
            for bag, span in self._bag_spans
        ]

    def with_bags(self, bags: Sequence[Model]) -> Model:
        """The model with the terms, intercepts and totals of these in place of its bags'."""
        terms = [*self._shared_terms]
        for (head, _), bag in zip(self._bag_spans, bags, strict=True):
            counts = Cells((bag.totals / self.unit_weights)[:, None])
            terms += [replace(head, counts=counts, intercepts=bag.intercepts), *bag.terms]
        totals = np.sum([bag.totals for bag in bags], axis=0) / (len(bags) - 1)
        return replace(self, totals=totals, terms=tuple(terms))

    @cached_property
    def unit_weights(self) -> Floats:
        return np.array(self.units) if self.units else np.ones(len(self.classes))

    @cached_property
    def shares(self) -> Floats:
        """How common each class was: the prior, unless another is given."""
        if not self.totals.any():
            raise MinriskError("The model has counted no rows yet. Give it some to learn from.")
        pseudo_counts = self.unit_weights * (self.totals > 0) if self.kind in STACKED_MODELS else 0
        shares = self.totals + pseudo_counts
        return shares / float(shares.sum())

    def prior(self, priors: Any = None) -> Floats:
        """The priors in class order: those given, or else the model's own."""
        priors = self.priors if priors is None else priors
        if priors is not None and self.effects:
            raise MinriskError(NO_PRIORS)
        if priors is None or is_estimate(priors):
            return self.shares
        return np.array(class_priors(priors, self.classes, self.shares.tolist()))

    @cached_property
    def formulas(self) -> list[Formula]:
        """The model as data. Their sum is the log likelihood."""
        if self.bags:
            return average([bag.formulas for bag in self.bags])
        stated = [formula for term in self.terms for formula in term.formulas() if formula.weight]
        return [*stated, Formula([Lookup((), self.baseline[:, None])])]

    @property
    def baseline(self) -> Floats:
        """The intercepts; where a scorecard's points are whole, moved so that its base is too."""
        if self.totals.any() and any(term.is_rounded for term in self.characteristics):
            return whole_base(self.intercepts, self.shares)
        return self.intercepts

    @cached_property
    def marginals(self) -> Marginals:
        """The counts of single features, from whichever terms keep them."""
        return Marginals.union(term.marginals() for term in self._shared_terms)

    @property
    def weighted_terms(self) -> list[WeightedTerm[Any]]:
        """The terms that were stacked, and can be again."""
        return [term for term in self.terms if isinstance(term, WeightedTerm)]

    @property
    def challenger(self) -> Challenger | None:
        """What updates have shown of its weights; with bags, of the first one's."""
        return next((term for term in self.terms if isinstance(term, Challenger)), None)

    @property
    def learned(self) -> float:
        """How many rows of updates have shaped its weights and trees, over all its bags."""
        return sum(term.learned for term in self.terms if isinstance(term, Challenger))

    @property
    def _counting_terms(self) -> list[Term[Any]]:
        """The terms that all the shards of a plan have, whatever their updates have added."""
        return [term for term in self.terms if not isinstance(term, BoostedTrees | Challenger)]

    @property
    def characteristics(self) -> list[Characteristic]:
        """A scorecard's columns."""
        return [term for term in self.terms if isinstance(term, Characteristic)]

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.formulas, len(self.classes))

    def __getstate__(self) -> dict[str, Any]:
        """A worker derives the scorer again sooner than it would receive it."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def log_likelihoods(self, rows: Features) -> Floats:
        """[row, class], up to a constant for each row."""
        return self.scorer(rows).T

    def attributions(self, rows: Features) -> dict[Part, Floats]:
        """The log likelihoods [class, row], split by column. The baseline, `()`, comes last."""
        return dict(zip(*self.scorer.split(rows), strict=True))

    def rows_at_once(self, split: bool = False) -> int:
        """How many rows to score together in bounded memory; fewer if their evidence is `split`."""
        parts = len(self.schema.used) + len(self.terms) if split else 1
        if self.kind == AMOUNT:
            return max(_CELLS_AT_ONCE // (2 * len(LEVELS) + 2 * len(SCORES) * parts), 16)
        return max(_CELLS_AT_ONCE // (len(self.classes) * parts), 16)

    @property
    def statistics(self) -> Statistics:
        counts = [term.counts for term in self.terms]
        return Statistics(self.totals, self.extent, counts, self.spellings)

    def count(self, data: Labelled, by_bag: Iterable[Floats] = ()) -> Statistics:
        """What `data` alone teaches, under this plan. `by_bag` has the rows' weights in each."""
        rows, counts, by_bag = self.in_units(data), [], iter(by_bag)
        for term in self.terms:
            if isinstance(term, Bag):
                rows = self.in_units(replace(data, weights=next(by_bag, data.weights)))
            counts.append(term.count(rows))
        return Statistics(data.totals, data.rows.extent, counts, data.rows.spellings())

    def in_units(self, data: Labelled) -> Labelled:
        """The rows, with their weights as the terms count them."""
        if not self.units:
            return data
        return replace(data, weights=data.weights / self.unit_weights[data.labels])

    def with_statistics(self, statistics: Statistics) -> Model:
        """This plan with other counts, for which no cap on errors has been priced."""
        self.require_counts()
        pairs = zip(self.terms, statistics.counts, strict=True)
        terms = tuple(replace(term, counts=counts) for term, counts in pairs)
        totals, extent, spellings = statistics.totals, statistics.extent, statistics.spellings
        model = replace(self, totals=totals, extent=extent, terms=terms, spellings=spellings)
        return replace(model, prices=tuple(replace(p, lapsed=p.on_errors) for p in self.prices))

    def require_counts(self) -> None:
        """Refuse a model that further rows cannot simply be added to."""
        if self.effects:
            raise MinriskError(
                "A model of effects cannot be updated, merged or faded, as each log must be judged "
                "by how its own actions were chosen. Fit again on all the logs together, with "
                "--time and --half-life if older rows are to count less."
            )

    def require_bags(self) -> None:
        """Refuse a model that can give no interval."""
        if self.effects or self.kind in ("scorecard", CALIBRATION):
            kind = "model of effects" if self.effects else self.kind
            raise MinriskError(f"An interval needs bags, which a {kind} cannot have.")
        if not self.bags:
            raise MinriskError(
                "An interval needs a model with bags. Fit it again with --bags 8, or bags=8."
            )

    def faded(self, keep: float) -> Model:
        """The model with every row so far at `keep` times its weight."""
        counts = [term.counts.faded(keep) for term in self.terms]
        faded = self.with_statistics(
            replace(self.statistics, totals=keep * self.totals, counts=counts)
        )
        return replace(faded, forgetful=self.forgetful or keep < 1)

    def aged(self, decay: Decay | None) -> Model:
        """The model as it stands at the latest time of that decay, unless its own is later."""
        if self.decay is None or decay is None or decay.latest <= self.decay.latest:
            return self
        return replace(self.faded(max(self.decay.share_left(decay), _LEAST_KEPT)), decay=decay)

    def blank(self) -> Model:
        """This plan with no counts."""
        nothing = Features.none(self.schema), np.zeros(0, np.int32), np.zeros(0)
        return self.with_statistics(self.count(Labelled(*nothing, len(self.classes))))

    def with_units(self, units: Floats) -> Model:
        """The plan, with the weight of each class that its terms count as one row."""
        return replace(self, units=tuple(units.tolist()) if (units != 1).any() else ())

    def with_loss(self, loss: Loss) -> Model:
        """The model with these costs, and without any prices that were found for others."""
        return replace(self, loss=loss, prices=still_valid(self.prices, self.loss, loss))

    def with_classes(self, others: Iterable[Label]) -> Model:
        """The model with room for more classes."""
        classes, places = joined(self.classes, others)
        if classes == list(self.classes):
            return self
        positions = np.array([places[label] for label in self.classes])

        def reindexed(by_class: Any) -> Floats:
            return widened(np.asarray(by_class), positions, len(classes))

        units = np.full(len(classes), np.median(self.unit_weights))
        units[positions] = self.unit_weights
        return replace(
            self,
            totals=reindexed(self.totals),
            terms=tuple(term.reindexed(positions, len(classes)) for term in self.terms),
            units=tuple(units.tolist()) if self.units else (),
            classes=tuple(classes),
            intercepts=reindexed(self.intercepts),
            survey=replace(self.survey, bias=tuple(reindexed(self.survey.bias).tolist())),
        )

    def merged(self, other: Model) -> Model:
        """One model of both models' rows, with this one's costs and priors.

        Weights and trees do not add. They are those of the side that has `learned` more.
        """
        self.require_counts()
        other.require_counts()
        self._check_same_plan(other)
        for first, second in (self, other), (other, self):
            if first.decay and second.decay and first.totals.any():
                first.decay.check_merge(second.decay, second.totals.sum())
        warn_of_lookalikes(self.classes, other.classes)
        if caps := [price.label for price in self.prices if price.on_errors]:
            warn(LAPSED.format(listed(caps)))
        ours = self.aged(other.decay).with_classes(other.classes)
        theirs = other.aged(self.decay).with_classes(ours.classes)
        best, rest = (theirs, ours) if theirs.learned > ours.learned else (ours, theirs)
        pairs = zip(best._counting_terms, rest._counting_terms, strict=True)
        sums = {term: term.counts + twin.counts for term, twin in pairs}
        both = replace(ours.statistics, counts=()) + replace(theirs.statistics, counts=())
        counts = [sums.get(term, term.counts) for term in best.terms]
        merged = replace(ours, terms=best.terms, intercepts=best.intercepts)
        merged = merged.with_statistics(replace(both, counts=counts))
        merged = replace(merged, schema=self.schema.merged(other.schema))
        if theirs.survey.rows > ours.survey.rows and list(self.schema.used) == list(
            other.schema.used
        ):
            return replace(merged, survey=theirs.survey)
        return merged

    def _check_same_plan(self, other: Model) -> None:
        if self.kind != other.kind:
            raise MinriskError(
                f"Cannot merge a model of the kind {quoted(self.kind)} with one of the kind "
                f"{quoted(other.kind)}. {_SHARE_A_PLAN}"
            )
        if len(self.bags) != len(other.bags):
            sizes = (counted(len(each.bags), "bag") for each in (self, other))
            raise MinriskError(f"Cannot merge models of {' and of '.join(sizes)}. {_SHARE_A_PLAN}")
        if self.target and other.target and not match_columns([self.target], [other.target]):
            raise MinriskError(
                f"Cannot merge a model of {quoted(self.target)} with one of {quoted(other.target)}."
            )
        if (self.decay and self.decay.half_life) != (other.decay and other.decay.half_life):
            raise MinriskError(f"Cannot merge models of different half-lives. {_SHARE_A_PLAN}")
        if self.decay and other.decay and self.decay.ordering.dated != other.decay.ordering.dated:
            raise MinriskError("Cannot merge a model that fades by dates with one by numbers.")
        ours, theirs = self.schema.used, other.schema.used
        names = match_columns(ours, theirs)
        if lone := [*(set(ours) - set(names)), *(set(theirs) - set(names.values()))]:
            raise MinriskError(
                f"Cannot merge: only one of the models uses {listed(sorted(lone))}. {_SHARE_A_PLAN}"
            )
        for name, kind in ours.items():
            if kind != theirs[names[name]]:
                raise MinriskError(
                    f"Cannot merge: the column {quoted(name)} is a {kind} in one model and a "
                    f"{theirs[names[name]]} in the other. Give it the same kind in both fits."
                )
        if (
            list(names.values()) != list(theirs)
            or [f.aspect for f in self.schema.numbers] != [f.aspect for f in other.schema.numbers]
            or not self._counts_as(other)
        ):
            raise MinriskError(f"Cannot merge models that have different plans. {_SHARE_A_PLAN}")

    def _counts_as(self, other: Model) -> bool:
        """Whether the terms' counts add. Models that come from one fit may differ in weights."""
        is_kin = self.kind in STACKED_MODELS and self.survey.influence == other.survey.influence
        return len(self._counting_terms) == len(other._counting_terms) and all(
            a.same_plan(b) or (is_kin and a.scaled(0).same_plan(b.scaled(0)))
            for a, b in zip(self._counting_terms, other._counting_terms, strict=True)
        )
