"""What stays together in a fold, and how weights count."""

import numpy as np
import polars as pl
import pytest
from sklearn.neighbors import KNeighborsClassifier

from minrisk import BayesClassifier, MinriskError, evaluate
from tests.files.helpers import batches_of

NAIVE = "evaluate", "t.csv", "--target", "y", "--model", "naive"
COPIES = "Some rows are copies"


def patients(people=60, visits=5):
    """Each patient's visits are alike and have one class, which nothing else tells."""
    random = np.random.default_rng(0)
    who = np.repeat(np.arange(people), visits)
    x = random.normal(size=(people, 3))[who] + random.normal(0, 0.01, (len(who), 3))
    return pl.DataFrame(x, schema=list("abc")).with_columns(patient_id=who, y=who % 2)


def categories(rows, columns=3):
    random = np.random.default_rng(0)
    y = random.random(rows) < 0.4
    habit = random.random(rows) < 0.5  # which makes the columns depend on each other
    cells = random.random((columns, rows)) < 0.15 + 0.3 * y + 0.4 * habit
    return pl.DataFrame({f"c{j}": np.where(c, "u", "v") for j, c in enumerate(cells)} | {"y": y})


def held_out(minrisk, table, *flags):
    table.write_csv("t.csv")
    result = minrisk(*NAIVE, *flags, "--predictions", "out.csv")
    assert result.status == 0, result.err
    return pl.read_csv("out.csv"), result.err


def most_folds(rows, *columns):
    return rows.group_by(*columns).agg(pl.col("fold").n_unique())["fold"].max()


def test_a_group_is_held_out_whole_and_the_folds_stay_even(minrisk):
    rows, said = held_out(
        minrisk, patients().sample(fraction=1, shuffle=True, seed=0), "--group", "patient_id"
    )
    assert most_folds(rows, "patient_id") == 1
    assert rows.group_by("fold", "y").len()["len"].to_list() == [30] * 10
    assert "identifier" not in said


def test_groups_past_those_that_are_placed_stay_whole_in_any_batches(minrisk, monkeypatch):
    monkeypatch.setattr("minrisk.table.evaluate.splits._GROUPS_PLACED", 8)
    table = patients().sample(fraction=1, shuffle=True, seed=0)
    table = table.with_columns(table["patient_id"].scatter(range(9), None))
    with batches_of(4000):
        rows, _ = held_out(minrisk, table, "--group", "patient_id")
    assert rows["a"].to_list() == table["a"].to_list()
    assert most_folds(rows.drop_nulls(), "patient_id") == 1
    assert most_folds(rows[:9], "patient_id") > 1, "rows with no group stand alone"


def test_groups_take_away_the_credit_for_memory():
    table, nearest = patients(), KNeighborsClassifier(1)
    X, y = table.select("a", "b", "c").to_numpy(), table["y"].to_numpy()
    assert evaluate(nearest, X, y).error < 0.02
    result = evaluate(nearest, X, y, groups=table["patient_id"].to_numpy())
    low, high = result.to_dict()["cost_interval"]
    assert low < 0.5 < high
    assert high - low == pytest.approx(2 * 1.96 * 0.5 / 60**0.5, rel=0.1), "60 trials, not 300"


def test_few_groups_make_few_folds():
    table = patients(people=3).rename({"patient_id": "site"})
    result = evaluate(BayesClassifier("naive"), table, "y", groups="site")
    assert result.to_dict()["method"] == "3-fold cross-validation by site"
    with pytest.raises(MinriskError, match="Cannot make 4 folds of 3 groups"):
        evaluate(BayesClassifier("naive"), table, "y", groups="site", folds=4)


@pytest.mark.parametrize("name", ["patient_id", "Customer", "userId", "Account No"])
def test_an_identifier_that_repeats_is_named(minrisk, name):
    table = patients().rename({"patient_id": name})
    for flags in (), ("--ignore", name):
        _, said = held_out(minrisk, table, *flags)
        assert f"'{name}' looks like an identifier, but repeats: 300 rows share 60 values" in said
    assert "identifier" not in held_out(minrisk, table.rename({name: "paid"}))[1]


@pytest.mark.parametrize("copied", [pl.lit(True), pl.col("y") == 1])
def test_copies_stay_in_one_fold_whatever_their_identifier(minrisk, copied):
    table = patients(visits=1, people=200).drop("patient_id")
    table = pl.concat([table, table.filter(copied)]).with_row_index("id")
    rows, said = held_out(minrisk, table)
    assert COPIES in said
    assert most_folds(rows, "a") == 1


def test_copies_of_texts_stay_together(minrisk):
    texts = [f"message number n{n} about w{n % 7}" for n in range(90)]
    rows, _ = held_out(minrisk, pl.DataFrame({"text": texts * 2, "y": [0, 1] * 90}))
    assert most_folds(rows, "text") == 1


@pytest.mark.parametrize("columns", [1, 3, 5, 8, 14])
def test_natural_twins_are_dealt_as_any_rows(minrisk, columns):
    table = categories(1_000, columns)
    rows, said = held_out(minrisk, table)
    assert COPIES not in said
    assert most_folds(rows, *table.columns) > 1


def test_a_table_of_categories_that_is_there_twice_has_copies(minrisk):
    table = categories(400, 8).unique(maintain_order=True)
    assert COPIES not in held_out(minrisk, table)[1]
    assert most_folds(held_out(minrisk, pl.concat([table] * 2))[0], *table.columns) == 1


def test_a_table_of_counts_gives_the_figures_of_its_rows(minrisk):
    rows = categories(2_000).sort(pl.all())
    rows.write_csv("t.csv")
    expected = minrisk(*NAIVE, "--json").json
    rows.group_by(pl.all(), maintain_order=True).len("n").write_csv("t.csv")
    found = minrisk(*NAIVE, "--weight", "n", "--json", "--predictions", "out.csv").json
    assert (found["rows"], found["confusion"]) == (2_000, expected["confusion"])
    for key in "cost_interval", "log_loss", "auc", "error_interval":
        assert found[key] == pytest.approx(expected[key])
    assert pl.read_csv("out.csv")["fold_rows"].sum() == 2_000


def test_sampling_weights_stay_whole_and_their_scale_does_not_narrow_an_interval(minrisk):
    table = patients(people=300, visits=1).drop("patient_id")
    table = table.with_columns(a=pl.col("a") + pl.col("y"), w=1 + 9 * pl.col("y"))
    rows, _ = held_out(minrisk, table, "--weight", "w")
    found = minrisk(*NAIVE, "--weight", "w", "--json").json
    wrong, w = (rows["decision"] != rows["y"]).to_numpy(), rows["w"].to_numpy()
    error = np.average(wrong, weights=w)
    margin = 1.959964 * np.sqrt(np.sum((w * (wrong - error)) ** 2)) / w.sum()
    assert found["rows"] == len(rows) == 300
    assert found["cost_interval"] == pytest.approx([error - margin, error + margin])
    assert np.sum(found["confusion"], axis=1).tolist() == [150, 1_500]
