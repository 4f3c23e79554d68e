import copy
import json
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from minrisk import BayesClassifier, Loss, MinriskError, Mixture, load
from minrisk.table.model import store
from tests.table.data import blobs, mixed

X, Y = mixed(200)


def test_a_model_reloads_to_identical_probabilities(model, tmp_path):
    loss = Loss({"a": {"b": 2.5}}, actions={"review": 0.2})
    clf = BayesClassifier(model, loss, {"a": 0.2}, {"seen": "ignore"}).fit(X, Y)
    clf.save(tmp_path / "m.json")
    again = load(tmp_path / "m.json")
    assert again.get_params() == clf.get_params()
    assert again.decide(X, risks=True).equals(clf.decide(X, risks=True))
    assert np.array_equal(again.merge(clf).predict_proba(X), clf.merge(clf).predict_proba(X))


def test_arrays_blanks_and_typed_classes_reload(model, tmp_path):
    X, y = blobs()
    for table in (X, sparse.csr_array(X > 1)):
        clf = BayesClassifier(model, [[0, 1, 0.1], [3, 0, 0.1]]).fit(table, y == 1)
        clf.blank().save(tmp_path / "m.json")
        again = load(tmp_path / "m.json").partial_fit(table, y == 1)
        assert again.classes_.dtype == bool
        assert again.decide(table).equals(clf.decide(table))


