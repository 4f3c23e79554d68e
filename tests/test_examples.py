"""Every script in examples/ runs without a warning, and shows what it sets out to."""

import math
import re
import runpy
import sys
from pathlib import Path

import polars as pl
import pytest
from scipy import stats

from tests.table.data import mixed

pytestmark = pytest.mark.filterwarnings("error::minrisk.MinriskWarning")


@pytest.fixture
def run(capsys, monkeypatch):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(Path(__file__).parents[1] / "examples" / name))
        return capsys.readouterr().out

    return run


def numbers(pattern, text):
    return [float(found.replace(",", "")) for found in re.findall(pattern, text, re.MULTILINE)]


def test_the_fish_boundary_retreats_as_a_mistake_gets_dearer(run):
    rows = [line.split() for line in run("fish.py").splitlines()[2:7]]
    assert len(rows) == 5
    for cost, boundary, *_ in rows:
        assert float(boundary) == pytest.approx(5 - math.log(float(cost) / 2) / 2, abs=1e-3)


def test_asking_about_more_digits_misreads_fewer(run):
    table = run("digits.py")
    asked, misread = numbers(r"(\S+)% +\S+%", table), numbers(r"% +(\S+)%", table)
    assert asked == sorted(set(asked))
    assert misread[-1] < misread[0] / 3 < 1


def test_weighing_each_loan_earns_most(run):
    everyone, likeliest, worth_it = numbers(r"earns (-?[\d,]+)", run("credit.py"))
    assert everyone < likeliest < worth_it


def test_sms_blocks_spam_and_says_why(run, tmp_path):
    table, labels = mixed(600)
    kinds = ["ham" if label == "a" else "spam" for label in labels]
    table.select(text="note").with_columns(label=pl.Series(kinds)).write_csv(
        tmp_path / "sms.tsv", separator="\t"
    )
    shown = run("sms.py", tmp_path / "sms.tsv")
    spams, real = numbers(r"^Blocked (\d+)", shown)
    assert spams > 10 * real
    assert "text has" in shown


def test_happiness_gives_the_posterior_s_tail(run):
    assert f"were happy is {stats.beta(119, 12).sf(0.85):.1%}" in run("happiness.py")


def test_the_ab_test_favours_the_new_page(run):
    old, new = stats.beta(121, 881), stats.beta(141, 861)
    assert f"new: best with a chance of {new.expect(old.cdf):.1%}" in run("ab_test.py")


def test_the_review_team_is_kept_within_its_limit(run):
    shown = run("review_team.py")
    free, none, batch, singly = numbers(r"(\d+) of 500", shown)
    assert (free > 100, none, batch) == (True, 0, 25)
    assert 10 < singly < 40
    most, least, limited, _ = numbers(r"earn ([\d,]+)", shown)
    assert least < limited < most


def test_the_budget_goes_further_on_those_whom_a_call_keeps(run):
    shown = run("campaign.py")
    (free, *budgeted), (most, likeliest, helped) = (
        numbers(rf"{verb} (-?[\d,]+)", shown) for verb in ("spends", "gains")
    )
    assert 3_950 < min(budgeted) <= max(budgeted) <= 4_000 < free
    assert most > helped > 1.5 * likeliest


def test_the_best_offers_earn_more_than_the_likeliest(run):
    shown = run("offers.py")
    likeliest, best = numbers(r"earn ([\d,]+)", shown)
    assert best > likeliest
    assert len(re.findall(r": \w+, \w+, \w+$", shown, re.MULTILINE)) == 3


def test_the_bakery_earns_more_than_by_baking_the_mean(run):
    shown = run("bakery.py")
    mean, decision = numbers(r"earns ([\d,]+)", shown)
    assert decision > mean
    assert [order % 12 for order in numbers(r"bake +(\d+)", shown)] == [0] * 7
    assert re.search(r"Sun, .* bake +0,", shown)
