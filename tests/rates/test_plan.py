import numpy as np
import pytest
from scipy import stats

from minrisk import compare, plan


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rate", "lift", "options"),
    [
        (0.05, 0.1, {}),
        (0.001, 1, {"power": 0.9}),
        (0.3, 1, {"power": 0.6}),
        (0.6, -0.05, {"level": 0.99}),
        (0.05, 0.2, {"variants": 4}),
        (0.05, 0.1, {"sequential": True}),
        (0.05, 0.2, {"split": [90, 10]}),
        (0.05, 0.2, {"split": [1, 4, 3]}),
    ],
)
def test_a_plan_delivers_its_chance(rate, lift, options):
    made = plan(rate, lift, **options)
    rates = [rate] * (made.variants - 1) + [rate * (1 + lift)]
    trials = made.trials_by_variant
    successes = np.random.default_rng(0).binomial(trials, rates, (3000, made.variants))
    found = compare(successes=successes, trials=trials, lowest=lift < 0, sequential=made.sequential)
    delivered = (found.settled(made.level) & (found.best == made.variants - 1)).mean()
    assert delivered == pytest.approx(options.get("power", 0.8), abs=0.03)
    assert delivered == pytest.approx(made.power, abs=0.03)


@pytest.mark.slow
def test_two_variants_need_the_textbooks_two_sided_sample(minrisk):
    usual = stats.norm.ppf([0.975, 0.9]).sum() ** 2 * (0.05 * 0.95 + 0.055 * 0.945) / 0.005**2
    usual += 2 / 0.005  # Fleiss's continuity correction
    words = "plan", "120/2400", "--lift", "10%", "--power", "90%"
    figures = minrisk(*words, "--json").json
    assert figures["trials"] == pytest.approx(usual, rel=0.01)
    assert f"{figures['trials']:,} trials of each of the 2 variants" in minrisk(*words).out


@pytest.mark.slow
def test_an_uneven_split_costs_what_the_textbook_says(minrisk):
    words = "plan", "5%", "--lift", "10%", "--split", "90/10"
    figures = minrisk(*words, "--json").json
    assert figures["trials_by_variant"] == [9 * figures["trials"], figures["trials"]]
    even = plan(0.05, 0.1).total_trials
    assert figures["total_trials"] == pytest.approx(even / (4 * 0.9 * 0.1), rel=0.02)
    assert minrisk(*words).out == f"{plan(0.05, 0.1, split=[9, 1])}\n"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("5 --lift 10%", "between 0 and 1"),
        ("60% --lift 100%", "takes 60% to 120%"),
        ("5% --lift 0", "another rate"),
        ("5% --lift 1e-9", "Plan for a larger lift"),
        ("5% --lift 10% --variants 1", "2 to 20"),
        ("5% --lift 10% --variants 2.5", "whole number"),
        ("5% --lift 10% --variants 3 --split 9 1", "a share for each of the 3"),
        ("5% --lift 10% --split 90", "2 to 20"),
        ("5% --lift 10% --power 5%", "power of 20% to 99.9%"),
    ],
)
def test_refusals(minrisk, words, message):
    result = minrisk("plan", *words.split())
    assert (result.status, result.out, message in result.err) == (1, "", True)
