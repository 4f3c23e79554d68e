"""What a scorecard promises a reviewer, and the bins, codes and orders that a user can give it."""

import itertools
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone

from minrisk import BayesClassifier, Loss, MinriskError, MinriskWarning, evaluate, load
from minrisk.table.learn.scorecard.order import plain_order

YEARS = ["< 1 year", "1 year", *(f"{n} years" for n in range(2, 10)), "10+ years"]
GRADES = ["poor", "fair", "fine", "superb"]


def applicants(size, seed=0):
    """`months` has the code -9, `arrears` is rarely set, and `term` only echoes `rate`."""
    random = np.random.default_rng(seed)
    months, years, grade = (random.integers(n, size=size) for n in (60, 11, 4))
    coded, unknown = random.random((2, size)) < 0.08
    rate = random.normal(size=size)
    long = rate + random.normal(size=size) > 0
    log_odds = np.where(coded, 2.5, months / 25 - 1) + years / 6 + grade / 2 - rate + 0.5 * long
    return pl.DataFrame(
        {
            "months": np.where(coded, -9, months),
            "years": np.where(unknown, "unknown", np.array(YEARS)[years]),
            "grade": np.array(GRADES)[grade],
            "boxes": random.choice(["a; b", "a", "b"], size),
            "rate": rate.round(2),
            "term": np.where(long, 60, 36),
            "arrears": 1 * (np.arange(size) % 170 == 0),
            "outcome": np.where(random.logistic(size=size) < log_odds, "good", "bad"),
        }
    ).with_columns(
        outcome=pl.when(pl.col("arrears") == 1).then(pl.lit("good")).otherwise("outcome")
    )


@pytest.fixture(scope="module")
def loans():
    return applicants(5_000)


def fitted(rows, **parameters):
    return BayesClassifier("scorecard", **parameters).fit(rows, "outcome")


@pytest.fixture(scope="module")
def card(loans):
    rising = dict.fromkeys(["months", "years", "grade"], "good")
    special, order = {"months": [-9]}, {"grade": GRADES}
    return fitted(loans, rising=rising, special=special, order=order, round_points=True)


def lines(classifier, column=None):
    table = classifier.describe()["scorecard"]["points"][1:]
    return [line for line in table if column in (None, line["column"])]


def names(classifier, column):
    return [line["bin"] for line in lines(classifier, column)]


def assert_defensible(classifier):
    """By the printed table, with any weights taken back to observations."""
    totals, units = classifier._model.totals, classifier._model.unit_weights
    observed = totals / units
    for _, bins in itertools.groupby(lines(classifier), key=lambda line: line["column"]):
        large = []
        for line in bins:
            rate = next(value for key, value in line.items() if key.startswith("rate_")) or 0
            counts = line["rows"] * np.roll([1 - rate, rate], totals.argmax()) / units
            sizes = counts.sum() / observed.sum() / 0.02, counts[observed.argmin()] / 20
            if max(sizes) > 1 - 1e-6:
                large.append((rate, line["points"]))
            else:
                assert line["bin"].startswith("(")  # missing cells, or other levels
                assert line["points"] == 0
        for (rate, points), (other_rate, other_points) in itertools.permutations(large, 2):
            assert rate >= other_rate - 1e-9 or points >= other_points - 1e-9


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
@settings(max_examples=25, derandomize=True)
@given(st.integers(0, 2**32), st.sampled_from([40, 300, 1_500]), st.booleans(), st.booleans())
def test_no_bin_is_small_and_no_points_oppose_their_rates(seed, size, rounded, weighted):
    """Whatever the rows say: at the fit, after an update that says otherwise, merged and faded."""
    random = np.random.default_rng(seed)

    def rows(size):
        x = (random.normal(size=(size, 4)) + random.normal(size=4)) @ random.normal(size=(4, 4))
        signal = np.sin(x) @ random.normal(size=4) + x[:, 0] - x[:, 0].mean()
        bad = random.logistic(size=size) < signal - random.uniform(0, 3)
        bad[:2] = True, False
        frame = {
            "a": np.where(random.random(size) < random.uniform(0, 0.05), np.nan, x[:, 0]),
            "b": np.exp(x[:, 1] / 3).round(),
            "level": np.char.add("kind", x[:, 2].round().astype(int).astype(str)),
            "years": np.array(YEARS)[(x[:, 3] + 5).astype(int).clip(0, 10)],
        }
        return pl.DataFrame(frame), bad

    weights = random.integers(1, 4, size) if weighted else None
    rising = {"a": True} if seed % 2 else None
    classifier = BayesClassifier("scorecard", rising=rising, round_points=rounded)
    assert_defensible(classifier.fit(*rows(size), weights))
    shard = classifier.blank().partial_fit(*rows(200))
    assert_defensible(shard)
    assert_defensible(classifier.partial_fit(*rows(3_000)))
    assert_defensible(classifier.merge(shard))
    assert_defensible(classifier.forget(0.1))


