"""Clusters and anomalies, on rows whose truth is known."""

import json
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.datasets import make_blobs
from sklearn.ensemble import IsolationForest
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

from minrisk import BayesClassifier, MinriskError, MinriskWarning, Mixture, load
from minrisk.files import open_table
from minrisk.table import api
from minrisk.table.model import store
from minrisk.table.settings import MixtureSettings


def customers(size, seed=0):
    """Three segments. Height and weight go together, and a tenth of the incomes are blank."""
    random = np.random.default_rng(seed)
    segment, height = random.choice(3, size, p=[0.5, 0.3, 0.2]), random.normal(170, 10, size)
    income = np.exp(random.normal(np.array([9, 10.5, 12])[segment], 0.25)).round()
    plan = np.where(random.random(size) < 0.95, segment, random.integers(0, 3, size))
    columns = {
        "age": random.normal(np.array([25, 45, 65])[segment], 4).round(),
        "income": pl.Series(np.where(random.random(size) < 0.1, np.nan, income)).fill_nan(None),
        "plan": np.array(["basic", "family", "gold"])[plan],
        "height": height.round(1),
        "weight": (height - 100 + random.normal(0, 1.5, size)).round(1),
        "currency": np.ones(size),
    }
    return pl.DataFrame(columns), segment


X, SEGMENT = customers(1_500)


@pytest.fixture(scope="module")
def mixture():
    return Mixture(3).fit(X)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_check_estimator():
    results = check_estimator(Mixture(2), on_fail=None)
    assert len(results) > 30
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


def test_segments_are_found_largest_first():
    mixture = Mixture(3, {"weight": "ignore"}).fit(X)  # with height, it would outvote the segments
    fresh, segment = customers(1_000, 1)
    assert (mixture.predict(fresh) == segment).mean() > 0.97
    assert mixture.weights_ == pytest.approx([0.5, 0.3, 0.2], abs=0.04)
    assert mixture.predict_proba(fresh).sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("size", [1, 2, 5])
def test_the_number_of_clusters_is_chosen(size):
    corners = 8 * np.array([[0, 0], [1, 1], [0, 2], [2, 0], [2, 2]])[:size]
    X, y = make_blobs(500, centers=corners, random_state=0)
    mixture = Mixture().fit(X)
    assert len(mixture.weights_) == size
    assert adjusted_rand_score(y, mixture.predict(X)) > 0.98


def test_scores_follow_the_true_log_density():
    truth = stats.multivariate_normal([0, 5, 9], [[1, 0.8, 0], [0.8, 1, 0], [0, 0, 40]], seed=0)
    fresh, usual = truth.rvs(1_000), truth.rvs(3_000)
    found = Mixture(1).fit(usual).score_samples(fresh)
    peer = IsolationForest(random_state=0).fit(usual).score_samples(fresh)
    ours, theirs = (np.corrcoef(each, truth.logpdf(fresh))[0, 1] for each in (found, peer))
    assert 1 - ours < (1 - theirs) / 2
    assert np.polyfit(truth.logpdf(fresh), found, 1)[0] == pytest.approx(1, abs=0.15)


def test_units_do_not_matter(mixture):
    other = X.with_columns(pl.col("income") / 1_024, pl.col("age") + 1_000)
    assert Mixture(3).fit(other).score_samples(other) == pytest.approx(mixture.score_samples(X))


def test_the_usual_share_is_that_of_fresh_usual_rows(mixture):
    shares = np.array([each.usual_share for each in mixture.explain(customers(2_000, 2)[0])])
    for level in (0.01, 0.1, 0.5):
        assert (shares <= level).mean() == pytest.approx(level, abs=0.01 + level / 10)


@pytest.mark.parametrize(
    ("change", "text"),
    [
        ({"income": 9e7}, "income is 90000000.0: usually "),
        ({"plan": "platinum"}, "plan is platinum: never seen"),
        ({"age": None}, "age is missing: never seen"),
        ({"currency": 2.0}, "currency is 2.0: usually 1"),
        ({"height": 185.0, "weight": 57.0}, ": unusual beside the other cells"),
    ],
)
def test_the_odd_cell_is_named(mixture, change, text):
    usual = {"age": 25.0, "income": 8e3, "plan": "basic", "height": 170.0, "weight": 70.0}
    usual["currency"] = 1.0
    plain, odd = mixture.explain(pl.DataFrame([usual, usual | change]))
    assert (plain.usual_share > 0.5, plain.cells) == (True, [])
    assert odd.usual_share < 0.02
    assert {cell.column for cell in odd.cells} == set(change)
    assert text in odd.cells[0].text


def test_a_later_date_is_no_anomaly_but_an_early_one_is():
    days = np.datetime64("2024-01-01") + np.arange(1_500) % 366
    mixture = Mixture(1).fit(X.with_columns(joined=days))
    dates = np.array(["2024-12-30", "2030-12-30", "1901-12-30"], "datetime64[D]")
    last, later, early = mixture.explain(X[[0, 0, 0]].with_columns(joined=dates))
    assert later.score == last.score
    assert early.cells[0].text.startswith("joined is 1901-12-30: usually 2024-01")


