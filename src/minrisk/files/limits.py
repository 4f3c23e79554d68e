"""How much is read at a time, and the most that a file may ask for."""

from minrisk.errors import MinriskError

BATCH_BYTES = 16 << 20  # spreads the cost of a call to Polars, yet several batches fit in memory
HEAD_BYTES = 1 << 20  # how much of a text file settles its layout and notation: thousands of rows
TAIL_BYTES = 1 << 16  # how much of its end may be totals and notes, which are a few short lines

# Each is well above what users bring, and stops a small file from filling the memory.
COLUMNS = 50_000
ROW_BYTES = 16 << 20
JSON_DEPTH = 100
WORKBOOK_BYTES = 1 << 30  # unpacked
SHEET_CELLS = 30_000_000  # from A1 to the last filled row and column


def check_width(file: str, columns: int) -> None:
    """Refuse a table with too many columns."""
    if columns > COLUMNS:
        raise MinriskError(f"{file} has {columns:,} columns; the limit is {COLUMNS:,}.")
