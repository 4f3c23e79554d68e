"""A model and its policy as ONNX or SQL. Both are written from the forms, and know no term."""

import os

from minrisk.atomic import replacing
from minrisk.errors import MinriskError, listed
from minrisk.table.export.program import Program
from minrisk.table.model.model import Model


def export(model: Model, path: str | os.PathLike[str], table: str | None = None) -> None:
    """Write the format that the path's extension names. A query reads from `table`."""
    if odd := [name for name, notation in model.schema.notations.items() if notation.rewritten]:
        raise MinriskError(
            f"ONNX and SQL cannot read timestamps as {listed(odd)} writes them. Fit again on ISO "
            "dates, or on the frame that `read_table` gives."
        )
    extension = os.path.splitext(path)[1].lower()
    if extension == ".sql":
        from minrisk.table.export.sql import query

        content = query(Program(model), "data" if table is None else table).encode()
    elif extension != ".onnx":
        raise MinriskError(f"Cannot tell the format of {os.fspath(path)}. End it in .onnx or .sql.")
    elif table is not None:
        raise MinriskError("Only SQL reads from a table. ONNX has an input for each column.")
    else:
        from minrisk.table.export.onnx import serialise

        content = serialise(Program(model))
    with replacing(path) as file:
        file.write(content)
