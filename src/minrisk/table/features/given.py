"""The columns of a table that hold another model's probabilities."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from minrisk.arrays import Floats
from minrisk.decision import find
from minrisk.decision.probabilities import check_probabilities, with_rest
from minrisk.errors import MinriskError, listed
from minrisk.files import find_column
from minrisk.table.data.blocks import Block, Records, as_batch


@dataclass(frozen=True)
class GivenColumns:
    """Each class's column, in the order of the classes. One class may have none, and the rest."""

    columns: tuple[str, ...]
    rest: int | None  # the place of that class

    @classmethod
    def among(
        cls, columns: Sequence[str], probabilities: Mapping[Any, str], classes: Sequence[Any]
    ) -> Self:
        """From the column that a user named for each class."""
        problem = "A probability is given for {}, which is not a class."
        found = {
            find(k, classes, problem): find_column(c, columns) for k, c in probabilities.items()
        }
        if len(set(found.values())) < len(probabilities):
            raise MinriskError(
                f"Each of {listed(probabilities)} must be a class of its own, with its own column."
            )
        lacking = [k for k in range(len(classes)) if k not in found]
        if lacking[1:]:
            raise MinriskError(
                f"No column has the probability of {listed(classes[k] for k in lacking)}. "
                "Only one class may go without."
            )
        return cls(tuple(found[k] for k in sorted(found)), lacking[0] if lacking else None)

    def checked(self, given: Floats, names: Sequence[str], block: Block | Records) -> Floats:
        """A block's numbers in these columns, in any order, with no rounding past a sum of 1."""
        check_probabilities(
            given, names, lambda i: as_batch(block, names).where(i), self.rest is None
        )
        given = given.astype(float).clip(0, 1)
        return np.asarray(given / np.maximum(given.sum(axis=1, keepdims=True), 1))

    def read(self, block: Block) -> Floats:
        """[row, class], once every row has been checked."""
        batch = as_batch(block, self.columns)
        given = np.array([batch.numbers(column)[0] for column in self.columns]).T
        check_probabilities(given, self.columns, batch.where, self.rest is None)
        return with_rest(given, self.rest)
