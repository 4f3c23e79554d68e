"""The controls of the `evaluate` page, against the command line run with the same changes."""

import base64
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from tests.report.helpers import (
    NAIVE,
    add_cost,
    cost_entry,
    live_figures,
    prior_entry,
    values,
    write_rows,
)


@pytest.fixture
def agrees(minrisk):
    def check(page, *flags):
        expected, shown = minrisk(*NAIVE, *flags, "--json").json, live_figures(page)
        assert shown["confusion"] == expected["confusion"]
        assert shown["cost"] == pytest.approx(expected["cost"], rel=1e-12)
        assert shown["error"] == pytest.approx(expected["error"], rel=1e-12)
        return expected

    return check


def test_a_changed_cost_gives_the_commands_figures(minrisk, report, agrees):
    write_rows([0.7, 0.3])
    page = report(*NAIVE, "--cost", "b", "a", 3)
    before = agrees(page, "--cost", "b", "a", 3)
    assert values(page, "#thresholds data") == [3 / 4, 1 / 4]

    cost_entry(page, "b", "a").fill("19")
    after = agrees(page, "--cost", "b", "a", 19)
    (_, false_alarms), (missed, _) = after["confusion"]
    assert after["confusion"] != before["confusion"]
    assert values(page, "#thresholds data") == [19 / 20, 1 / 20]
    assert values(page, "#matrix data:last-child") == [0, false_alarms, 19 * missed, 0]
    assert page.inner_text("#total") == str(false_alarms + 19 * missed)
    printed = minrisk(*NAIVE, "--cost", "b", "a", 19).out
    assert f"Cost per row  {page.inner_text('#cost')} " in printed
    assert page.inner_text("#basis") == "Exact, on all 400 rows."


def test_many_classes_with_a_further_action(minrisk, report, agrees):
    write_rows([0.3, 0.25, 0.2, 0.15, 0.1], rows=503)
    page = report(*NAIVE, "--action", "reject", 0.5)
    page.get_by_label("Deciding reject").fill("0.41")
    agrees(page, "--action", "reject", 0.41)
    assert values(page, "#thresholds data") == pytest.approx([0.59] * 5)

    add_cost(page, "e", "d").fill("7")
    add_cost(page, "a", "a").fill("-0.5")
    add_cost(page, "c", "reject").fill("0.1")
    costs = "--action reject 0.41 --cost e d 7 --cost a a -0.5 --cost c reject 0.1".split()
    agrees(page, *costs)

    prior_entry(page, 4).fill("35")
    prior_entry(page, 1).fill("7")
    agrees(page, *costs, "--class-prior", "e", "35%", "--class-prior", "b", "7%")


@pytest.mark.parametrize("rule", ["risk", "map", "ml"])
def test_priors_under_each_rule(minrisk, report, agrees, rule):
    write_rows([0.7, 0.3])
    given = "--rule", rule, "--class-prior", "a", 0.8, "--class-prior", "b", 0.2
    page = report(*NAIVE, *given)
    cost_entry(page, "b", "a").fill("4")
    agrees(page, *given, "--cost", "b", "a", 4)
    prior_entry(page, 1).fill("60")
    agrees(page, "--rule", rule, "--cost", "b", "a", 4, "--class-prior", "b", 0.6)
    prior_entry(page, 1).fill("")
    agrees(page, "--rule", rule, "--cost", "b", "a", 4)


def test_a_test_table_with_another_mix_and_an_unlearned_class(minrisk, report, agrees):
    write_rows([0.1, 0.3, 0.4, 0.2]).write_csv("later.csv")
    write_rows([0.5, 0.3, 0.2])
    for rule in "risk", "ml":
        flags = "--test", "later.csv", "--rule", rule
        page = report(*NAIVE, *flags)
        prior_entry(page, 0).fill("20")
        agrees(page, *flags, "--class-prior", "a", 0.2)


def test_ties_go_to_the_earlier_action(minrisk, report, agrees):
    pl.DataFrame({"x": list("uuvv") * 10, "y": list("abab") * 10}).write_csv("rows.csv")
    flags = "--test", "rows.csv"
    page = report(*NAIVE, *flags, "--cost", "b", "a", 2, "--action", "wait", 0.25)
    page.get_by_label("Deciding wait").fill("0.5")
    tied = agrees(page, *flags, "--cost", "b", "a", 2, "--action", "wait", 0.5)
    assert tied["confusion"] == [[0, 20, 0], [0, 20, 0]]
    cost_entry(page, "b", "a").fill("1")
    tied = agrees(page, *flags, "--action", "wait", 0.5)
    assert tied["confusion"] == [[20, 0, 0], [20, 0, 0]]
    prior_entry(page, 1).fill("50")
    assert live_figures(page)["confusion"] == tied["confusion"]


