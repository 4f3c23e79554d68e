"""Timestamps give their hour; times of day and durations are numbers."""

import json
from datetime import datetime, time, timedelta, timezone

import numpy as np
import pandas as pd
import polars as pl
import pytest

from minrisk import BayesClassifier, MinriskError, load, read_table
from minrisk.files import Batch
from minrisk.table.data.blocks import Records
from minrisk.table.data.in_memory import in_memory
from minrisk.table.model import store
from tests.table.test_notation import encoder_of, features

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*gives the label away")

SECONDS = np.random.default_rng(0).integers(0, 366 * 86_400, 400).tolist()
MOMENTS = [datetime(2024, 1, 1) + timedelta(seconds=second) for second in SECONDS]
AT_NIGHT = np.array([moment.hour < 6 for moment in MOMENTS])


@pytest.mark.parametrize("model", ["auto", "naive"])
@pytest.mark.parametrize("spell", [lambda m: m, str, lambda m: f"{m:%m/%d/%Y %I:%M %p}"])
def test_a_timestamp_gives_its_hour(model, spell, tmp_path):
    X = pl.DataFrame({"at": map(spell, MOMENTS)})
    BayesClassifier(model).fit(X[:300], AT_NIGHT[:300]).save(tmp_path / "m.json")
    assert (load(tmp_path / "m.json").predict(X[300:]) != AT_NIGHT[300:]).mean() < 0.06


def test_the_hour_is_the_same_in_a_mapping():
    batch = Batch(pl.DataFrame({"at": MOMENTS[:20], "on": [m.date() for m in MOMENTS[:20]]}))
    encoder = encoder_of(batch)
    assert encoder.schema.numbers == [("at", "day"), ("at", "hour"), ("on", "day")]
    rows = features(encoder, batch)
    assert [row[0][1] for row in rows] == [second % 86_400 / 3_600 for second in SECONDS[:20]]
    assert [features(encoder, Records([row]))[0] for row in batch.frame.to_dicts()] == rows


def zoned(*hours):
    zones = [timezone(timedelta(hours=each)) for each in hours]
    return [moment.replace(tzinfo=zones[i % len(zones)]) for i, moment in enumerate(MOMENTS)]


@pytest.mark.parametrize("source", ["text", "objects", "file"])
def test_rows_from_several_places_keep_their_own_clocks(source, tmp_path):
    moments = zoned(-8, 0, 5.5, 9)
    X = pd.DataFrame({"at": moments if source == "objects" else map(datetime.isoformat, moments)})
    if source == "file":
        X.to_csv(tmp_path / "rows.csv", index=False)
        X = read_table(tmp_path / "rows.csv")
    BayesClassifier("counts").fit(X, AT_NIGHT).save(tmp_path / "m.json")
    clf = load(tmp_path / "m.json")
    expected = clf.predict_proba(pl.DataFrame({"at": MOMENTS}))
    assert (expected.argmax(axis=1) != AT_NIGHT).mean() < 0.03
    assert clf.predict_proba(X) == pytest.approx(expected)
    for offset in (-3.5, 5.5, 9):
        assert clf.predict_proba(pd.DataFrame({"at": zoned(offset)})) == pytest.approx(expected)
    tokyo = pd.DataFrame({"at": pd.DatetimeIndex(MOMENTS).tz_localize("Asia/Tokyo")})
    assert clf.predict_proba(tokyo) == pytest.approx(expected)
    for cell in (moments[0], moments[0].isoformat(), f"{moments[0]:%d %b %Y %H:%M:%S %z}"):
        assert clf.decide({"at": cell})["risk"] == pytest.approx(expected[0].min())


def test_rows_from_one_place_get_one_answer_in_any_zone():
    moments = zoned(1, 2)
    clf = BayesClassifier("naive").fit(pl.DataFrame({"at": map(str, moments)}), AT_NIGHT)
    ours, theirs = (
        clf.predict_proba(pl.DataFrame({"at": [str(each.astimezone(zone)) for each in moments]}))
        for zone in (moments[0].tzinfo, timezone(timedelta(hours=-8)))
    )
    assert ours == pytest.approx(theirs)


def test_a_model_from_before_hours_still_reads_days_alone(tmp_path):
    days = pl.DataFrame({"at": [moment.date() for moment in MOMENTS]})
    clf = BayesClassifier("naive").fit(days, AT_NIGHT)
    clf.save(path := tmp_path / "m.json")
    document = json.loads(path.read_text())
    document["schema"]["columns"] = [{"name": "at", "kind": "date", "reason": ""}]
    store.write(document, path)
    moments = pl.DataFrame({"at": MOMENTS})
    assert load(path).predict_proba(moments) == pytest.approx(clf.predict_proba(days), abs=0.01)
    with pytest.raises(MinriskError, match="different plans"):
        clf.merge(BayesClassifier("naive").fit(moments, AT_NIGHT))


@pytest.mark.parametrize(
    ("cell", "seconds"),
    {
        "06:30": 23_400,
        " 6:30:15,5": 23_415.5,
        "6:30 PM": 66_600,
        "12:05 a.m.": 300,
        "12 pm": 43_200,
        "126:00:00": 453_600,
        "-0:30": -1_800,
        "1 days 02:00:00": 93_600,
        "-1 days +23:00:00": -3_600,
        "2 days, 0:00:01.500000": 172_801.5,
        "1.02:00:00": 93_600,
        "P1DT2H": 93_600,
        "-PT1M30.5S": -90.5,
        "1h 30m": 5_400,
        "2 hours, 5 minutes": 7_500,
        "45 min": 2_700,
        "1,5 h": 5_400,
        "250ms": 0.25,
        "0": 0,
        time(6, 30): 23_400,
        timedelta(days=1, seconds=1): 86_401,
        pd.Timedelta(minutes=2): 120,
        np.timedelta64(3, "m"): 180,
    }.items(),
)
def test_times_and_durations_are_seconds(cell, seconds):
    for trained in (["1:00:00", "2:00:00", "n/a"], [time(1)], [timedelta(1)]):
        encoder = encoder_of(Batch(pl.DataFrame({"x": trained})))
        assert features(encoder, Records([{"x": cell}])) == [([seconds], [])]


@pytest.mark.parametrize(
    "cells",
    [
        [time(1), time(2, 30)],
        pd.array([time(1), time(2, 30)], dtype="time64[us][pyarrow]"),
        pd.to_timedelta(["1h", "150min"]),
        pd.Series([timedelta(hours=1), timedelta(hours=2.5)], dtype=object),
    ],
)
def test_pandas_times_are_seconds(cells):
    batch = in_memory(pd.DataFrame({"x": cells})).cut(range(2))
    assert features(encoder_of(batch), batch) == [([3_600], []), ([9_000], [])]


@pytest.mark.parametrize("cells", [["1960s", "1970s"], ["2D", "3D"], ["4:3", "16:9", "16:10"]])
def test_lookalikes_stay_categories(cells):
    assert encoder_of(Batch(pl.DataFrame({"x": cells * 9}))).schema.used == {"x": "category"}


def test_a_time_among_amounts_is_no_amount():
    batch = Batch(pl.DataFrame({"x": [*map(str, range(30)), "12:30"]}))
    assert list(encoder_of(batch).encode(batch)[1].found) == [("x", "number")]
