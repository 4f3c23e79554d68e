"""Intervals against SciPy, and comparisons against bayesian-testing: the time and error of each.

python benchmarks/rates.py

The counts are drawn from a seeded generator, so there is no data to give.
"""

import argparse

import mpmath
import numpy as np
from bayesian_testing.experiments import BinaryDataTest
from measuring import timed
from scipy import stats

from minrisk import Beta, compare

TRIALS = [(1, 50), (10, 1_000), (1_000, 100_000)]
CHECKED = 100  # answers checked against mpmath, in each row of the tables


def print_row(job, ours, theirs, our_error, their_error):
    print(
        f"| {job} | {ours:.3f} s | {theirs:.2f} s | {theirs / ours:.1f}× "
        f"| {our_error:.0e} | {their_error:.0e} |",
        flush=True,
    )


def print_header(job, peer):
    print(f"| {job} | minrisk | {peer} | Speed-up | minrisk's error | {peer}'s error |")
    print("|---|--:|--:|--:|--:|--:|")


def quantile_error(a, b, x, chance):
    """The relative error of x: the miss in the tail's series, over the density."""
    a, b, x = map(mpmath.mpf, (a, b, x))
    scaled_density = x**a * (1 - x) ** (b - 1) / mpmath.beta(a, b)
    term, total, n = mpmath.mpf(1), 0, 0
    while term > 1e-25 * total:
        total, term, n = total + term, term * (a + b + n) * x / (a + 1 + n), n + 1
    return float(abs(scaled_density * (1 - x) * total / a - chance) / scaled_density)


def intervals(random, groups, fewest, most, prior, rates=(2, 14)):
    n = random.integers(fewest, most + 1, groups)
    k = random.binomial(n, random.beta(*rates, groups))
    a, b = prior + k, prior + n - k
    ours, our_time = timed(lambda: Beta(prior, prior).update(successes=k, trials=n).interval(), 3)
    theirs, their_time = timed(lambda: [stats.beta.ppf(q, a, b) for q in (0.025, 0.975)], 1)
    errors = (
        max(
            quantile_error(float(a[i]), float(b[i]), end[i], chance)
            for end, chance in zip(ends, (0.025, 0.975), strict=True)
            for i in range(CHECKED)
        )
        for ends in (ours, theirs)
    )
    job = f"{fewest:,} to {most:,} trials, rates from Beta{rates}, prior Beta{prior, prior}"
    print_row(job, our_time, their_time, *errors)


def first_wins(k, n):
    """The exact P(the first rate is the higher) under uniform priors, as a finite sum."""
    (a, c), (b, d) = (k + 1).tolist(), (n - k + 1).tolist()
    term, total = mpmath.beta(c, b + d) / mpmath.beta(c, d), 0
    for i in range(a):
        total, term = total + term, term * (c + i) * (b + i) / ((c + b + d + i) * (i + 1))
    return float(total)


def comparisons(random, tests, fewest, most):
    n = random.integers(fewest, most + 1, (tests, 2))
    k = random.binomial(n, random.beta(2, 14, (tests, 1)))

    def exact():
        found = compare(successes=k, trials=n)
        found.posterior.interval()  # the peer always works these out too
        return found.p_best[:, 0]

    def sampled(row):
        test = BinaryDataTest()
        for name, successes, trials in zip("AB", k[row].tolist(), n[row].tolist(), strict=True):
            test.add_variant_data_agg(name, trials, successes, a_prior=1, b_prior=1)
        return test.evaluate(seed=row)[0]["prob_being_best"]

    ours, our_time = timed(exact, 3)
    theirs, their_time = timed(lambda: [sampled(row) for row in range(tests)], 1)
    truth = np.array([first_wins(k[row], n[row]) for row in range(CHECKED)])
    errors = (np.abs(found[:CHECKED] - truth).max() for found in (ours, theirs))
    print_row(f"{fewest:,} to {most:,} trials", our_time, their_time, *errors)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", type=int, default=1_000_000)
    parser.add_argument("--comparisons", type=int, default=10_000)
    arguments = parser.parse_args()
    mpmath.mp.dps = 30
    random = np.random.default_rng(0)
    print_header(f"{arguments.groups:,} intervals", "SciPy")
    for fewest, most in TRIALS:
        intervals(random, arguments.groups, fewest, most, prior=1)
    for prior in (1, 0.5):  # few groups repeat, and SciPy has a short cut for whole parameters
        intervals(random, arguments.groups, *TRIALS[1], prior, rates=(1, 1))
    print()
    print_header(f"{arguments.comparisons:,} comparisons", "bayesian-testing")
    for fewest, most in TRIALS[1:]:
        comparisons(random, arguments.comparisons, fewest, most)


if __name__ == "__main__":
    main()
