import contextlib
import io
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from minrisk import MinriskError
from minrisk.cli import main
from minrisk.cli.options.counts import typed_counts
from minrisk.files import limits

OUTCOMES = ("--by", "page", "--outcome", "bought", "--success", "yes")
COUNTS = ("--by", "page", "--successes", "sales", "--trials", "visits")


def saved(text, encoding="utf-8"):
    Path("data.csv").write_bytes(text.encode(encoding))
    return "data.csv"


def totals(result):
    return [(group["name"], group["successes"], group["trials"]) for group in result.json["groups"]]


def test_one_rate(minrisk):
    assert minrisk("rate", "118/129").out.splitlines() == [
        "Counts        118 of 129",
        "Prior         Beta(1, 1)",
        "Posterior     Beta(119, 12)",
        "Mean          90.84% = 0.0153 × 50.00% (prior) + 0.9847 × 91.47% (data)",
        "95% interval  85.36% to 95.14%",
        "Next trial    succeeds with a chance of 90.84%",
    ]


def test_the_figures_that_flags_add(minrisk):
    flags = ("--hdi", "--threshold", "50%", "--next", 2, "--level", "75%", "--json")
    [group] = minrisk("rate", "1/1", *flags).json["groups"]  # the density is 2x
    assert group["hdi"] == [pytest.approx([0.5, 1])]
    assert [group["p_below"], group["p_above"]] == pytest.approx([0.25, 0.75])
    assert group["predictive"] == pytest.approx([1 / 6, 2 / 6, 3 / 6])
    assert group["next_interval"] == [0, 2]


def test_events(minrisk):
    result = minrisk(
        "rate", "217/111", "--family", "gamma", "--prior", "2,1", "--next", 1, "--json"
    )
    [group] = result.json["groups"]
    assert group["posterior"] == [219, 112]
    assert sum(group["predictive"]) == pytest.approx(1, abs=1e-11)


@pytest.mark.parametrize(
    ("flags", "prior"),
    [
        (["--prior", "Jeffreys"], [0.5, 0.5]),
        (["--prior", "2,8"], [2, 8]),
        (["--prior", "Beta(2.5, 8)"], [2.5, 8]),
        (["--prior", "0,5; 0,5"], [0.5, 0.5]),
        (["--prior-mean", "5%", "200"], [10, 190]),
        (["--belief", "2%", "8%", "90%"], [5.801, 120.5]),
    ],
)
def test_priors(minrisk, flags, prior):
    assert minrisk("rate", "1/2", *flags, "--json").json["prior"] == pytest.approx(prior, rel=1e-4)


@pytest.mark.parametrize(
    "text",
    ["1200/10000", " 1,200 / 10,000", "1200 out of 1e4", "1 200 of 10 000", "x=y=1200 in 10_000"],
)
def test_counts_as_people_type_them(text):
    assert typed_counts(text)[1:] == (1200, 10_000)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("rate 11/10", "In '11/10', successes is 11, but must be at most the 10 trials."),
        ("rate -1/10", "successes is -1"),
        ("rate 12%/1000", "must be a count"),
        ("rate 1.000/10.000", "can be read in two ways"),
        ("rate 0.5", "neither a file nor counts"),
        ("rate data/missing.csv", "neither a file nor counts"),
        ("rate 1/2 --prior 0,1", "In the prior, a is 0"),
        ("rate 1/2 --prior gamma(1,1)", "In the prior"),
        ("rate 1/2 --level 95", "as 0.95 or 95%"),
        ("rate 1/2 --threshold 5", "no rate can be"),
        ("rate 1/2 --next 1e12", "at most 1,000,000"),
        ("rate 1/2 --family gamma --next 1e12", "at most 1,000,000"),
        ("rate x=0/0 --family gamma", "'x' has no exposure"),
        ("rate . --outcome bought", "--outcome COLUMN --success VALUE"),
        ("compare 1/2", "not 1"),
        ("compare A=1/2 A=1/3", "Two groups are named 'A'"),
        ("compare 1/2 1/3 --baseline C", "Choose from 'A', 'B'"),
        ("compare . --outcome bought --success yes", "Give --by"),
    ],
)
def test_refusals(minrisk, words, message):
    result = minrisk(*words.split())
    assert (result.status, result.out) == (1, "")
    assert message in result.err


numbers = st.sampled_from(
    ["0", "1", "7", "-1", "0.5", "95%", "1e-30", "1e-320", "1e9", "1e15", "1e99"]
)
values = numbers | st.text("0123456789.,%/e-= ()nabif\x1b", max_size=8)
fractions = st.builds("{}/{}".format, numbers, numbers) | st.sampled_from(["3/9", "0/0", "5/1e9"])
FLAGS = {
    "rate": ["--prior", "--level", "--threshold", "--next"],
    "compare": ["--prior", "--level", "--value", "--tolerance", "--baseline"],
}


@given(st.text(max_size=12) | st.builds("{}/{}".format, values, values), st.booleans())
def test_any_typed_text_is_counts_or_a_clear_error(text, of_events):
    with contextlib.suppress(MinriskError):
        _, count, size = typed_counts(text, of_events)
        assert count == int(count) >= 0
        assert size >= (0 if of_events else count)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("command", FLAGS)
@given(data=st.data())
def test_any_flags_give_a_result_or_a_clear_error(command, data):
    words = data.draw(st.lists(fractions, min_size=1 + (command == "compare"), max_size=2))
    words += data.draw(st.sampled_from([[], ["--family=gamma"]]))
    value = values | st.builds("{},{}".format, numbers, numbers)
    flags = data.draw(st.dictionaries(st.sampled_from(FLAGS[command]), value, max_size=2))
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = main([command, *words, *(f"{flag}={text}" for flag, text in flags.items())])
    assert (status, bool(out.getvalue()), bool(err.getvalue())) in [
        (0, True, False),
        (1, False, True),
    ]
    assert "nan" not in out.getvalue()
    assert "\x1b" not in err.getvalue()


