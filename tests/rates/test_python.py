"""Python gets what the commands give: counts from a table, the figures, and the warnings."""

import pickle
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

from minrisk import Beta, MinriskError, MinriskWarning, compare, count_by_group, rate, shrink

VISITS = {
    "page": ["old", "new", "Old", None, "new", "new"],
    "bought": [True, False, False, True, None, True],
}
FLAGS = "--by", "page", "--outcome", "bought", "--success", "true"


def saved(table):
    pl.DataFrame(table).write_csv("visits.csv")
    return Path("visits.csv")


@pytest.mark.parametrize(
    "form",
    [dict, pl.DataFrame, pl.LazyFrame, pd.DataFrame, saved, lambda t: pl.DataFrame(t).to_arrow()],
)
def test_every_kind_of_table_gives_the_same_counts(minrisk, form):
    with pytest.warns(MinriskWarning) as caught:
        counts = count_by_group(form(VISITS), "Page", outcome="bought", success=True)
    assert counts.to_frame().rows() == [("old", 1, 2), ("new", 1, 2)]
    assert [str(each.message)[:15] for each in caught] == ["Left out 2 rows", "Counted 'Old' w"]


def test_pandas_columns_of_any_type():
    table = pd.DataFrame(
        {0: pd.Categorical([7, 8, 7]), "k": pd.array([1, 2, None], "Int64"), "n": [3, "4", np.nan]}
    )
    with pytest.warns(MinriskWarning, match="first: row 2"):
        counts = count_by_group(table, 0, successes="k", trials="n")
    assert counts.to_frame().rows() == [("7", 1, 3), ("8", 2, 4)]


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
@pytest.mark.parametrize("call", [rate, compare])
def test_a_call_gives_its_commands_figures_table_page_and_warnings(minrisk, call):
    path = saved(VISITS)
    result = minrisk(call.__name__, path, *FLAGS, "--json", "-o", "o.csv", "--report", "a.html")
    found = call(count_by_group(path, "page", outcome="bought", success="true"))
    assert found.to_dict() == result.json
    assert f"{found}\n" == minrisk(call.__name__, path, *FLAGS).out
    assert found.to_frame().write_csv() == Path("o.csv").read_text()
    found.save_report("b.html")
    assert Path("b.html").read_bytes() == Path("a.html").read_bytes()
    assert [f"minrisk: warning: {text}" for text in found.warnings] == result.err.splitlines()[:2]


@pytest.mark.parametrize("value", [None, 1, 40])
def test_a_value_is_given_back_as_it_was_given(minrisk, value):
    figures = minrisk(
        "compare", "1/9", "2/9", "--json", *(["--value", value] if value else [])
    ).json
    assert figures == compare(successes=[1, 2], trials=9, names="AB", value=value).to_dict()
    assert figures["value"] == value


def test_shrunk_rates_print_as_their_command_does(minrisk):
    counts = count_by_group({"k": [1, 30, 90], "n": [1, 100, 120]}, "k", successes="k", trials="n")
    pl.DataFrame({"k": [1, 30, 90], "n": [1, 100, 120]}).write_csv("shops.csv")
    words = "rate", "shops.csv", "--by", "k", "--successes", "k", "--trials", "n", "--shrink"
    assert minrisk(*words).out == f"{shrink(counts)}\n"


def test_one_rate_from_plain_numbers():
    found = rate(successes=118, trials=129, threshold=0.85)
    assert_allclose(np.ravel(found.interval), Beta(119, 12).interval())
    assert found.to_dict()["groups"][0]["p_above"] == Beta(119, 12).sf(0.85)
    assert "118 of 129" in found._repr_html_()


@pytest.mark.parametrize(
    "counts", [{"successes": [1, 7], "trials": 9}, {"rating_counts": [[1, 8], [7, 2]]}]
)
def test_results_can_be_sent_to_another_process(counts):
    shrunk, compared = pickle.loads(pickle.dumps([shrink(**counts), compare(**counts)]))
    assert_allclose(shrunk.interval(), shrink(**counts).interval())
    assert compared.to_dict() == compare(**counts).to_dict()


