"""Real runtimes. Each runs an exported file on a frame: decisions, risks and probabilities."""

import sqlite3
from contextlib import closing

import numpy as np
import polars as pl
import pytest
from polars.selectors import starts_with

_TYPES = {pl.String: "TEXT", pl.Date: "DATE", pl.Datetime: "TIMESTAMP", pl.Boolean: "BOOLEAN"}
_TYPES |= {pl.Float64: "DOUBLE PRECISION", pl.Decimal: "DECIMAL(10, 3)", pl.Time: "TIME"}


def onnxruntime(path, frame):
    session = pytest.importorskip("onnxruntime").InferenceSession(str(path))
    feed = {}
    for each in session.get_inputs():
        cells = frame[each.name]
        if each.type == "tensor(string)":
            feed[each.name] = cells.cast(pl.String).fill_null("").to_numpy()[:, None]
        else:
            feed[each.name] = cells.cast(pl.Float64).to_numpy()[:, None]
    if "mean" in [each.name for each in session.get_outputs()]:
        decision, risk, *others = session.run(["decision", "risk", "mean", "low", "high"], feed)
        return decision.tolist(), risk, np.transpose(others)
    probabilities, decision, risk = session.run(["probabilities", "decision", "risk"], feed)
    return decision.tolist(), risk, probabilities.reshape(-1, np.prod(probabilities.shape[1:]))


def duckdb(path, frame, table="data"):
    with pytest.importorskip("duckdb").connect() as database:
        database.register(table, frame.with_row_index("row number").to_arrow())
        return _answers(database.execute(path.read_text()), frame)


def sqlite(path, frame, table="data"):
    with closing(sqlite3.connect(":memory:")) as database:
        frame = frame.with_columns(pl.selectors.temporal().cast(pl.String))
        frame = frame.with_columns(pl.col(pl.Decimal).cast(pl.Float64))
        return _loaded_and_run(database.cursor(), path, frame, table, "?")


def postgresql(address, datestyle="ISO"):
    def run(path, frame, table="data"):
        psycopg = pytest.importorskip("psycopg")
        with psycopg.connect(**address, cursor_factory=psycopg.RawCursor) as database:
            database.execute(f"SET datestyle = '{datestyle}'; SET jit = off")
            return _loaded_and_run(database.cursor(), path, frame, table, "$")

    return run


def _loaded_and_run(cursor, path, frame, table, mark):
    numbered = frame.with_row_index("row number")
    types = (_TYPES.get(kind.base_type(), "BIGINT") for kind in numbered.dtypes)
    columns = ", ".join(map("{} {}".format, map(_name, numbered.columns), types))
    cursor.execute(f"CREATE TEMPORARY TABLE {_name(table)} ({columns})")
    marks = ", ".join(f"{mark}{n + 1}" for n in range(numbered.width))
    cursor.executemany(f"INSERT INTO {_name(table)} VALUES ({marks})", numbered.rows())
    return _answers(cursor.execute(path.read_text()), frame)


def _name(text):
    return '"' + text.replace('"', '""') + '"'


def _answers(cursor, frame):
    names = [column[0] for column in cursor.description]
    assert names[1 : frame.width + 3] == [*frame.columns, "decision", "risk"]
    rows = [row[frame.width + 1 :] for row in sorted(cursor.fetchall(), key=lambda row: row[0])]
    numbers = np.array([row[1:] for row in rows], dtype=float)
    return [row[0] for row in rows], numbers[:, 0], numbers[:, 1:]


def assert_same_answers(found, expected):
    """`expected` is from `decide`, with every action's risk, by which ties are known."""
    decisions, risk, probabilities = found
    assert probabilities == pytest.approx(expected.select(starts_with("p_")).to_numpy(), abs=1e-6)
    assert risk == pytest.approx(expected["risk"].to_numpy(), rel=1e-6, abs=1e-6)
    risks = np.sort(expected.select(starts_with("risk_")).to_numpy())
    clear = risks[:, 1] - risks[:, 0] > 1e-6
    assert clear.mean() > 0.9
    assert np.array(decisions)[clear].tolist() == expected["decision"].filter(clear).to_list()