def test_a_rare_flag_and_a_column_that_helps_only_in_reverse_get_no_points(card):
    assert {line["column"] for line in lines(card)}.isdisjoint({"arrears", "term"})
    assert "term" in card.describe()["scorecard"]["reversed"]
    assert "only in reverse" in str(card.summary())


def test_rising_against_the_data_is_said(loans):
    with pytest.warns(MinriskWarning, match="The data run the other way for 'rate'"):
        against = fitted(loans, rising={"rate": "good"})
    assert not lines(against, "rate")
    assert "other way" in against.describe()["warnings"][0]


@pytest.mark.parametrize("learned_as", [np.float32, np.float64])
def test_a_float32_on_an_edge_is_placed_as_a_float64(learned_as):
    random = np.random.default_rng(0)
    X = random.integers(1, 11, (2_000, 1)) / 10
    y = random.random(2_000) < np.where(X[:, 0] >= 0.9, 0.9, 0.2)
    classifier = BayesClassifier("scorecard", special={0: 0.3}).fit(X.astype(learned_as), y)
    assert 0.9 in [line["from"] for line in lines(classifier)]
    assert "0.3 (special)" in names(classifier, "x0")
    assert np.array_equal(*(classifier.predict_proba(X.astype(kind)) for kind in "fd"))
    assert classifier.predict_proba([[0.9]])[0, 1] > 0.85


@pytest.mark.parametrize(
    "levels",
    [
        YEARS,
        ["under 18", "18-24", "25 to 64", "65 and over"],
        ["6 months", "1-2 years", "more than 2 years"],
        ["less than $20k", "$20k to $1M", "$1M+"],
        ["<0", "0<=X<200", ">=200"],
        ["emp_lt_1", "emp_1", "emp_2", "emp_ge_10"],
        ["2", "3", "4", "5+"],
    ],
)
def test_a_plain_order_is_found(levels):
    assert list(plain_order([*sorted(levels, reverse=True), "unknown", ""])) == levels


@pytest.mark.parametrize(
    "levels",
    [["b1", "b2"], ["10115", "80331"], ["1-5", "3-9"], ["5+ cats", "2 dogs"], ["555-12", "556-13"]],
)
def test_codes_have_no_order(levels):
    assert not plain_order(levels)


def test_levels_are_cut_in_their_order(card, loans):
    for classifier, column, order in [(fitted(loans), "years", YEARS), (card, "grade", GRADES)]:
        assert "; ".join(names(classifier, column)).startswith("; ".join(order))
    assert "unknown" in names(card, "years")


def test_ordered_levels_keep_rising_after_an_update(card, loans):
    turned = applicants(9_000, 1).with_columns(
        pl.col("grade").replace({"fair": "superb", "superb": "fair"}),
        pl.col("years").replace({"1 year": "10+ years", "10+ years": "1 year"}),
    )
    updated = card.merge(card.blank().partial_fit(turned, "outcome"))
    for column, order in ("grade", GRADES), ("years", YEARS):
        rows = loans[[0] * len(order)].with_columns(pl.Series(column, order))
        chances = updated.predict_proba(rows)[:, 1]
        assert np.diff(chances).min() >= -1e-15
        assert chances[-1] > chances[0]


