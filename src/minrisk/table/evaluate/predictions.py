"""Writing the held-out rows, each with the decision of the fit that had not seen it."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from minrisk.decision.policy import Policy
from minrisk.files import Batch, Table, write_table
from minrisk.table.data.blocks import row_numbers
from minrisk.table.data.labels import Label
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
    """The same rows, once they are written. An array's rows are only numbered."""
    table, costs, columns = holdout.table, policy.costs, Columns(policy)
    names: list[str] = []
    with write_table(path, like) as writer:
        for rows in tested:
            cells = rows.block
            if not (table.named and isinstance(cells, Batch)):
                cells = Batch(pl.DataFrame({"row": row_numbers(cells)}))
            added = {} if table.target else {"y": pl.Series(costs.classes).gather(rows.labels)}
            if len(holdout.trains) > 1:
                added["fold"] = pl.Series(rows.folds + 1)
                if holdout.by_count:
                    added["fold_rows"] = pl.Series(rows.weights.counts.round().astype(int))
            for model, scored in zip(models, rows.scored, strict=True):
                frame = columns.frame(scored.choices, np.zeros(0, int))
                added |= {f"{model}_" * (len(models) > 1) + c.name: c for c in frame}
            names = names or free_names(list(added), cells.frame.columns, table.name or "The table")
            writer.write(cells, pl.DataFrame(dict(zip(names, added.values(), strict=True))))
            yield rows


def decided_columns(columns: Sequence[str], classes: Sequence[Label]) -> list[str]:
    """The columns that `decide`, `serve --log` or `evaluate --predictions` added to a table.

    It takes both a `decision` and a class's `p_` column to tell: either may be the table's own.
    """
    folded = {column.casefold(): column for column in columns}
    chances = {f"p_{label}".casefold() for label in classes}
    prefixes = {name.removesuffix("decision") for name in folded if name.endswith("decision")}
    prefixes = {start for start in prefixes if any(start + name in folded for name in chances)}
    added = r"decision|risk|(p|risk|price)_.*|reason_(code_)?[0-9]+|fold(_rows)?|decided_(at|by)"
    return [
        column
        for name, column in folded.items()
        if any(re.fullmatch(f"{re.escape(start)}({added})", name) for start in prefixes)
    ]
