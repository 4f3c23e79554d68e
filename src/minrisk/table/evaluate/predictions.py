"""Writing the held-out rows, each with the decision of the fit that had not seen it."""

import os
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from minrisk.decision.policy import Policy
from minrisk.files import Batch, Table, write_table
from minrisk.table.data.blocks import row_numbers
from minrisk.table.data.dataset import Dataset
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
    """The same rows, once they are written with each model's columns. An array's are numbered."""
    table, names = holdout.table, list[str]()
    with write_table(path, like) as writer:
        for rows in tested:
            cells, (y, frames) = rows.block, _outcomes_and_decisions(rows, table, policy)
            if not (table.named and isinstance(cells, Batch)):
                cells = Batch(pl.DataFrame({"row": row_numbers(cells)}))
            added = {} if table.target else {"y": y}
            if len(holdout.trains) > 1:
                added["fold"] = pl.Series(rows.folds + 1)
                if holdout.observations.by_count:
                    added["fold_rows"] = pl.Series(rows.weights.counts.round().astype(int))
            for model, frame in zip(models, frames, strict=True):
                prefix = f"{model}_" if len(models) > 1 else ""
                added |= {prefix + column.name: column for column in frame}
            names = names or free_names(list(added), cells.frame.columns, table.name or "The table")
            writer.write(cells, pl.DataFrame(dict(zip(names, added.values(), strict=True))))
            yield rows


def _outcomes_and_decisions(
    rows: Tested, table: Dataset, policy: Policy
) -> tuple[pl.Series, list[pl.DataFrame]]:
    if table.amounts:
        frames = [pl.DataFrame(each.orders._asdict()) for each in rows.scored]
        return pl.Series(table.amounts(rows.block)), frames
    frames = [Columns(policy).frame(each.choices, np.zeros(0, int)) for each in rows.scored]
    return pl.Series(policy.costs.classes).gather(rows.labels), frames