def test_a_code_has_its_own_bin_outside_the_order(card, loans):
    *ranges, code, _ = lines(card, "months")
    assert (code["bin"], code["rows"]) == ("-9 (special)", (loans["months"] == -9).sum())
    assert code["points"] > max(line["points"] for line in ranges)
    near = loans[[0] * 4].with_columns(months=np.array([-9.001, -8.999, 0, -9]))
    *others, coded = card.predict_proba(near)[:, 1]
    assert len(set(others)) == 1
    assert coded > others[0]
    by_level = fitted(loans, special={"years": "1 year"})
    assert "1 year (special)" in names(by_level, "years")


@pytest.mark.parametrize("classes", [2, 3])
def test_whole_points_are_the_model_s_own(loans, classes):
    third = pl.when(pl.col("rate") > 1, classes == 3).then(pl.lit("late")).otherwise("outcome")
    rows = loans.select("months", "grade", outcome=third)
    classifier = fitted(rows[:3_000], round_points=True).partial_fit(rows[3_000:], "outcome")
    table = classifier.describe()["scorecard"]["points"]
    assert all(v % 1 == 0 for line in table for k, v in line.items() if k.startswith("points"))
    scores = 20 * np.diff(classifier.predict_log_proba(rows)) / np.log(2)
    scores += (600 - 20 * np.log2(50)) * (classes == 2)
    assert scores == pytest.approx(scores.round(), abs=1e-6)


def test_information_value_is_the_textbook_s(card, loans):
    counts = np.array(
        [
            [np.isin(part["grade"], name.split("; ")).sum() for name in names(card, "grade")[:-1]]
            for part in loans.partition_by("outcome")
        ]
    )
    goods, bads = counts / counts.sum(axis=1, keepdims=True)
    (found,) = (c["information_value"] for c in card.describe()["columns"] if c["name"] == "grade")
    assert found == pytest.approx(((goods - bads) * np.log(goods / bads)).sum())


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_the_table_of_points_gives_its_bins_back(minrisk, card, loans, suffix):
    card.save("card.json")
    minrisk("show", "card.json", "-o", f"points.{suffix}")
    again = fitted(applicants(800, 2), bins=f"points.{suffix}")
    for column in "months", "years", "grade", "rate":
        assert names(again, column) == names(card, column)


def test_a_saved_card_has_its_parameters(card, loans, tmp_path):
    bins = [{"column": "boxes", "bin": '"a; b"; b'}, {"column": "boxes", "bin": "a"}]
    bins += [{"column": "rate", "bin": name} for name in ("under -2.5", "-2.5 or more", "0.25")]
    for classifier in card, clone(card).set_params(bins=pl.DataFrame(bins)).fit(loans, "outcome"):
        classifier.save(tmp_path / "card.json")
        refitted = clone(load(tmp_path / "card.json")).fit(loans, "outcome")
        assert lines(refitted) == lines(classifier)
    assert lines(classifier, "rate")[0]["rows"] == (loans["rate"] < -2.5).sum() < 50


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("rate,,,0\nrate,,0.5,", "row 3: the bins of 'rate' leave a gap, '0 to under 0.5'"),
        ("rate,,0,1\nrate,,1,", "row 2: .* gap, 'under 0'"),
        ("rate,,,0\nrate,,0,1", "row 3: .* gap, '1 or more'"),
        ("rate,,,1\nrate,,0,", "row 3: .* overlaps that of .*row 2, in '0 to under 1'"),
        ("rate,,,1\nrate,,2,1\nrate,,1,", "row 3: .* holds no number"),
        ("rate,,,1\nrate,high,,", "row 3: 'high' is no range"),
        ("rate,,,1\nrate,,one,", "row 3: 'from' must be a number"),
        (
            "grade,poor,,\ngrade,fair; supreb,,",
            "row 3: .* no level 'supreb'. Did you mean 'superb'",
        ),
        ("grade,poor; fair,,\ngrade,Fair,,", "row 3: 'Fair' is given twice"),
        ("grdae,poor,,", "row 2: there is no column 'grdae'"),
        ("months,-9 (special),,", "row 2: .* no ordinary bin"),
        ("(base),,,", "no row for any column"),
    ],
)
def test_bad_bins_are_refused_by_row(loans, tmp_path, rows, cause):
    (path := tmp_path / "bins.csv").write_text(f"column,bin,from,below\n{rows}\n")
    with pytest.raises(MinriskError, match=cause):
        fitted(loans, bins=path)


