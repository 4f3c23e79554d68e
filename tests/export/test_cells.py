"""Exports read cells as they were learned, in real runtimes."""

import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import datetime, time, timedelta
from functools import cache

import numpy as np
import polars as pl
import pytest

from minrisk import BayesClassifier, Loss, MinriskWarning, load
from minrisk.table.features import spellings
from tests.export import engines
from tests.export.test_answers import check

pytestmark = pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")

AWKWARD = [
    *["İzmir", "Izmir", "10 µg", "Cafe\u0301", "New\xa0York", "Ростов-на-Дону", "250.00", "1,000"],
    *["cash  ", "\tcard", "ǅungla", "ﬁn", "13/2/2024", "(blank)", "Ankara"],
]
LAYOUTS = {
    "slashes": "%Y/%m/%d",
    "british": "%-d/%-m/%Y %H:%M",
    "american": "%-m/%-d/%y %-I:%M %p",
    "german": "%d.%m.%Y, %H:%M:%S",
    "forms": "%Y/%m/%d %-I:%M:%S %p GMT-3",
    "dotted": "%Y/%m/%d %-I:%M:%S p.m. CET",
    "india": "%Y-%m-%dT%H:%M:%S.25+05:30",
    "mail": "%a, %d %b %Y %H:%M:%S -0800",
    "prose": "%B %-dth, %Y",
    "sas": "%d%b%Y",
    "sheet": "%d-%b-%y",
    "month": "%b-%y",
    "period": "%m/%Y",
    "chinese": "%Y年%-m月%-d日",
    "compact": "%Y%m%d",
}
NO_DATES = [
    *["0000-00-00", "2025-02-30", "2025-03-??", "2025-13-01", "2025-00-10", "0001-01-01"],
    *["2023-02-29 10:00:00", "soon", "10:30:15", "12", "", None, "9" * 400],
]


def labels_for(levels, repeats=40):
    """Each level has a rate of its own, so that a cell taken for another gives another answer."""
    return (np.arange(repeats)[:, None] < 2 * np.arange(1, len(levels) + 1)).ravel()


def fitted_on(levels, model="naive"):
    return BayesClassifier(model).fit(pl.DataFrame({"c": levels * 40}), labels_for(levels))


def same_probabilities(exported, clf, rows):
    assert exported(clf, rows)[2] == pytest.approx(clf.predict_proba(rows), abs=1e-6)


@pytest.mark.parametrize("model", ["naive", "auto", "scorecard"])
def test_every_spelling_seen_at_the_fit_is_known(exported, model):
    rows = pl.DataFrame({"c": [*AWKWARD, " ankara ", "1000.00", "unseen"]})
    same_probabilities(exported, fitted_on(AWKWARD, model), rows)


def test_spellings_go_through_update_merge_and_a_file(exported, tmp_path):
    first, second, third = AWKWARD[:5], AWKWARD[5:10], AWKWARD[10:]
    clf = fitted_on(first).partial_fit(pl.DataFrame({"c": second * 40}), labels_for(second))
    clf.merge(fitted_on(third)).save(tmp_path / "m.json")
    same_probabilities(exported, load(tmp_path / "m.json"), pl.DataFrame({"c": AWKWARD}))


def test_a_model_with_no_record_knows_its_levels_in_any_case(exported):
    known = ["Straße", "Москва-Сити", "Île", "12", "Aa"]
    clf = fitted_on(known)
    clf._model = replace(clf._model, spellings=())
    cells = [case(level) for level in known for case in (str, str.upper, str.lower)]
    same_probabilities(exported, clf, pl.DataFrame({"c": [*cells, "12.0"]}))


def test_the_record_is_bounded_however_the_rows_were_split(monkeypatch):
    monkeypatch.setattr(spellings, "_MOST_ODD", 4)
    monkeypatch.setattr(spellings, "_MOST_PLAIN", 2)
    levels = [*AWKWARD, "Bursa", "Van"]
    (whole,) = fitted_on(levels)._model.spellings
    assert len(whole.cells) == 6
    assert fitted_on(levels[8:]).merge(fitted_on(levels[:8]))._model.spellings == (whole,)


def test_codes_as_decimals_and_flags_as_booleans(exported):
    random = np.random.default_rng(0)
    X = pl.DataFrame({"product_code": random.choice([1000, 1001, 20], 300)})
    X = X.with_columns(paid=random.integers(0, 2, 300))
    y = 0.1 + 0.4 * X["paid"] + 0.4 * (X["product_code"] == 1000) > pl.Series(random.random(300))
    rows = X[:20].cast({"product_code": pl.Decimal(10, 3), "paid": pl.Boolean})
    check(exported, BayesClassifier("naive").fit(X, y), rows)


