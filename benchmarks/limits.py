"""What limits and budgets add to the time of deciding, and how often a cap on errors holds.

python benchmarks/limits.py [--fits 500] [--only caps] [--bags 8]
"""

import argparse
import warnings
from functools import partial

import numpy as np
import polars as pl
from measuring import duration, print_header, print_row, timed
from scipy import sparse
from scipy.optimize import linprog
from sklearn.model_selection import RepeatedStratifiedKFold

from minrisk import BayesClassifier, Loss, MinRiskClassifier, MinriskError, decide

ROWS, CAP = 1_000_000, 0.05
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


def budgets():
    """The gap to the linear program's bound is taken on the first 5,000 rows."""
    random = np.random.default_rng(0)
    X, y = sample(random, ROWS)
    rows = pl.DataFrame(X).with_columns(
        value=random.lognormal(5, 1, ROWS), minutes=random.uniform(1, 30, ROWS)
    )
    saved = {"call": "value*-0.3", "mail": "value*-0.05", "skip": 0}
    loss = Loss({1: saved, 0: dict.fromkeys(saved, 0)}, spend={"call": "10+minutes", "mail": 2})
    clf = BayesClassifier("naive", loss).fit(rows[:5_000], y[:5_000])
    chances = clf.predict_proba(rows)
    print_header("A million rows", "No budget", "A budget", "Ratio", "Gap, in largest gains")
    for name, limits, work in [
        ("`decide`", None, partial(decide, chances, loss, columns=rows)),
        ("`clf.decide`, `naive`", None, partial(clf.decide, rows)),
        ("The same, beside a limit", {"mail": 0.1}, partial(clf.decide, rows)),
    ]:
        ways = [partial(work, limits=limits, budget=budget) for budget in (None, ROWS)]
        free, limited = np.min([[timed(way)[1] for way in ways] for _ in range(5)], axis=0)
        gap = gap_to_bound(clf, rows[:5_000], limits)
        print_row(name, duration(free), duration(limited), f"{limited / free:.1f}×", f"{gap:.4f}")


def gap_to_bound(clf, rows, limits):
    size = len(rows)
    decided = clf.decide(rows, risks=True, limits=limits, budget=size)
    risks = decided.select("risk_call", "risk_mail", "risk_skip").to_numpy()
    spends = np.c_[10 + rows["minutes"], np.full(size, 2), np.zeros(size)]
    best = linprog(
        risks.ravel(),
        A_ub=[spends.ravel(), np.tile([0, 1, 0], size)],
        b_ub=[size, size * (limits or {"mail": 1})["mail"]],
        A_eq=sparse.kron(sparse.eye(size), np.ones((1, 3))),
        b_eq=np.ones(size),
    )
    return (decided["risk"].sum() - best.fun) / np.ptp(risks, axis=1).max()


def plain(clf, random):
    return clf.fit(*sample(random, 1_000))


def large_weights(clf, random):
    return clf.fit(*sample(random, 1_000), np.full(1_000, 1_000.0))


def uneven_weights(clf, random):
    return clf.fit(*sample(random, 2_000), random.lognormal(size=2_000))


def copies(clf, random):
    X, y = sample(random, 500)
    return clf.fit(X.repeat(5, axis=0), y.repeat(5))


def groups(clf, random, correlation=0.95):
    """Each of 500 customers has one class, and ten rows that are alike."""
    (X, y), who = sample(random, 500), np.arange(500).repeat(10)
    noise = correlation**0.5 * (X - y[:, None])[who]
    noise += (1 - correlation) ** 0.5 * random.normal(size=noise.shape)
    return clf.fit(noise + y[who, None], y[who], groups=who)


def loose_groups(clf, random):
    return groups(clf, random, 0.3)


def repeated_folds(clf, random):
    cv = RepeatedStratifiedKFold(n_splits=3, n_repeats=4, random_state=0)
    wrapped = MinRiskClassifier(BayesClassifier(clf.model), cv=cv, max_error=clf.max_error)
    return plain(wrapped, random)


def update(clf, random):
    """Four in five of the capped class's later rows have no outcome yet."""
    clf, (X, y) = plain(clf, random), sample(random, 5_000)
    known = (y == 0) | (random.random(len(y)) < 0.2)
    return clf.partial_fit(X[known], y[known])


WAYS = plain, large_weights, uneven_weights, copies, groups, loose_groups, repeated_folds, update


def errors(way, model, fits, cap=CAP, bags=None):
    """The true error of each fit that claims its cap, from 20,000 new rows of the class."""
    random, found = np.random.default_rng(0), []
    later = random.normal(size=(20_000, 3)) + 1
    for _ in range(fits):
        try:
            clf = way(BayesClassifier(model, max_error={1: cap}, bags=bags), random)
        except MinriskError:  # very uneven weights may leave too few independent rows
            continue
        if clf.prices_[0]["max_error"]:
            found.append(np.mean(clf.predict(later) != 1))
    return np.array(found)


def caps(models, fits, bags):
    print_header("A cap of 5%", "Model", "Fits that claim it", "Held", "Mean error")
    for way in WAYS:
        for model in models:
            found = errors(way, model, fits, bags=bags)
            shares = (f"{np.mean(each):.1%}" for each in (found <= CAP, found))
            print_row(way.__name__.replace("_", " "), f"`{model}`", len(found), *shares)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fits", type=int, default=500)
    parser.add_argument("--models", nargs="+", default=["naive", "auto"])
    parser.add_argument("--only", choices=["speed", "caps"])
    parser.add_argument("--bags", type=int)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    if arguments.only != "caps":
        speed()
        budgets()
    if arguments.only != "speed":
        caps(arguments.models, arguments.fits, arguments.bags)


if __name__ == "__main__":
    main()