@pytest.mark.parametrize("columns", [["plan"], ["currency"], ["income", "plan"]])
def test_plain_and_constant_tables(columns):
    mixture = Mixture().fit(X.select(columns))
    assert np.isfinite(mixture.score_samples(X.select(columns))).all()


def test_neighbouring_clusters_are_told_apart_in_words(minrisk):
    random, group = np.random.default_rng(0), np.repeat([0, 1, 2], [700, 160, 140])
    alike = {f"flag{n}": np.where(group > 0, "yes", "no") for n in range(4)}
    age = np.choose(group, [40, 28, 52]) + random.normal(0, np.where(group, 2, 9))
    pl.DataFrame({**alike, "age": age}).write_csv("rows.csv")
    _, young, old = minrisk("cluster", "rows.csv", "--clusters", 3, "--json").json["clusters"]
    assert (young["traits"][1][:7], old["traits"][1][:8]) == ("low age", "high age")


def test_anomalies_takes_a_saved_mixture_as_usual(minrisk):
    rows = pl.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), schema=["a", "b"])
    rows.write_parquet("rows.parquet")
    (mixture := Mixture(1).fit(rows[:100])).save("usual.json")
    (oddest,) = minrisk(
        "anomalies", "rows.parquet", "--usual", "usual.json", "--top", 1, "--json"
    ).json
    assert oddest["score"] == pytest.approx(mixture.score_samples(rows).min())
    BayesClassifier("naive").fit(rows, np.arange(200) % 2).save("model.json")
    assert "holds a classifier" in minrisk("anomalies", "rows.parquet", "--usual", "model.json").err


def test_too_many_clusters_are_named():
    with pytest.warns(MinriskWarning, match="only enough for 3 clusters"):
        Mixture(5).fit(X.select("plan"))
    with pytest.raises(MinriskError, match="at least 5 rows"):
        Mixture(5).fit(X[:4])
    with pytest.raises(MinriskError, match="from 1 to 100"):
        Mixture(0).fit(X)


def test_the_file_reloads_and_damage_is_named(mixture, minrisk):
    mixture.save("m.json")
    again = load("m.json")
    assert again.score_samples(X) == pytest.approx(mixture.score_samples(X), abs=1e-9)
    assert again.predict_proba(X) == pytest.approx(mixture.predict_proba(X), abs=1e-9)
    assert list(map(str, again.explain(X[:99]))) == list(map(str, mixture.explain(X[:99])))
    assert "holds a mixture" in minrisk("show", "m.json").err
    document = json.loads(Path("m.json").read_text())
    document["mixture"]["clusters"]["tallies"][0]["keys"].pop()
    store.write(document, Path("m.json"))
    with pytest.raises(MinriskError, match="damaged model file: its components"):
        load("m.json")


def test_anomalies_ranks_planted_rows_first(minrisk):
    planted = X[:2].with_columns(age=pl.Series([170.0, 30]), weight=pl.Series([70.0, 7.0]))
    pl.concat([X[:700], planted, X[700:]]).write_csv("rows.csv")
    first, second, _ = minrisk("anomalies", "rows.csv", "--top", 3, "--json").json
    assert {first["row"], second["row"]} == {702, 703}
    assert "age is 170.0: usually" in minrisk("anomalies", "rows.csv").out


def test_anomalies_writes_python_s_scores_in_order(mixture, minrisk):
    X.write_parquet("usual.parquet")
    (fresh := customers(300, 3)[0].with_columns(score=1)).write_parquet("new.parquet")
    minrisk("anomalies", "new.parquet", "--usual", "usual.parquet", "-o", "ranked.parquet")
    ranked, scores = pl.read_parquet("ranked.parquet"), mixture.score_samples(fresh)
    assert ranked.select(fresh.columns).equals(fresh[np.argsort(scores)])
    assert ranked["minrisk_score"].to_numpy() == pytest.approx(np.sort(scores))


def test_cluster_writes_python_s_clusters_and_describes_them(minrisk):
    X = customers(1_500)[0].drop("weight")
    X.with_columns(pl.col("plan").replace("gold", "<b>gold")).write_parquet("rows.parquet")
    flags = "--clusters", 3, "-o", "out.parquet", "--report", "page.html", "--json"
    found = minrisk("cluster", "rows.parquet", *flags).json
    clusters = pl.read_parquet("out.parquet")["cluster"].to_numpy()
    assert np.array_equal(clusters, Mixture(3).fit_predict(X))
    assert [each["rows"] for each in found["clusters"]] == np.bincount(clusters).tolist()
    traits = {trait.partition(" (")[0] for trait in found["clusters"][2]["traits"]}
    assert traits == {"high age", "high income", "plan is <b>gold"}
    page = Path("page.html").read_text()
    assert ("&lt;b&gt;gold" in page, "<b>" in page) == (True, False)


