"""A model's formulas, packed once into flat arrays that compiled loops score.

One row, a batch and the split by column all take the same steps. Each adds to some slots of one
array `sums[slot, class, row]`, and the links then turn those into evidence. The calls from Python
do not grow with the number of lookups or trees, so one row is quick.
"""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.compiled import cores, start_in_threads
from minrisk.table.features.rows import Features
from minrisk.table.features.schema import Schema
from minrisk.table.model.binner import Binner
from minrisk.table.model.forms.ensemble import Ensemble, PackedTrees
from minrisk.table.model.forms.formula import Formula, Part, Placed
from minrisk.table.model.forms.lookups import Lookup, PackedLookups, SparseLookup, WordLookup
from minrisk.table.model.forms.quadratic import NumberForm
from minrisk.table.model.slots import Slots

_ROWS_IN_BLOCK = range(50, 4_000)  # many rows share the loading of each tree, and of each call
_STEPS_IN_BLOCK = 2**23  # which bounds the sums and the scratch
_STEPS_WORTH_A_THREAD = 1_500_000  # about a millisecond; starting one takes a third of that


class Scorer:
    """Gives rows' evidence: the sum of some formulas."""

    def __init__(self, formulas: Sequence[Formula], classes: int) -> None:
        self._formulas, self._classes = formulas, classes
        self._splitting: Packed | None = None

    @cached_property
    def packed(self) -> "Packed":
        return Packed(self._formulas, self._classes)

    def __call__(self, rows: Features) -> Floats:
        """[class, row]."""
        return np.asarray(self.packed.score(rows)[0])

    def splitting(self, schema: Schema) -> "Packed":
        if self._splitting is None or self._splitting.schema is not schema:
            self._splitting = Packed(self._formulas, self._classes, schema)
        return self._splitting

    def split(self, rows: Features) -> tuple[list[Part], Floats]:
        """The parts, of which the baseline is the last, and the evidence as [part, class, row]."""
        packed = self.splitting(rows.schema)
        return packed.parts, packed.score(rows)


class Packed:
    """Some formulas, ready to run. With a `schema`, their evidence is split among the `parts`."""

    def __init__(
        self, formulas: Sequence[Formula], classes: int, schema: Schema | None = None
    ) -> None:
        self._slots = slots = Slots(formulas, schema)
        self.schema, self.parts = schema, list(slots.parts)
        self._start = np.zeros((len(slots.targets), classes, 1))  # what every row gets alike
        lookups: list[Placed[Lookup | SparseLookup]] = []
        ensembles: list[Placed[Ensemble]] = []
        self._of_numbers: list[Placed[NumberForm]] = []
        self._of_words: list[Placed[WordLookup]] = []
        for form, own in slots.forms:
            if isinstance(form, Lookup) and not form.axes:
                self._start[own] += form.table
            elif isinstance(form, Lookup | SparseLookup):
                lookups.append((form, own))
            elif isinstance(form, Ensemble):
                ensembles.append((form, own))
            elif isinstance(form, WordLookup):
                self._of_words.append((form, own))
            else:
                assert isinstance(form, NumberForm)
                self._of_numbers.append((form, own))
        axes = [axis for form, _ in lookups for axis in form.axes]
        self.binner = Binner([*axes, *(axis for form, _ in ensembles for axis in form.axes)])
        self._packed: list[PackedLookups | PackedTrees] = []
        if lookups:
            self._packed.append(PackedLookups(lookups, self.binner))
        if ensembles:
            self._packed.append(PackedTrees(ensembles, self.binner))
        # Roughly the nanoseconds that a row takes, and more than the numbers that it needs.
        self._steps = self._start.size + sum(each.steps for each in self._packed)
        self._steps += sum(form.steps for form, _ in self._of_numbers)
        first = len(slots.weights)
        self.kept = slice(first, first + len(self.parts)) if schema else slice(0, 1)

    def score(self, rows: Features) -> Floats:
        """[part, class, row]; with no schema, the whole is the one part."""
        kept = self.kept
        levels = self.binner.level_bins(rows)
        words = [(form.values(rows), own) for form, own in self._of_words]
        if len(rows) == 1:
            return self.sums(np.array(rows.numbers, float), levels, words)[kept]
        found = np.empty((*self._start[kept].shape[:2], len(rows)))

        def score(span: slice) -> None:
            numbers = np.array(rows.numbers[span], float)  # a copy is of the one compiled type
            some = [(values[:, span], own) for values, own in words]
            found[:, :, span] = self.sums(numbers, levels[span], some)[kept]

        threads = min(cores(), max(len(rows) * self._steps // _STEPS_WORTH_A_THREAD, 1))
        size = min(max(_STEPS_IN_BLOCK // self._steps, _ROWS_IN_BLOCK.start), _ROWS_IN_BLOCK.stop)
        count = math.ceil(len(rows) / size / threads)
        edges = np.linspace(0, len(rows), threads * count + 1, dtype=int).tolist()
        spans = [slice(*ends) for ends in pairwise(edges)]
        start_in_threads(score, spans, threads)()
        return found

    def sums(
        self,
        numbers: Floats,
        level_bins: Ints | list[int],
        words: Iterable[tuple[Floats, Ints]] = (),
    ) -> Floats:
        """[slot, class, row] for a block of rows. The first slot has the evidence."""
        sums, fine = self._start.repeat(len(numbers), 2), self.binner.fine_bins(numbers, level_bins)
        for packed in self._packed:
            packed.add_to(sums, fine)
        for form, own in self._of_numbers:
            form.add_to(sums, numbers, own)
        for values, own in words:
            sums[own] += values
        self._slots.link(sums)
        return sums
