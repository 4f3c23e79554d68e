"""Tables in and out, as people save them: CSV, TSV, Excel, Parquet and JSON Lines.

Cells are read as they stand. What a column means is for the caller to decide, by asking a
`Batch` for its numbers, dates, levels or texts.
"""

from minrisk.columns.batch import Batch
from minrisk.columns.names import find_column, match_columns
from minrisk.files.table import FileSlice, Table, open_table
from minrisk.files.writing import write_table

__all__ = [
    "Batch",
    "FileSlice",
    "Table",
    "find_column",
    "match_columns",
    "open_table",
    "write_table",
]
