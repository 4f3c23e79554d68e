"""What every term does."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import ClassVar, Generic, Self, TypeVar

import numpy as np

from minrisk.arrays import Floats, Ints, top_indices
from minrisk.decision.logit import log_softmax
from minrisk.table.features.rows import Labelled, Sample
from minrisk.table.features.schema import Schema
from minrisk.table.model.counts import Counts
from minrisk.table.model.evidence import class_shares, softened
from minrisk.table.model.forms.formula import Formula
from minrisk.table.model.marginals import Marginals
from minrisk.table.model.scorer import Scorer

# Enough to choose among a few settings: rows times classes times columns, within bounds on rows.
_TUNING_VALUES, _FEWEST_TUNING_ROWS, _MOST_TUNING_ROWS = 40_000, 500, 1_500

C = TypeVar("C", bound=Counts, covariant=True)


@dataclass(frozen=True, eq=False)
class Term(ABC, Generic[C]):
    """A plan, in the other fields, and the `counts` made under it.

    Evidence is an array [class, row] of log likelihoods, up to a constant for each row.
    """

    counts: C

    @abstractmethod
    def count(self, data: Labelled) -> C:
        """The counts of `data` alone, under this term's plan."""

    @abstractmethod
    def formulas(self) -> list[Formula]:
        """The term as data. Their sum is its evidence."""

    @abstractmethod
    def is_valid(self, schema: Schema, classes: int) -> bool:
        """Whether the fields agree with each other and with the model. Kernels rely on it."""

    def marginals(self) -> Marginals:
        """The single features whose own counts this term keeps."""
        return Marginals()

    def interactions(self, schema: Schema) -> dict[tuple[str, ...], float]:
        """The columns and the weight of a term that is only what crossing those columns adds."""
        return {}

    def held_out_evidence(self, sample: Sample) -> Floats:
        """The term's evidence on rows that were counted. A stacked term leaves each row out."""
        return Scorer(self.formulas(), sample.classes)(sample.rows)

    def reindexed(self, positions: Ints, classes: int) -> Self:
        """The term with its classes moved to `positions` among so many."""
        return replace(self, counts=self.counts.reindexed(positions, classes))

    def scaled(self, scale: float) -> Self:
        """The term, trusted so much more or less. A textbook term is taken at its word."""
        return self

    def same_plan(self, other: "Term[Counts]") -> bool:
        """Whether the two terms' counts can be added. How they are read need not compare."""
        names = [field.name for field in fields(self) if field.compare and field.name != "counts"]
        return type(self) is type(other) and all(
            getattr(self, n) == getattr(other, n) for n in names
        )


@dataclass(frozen=True, eq=False)
class WeightedTerm(Term[C]):
    """A term that reads its counts in one or more ways, and trusts each by a learned weight."""

    weights: tuple[float, ...]
    is_smooth: ClassVar[bool] = False  # whether all the rows share in each of its counts

    @abstractmethod
    def held_out(self, sample: Sample) -> list[Floats]:
        """Each reading's evidence on rows that were counted, as if the row at hand had not been."""

    def held_out_evidence(self, sample: Sample) -> Floats:
        return np.tensordot(self.weights, self.held_out(sample), 1)

    def scaled(self, scale: float) -> Self:
        return replace(self, weights=tuple(scale * weight for weight in self.weights))

    def recounted(self, sample: Sample, few: Sample) -> Self:
        """The term with the counts of a whole sample. It was planned on a `few` of those rows."""
        return replace(self, counts=self.count(sample))


def within(positions: tuple[int, ...], length: int) -> bool:
    """Whether `positions` ascend, and all lie in a list of that length."""
    return list(positions) == sorted(set(positions) & set(range(length)))


def tuning_rows(sample: Sample, columns: int) -> Sample:
    """The rows on which a term of so many columns chooses its settings."""
    size = _TUNING_VALUES // (sample.classes * max(columns, 1))
    return sample.subsample(min(max(size, _FEWEST_TUNING_ROWS), _MOST_TUNING_ROWS))


def likeliest(sample: Sample, candidates: Iterable[Floats]) -> int:
    """Which held-out evidence predicts the sample best, each at the weight that suits it."""
    prior = np.log(class_shares(sample.totals[:, None]))
    losses = [
        min(sample.log_loss(log_softmax(prior + weight * evidence)) for weight in (0.25, 0.5, 1))
        for evidence in map(softened, candidates)
    ]
    return int(top_indices(-np.array(losses), 1)[0])
