"""What `MinRiskClassifier` states and costs on public tables, beside a tuned threshold.

python benchmarks/any_model.py ../shared/data/tables
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import print_header, print_row
from scoring import ratio
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import make_scorer
from sklearn.model_selection import StratifiedKFold, TunedThresholdClassifierCV
from sklearn.naive_bayes import GaussianNB
from tables import read_tables

import minrisk

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
MOST_ROWS = 3_000  # of a table with more than two classes, where boosting is slow


def one_hot(frame):
    return pd.get_dummies(frame).astype(float).fillna(frame.mean(numeric_only=True)).to_numpy()


def coded(frame):
    levels = {name: frame[name].cat.codes for name in frame.select_dtypes("category")}
    return frame.assign(**levels).to_numpy(float)


MODELS = {
    "GaussianNB": (GaussianNB(), one_hot),
    "HistGradientBoostingClassifier": (HistGradientBoostingClassifier(random_state=0), coded),
}


def prepared(tables, encode):
    for name, (frame, y, loss) in tables.items():
        rows = np.arange(len(y))
        if len(loss) > 2:
            rows = np.sort(np.random.default_rng(0).permutation(rows)[:MOST_ROWS])
        yield name, encode(frame)[rows], y[rows], loss


def costs(estimator, X, y, loss):
    """Stated and incurred when calibrated, the same as it is, and incurred at a tuned threshold."""
    totals = np.zeros(5)
    gain = make_scorer(lambda true, said: -loss[true, said].mean())
    for train, test in FOLDS.split(X, y):
        ours = minrisk.MinRiskClassifier(estimator, loss).fit(X[train], y[train])
        raw = minrisk.decide(ours.estimator_.predict_proba(X[test]), loss)
        for at, found in (0, ours.decide(X[test])), (2, raw):
            totals[at : at + 2] += found["risk"].sum(), loss[y[test], found["decision"]].sum()
        if len(loss) == 2:
            tuned = TunedThresholdClassifierCV(estimator, scoring=gain, cv=FOLDS)
            totals[4] += loss[y[test], tuned.fit(X[train], y[train]).predict(X[test])].sum()
    return totals / len(y)


def report(model, estimator, tables):
    print_header(f"`{model}`", "Stated", "Cost", "Stated, as it is", "Cost", "Tuned threshold")
    found, binary = [], []
    for name, X, y, loss in tables:
        found.append(costs(estimator, X, y, loss))
        binary.append(len(loss) == 2)
        print_row(name, *(f"{figure:.4f}" for figure in found[-1][: 4 + binary[-1]]))
    stated, cost, raw_stated, raw_cost, tuned = np.array(found).T
    print(
        f"\nStated over incurred, median: {np.median(stated[cost > 0] / cost[cost > 0]):.2f}; as "
        f"it is, {np.median(raw_stated[raw_cost > 0] / raw_cost[raw_cost > 0]):.2f}. Cost: "
        f"{ratio(cost, raw_cost):.3f}× as it is, {ratio(cost[binary], tuned[binary]):.3f}× the "
        f"tuned threshold, and no more on {np.sum(cost[binary] <= tuned[binary])} of {sum(binary)}."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    tables = dict(read_tables(parser.parse_args().folder))
    for model, (estimator, encode) in MODELS.items():
        report(model, estimator, prepared(tables, encode))


if __name__ == "__main__":
    main()
