"""Deciding a frame or an array, in memory or lazily."""

from functools import partial, reduce
from operator import add
from typing import Any

import polars as pl

from minrisk.errors import MinriskError
from minrisk.table.data import frames
from minrisk.table.data.in_memory import like, with_typed_text
from minrisk.table.decide.added import AnyAnnotator, has_limits


def decide_frame(annotator: AnyAnnotator, X: Any, whole_table: bool = True) -> Any:
    """The decisions, as a frame of X's kind. Those of a lazy frame are lazy too."""
    work, limited = partial(decide_frame, annotator, whole_table=False), has_limits(annotator)
    if isinstance(X, pl.LazyFrame):
        schema = work(pl.DataFrame(schema=X.collect_schema())).schema
        return X.map_batches(
            work,
            schema=schema,
            streamable=not limited,
            projection_pushdown=False,
            predicate_pushdown=False,
            slice_pushdown=not limited,
        )
    if frames.is_lazy(X):
        if limited:
            raise MinriskError(
                "Limits need the whole batch. Give X.compute(), or decide its files with "
                "`minrisk decide --scheduler`."
            )
        typed = partial(with_typed_text, work)
        return X.map_partitions(typed, meta=typed(X._meta))
    if has_limits(annotator):
        blocks = annotator.together(frames.map_blocks(annotator.decide, X, annotator.rows_at_once))
    else:
        blocks = frames.map_blocks(annotator, X, annotator.rows_at_once)
    results, drifts = zip(*blocks, strict=True)
    annotator.warn(reduce(add, drifts), whole_table)
    return like(X, reduce(pl.DataFrame.vstack, results))  # `concat` would hang after a fork
