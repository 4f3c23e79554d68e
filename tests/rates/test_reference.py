"""Answers computed with mpmath at 50 digits, each confirmed by a second method."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from minrisk import Beta, Gamma, compare

CASES = json.loads(Path(__file__).with_name("cases.json").read_text())


def cases(kind):
    chosen = [
        pytest.param(c["inputs"], c["expected"], id=c["id"]) for c in CASES if c["kind"] == kind
    ]
    return pytest.mark.parametrize(("given", "expected"), chosen)


def agree(found, expected, rtol=1e-10, atol=0):
    for key, value in found.items():
        assert_allclose(value, np.array(expected[key], dtype=float), rtol, atol, err_msg=key)


def posterior(given):
    return Beta(*given["prior"]).update(successes=given["successes"], trials=given["trials"])


@cases("beta_posterior")
def test_beta_posterior(given, expected):
    rate = posterior(given)
    plain = ("mean", "variance", "mode", "prior_weight", "log_evidence", "log_evidence_sequence")
    found = {key: getattr(rate, key) for key in plain} | {
        "posterior": [rate.a, rate.b],
        "equal_tailed": rate.interval(given["level"]),
        "predictive_pmf": rate.predictive(given["future_trials"]),
        "hdi": rate.hdi(given["level"]),
    }
    agree(found, expected | {"hdi": expected["hdi"] or [expected["equal_tailed"]]})


@cases("beta_tail")
def test_beta_tail(given, expected):
    rate, x = posterior(given), given["threshold"]
    smaller = min(rate.logcdf(x), rate.logsf(x))
    agree({"p_below": rate.cdf(x), "p_above": rate.sf(x), "log_smaller_tail": smaller}, expected)


@pytest.mark.filterwarnings("ignore:The split of trials")
@cases("compare")
def test_compare(given, expected):
    ab = compare(successes=given["successes"], trials=given["trials"], prior=Beta(*given["prior"]))
    agree({"p_best": ab.p_best, "expected_loss": ab.expected_loss}, expected, rtol=0, atol=1e-12)


@cases("gamma_poisson")
def test_gamma_poisson(given, expected):
    prior = Gamma(*given["prior"])
    ab = compare(events=given["counts"], exposure=given["exposures"], prior=prior)
    rates = ab.posterior
    found = {
        "posterior": np.transpose([rates.shape, rates.rate]),
        "mean": rates.mean,
        "mode": rates.mode,
        "equal_tailed": np.transpose(rates.interval(given["level"])),
        "predictive_pmf": rates.predictive(10),
    }
    agree(found, {key: [group[key] for group in expected["groups"]] for key in found})
    agree({"p_first_greater": ab.p_best[0]}, expected)
