from contextlib import contextmanager
from unittest.mock import patch

import openpyxl

from minrisk.files import limits


@contextmanager
def batches_of(size):
    """Cut even a tiny file into batches of about `size` bytes."""
    with patch.object(limits, "BATCH_BYTES", size), patch.object(limits, "TAIL_BYTES", 30):
        yield


def levels(batch, column):
    codes, values = batch.levels(column)
    return [values[int(code)] if code >= 0 else None for code in codes]


def values(reading):
    return [None if value != value else value for value in reading[0].tolist()]


def row_numbers(batch):
    return [int(batch.where(i).rpartition(" ")[2]) for i in range(len(batch))]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path