@cache
def dated():
    random = np.random.default_rng(0)
    seconds = random.integers(0, 80 * 365 * 86_400, 400).tolist()
    moments = [datetime(1950, 1, 1) + timedelta(seconds=each) for each in seconds]
    # An offset moves these into another month.
    moments[:3] = datetime(2000, 2, 29, 23), datetime(2021, 1, 1, 0, 5), datetime(1999, 12, 31, 22)
    X = pl.DataFrame({name: [m.strftime(f) for m in moments] for name, f in LAYOUTS.items()})
    y = [(m.weekday() + m.month + (m.hour > 14) + (m.year > 2000)) % 3 == 0 for m in moments]
    return BayesClassifier("naive", kinds={"compact": "date"}).fit(X, y), X, moments


@pytest.mark.slow
def test_dates_are_read_as_they_were_learned(exported):
    clf, X, _ = dated()
    assert set(clf._model.schema.used.values()) == {"date"}
    same_probabilities(exported, clf, X[:60])


def test_what_is_no_date_is_missing(exported):
    clf, X, moments = dated()
    clf = BayesClassifier("naive").fit(X.select("british"), [m.month > 4 for m in moments])
    same_probabilities(exported, clf, pl.DataFrame({"british": NO_DATES}))


@pytest.mark.parametrize("others", [[], ["1 Mar 2024", "2024-03-01T09:30:00+05:30", "2024-0x-01"]])
def test_plain_iso_is_read_alike_alone_and_among_other_spellings(exported, others):
    _, _, moments = dated()
    X = pl.DataFrame({"at": [f"{m:%Y-%m-%d %H:%M:%S}" for m in moments]})
    clf = BayesClassifier("naive").fit(X, [(m.month + m.hour // 8) % 3 == 0 for m in moments])
    plain = ["2024-02-29", "2024-03-01T09:30", "1999-12-31T23:59:59.75Z", "1969-07-20 20:17:40.2"]
    none = ["2023-02-29", "2024-13-01 10:00:00", "0000-00-00", "0999-01-01", "soon", "", None]
    same_probabilities(exported, clf, pl.DataFrame({"at": [*X["at"][:9], *plain, *none, *others]}))


def test_a_date_that_marks_a_missing_cell_is_missing(exported):
    _, _, moments = dated()
    cells = [f"{m:%Y-%m-%d}" if m.day > 5 else "9999-12-31" for m in moments]
    clf = BayesClassifier("naive").fit(pl.DataFrame({"on": cells}), [m.day > 9 for m in moments])
    [column] = clf._model.schema.columns
    column = replace(column, notation=replace(column.notation, missing=("", "9999-12-31")))
    clf._model = replace(clf._model, schema=replace(clf._model.schema, columns=(column,)))
    same_probabilities(exported, clf, pl.DataFrame({"on": cells[:30]}))


@pytest.mark.program
@pytest.mark.parametrize("style", ["SQL, DMY", "SQL, MDY", "German", "Postgres, DMY", "Postgres"])
def test_postgresql_s_style_of_dates_changes_nothing(postgres_address, style, tmp_path):
    _, X, moments = dated()
    X = X.select("american", "british", at=pl.Series(moments), on=pl.Series(moments).dt.date())
    clf = BayesClassifier("naive").fit(X, [m.month > 4 for m in moments])
    clf.export(tmp_path / "q.sql")
    found = engines.postgresql(postgres_address, style)(tmp_path / "q.sql", X[:40])
    assert found[2] == pytest.approx(clf.predict_proba(X[:40]), abs=1e-6)


@pytest.mark.parametrize("exported", ["duckdb", "sqlite", "postgresql"], indirect=True)
def test_numbers_are_read_as_they_were_learned(exported):
    sizes = np.random.default_rng(0).integers(-9_000, 20_000, 200)
    german = {44: ".", 46: ","}
    X = pl.DataFrame(
        {
            "km": [f"{x:,} km" for x in sizes],
            "pay": [f"${x:,.2f}" if x > 0 else f"(${-x:,})" for x in sizes],
            "code": [f"USD {x}" for x in sizes],
            "share": [f"{x / 100}%" for x in sizes],
            "preis": [f"{x:,.{x % 2}f}".translate(german) for x in sizes],
            "dosis": [f"{x / 1000} µg".translate(german) for x in sizes],
            "small": [f"{x / 1e12}" for x in sizes],
            "at": [f"{x % 12 + 1}:{x % 60:02} {'AP'[x > 999]}M" for x in sizes.tolist()],
            "wait": [str(timedelta(seconds=abs(x) * 30)) for x in sizes.tolist()],
        }
    )
    clf = BayesClassifier("naive").fit(X, sizes % 3 == 0)
    assert set(clf._model.schema.used.values()) == {"number"}
    junk = pl.DataFrame({name: ["lots", "n/a", "-", None, "."] for name in X.columns})
    same_probabilities(exported, clf, pl.concat([X[:40], junk]))
    typed = X[:3].with_columns(preis=1.125, dosis=pl.lit(2.125).cast(pl.Decimal(10, 3)))
    same_probabilities(exported, clf, typed.with_columns(at=time(18, 30), km=pl.lit("12abc")))
    decisions = exported(clf, X[:2].with_columns(wait=pl.Series(["1h 30m", "5400"])))[0]
    assert [each is None for each in decisions] == [True, False]


def answer_names(clf, table, tmp_path):
    with pytest.warns(MinriskWarning):
        clf.export(tmp_path / "q.sql")
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE data ({table})")
        found = database.execute((tmp_path / "q.sql").read_text()).description
    return [column[0] for column in found]


def test_added_names_are_unlike_the_table_s_and_each_other(tmp_path):
    X = pl.DataFrame({"Risk": [1.0, 2, 3, 4]})
    clf = BayesClassifier("naive").fit(X, list("abab"))
    added = [f"minrisk_{name}" for name in ("decision", "risk", "p_a", "p_b")]
    assert answer_names(clf, "Risk", tmp_path) == ["Risk", *added]

    classes = ["ж" * 40 + "1", "ж" * 40 + "2", "A", "a"]
    clf = BayesClassifier("naive").fit(X.rename({"Risk": "x"}), classes)
    names = answer_names(clf, "x", tmp_path)
    assert len({name.lower().encode()[:63] for name in names}) == len(names) == 7


@pytest.mark.parametrize("exported", ["sqlite"], indirect=True)
def test_a_covariance_of_many_numbers_runs_in_sqlite(exported):
    random = np.random.default_rng(0)
    y = random.integers(0, 2, 400)
    X = pl.DataFrame(random.normal(size=(400, 45)) + y[:, None] / 5)
    rows = X[:3].with_columns(column_3=pl.lit(None, pl.Float64))
    check(exported, BayesClassifier("gaussian").fit(X, y), rows)


@pytest.mark.parametrize("model", ["auto", "gaussian"])
def test_no_rows_give_no_rows_in_onnx(model, tmp_path):
    pytest.importorskip("onnx")
    _, X, moments = dated()
    X = X.select("forms", x=np.arange(400), c=pl.Series(["12", "İzmir"] * 200))
    BayesClassifier(model).fit(X, [m.month > 4 for m in moments]).export(tmp_path / "m.onnx")
    decisions, risk, probabilities = engines.onnxruntime(tmp_path / "m.onnx", X[:0])
    assert (decisions, risk.shape, probabilities.shape) == ([], (0,), (0, 2))


@pytest.mark.parametrize(("layout", "fee"), [("%d/%m/%Y", int), ("%Y-%m-%d", "${:,}".format)])
def test_sqlite_s_work_grows_with_the_rows_and_not_with_their_square(layout, fee, tmp_path):
    def instructions(size):
        with closing(sqlite3.connect(":memory:")) as database:
            database.execute("CREATE TABLE data (shop, day, fee)")
            database.executemany("INSERT INTO data VALUES (?, ?, ?)", X[:size].rows())
            ticks = []
            database.set_progress_handler(lambda: ticks.append(0) or len(ticks) > 5e4, 1_000)
            database.execute((tmp_path / "q.sql").read_text()).fetchall()
        return len(ticks)

    days = [f"{datetime(2020, 1, 1) + timedelta(n):{layout}}" for n in range(1_600)]
    X = pl.DataFrame({"shop": [f"İ{n % 800}" for n in range(1_600)], "day": days})
    X = X.with_columns(fee=pl.Series(map(fee, range(1_600))))
    clf = BayesClassifier("naive", Loss({0: {1: "fee"}, 1: {0: 9}})).fit(
        X, np.arange(1_600) % 3 // 2
    )
    clf.export(tmp_path / "q.sql")
    few, many = instructions(200), instructions(800)
    assert many < 4.5 * few
    assert many < 800 * 4  # a scan of the 800 shops for each row would take as much alone


def test_a_covariance_too_deep_for_sqlite_is_named(tmp_path):
    X = np.random.default_rng(0).normal(size=(200, 51))
    clf = BayesClassifier("gaussian").fit(X, np.arange(200) % 2)
    with pytest.warns(MinriskWarning, match="about 50 numbers, and this model's has 51"):
        clf.export(tmp_path / "q.sql")
