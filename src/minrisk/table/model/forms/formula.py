"""A sum of forms, passed through a link and weighted."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from minrisk.arrays import Floats, ratio
from minrisk.table.features.rows import Features
from minrisk.table.features.schema import Schema
from minrisk.table.model.evidence import softened, softened_shares

# Evidence [class, row] and the columns that it comes from: several for an interaction, and none
# for what is said of every row alike.
Attribution: TypeAlias = tuple[tuple[str, ...], Floats]


def sum_by_columns(parts: Iterable[Attribution], schema: Schema) -> dict[tuple[str, ...], Floats]:
    """The parts of each set of columns, added up. The baseline, `()`, comes last."""
    found: dict[tuple[str, ...], Floats] = {}
    for columns, evidence in parts:
        key = tuple(sorted(columns, key=lambda name: schema.positions.get(name, 0)))
        found[key] = found.get(key, 0) + evidence
    found[()] = found.pop(())
    return found


class Form(ABC):
    """A function from rows to an array [class, row]."""

    @abstractmethod
    def add_to(self, total: Floats, rows: Features) -> None:
        """Add the rows' values to `total`."""

    @abstractmethod
    def attributions(self, rows: Features) -> Iterator[Attribution]:
        """The rows' values, split by column as far as they can be."""


@dataclass(frozen=True, eq=False)
class Formula:
    """The evidence `weight × link(sum of the forms)`."""

    forms: Sequence[Form]
    link: Literal["identity", "log", "soft"] = "identity"
    weight: float = 1.0

    @property
    def is_plain(self) -> bool:
        """Whether the forms simply add to a model's score."""
        return self.link == "identity" and self.weight == 1

    def evidence(self, summed: Floats) -> Floats:
        if self.link == "identity":
            return self.weight * summed
        return self.weight * (np.log(summed) if self.link == "log" else softened(summed))

    def attributions(self, rows: Features) -> Iterator[Attribution]:
        """The forms' attributions, rescaled so that they add up to the evidence."""
        found = (each for form in self.forms for each in form.attributions(rows))
        if self.link == "identity":
            return ((columns, self.weight * values) for columns, values in found)
        names, values = zip(*found, strict=True)
        if self.link == "soft":
            return zip(names, self.weight * softened_shares(np.array(values)), strict=True)
        return self._under_log(rows, names, np.array(values))

    def _under_log(
        self, rows: Features, names: Sequence[tuple[str, ...]], values: Floats
    ) -> Iterator[Attribution]:
        """Columns share the rise from the baseline's logarithm as they share that of the sum."""
        whole = np.zeros(values.shape[1:])
        for form in self.forms:  # adding up `values` would lose the digits of a sum near 0
            form.add_to(whole, rows)
        baseline = values[[not columns for columns in names]].sum(axis=0)
        rise = (whole - baseline) / baseline
        slope = np.where(rise == 0, 1, ratio(np.log1p(np.maximum(rise, 1e-15 - 1)), rise))
        rest = self.evidence(whole)
        for columns, share in zip(names, values * (self.weight * slope / baseline), strict=True):
            if columns:
                rest -= share
                yield columns, share
        yield (), rest


def average(models: Sequence[Sequence[Formula]]) -> list[Formula]:
    """Formulas whose sum is the mean of some models' sums. The plain ones become one."""
    share, formulas = 1 / len(models), [formula for model in models for formula in model]
    plain = [form for formula in formulas if formula.is_plain for form in formula.forms]
    linked = (replace(each, weight=share * each.weight) for each in formulas if not each.is_plain)
    return [*linked, Formula(plain, weight=share)]
