"""The command, and what an export refuses."""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import sparse

from minrisk import BayesClassifier, MinriskError, MinriskWarning
from tests.table.data import mixed

X, Y = mixed()


@pytest.fixture
def minrisk(minrisk):
    BayesClassifier("gaussian").fit(X.drop("note"), Y).save("model.json")
    return minrisk


def test_onnx_is_valid_and_has_the_stated_inputs_and_outputs(minrisk):
    onnx = pytest.importorskip("onnx")
    assert minrisk("export", "model.json", "-o", "model.ONNX").status == 0
    model = onnx.load_from_string(Path("model.ONNX").read_bytes())
    onnx.checker.check_model(model, full_check=True)
    found = {each.name: onnx.helper.printable_type(each.type) for each in model.graph.input}
    number, text = "DOUBLE, rowsx1", "STRING, rowsx1"
    assert found == {"size": number, "mass": number, "colour": text, "seen": text}
    assert [each.name for each in model.graph.output] == ["probabilities", "decision", "risk"]
    assert {each.key: each.value for each in model.metadata_props} == {"classes": '["a", "b", "c"]'}


def test_a_column_named_like_an_output_gets_another_input(tmp_path):
    onnx = pytest.importorskip("onnx")
    clf = BayesClassifier("naive").fit(X.select(risk="size", input_risk="mass"), Y)
    with pytest.warns(MinriskWarning, match="'risk', so it is named 'input_input_risk'"):
        clf.export(tmp_path / "m.onnx")
    onnx.checker.check_model(tmp_path / "m.onnx")


def test_a_query_reads_a_table_of_text_in_a_schema(minrisk):
    assert minrisk("export", "model.json", "-o", "q.sql", "--table", "main.new rows").status == 0
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute('CREATE TABLE "new rows" (SIZE TEXT, mass TEXT, colour TEXT, seen TEXT)')
        database.execute("INSERT INTO \"new rows\" VALUES (' 1.5', 'NA', ' RED ', '')")
        (row,) = database.execute(Path("q.sql").read_text())
    clf = BayesClassifier("gaussian").fit(X.drop("note"), Y)
    expected = clf.decide({"size": 1.5, "mass": None, "colour": "red", "seen": None})
    assert row[4:] == pytest.approx(tuple(expected.values()))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("-o", "model.pmml"), "End it in .onnx or .sql"),
        (("-o", "model.json"), "would destroy"),
        (("-o", "m.onnx", "--table", "t"), "Only SQL reads from a table"),
        (("-o", "q.sql", "--table", "a..b"), "no table's name"),
    ],
)
def test_bad_flags_are_named(minrisk, flags, message):
    done = minrisk("export", "model.json", *flags)
    assert (done.status, message in done.err) == (1, True)
    assert [path.name for path in Path().iterdir()] == ["model.json"]


def test_without_the_extra_the_message_says_how_to_get_it(minrisk, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("minrisk.table.export.onnx")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert "pip install '.[export]'" in minrisk("export", "model.json", "-o", "m.onnx").err


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (X, "Cannot export the text of 'note'"),
        (sparse.csr_array(np.eye(len(Y), 3)), "sparse matrix"),
        (pl.DataFrame({"a\0b": X["size"]}), "null character"),
    ],
)
def test_what_cannot_be_exported_is_named(table, message, tmp_path):
    with pytest.raises(MinriskError, match=message):
        BayesClassifier("naive").fit(table, Y).export(tmp_path / "q.sql")
