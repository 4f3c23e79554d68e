"""Evidence curves, against the log likelihood ratios that the rows were drawn with."""

import numpy as np
import polars as pl
import pytest

from minrisk.table.evaluate import page as pages


@pytest.fixture(params=["naive", "auto"])
def curves(request, minrisk, monkeypatch):
    random, rows = np.random.default_rng(0), 3_000
    y = random.random(rows) < 0.5
    telling = np.where(random.random(rows) < np.where(y, 0.5, 0.05), "refund", "hello")
    pl.DataFrame(
        {
            "size": 1.5 * y + random.normal(size=rows),
            "colour": np.where(random.random(rows) < np.where(y, 0.8, 0.2), "red", "blue"),
            "day": np.datetime64("2024-01-01") + (random.normal(y * 60, 90)).astype(int),
            "note": [f"{word} is in this note" for word in telling],
            "y": np.where(y, "b", "a"),
        }
    ).write_csv("rows.csv")
    found, draw = {}, pages.evaluation_page

    def spy(result, *others):
        curves = result.curves
        found.update({c.column: (c.points, c.evidence[1] - c.evidence[0]) for c in curves})
        return draw(result, *others)

    monkeypatch.setattr(pages, "evaluation_page", spy)
    flags = "--model", request.param, "--test", "rows.csv", "--kind", "note", "text"
    assert (
        minrisk("evaluate", "rows.csv", "--target", "y", *flags, "--report", "p.html").status == 0
    )
    return found


@pytest.mark.slow
def test_each_kind_of_column(curves):
    assert np.polyfit(*curves["size"], 1)[0] == pytest.approx(1.5, rel=0.25)
    colours = dict(zip(*curves["colour"], strict=True))
    assert colours["red"] - colours["blue"] == pytest.approx(2 * np.log(4), rel=0.25)
    assert np.polyfit(*curves["day"], 1)[0] == pytest.approx(60 / 90**2, rel=0.4)
    words, leans = curves["note"]
    assert "refund" in words[leans.argmax()]
