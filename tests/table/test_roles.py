"""Weights and groups reach the model from arrays, columns and flags alike."""

import numpy as np
import polars as pl
import pytest

from minrisk import BayesClassifier, MinriskError, load
from minrisk.table.data.row_roles import NO_GROUP
from minrisk.table.estimators.validation import checked_dataset

TABLE = pl.DataFrame(
    {
        "sky": ["clear", "clear", "dark", "dark", "dark"],
        "n": [8, 2, 1, 4, 0],
        "town": ["Ayr", "Bath", "AYR", None, "Bath"],
        "y": ["dry", "rain", "dry", "rain", "snow"],
    }
)
RAIN_IF_DARK = (6 / 15 * 5 / 8) / (6 / 15 * 5 / 8 + 9 / 15 * 2 / 11)


@pytest.mark.parametrize("form", [pl.DataFrame.clone, pl.DataFrame.lazy])
def test_named_columns_weigh_and_group_the_rows_and_are_no_predictors(form):
    clf = BayesClassifier("naive").fit(form(TABLE), "y", sample_weight="n", groups="town")
    row = clf.decide({"sky": "dark"})
    assert row["p_rain"] == pytest.approx(RAIN_IF_DARK)
    assert list(clf.classes_) == ["dry", "rain"]


@pytest.mark.parametrize("groups", ["town", TABLE["town"], TABLE["town"].to_list()])
def test_a_group_has_one_number_in_any_letter_case(groups):
    (chunk,) = checked_dataset(TABLE, "y", None, groups).chunks("")
    ayr, bath, *rest = chunk.groups
    assert ayr != bath
    assert rest == [ayr, NO_GROUP, bath]


def test_an_update_is_weighed_by_the_column_of_the_fit(minrisk):
    TABLE.write_csv("days.csv")
    TABLE.drop("n").head(4).write_csv("plain.csv")
    flags = "--target", "y", "--model", "naive", "--weight", "N", "--group", "town"
    assert "Learned 15 rows" in minrisk("fit", "days.csv", *flags, "-o", "m.json").err
    assert load("m.json").decide({"sky": "dark"})["p_rain"] == pytest.approx(RAIN_IF_DARK)
    assert "Added 15 rows" in minrisk("update", "m.json", "days.csv").err
    assert "Added 4 rows" in minrisk("update", "m.json", "plain.csv").err


@pytest.mark.parametrize(("cell", "said"), [("-1", "'-1'"), ("", "is empty"), ("few", "'few'")])
def test_a_weight_that_is_no_amount_is_refused_by_its_row(minrisk, tmp_path, cell, said):
    (tmp_path / "t.csv").write_text(f"x,n,y\na,1,p\nb,{cell},q\n")
    message = minrisk("fit", "t.csv", "--target", "y", "--weight", "n", "-o", "m.json").err
    assert "row 3, column 'n'" in message
    assert said in message


def test_groups_that_do_not_match_the_rows_are_refused():
    with pytest.raises(MinriskError, match="5 rows, but there are 2 groups"):
        BayesClassifier().fit(TABLE, "y", groups=np.arange(2))
    with pytest.raises(MinriskError, match="cannot also be"):
        BayesClassifier().fit(TABLE, "y", groups="y")