@pytest.fixture(scope="module", params=["auto", "naive", "gaussian"])
def saved(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.json"
    BayesClassifier(request.param, {"a": {"b": 2}}, [0.2, 0.3, 0.5]).fit(X, Y).save(path)
    return path, json.loads(path.read_text())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is no model file"),
        ("a,b\n1,2\n", "is no model file"),
        ('{"a": 1}', "is no model file"),
        ("[" * 1_000_000, "is no model file"),
        ('{"format":"minrisk model","version":1,"mod', "damaged"),
        ('{"format":"minrisk model","version":1}', "damaged.*lacks 'loss'"),
        ('{"format":"minrisk model","version":3}', "damaged.*checksum"),
        ('{"format":"minrisk model","version":4}', "version 4, which is newer"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_named(tmp_path, text, message):
    (tmp_path / "m.json").write_text(text)
    with pytest.raises(MinriskError, match=rf"m\.json.*{message}"):
        load(tmp_path / "m.json")


def test_sizes_past_the_limits_are_refused(saved, monkeypatch, tmp_path):
    huge = saved[1] | {"totals": {"shape": [10**6, 10**6], "at": [], "values": []}}
    store.write(huge, tmp_path / "m.json")
    with pytest.raises(MinriskError, match="limit of 200,000,000 numbers"):
        load(tmp_path / "m.json")
    monkeypatch.setattr(store, "LARGEST_MODEL_FILE", 100)
    with pytest.raises(MinriskError, match="limit of 100 bytes"):
        load(tmp_path / "m.json")


@pytest.fixture(scope="module", params=["classifier", "mixture"])
def small(request, tmp_path_factory):
    """A file's path, its bytes, and a function that gives its answers."""
    rows = pl.DataFrame({"x": np.sqrt(np.arange(40)) / 1e6, "town": ["São Paulo", "Ås"] * 20})
    path = tmp_path_factory.mktemp("small") / "m.json"
    if request.param == "mixture":
        Mixture(2).fit(rows).save(path)
        return path, path.read_bytes(), lambda: load(path).score_samples(rows)
    BayesClassifier("naive").fit(rows, np.arange(40) % 3 == 0).save(path)
    return path, path.read_bytes(), lambda: load(path).predict_proba(rows)


def test_any_flipped_bit_is_refused(small):
    text = small[1]
    stride = len(text) // 1000 + 1  # and every byte of the header and of the end
    for place in {*range(200), *range(0, len(text), stride), *range(len(text) - 20, len(text))}:
        for bit in range(8):
            flipped = bytearray(text)
            flipped[place] ^= 1 << bit
            with pytest.raises(MinriskError, match=r"m\.json is a damaged model file"):
                store.opened(bytes(flipped), "m.json")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_file_that_was_only_laid_out_anew_still_opens(small, encoding, line_end):
    path, text, answers = small
    path.write_bytes(text)
    expected = answers()
    indented = json.dumps(json.loads(text), indent=2, ensure_ascii=False)
    reordered = json.dumps(json.loads(text, object_pairs_hook=lambda pairs: dict(pairs[::-1])))
    for layout in (text.decode(), text.decode().strip(), indented, reordered):
        path.write_text(layout, encoding, newline=line_end)
        assert np.array_equal(answers(), expected)
    path.write_text(indented.replace("town", "to wn"), encoding, newline=line_end)
    with pytest.raises(MinriskError, match="has changed since it was saved"):
        answers()


def test_a_weight_that_would_overflow_is_refused(tmp_path):
    BayesClassifier().fit(X, Y).save(path := tmp_path / "m.json")
    document = json.loads(path.read_text())
    next(t for t in document["terms"] if t["term"] == "weighted words")["weights"][0] = -1e308
    store.write(document, path)
    with pytest.raises(MinriskError, match="a weight is too large"):
        load(path)


class Colour(Enum):
    RED = "red"


@dataclass(frozen=True)
class Grown:
    old: int
    colour: Colour | None = None
    more: tuple[float, ...] = field(default_factory=tuple)


def test_a_new_field_is_stored_and_takes_its_default_in_an_older_file(tmp_path):
    store.write({"value": Grown(1, Colour.RED, (0.5,))}, tmp_path / "m.json")
    raw = store.opened(store.read(tmp_path / "m.json"), "m.json")["value"]
    assert store.Decoder().value(Grown, raw) == Grown(1, Colour.RED, (0.5,))
    assert store.Decoder().value(Grown | str, {"old": 1}) == Grown(1)


DAMAGE = st.sampled_from(["delete", None, -1, 0, 7, 10**30, 1e308, -1e308, "x", [], {}, [1], True])


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
@settings(max_examples=200)
@given(data=st.data())
@pytest.mark.slow
def test_any_damage_gives_a_clear_error_or_a_working_model(saved, data):
    path, document = saved[0].with_name("damaged.json"), copy.deepcopy(saved[1])
    holder, key = document, data.draw(st.sampled_from([*document, *["terms"] * 12]))
    while isinstance(holder[key], dict | list) and holder[key] and data.draw(st.integers(0, 5)):
        holder = holder[key]
        key = data.draw(
            st.sampled_from([*holder] if isinstance(holder, dict) else range(len(holder)))
        )
    holder[key] = data.draw(DAMAGE)
    if holder[key] == "delete":
        del holder[key]
    store.write(document, path)
    try:
        decided = load(path).decide(X[:20])
    except MinriskError:
        return
    assert decided.select("^p_.*$").sum_horizontal().to_numpy() == pytest.approx(1)


def test_a_released_format_keeps_its_answers_and_keeps_learning(model):
    """The fixtures were made from `mixed` rows when the format was released. Never remake them."""
    folder = Path(__file__).parents[1] / "fixtures" / "tables"
    expected = json.loads((folder / "format-1-answers.json").read_text())[model]
    rows = pl.read_csv(folder / "rows.csv", infer_schema=False)
    clf = load(folder / f"format-1-{model}.json")
    assert clf.decide(rows)["decision"].to_list() == expected["decisions"]
    assert clf.predict_proba(rows) == pytest.approx(np.array(expected["probabilities"]), abs=1e-9)
    updated = clf.partial_fit(rows, "label").predict_proba(rows)
    assert updated == pytest.approx(np.array(expected["after_update"]), abs=1e-9)


@pytest.fixture
def format_2():
    """Models of every kind of term, with their answers when saved. Never remake them."""
    folder = Path(__file__).parents[1] / "fixtures" / "tables"
    answers = json.loads((folder / "format-2-answers.json").read_text())
    rows = pl.read_csv(folder / "rows.csv", infer_schema=False)
    rows = rows.with_columns(score=np.linspace(0, 1, len(rows)))
    return lambda kind: (load(folder / f"format-2-{kind}.json"), rows, answers[kind])


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
@pytest.mark.parametrize("kind", ["auto", "counts", "scorecard", "gaussian", "calibration"])
def test_format_2_keeps_its_answers_and_keeps_learning(format_2, kind):
    clf, rows, expected = format_2(kind)
    assert clf.decide(rows)["decision"].to_list() == expected["decisions"]
    assert clf.predict_proba(rows) == pytest.approx(np.array(expected["probabilities"]), abs=1e-9)
    clf.partial_fit(rows.filter(pl.col("label").is_in(clf.classes_.tolist())), "label")
    assert clf.predict_proba(rows) == pytest.approx(np.array(expected["after_update"]), abs=1e-9)


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
@pytest.mark.parametrize(
    "name", ["1-auto", "1-naive", "1-gaussian", "2-auto", "2-counts", "2-scorecard", "2-gaussian"]
)
def test_an_older_file_merges_with_a_shard_saved_in_the_present_format(name, tmp_path):
    folder, (version, kind) = Path(__file__).parents[1] / "fixtures" / "tables", name.split("-")
    expected = json.loads((folder / f"format-{version}-answers.json").read_text())[kind]
    rows = pl.read_csv(folder / "rows.csv", infer_schema=False)
    old = load(folder / f"format-{name}.json")
    learned = rows.filter(pl.col("label").is_in(old.classes_.tolist()))
    old.blank().partial_fit(learned, "label").save(tmp_path / "shard.json")
    old.merge(load(tmp_path / "shard.json")).save(tmp_path / "merged.json")
    found = load(tmp_path / "merged.json").predict_proba(rows)
    assert found == pytest.approx(np.array(expected["after_update"]), abs=1e-9)


def test_a_mixture_of_format_2_keeps_its_answers(format_2):
    mixture, rows, expected = format_2("mixture")
    assert mixture.score_samples(rows) == pytest.approx(expected["scores"], abs=1e-9)
    assert mixture.predict(rows).tolist() == expected["clusters"]


@pytest.fixture
def format_3():
    """Models with all that format 3 added, and their answers when saved. Never remake them."""
    folder = Path(__file__).parents[1] / "fixtures" / "tables"
    answers = json.loads((folder / "format-3-answers.json").read_text())
    rows = pl.read_csv(folder / "format-3-rows.csv")
    return lambda kind: (load(folder / f"format-3-{kind}.json"), rows, answers[kind])


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
@pytest.mark.parametrize(
    ("kind", "target"),
    [("budget", "y"), ("scorecard", "y"), ("amount", "demand"), ("effects", None)],
)
def test_format_3_keeps_its_answers_and_keeps_learning(format_3, kind, target):
    model, rows, expected = format_3(kind)

    def check(stage):
        for column in model.decide(rows):
            assert column.to_list() == pytest.approx(expected[stage][column.name], abs=1e-8)

    check("decided")
    if target:
        model.partial_fit(rows, target)
        check("after_update")


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
def test_bags_of_format_3_keep_their_answers_and_deal_new_rows_alike():
    folder = Path(__file__).parents[1] / "fixtures" / "tables"
    expected = json.loads((folder / "format-3-bags-answers.json").read_text())
    clf, rows = load(folder / "format-3-bags.json"), pl.read_csv(folder / "format-3-rows.csv")
    for column in clf.decide(rows):
        assert column.to_list() == pytest.approx(expected["decided"][column.name], abs=1e-8)
    assert [bag.totals.tolist() for bag in clf._model.bags] == expected["totals"]
    updated = clf.partial_fit(rows, "y")._model
    assert [bag.totals.tolist() for bag in updated.bags] == expected["totals_after_update"]


def test_a_mixture_of_format_3_keeps_its_answers(format_3):
    mixture, rows, expected = format_3("mixture")
    assert mixture.score_samples(rows) == pytest.approx(expected["scores"], abs=1e-9)
    assert mixture.predict(rows).tolist() == expected["clusters"]
