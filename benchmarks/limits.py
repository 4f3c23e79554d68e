"""What limits add to the time of deciding, and how often a cap on errors holds.

python benchmarks/limits.py
"""

import argparse

import numpy as np
from measuring import duration, print_header, print_row, timed

from minrisk import BayesClassifier, Loss, decide

ROWS = 1_000_000
LOSS = Loss({1: {0: 5, "call": 1.5}}, actions={"review": 0.3, "call": 0.05})
LIMITS = {"review": 0.05, "call": 50_000}


def sample(random, rows):
    """Three in ten are of class 1, which lies a standard deviation further along each column."""
    y = (random.random(rows) < 0.3).astype(int)
    return random.normal(size=(rows, 3)) + y[:, None], y


def speed():
    X, y = sample(np.random.default_rng(0), ROWS)
    clf = BayesClassifier("naive", LOSS).fit(X[:5_000], y[:5_000])
    chances = clf.predict_proba(X)
    tied = chances.round(1)
    print_header("A million rows", "No limits", "Two limits", "Ratio")
    for name, work in {
        "`decide`": lambda limits: decide(chances, LOSS, limits=limits),
        "`decide`, 11 distinct rows": lambda limits: decide(tied, LOSS, limits=limits),
        "`clf.decide`, `naive`": lambda limits: clf.decide(X, limits=limits),
    }.items():
        turns = [[timed(lambda: work(each))[1] for each in (None, LIMITS)] for _ in range(5)]  # noqa: B023
        free, limited = np.min(turns, axis=0)
        print_row(name, duration(free), duration(limited), f"{limited / free:.1f}×")


def caps(model, fits, cap=0.05):
    """The true error is taken from 20,000 new rows of the class."""
    random, errors = np.random.default_rng(0), []
    later = random.normal(size=(20_000, 3)) + 1
    for _ in range(fits):
        clf = BayesClassifier(model, max_error={1: cap}).fit(*sample(random, 1_000))
        errors.append(np.mean(clf.predict(later) != 1))
    print_row(
        f"`{model}`", fits, f"{np.mean(np.array(errors) <= cap):.1%}", f"{np.mean(errors):.1%}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fits", type=int, default=500)
    fits = parser.parse_args().fits
    speed()
    print_header("A cap of 5%", "Fits", "Held", "Mean error")
    for model in "naive", "auto":
        caps(model, fits)


if __name__ == "__main__":
    main()
