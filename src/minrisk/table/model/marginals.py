"""Single features as terms have counted them, class by class: for `show`, reasons and drift."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from minrisk.arrays import Floats
from minrisk.table.model.axes import LevelAxis
from minrisk.table.model.counts.moments import Moments
from minrisk.table.model.counts.tally import Tally


class LevelCounts(NamedTuple):
    """A category's levels, and an axis with a bin for each."""

    feature: int
    counts: Tally
    axis: LevelAxis


class WordCounts(NamedTuple):
    """A text's words. `evidence` gives about what each of some words adds, as [class, word]."""

    counts: Tally
    evidence: Callable[[Sequence[str]], Floats]


class Histogram(NamedTuple):
    """A number's `table[class, bin]`, with the blanks last. Other bins have ranks from 0 to 1."""

    edges: Floats
    ranks: Floats
    table: Floats


@dataclass(frozen=True)
class Marginals:
    """Each by the position of its feature among the schema's categories, texts or numbers."""

    levels: dict[int, LevelCounts] = field(default_factory=dict)
    words: dict[int, WordCounts] = field(default_factory=dict)
    histograms: dict[int, Histogram] = field(default_factory=dict)
    moments: dict[int, Moments] = field(default_factory=dict)

    @classmethod
    def union(cls, parts: Iterable[Self]) -> Self:
        whole = cls()
        for part in parts:
            for name, found in vars(part).items():
                getattr(whole, name).update(found)
        return whole

    def __bool__(self) -> bool:
        return any(vars(self).values())