def test_an_array_of_rates_can_be_indexed():
    second = Beta(2, [3, 4]).update(successes=[1, 5], trials=9)[1]
    assert [repr(x) for x in (second, second.prior, second.likelihood)] == [
        "Beta(7, 8)",
        "Beta(2, 4)",
        "Beta(6, 5)",
    ]


def test_the_top_groups_in_order(minrisk):
    words = "rate", "a=1/1", "b=30/100", "c=90/120", "d=12/80", "--shrink"
    everyone = {group["name"]: group for group in minrisk(*words, "--json").json["groups"]}
    best = minrisk(*words, "--top", 3, "--json", "-o", "top.csv").json["groups"]
    assert best == [everyone[name] for name in "cab"]
    assert pl.read_csv("top.csv")["name"].to_list() == list("cab")
    assert "The best 3 of 4, in order" in minrisk(*words, "--top", 3).out
    plain = shrink(successes=[1, 30, 90, 12], trials=[1, 100, 120, 80])
    assert everyone["a"]["posterior"] == [plain.posterior.a[0], plain.posterior.b[0]]
    assert everyone["a"]["interval"] == [end[0] for end in plain.interval()]


def test_pooled_groups_are_listed_by_what_they_may_be():
    found = rate(successes=[10, 12, 9], trials=100, shrink=True, top=9)
    assert (found.names, found.to_dict()["pooled"]) == ([1, 0, 2], True)


def test_one_five_star_review_does_not_top_the_list(minrisk):
    stars = {"lucky": [5], "good": [5, 5, 4] * 30, "fair": [4, 3, 2] * 9, "poor": [1, 2, 3] * 9}
    rows = [(item, star) for item, given in stars.items() for star in given]
    pl.DataFrame(rows, schema=["item", "stars"], orient="row").write_csv("reviews.csv")
    words = "rate", "reviews.csv", "--by", "item", "--rating", "stars", "--shrink", "--top", 2
    assert [group["name"] for group in minrisk(*words, "--json").json["groups"]] == [
        "good",
        "lucky",
    ]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: count_by_group(VISITS, "page"), "Give outcome and success"),
        (lambda: count_by_group(VISITS, amount="bough"), "Did you mean 'bought'"),
        (lambda: count_by_group(np.ones(3), amount="x"), "must be a frame"),
        (lambda: count_by_group(VISITS, amount="bought", sheet="a"), "'sheet' is no argument"),
        (lambda: count_by_group({"x": range(300)}, amount="x", within="x"), "at most 200"),
        (lambda: rate(successes=[[1]], trials=2), "one list of groups"),
        (lambda: rate(successes=1, trials=2, top=0), "1 or more"),
        (lambda: rate(successes=1, trials=2, shrink=True, prior=Beta(1, 1)), "give none"),
        (lambda: rate(rating_counts=[1, 2], next=3), "not ratings"),
        (lambda: rate(rating_counts=[1, 2], threshold=3), "no mean rating can be"),
        (lambda: compare([1, 2]), "Give either"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(MinriskError, match=message):
        call()


@pytest.mark.parametrize("names", [["EU", "N/A"], [date(2024, 1, 1), date(2024, 1, 2)]])
def test_groups_have_the_same_names_in_every_kind_of_frame(names):
    table = {"group": names * 2, "won": [1, 0, 1, 1]}
    frames = [pl.DataFrame(table), pd.DataFrame(table)]
    if isinstance(names[0], str):
        frames += [frames[0].cast({"group": pl.Categorical}), frames[1].astype("category")]
    else:
        frames.append(frames[1].astype({"group": "datetime64[us]"}))
    for frame in frames:
        counts = count_by_group(frame, "group", outcome="won", success=1)
        assert [name[:10] for name in counts.names] == list(map(str, names))
        assert counts.successes.tolist() == [2, 1]
