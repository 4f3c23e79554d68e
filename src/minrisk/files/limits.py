"""How much is read at a time, and the most that a file may ask for."""

BATCH_BYTES = 16 << 20
HEAD_BYTES = 1 << 20  # how much of a text file settles its layout and notation
TAIL_BYTES = 1 << 16  # how much of its end may be totals and notes
HEAD_ROWS = 10_000  # how many rows settle the notation of a typed file or a frame

COLUMNS = 50_000
ROW_BYTES = 16 << 20
JSON_DEPTH = 100
WORKBOOK_BYTES = 1 << 30  # unpacked
SHEET_CELLS = 30_000_000  # from A1 to the last filled row and column