def test_outcomes_whatever_their_case_and_spacing(minrisk):
    data = saved("page,bought\nNA,Yes\nEU,no\nNA, YES.\neu,\uff59es\nEU,\n,no\nNA,No\n")
    result = minrisk("rate", data, *OUTCOMES, "--json")
    assert totals(result) == [("NA", 2, 3), ("EU", 1, 2)]
    assert "Left out 2 rows with a value missing (first: data.csv, row 6)" in result.err
    assert "Counted 'eu' with 'EU'" in result.err
    assert (
        "A success is 'Yes' in 'bought'. A failure is 'no'." in minrisk("rate", data, *OUTCOMES).out
    )


@pytest.mark.parametrize(("cells", "typed"), [("1.0\n0.0\n1", "1"), ("TRUE\nfalse\nTrue", "true")])
def test_a_typed_success_matches_the_cells_that_mean_it(minrisk, cells, typed):
    result = minrisk(
        "rate", saved(f"ok\n{cells}\n"), "--outcome", "OK", "--success", typed, "--json"
    )
    assert totals(result) == [("all", 2, 3)]


def test_a_success_that_never_occurs(minrisk):
    misspelt = minrisk("rate", saved("page,bought\nA,yess\nA,no\n"), *OUTCOMES)
    assert (misspelt.status, "Did you mean 'yess'?" in misspelt.err) == (1, True)
    none = minrisk("rate", saved("page,bought\nA,no\nA,no\n"), *OUTCOMES, "--json")
    assert (totals(none), "they all have 'no'" in none.err) == ([("A", 0, 2)], True)


def test_outcomes_add_up_across_batches(minrisk):
    rows = limits.BATCH_BYTES // 1000 + 100
    data = saved("page,bought,note\n" + f"A,no,{'x' * 1000}\n" * rows + "B,yes,x\nA,yes,x\n")
    assert totals(minrisk("rate", data, *OUTCOMES, "--json")) == [("A", 1, rows + 1), ("B", 1, 1)]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("page,sales,visits\nA,100,4000\nB,140,12000\nA,20,6000\n", "utf-8"),
        ('page,sales,visits\nA,120,"10,000"\nB,140,"12,000"\n', "utf-8"),
        ("Page;Sales;Visits\r\nA;120;10 000\r\n;;\r\nB;140,0;12 000\r\n", "utf-8-sig"),
        ("page\tsales\tvisits\nA\t120\t10000\nB\t140\t12,000.0\n", "utf-16"),
        ("March test\n\npage,sales,visits\nA,120,10000\nB,140,12000\nTotal,260,22000\n", "utf-8"),
    ],
)
def test_counts_as_people_save_them(minrisk, text, encoding):
    result = minrisk("rate", saved(text, encoding), *COUNTS, "--json")
    assert totals(result) == [("A", 120, 10_000), ("B", 140, 12_000)]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("B,11,10", "data.csv, row 3: successes is 11"),
        ("B,1.5,10", "data.csv, row 3: successes is 1.5"),
        ("B,lots,10", "data.csv, row 3, column 'sales': 'lots' is not a number"),
        ("B,,10", "data.csv, row 3: the column 'sales' has no number"),
    ],
)
def test_a_bad_count_is_refused_by_its_row(minrisk, row, message):
    result = minrisk("rate", saved(f"page,sales,visits\nA,1,100\n{row}\nB,0,100\n"), *COUNTS)
    assert (result.status, message in result.err) == (1, True)


def test_shrinking_rows_into_a_table(minrisk):
    data = saved("sales,visits\n1,1\n30,100\n90,120\n12,80\n")
    result = minrisk("rate", data, *COUNTS[2:], "--shrink", "--hdi", "-o", "out.csv")
    table = pl.read_csv("out.csv")
    assert "learned from the groups" in result.out
    assert table["name", "rank"].rows() == [("row 2", 2), ("row 3", 3), ("row 4", 1), ("row 5", 4)]
    assert (table["hdi_high"] - table["hdi_low"] < table["high"] - table["low"]).all()


def test_a_comparison_in_money(minrisk):
    words = ("compare", "A=120/1000", "B=140/1000", "--value", "$40", "--tolerance")
    figures = minrisk(*words, 0.01, "--baseline", "b", "--json").json
    assert (figures["best"], figures["baseline"], figures["settled"]) == ("B", "B", False)
    leader = figures["variants"][1]
    assert leader["expected_cost"] == pytest.approx(40 * leader["expected_loss"])
    assert "0.0258 a trial, which is over your tolerance of 0.01" in minrisk(*words, 0.01).out
    assert "under your tolerance of 0.05.\nSettled." in minrisk(*words, 0.05).out


def test_the_lowest_rate_of_events_in_a_file(minrisk):
    data = saved("road,crashes,miles\nold\x1b[31m,14,3.5\nnew,5,2.8\n")
    flags = ("--by", "road", "--events", "crashes", "--exposure", "miles", "--lowest")
    printed = minrisk("compare", data, *flags).out
    assert "'new' leads, and has the lowest rate" in printed
    assert "\x1b" not in printed


def test_cookie_cats(minrisk, shared):
    flags = ("--by", "version", "--successes", "retained_day7", "--trials", "players", "--json")
    figures = minrisk("compare", shared / "data/rates/cookie_cats.csv", *flags).json
    assert figures["variants"][0]["p_best"] == pytest.approx(0.99922, abs=5e-6)