@pytest.mark.parametrize(("size", "cell"), [(80, -1e30), (600, 999_999)])
def test_one_extreme_cell_leaves_the_other_rows_alone(size, cell):
    random, group = np.random.default_rng(0), np.arange(size) % 2
    rows = np.c_[random.normal(100 + 100 * group, 10), random.normal(size=size)]
    mixture = Mixture().fit(np.vstack([rows, [cell, 0]]))
    assert adjusted_rand_score(group, mixture.predict(rows)) == 1
    outlier, extreme = mixture.score_samples([[400, 0], [cell, 0]])
    assert extreme < outlier < mixture.score_samples(rows).min()


def test_a_moderate_outlier_gets_no_cluster_of_its_own():
    random, group = np.random.default_rng(0), np.arange(300) % 2
    rows = np.c_[random.normal(100 + 100 * group, 10), random.normal(size=300)]
    assert len(Mixture().fit(np.vstack([rows, [1_500, 0]])).weights_) == 2


@pytest.mark.parametrize(("values", "columns"), [(2, 5), (3, 2), (5, 2), (10, 1)])
def test_coins_and_dice_form_one_cluster(values, columns):
    throws = np.random.default_rng(0).integers(0, values, (400, columns))
    assert len(Mixture().fit(throws).weights_) == 1


def test_flags_of_0_and_1_count_as_no_and_yes_do():
    random = np.random.default_rng(0)
    amount = np.r_[170, random.normal(100, 10, 999)]
    rows = pl.DataFrame((random.random((1_000, 6)) < 0.03).astype(int)).with_columns(amount=amount)
    words = rows.with_columns(pl.exclude("amount").replace_strict([0, 1], ["no", "yes"]))
    scores = Mixture(1).fit(rows).score_samples(rows)
    assert scores == pytest.approx(Mixture(1).fit(words).score_samples(words))
    assert 0 in np.argsort(scores)[:10]


@pytest.mark.slow
def test_a_search_finds_the_number_of_components():
    rows, _ = make_blobs(450, centers=[[0, 0], [9, 9], [0, 18]], random_state=0)
    search = GridSearchCV(Mixture(), {"n_components": [1, 2, 3, 9]}, cv=3).fit(rows)
    assert search.best_params_ == {"n_components": 3}


def test_weights_count_as_rows():
    rows, group = make_blobs(400, centers=[[0, 0], [9, 9], [0, 18]], random_state=0)
    counts = np.array([3, 1, 0])[group]
    repeated, weighted = (
        Mixture(2).fit(rows.repeat(counts, axis=0)),
        Mixture(2).fit(rows, sample_weight=counts),
    )
    assert weighted.predict_proba(rows) == pytest.approx(repeated.predict_proba(rows))
    for scale in 1e-3, 1e6:
        mixture = Mixture(2).fit(rows, sample_weight=scale * counts)
        assert mixture.weights_ == pytest.approx([0.75, 0.25], abs=0.03)
        shares = np.array([each.usual_share for each in mixture.explain(rows + 0.01)])
        assert shares[group == 2].max() < 0.02 < np.median(shares[group == 0])


def test_a_trait_s_word_tint_and_figures_agree(minrisk):
    random, group = np.random.default_rng(0), np.arange(900) % 2
    rating = np.where(random.random(900) < 0.55, 3, 1 + 4 * group)  # the medians are all 3
    year = 2020 + (random.random(900) < 0.2 + 0.6 * group) + (random.random(900) < 0.1)
    columns = {"rating": rating, "year": year, "x": random.normal(9 * group)}
    pl.DataFrame(columns).write_csv("rows.csv")
    out = minrisk("cluster", "rows.csv", "--clusters", 2, "--report", "page.html").out
    marks = re.findall(r"(high|low) \w+ \((\S+), against (\S+)\)", out)
    assert len(marks) == 6
    for word, own, overall in marks:
        gap = float(own.replace(",", "")) - float(overall.replace(",", ""))
        assert np.sign(gap) == (1 if word == "high" else -1)
        tint = "0 114 178" if word == "high" else "213 94 0"
        assert re.search(rf'{tint} / [\d.]+\)">{own}<', Path("page.html").read_text())


def test_python_s_results_print_as_the_commands_do(minrisk):
    X[:300].with_columns(pl.col("plan").replace("gold", "<b>")).write_csv("rows.csv")
    table = open_table(["rows.csv"])
    clustering = api.cluster(table, MixtureSettings(3))
    assert minrisk("cluster", "rows.csv", "--clusters", 3).out == f"{clustering}\n"
    ranking = api.anomalies(table, table, MixtureSettings(1))
    assert minrisk("anomalies", "rows.csv", "--report", "page.html").out == f"{ranking}\n"
    assert str(ranking).startswith("Row ")
    page = Path("page.html").read_text()
    assert (page.count("of usual rows are as odd"), "<b>" in page) == (10, False)


def test_a_new_combination_of_ticked_boxes_is_odd():
    ticks = ["email;phone", "email", "post;phone", "post", "email;post;phone", "phone", "fax;post"]
    rows = X[:700].with_columns(contact=pl.Series(ticks * 100))
    (odd,) = Mixture(1).fit(rows).explain(rows[:1].with_columns(contact=pl.lit("phone;fax")))
    assert odd.cells[0].text == "contact is phone;fax: never seen"