def test_the_keyboard_works_every_control(minrisk, report, agrees):
    write_rows([0.7, 0.3])
    page = report(*NAIVE, "--cost", "b", "a", 3)

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    press("Tab", "ArrowUp", "Enter")
    agrees(page, "--cost", "b", "a", 4)
    press("Tab", "End")
    agrees(page, "--cost", "b", "a", 300)
    press("Tab", "Tab", "Tab", "Enter", "Tab", "ArrowDown", "Tab", "ArrowDown", "Tab", "Enter")
    press("ArrowUp")
    costs = "--cost", "b", "a", 300, "--cost", "b", "b", 1
    agrees(page, *costs)
    press(*["Tab"] * 5, "9", "5")
    agrees(page, *costs, "--class-prior", "a", 0.95)
    press("Tab", "Tab", "Enter")
    agrees(page, "--cost", "b", "a", 3)
    assert page.locator("#costs li").count() == 2


def test_bad_entries_are_named_and_the_figures_marked_stale(minrisk, report):
    write_rows([0.5, 0.3, 0.2])
    page = report(*NAIVE, "--cost", "b", "a", 3)
    prior_entry(page, 0).fill("70")
    prior_entry(page, 1).fill("60")
    assert page.inner_text("#problem").startswith("The priors add up to 130%")
    prior_entry(page, 1).fill("-1")
    assert page.inner_text("#problem") == "A prior must be from 0 to 100%."
    cost_entry(page, "b", "a").fill("")
    assert page.inner_text("#problem") == "Give every cost as a number."
    assert page.locator(".stale").count() == 1
    page.click("[type=reset]")
    assert (page.inner_text("#problem"), page.locator(".stale").count()) == ("", 0)


def test_costs_by_row_are_close_and_hold_no_amount(minrisk, report, agrees):
    table = write_rows([0.7, 0.3], rows=2_000)
    costs = "--cost", "a", "b", 900, "--cost", "b", "a"
    page = report(*NAIVE, *costs, "amount*0.6")
    agrees(page, *costs, "amount*0.6")

    cost_entry(page, "b", "a").fill("1.5")
    expected = minrisk(*NAIVE, *costs, "amount*1.5", "--json").json
    assert live_figures(page)["cost"] == pytest.approx(expected["cost"], rel=0.02)
    assert page.inner_text("#basis").startswith("Approximate")

    (amount,) = json.loads(page.text_content("#study"))["amounts"]
    assert np.bincount(list(base64.b64decode(amount["bandOfRow"]))).min() >= 10
    assert np.isin(amount["bands"], table["amount"]).mean() < 0.02  # a mean may happen to be one


def test_many_rows_give_a_small_page_and_a_labelled_sample(minrisk, report):
    write_rows([0.6, 0.3995, 0.0005], rows=120_000)
    flags = *NAIVE, "--folds", 2, "--cost", "c", "b"
    page = report(*flags, 50)
    assert Path("page.html").stat().st_size < 2_000_000
    assert page.inner_text("#basis") == "Exact, on all 120,000 rows."

    cost_entry(page, "c", "b").fill("400")
    expected, shown = minrisk(*flags, 400, "--json").json, live_figures(page)
    basis = page.inner_text("#basis")
    assert "seeded sample of 20,000 of the 120,000 rows" in basis
    margin = float(basis.split("±")[1].split()[0])
    assert 0 < abs(shown["cost"] - expected["cost"]) < margin < 0.03 * expected["cost"]
    assert shown["confusion"][2] == expected["confusion"][2], "the rare class is kept whole"


def test_classes_past_twenty_share_a_line(minrisk, report):
    write_rows([1 / 25] * 25, rows=1_000, names=[f"class {k:02}" for k in range(25)])
    page = report(*NAIVE)
    add_cost(page, "class 24", "class 23").fill("9")
    expected = minrisk(*NAIVE, "--cost", "class 24", "class 23", 9, "--json").json
    *names, rest = page.locator("#matrix tbody th").all_inner_texts()
    shown, own = live_figures(page), [expected["classes"].index(name) for name in names]
    assert (rest, np.sum(shown["confusion"])) == ("5 others", 1_000)
    assert shown["cost"] == pytest.approx(expected["cost"])
    inner = np.array(expected["confusion"])[np.ix_(own, own)]
    assert np.array(shown["confusion"])[:-1, :-1].tolist() == inner.tolist()
