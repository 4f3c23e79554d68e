"""Where a model's forms are summed, and how the links turn those sums into evidence."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from minrisk.arrays import Floats, Ints, ratio
from minrisk.compiled import kernel
from minrisk.table.features.schema import Schema
from minrisk.table.model.evidence import SOFT_LIMIT, softened
from minrisk.table.model.forms.formula import Form, Formula, Part, Placed

_LINKS, _LOG, _SOFT = ("identity", "log", "soft"), 1, 2
_LEAST_RISE = 1e-15 - 1  # of a sum that has all but vanished


class Slots:
    """The lines of an array `sums[slot, class, row]`.

    The first slot is for all the plain formulas, and the next are for each other formula. With a
    schema the `parts` follow, and then those of each linked formula `f`, from `starts[f]` on. The
    last of them is its baseline, and their link leads each to its slot among the `targets`.
    """

    def __init__(self, formulas: Sequence[Formula], schema: Schema | None) -> None:
        self._schema = schema
        linked = [Formula([]), *(formula for formula in formulas if not formula.is_plain)]
        self.links = np.array([_LINKS.index(f.link) for f in linked])
        self.weights = np.array([formula.weight for formula in linked], float)
        every = [form for formula in formulas for form in formula.forms]
        self.parts = self._number_parts(every, len(linked))
        plain = [form for formula in formulas if formula.is_plain for form in formula.forms]
        self.forms = [*self._place(plain, 0, self.parts)]
        targets, starts = [*range(len(linked) + len(self.parts))], [0]
        for whole, formula in enumerate(linked[1:], 1):
            starts.append(len(targets))
            own = self._number_parts(formula.forms, len(targets))
            self.forms += self._place(formula.forms, whole, own)
            targets += [self.parts[part] for part in own]
        self.starts, self.targets = np.array([*starts, len(targets)]), np.array(targets)

    def _parts_of(self, form: Form) -> list[Part]:
        if not (schema := self._schema):
            return []
        return [schema.in_order(columns) for columns in form.columns(schema)]

    def _number_parts(self, forms: Sequence[Form], first: int) -> dict[Part, int]:
        parts = dict.fromkeys(part for form in forms for part in self._parts_of(form) if part)
        return {part: n for n, part in enumerate([*parts, ()] if self._schema else [], first)}

    def _place(
        self, forms: Sequence[Form], whole: int, parts: dict[Part, int]
    ) -> Iterator[Placed[Form]]:
        return ((f, np.array([whole, *map(parts.__getitem__, self._parts_of(f))])) for f in forms)

    def link(self, sums: Floats) -> None:
        """Add each linked formula's evidence to the first slot, and its parts to their targets.

        Parts are rescaled to add up to the evidence. Under the log link, columns share the rise
        from the baseline's logarithm as they share that of the sum.
        """
        if sums.shape[2] == 1:
            _link_one(sums, self.links, self.weights, self.starts, self.targets)
            return
        for f in range(1, len(self.links)):
            link, weight, summed = self.links[f], self.weights[f], sums[f]
            evidence = (np.positive, np.log, softened)[link](summed)
            sums[0] += weight * evidence
            if not self._schema:
                continue
            own = slice(*self.starts[f : f + 2])
            shares = sums[own]
            if link == _LOG:
                rise = (summed - shares[-1]) / shares[-1]
                slope = np.where(rise == 0, 1, ratio(np.log1p(np.maximum(rise, _LEAST_RISE)), rise))
                shares[:-1] *= slope / shares[-1]
                shares[-1] = evidence - shares[:-1].sum(axis=0)
            elif link == _SOFT:
                behind, top = summed - summed.max(axis=0), summed.argmax(axis=0)
                shares -= shares[:, None, top, np.arange(len(top))]
                shares *= np.where(behind == 0, 1, ratio(evidence, behind))
            sums[self.targets[own]] += weight * shares


@kernel
def _link_one(sums: Floats, links: Ints, weights: Floats, starts: Ints, targets: Ints) -> None:
    """`Slots.link` for one row, which is spared the fixed cost of NumPy."""
    row = sums[:, :, 0]
    for f in range(1, len(links)):
        link, weight, baseline, top = links[f], weights[f], starts[f + 1] - 1, 0
        for k in range(row.shape[1]):
            top = k if row[f, k] > row[f, top] else top
        for k in range(row.shape[1]):
            evidence = summed = row[f, k]
            if link == _LOG:
                evidence = math.log(summed)
            elif link == _SOFT:
                summed -= row[f, top]
                evidence = SOFT_LIMIT * math.asinh(summed / SOFT_LIMIT)
            row[0, k] += weight * evidence
            if baseline < starts[f]:
                continue
            scale = evidence / summed if summed else 1.0
            if link == _LOG:
                rise = (summed - row[baseline, k]) / row[baseline, k]
                slope = math.log1p(max(rise, _LEAST_RISE)) / rise if rise else 1.0
                scale = slope / row[baseline, k]
            for p in range(starts[f], baseline + 1):
                share = scale * (row[p, k] - (row[p, top] if link == _SOFT else 0.0))
                share = evidence if link == _LOG and p == baseline else share
                row[targets[p], k] += weight * share
                evidence -= share
