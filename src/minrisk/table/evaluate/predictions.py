"""Writing the held-out rows, each with the decision of the fit that had not seen it."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import polars as pl

from minrisk.arrays import Ints
from minrisk.decision.metrics import Weights
from minrisk.decision.policy import Policy
from minrisk.files import Batch, Table, write_table
from minrisk.table.data.blocks import Block, row_numbers
from minrisk.table.decide.added import Columns
from minrisk.table.decide.output import free_names
from minrisk.table.evaluate.held_out import Tested
from minrisk.table.evaluate.splits import Holdout


def written(
    tested: Iterable[Tested],
    path: str | os.PathLike[str],
    like: Table | None,
    holdout: Holdout,
    policy: Policy,
    models: Sequence[str],
) -> Iterator[Tested]:
    """The same rows, once they are written."""
    columns, classes = Columns(policy), pl.Series(policy.costs.classes)
    with predictions_file(path, like, holdout, models) as write:
        for rows in tested:
            frames = [columns.frame(each.choices, np.zeros(0, int)) for each in rows.scored]
            write(rows.block, classes.gather(rows.labels), rows.folds, rows.weights, frames)
            yield rows


@contextmanager
def predictions_file(
    path: str | os.PathLike[str], like: Table | None, holdout: Holdout, models: Sequence[str]
) -> Iterator[Callable[[Block, pl.Series, Ints, Weights, list[pl.DataFrame]], None]]:
    """A function that writes rows with each model's columns. An array's are only numbered."""
    table, names = holdout.table, list[str]()

    def write(
        cells: Block, y: pl.Series, folds: Ints, weights: Weights, frames: list[pl.DataFrame]
    ) -> None:
        if not (table.named and isinstance(cells, Batch)):
            cells = Batch(pl.DataFrame({"row": row_numbers(cells)}))
        added = {} if table.target else {"y": y}
        if len(holdout.trains) > 1:
            added["fold"] = pl.Series(folds + 1)
            if holdout.observations.by_count:
                added["fold_rows"] = pl.Series(weights.counts.round().astype(int))
        for model, frame in zip(models, frames, strict=True):
            prefix = f"{model}_" if len(models) > 1 else ""
            added |= {prefix + column.name: column for column in frame}
        names[:] = names or free_names(list(added), cells.frame.columns, table.name or "The table")
        writer.write(cells, pl.DataFrame(dict(zip(names, added.values(), strict=True))))

    with write_table(path, like) as writer:
        yield write