def test_edited_ends_overrule_a_stale_name(loans, tmp_path):
    (path := tmp_path / "bins.csv").write_text(
        "column,bin,from,below\nrate,under 1,,0.5\nrate,0.5 or more,0.5,\n"
    )
    with pytest.warns(MinriskWarning, match="row 2: took 'under 0.5' from its ends, not 'under 1'"):
        assert names(fitted(loans, bins=path), "rate")[:2] == ["under 0.5", "0.5 or more"]


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"order": {"grade": ["poor", "fiar"]}}, "no level 'fiar'. Did you mean 'fair'"),
        ({"order": {"grade": GRADES}, "kinds": {"Grade": "number"}}, "must be a category"),
        ({"special": {"months": "none"}}, "special code of 'months' is 'none'"),
        ({"special": {"mnths": -9}}, "Did you mean 'months'"),
        ({"special": [-9]}, "special must map each column"),
        ({"model": "auto", "round_points": True}, "Only a scorecard can round"),
        ({"bins": 5}, "a file, a frame or a list"),
        (
            {
                "bins": [{"column": "grade", "bin": bin} for bin in ("poor; fine", "fair; superb")],
                "order": {"grade": GRADES},
                "rising": {"grade": "good"},
            },
            "each bin only neighbours",
        ),
    ],
)
def test_bad_settings_are_refused(loans, parameters, cause):
    with pytest.raises(MinriskError, match=cause):
        BayesClassifier(**{"model": "scorecard"} | parameters).fit(loans[:300], "outcome")


def test_a_fold_may_lack_a_level_that_the_table_has(loans):
    rows = pl.concat([loans[:400], loans[0].with_columns(grade=pl.lit("unique"))])
    loss = Loss({"bad": {"grant": 3, "decline": 0}, "good": {"grant": 0, "decline": 1}})
    classifier = BayesClassifier("scorecard", loss, order={"grade": [*GRADES, "unique"]})
    assert evaluate(classifier, rows, "outcome", folds=2).auc > 0.6
    with pytest.raises(MinriskError, match="no level 'unique'"):
        evaluate(classifier, loans[:400], "outcome")


def test_reasons_are_worded_by_bin(minrisk, card, loans):
    lowest = lines(card, "months")[0]
    codes = {
        "months": {lowest["bin"]: "New account", "-9": "No account", None: "Age of account"},
        "grade": {"Poor": "Poor grade"},
    }
    rows = loans[[0] * 3].with_columns(
        months=np.array([0, lowest["below"], -9]), grade=np.array(["poor", "fair", "superb"])
    )
    Path("codes.csv").write_text(
        f"column,bin,points,reason\n(base),,500,\nmonths,{lowest['bin']},-9,New account\n"
        "months,-9 (special),9,No account\nmonths,(missing),0,\nmonths,,,Age of account\n"
        "grade,poor,-9,Poor grade\n"
    )
    for given_as in codes, "codes.csv":
        with pytest.warns(MinriskWarning, match="leave out"):
            against, towards = (
                card.decide(rows, reasons=7, reasons_for=side, reason_codes=given_as).rows()
                for side in ("bad", "good")
            )
        assert {"New account", "Poor grade"} <= set(against[0])
        assert {"Age of account", "grade"} <= set(against[1])
        assert "No account" in towards[2]


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
def test_a_wording_needs_its_bin(card, loans):
    with pytest.raises(MinriskError, match=r"'under 0\.123', which is no bin of 'months'"):
        card.decide(loans[:1], reason_codes={"months": {"under 0.123": "New"}})
    naive = BayesClassifier("naive").fit(loans[:200], "outcome")
    with pytest.raises(MinriskError, match="'naive' has none"):
        naive.decide(loans[:1], reason_codes={"grade": {"poor": "Poor"}})


def test_the_page_has_the_card_and_a_chart_for_each_column(minrisk, card):
    card.save("card.json")
    assert minrisk("show", "card.json", "--report", "card.html").status == 0
    page = Path("card.html").read_text()
    assert page.count("<svg") == len({line["column"] for line in lines(card)})
    assert page.index("-9 (special)") < page.index("<svg")
    assert "&lt; 1 year" in page
    assert "< 1 year" not in page
