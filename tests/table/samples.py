import numpy as np

from minrisk.table import frames
from minrisk.table.census import Census
from minrisk.table.kinds import guess_schema
from minrisk.table.reader import Reader
from minrisk.table.rows import Sample


def sample_of(X, y):
    """All of a table, as the terms see it."""
    source = frames.source_of(X, y, None)
    census = Census.of(source)
    block, labels, weights = census.draw(source, len(y))
    schema = guess_schema(block, source.columns, source.named, {})
    rows, _ = Reader(schema, source.columns, source.named).read(block)
    return Sample(rows, labels, weights, len(census.classes), np.ones(len(y)))
