"""Whether the default model can be believed with weights, copies and noise.

python benchmarks/honesty.py ../shared/data/tables
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from measuring import print_header, print_row
from scoring import cross_validate, score
from tables import minrisk, read_tables

from minrisk import BayesClassifier

WEIGHTED = "telco_churn", "adult", "bank", "spambase", "german_credit", "titanic"
LEARNED_ROWS = 4_000
NOISE = (100, 500), (300, 20), (1_000, 100), (10_000, 100)
SEEDS = range(5)


def disguises(y, random):
    """The same rows in other forms: their positions, their weights, and any priors."""
    rows, rare = np.arange(len(y)), y == np.bincount(y).argmin()
    kept = np.flatnonzero(rare | (random.random(len(y)) < 0.1))
    again = random.choice(rows[rare], len(y) - 2 * rare.sum())
    return {
        "Weight 10": (rows, np.full(len(y), 10), None),
        "Weight 0.001": (rows, np.full(len(y), 0.001), None),
        "Every row twice": (np.r_[rows, rows], None, None),
        "Oversampled": (np.r_[rows, again], None, np.bincount(y) / len(y)),
        "One in ten kept": (kept, np.where(rare[kept], 1, 10), None),
        "Those rows with priors": (kept, None, np.bincount(y) / len(y)),
    }


def weights(tables):
    """Log loss on the other rows, against that of the plain table."""
    for name in WEIGHTED:
        (X, y, loss), random = tables[name], np.random.default_rng(0)
        train, test = np.split(random.permutation(len(y)), [min(LEARNED_ROWS, len(y) * 2 // 3)])
        forms = {"Plain": (np.arange(len(train)), None, None), **disguises(y[train], random)}
        losses = []
        for rows, weight, priors in forms.values():
            clf = BayesClassifier(priors=priors).fit(X.iloc[train[rows]], y[train[rows]], weight)
            losses.append(score(clf.predict_proba(X.iloc[test]), y[test], loss).log_loss)
        if name == WEIGHTED[0]:
            print_header("Log loss", *forms)
        print_row(name, f"{losses[0]:.3f}", *(f"{each / losses[0]:.3f}×" for each in losses[1:]))


def noise():
    print_header("Pure noise: rows × columns", "Stated error", "Log loss")
    for rows, columns in NOISE:
        scores = []
        for random in map(np.random.default_rng, SEEDS):
            X, y = random.normal(size=(rows + 2_000, columns)), random.integers(0, 2, rows + 2_000)
            found = minrisk("auto")(X[:rows], y[:rows], X[rows:])
            scores.append(score(found, y[rows:], 1 - np.eye(2)))
        _, log_loss, stated = np.mean(scores, axis=0)
        print_row(f"{rows:,} × {columns}", f"{stated:.1%}", f"{log_loss:.3f}")


def noisy_columns(X, y, loss):
    print_header("german_credit with 200 columns of noise", "Log loss, against none")
    plain = cross_validate(minrisk("auto"), X, y, loss).log_loss
    for seed in SEEDS[:3]:
        extra = np.random.default_rng(seed).normal(size=(200, len(y)))
        wide = X.assign(**{f"noise {j}": column for j, column in enumerate(extra)})
        found = cross_validate(minrisk("auto"), wide, y, loss).log_loss
        print_row(f"Seed {seed}", f"{found / plain:.3f}×")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    warnings.simplefilter("ignore")
    tables = dict(read_tables(folder))
    weights(tables)
    noise()
    noisy_columns(*tables["german_credit"])


if __name__ == "__main__":
    main()
