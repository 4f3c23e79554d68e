"""The JSON keys and table columns that 0.1 gave. More may join them, but none may go."""

from pathlib import Path

import polars as pl
import pytest

ROWS = "page,bought,sales,visits\nA,yes,3,40\nA,no,1,10\nB,no,9,50\n"
OUTCOMES = "rows.csv --by page --outcome bought --success yes"
TRIALS = "rows.csv --by page --successes sales --trials visits"
EVENTS = "rows.csv --by page --events sales --exposure visits"
EXTRAS = "--hdi --threshold 10% --next 3"

SETTING = "family counted prior level"
GROUP = "name posterior mean interval"
RATE = f"{GROUP} prior_weight data_weight"
ADDED = "hdi p_below p_above next_mean next_interval predictive"
VERDICT = "lowest value tolerance baseline best settled trials_to_settle variants"
VARIANT = f"{GROUP} p_best expected_loss expected_cost lift lift_interval"
COLUMNS = "mean low high prior_weight data_weight"


@pytest.fixture
def run(minrisk):
    Path("rows.csv").write_text(ROWS)
    return lambda words: minrisk(*words.split())


@pytest.mark.parametrize(
    ("words", "keys", "group_keys"),
    [
        ("3/9", "", "successes trials"),
        ("3/9 --family gamma", "", "events exposure"),
        (f"3/9 4/7 {EXTRAS}", "threshold next", f"successes trials {ADDED}"),
        (f"{EVENTS} {EXTRAS}", "threshold next", f"events exposure {ADDED}"),
        (f"{TRIALS} --shrink", "pooled", "successes trials rank"),
        (f"{EVENTS} --shrink {EXTRAS}", "pooled threshold next", f"events exposure rank {ADDED}"),
    ],
)
def test_the_keys_of_rate(run, words, keys, group_keys):
    figures = run(f"rate {words} --json").json
    assert set(figures) >= set(f"{SETTING} groups {keys}".split())
    assert set(figures["groups"][0]) >= set(f"{RATE} {group_keys}".split())


@pytest.mark.parametrize(
    ("words", "family", "counts"),
    [
        ("3/9 4/7", "beta", "successes trials"),
        ("3/9 4/7 --value 2 --tolerance 0.1 --lowest", "beta", "successes trials"),
        (OUTCOMES, "beta", "successes trials"),
        (EVENTS, "gamma", "events exposure"),
    ],
)
def test_the_keys_of_compare(run, words, family, counts):
    figures = run(f"compare {words} --json").json
    assert set(figures) >= set(f"{SETTING} {VERDICT}".split())
    assert set(figures["variants"][1]) >= set(f"{VARIANT} {counts}".split())
    assert (figures["family"], figures["level"], figures["baseline"]) == (family, 0.95, "A")
    assert figures["prior"] == ([1, 1] if family == "beta" else [0.5, 0])
    assert (figures["value"] is None) == ("--value" not in words)


@pytest.mark.parametrize("command", ["rate", "compare"])
@pytest.mark.parametrize(
    ("words", "counted"),
    [
        ("3/9 4/7", {}),
        (OUTCOMES, {"by": "page", "outcome": "bought", "success": ["yes"], "failure": ["no"]}),
        (TRIALS, {"by": "page", "successes": "sales", "trials": "visits"}),
        (EVENTS, {"by": "page", "events": "sales", "exposure": "visits"}),
    ],
)
def test_what_was_counted(run, command, words, counted):
    assert run(f"{command} {words} --json").json["counted"] == counted


@pytest.mark.parametrize(
    ("words", "columns"),
    [
        ("3/9", f"name successes trials {COLUMNS}"),
        (EVENTS, f"name events exposure {COLUMNS}"),
        (
            f"{TRIALS} --shrink {EXTRAS}",
            f"name successes trials {COLUMNS} rank hdi_low hdi_high p_below p_above "
            "next_mean next_low next_high",
        ),
    ],
)
def test_the_columns_of_rate(run, words, columns):
    assert run(f"rate {words} -o out.csv").status == 0
    table = pl.read_csv("out.csv")
    assert table.columns[: len(columns.split())] == columns.split()
    assert table.dtypes[1] == pl.Int64
