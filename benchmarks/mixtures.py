"""Anomalies and clusters on public tables, beside scikit-learn's.

python benchmarks/mixtures.py ../shared/data
"""

import argparse
import json
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from measuring import duration, print_header, print_row, timed
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.ensemble import IsolationForest
from sklearn.impute import SimpleImputer
from sklearn.metrics import adjusted_rand_score, roc_auc_score
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from minrisk import Mixture

MOST_ROWS = 3_000
TIMED = "diamonds", "flights"


def for_peers(X):
    """Scaled numbers and one-hot levels."""
    numbers = [name for name, kind in X.schema.items() if kind.is_numeric()]
    scaled = make_pipeline(SimpleImputer(), StandardScaler())
    flags = OneHotEncoder(handle_unknown="ignore", sparse_output=False, max_categories=200)
    levels = [name for name in X.columns if name not in numbers]
    return make_column_transformer((scaled, numbers), (flags, levels)).fit(X)


def anomalies(X, y):
    """Learn every other row outside the rarest class, which is the anomaly among the rest."""
    rare = y == np.bincount(y).argmin()
    learned = np.flatnonzero(~rare)[::2]
    tested = np.setdiff1d(np.arange(len(y)), learned)
    usual, rest = map(for_peers(X[learned]).transform, (X[learned], X[tested]))
    oddness = (
        -Mixture(1).fit(X[learned]).score_samples(X[tested]),
        -IsolationForest(random_state=0).fit(usual).score_samples(rest),
        NearestNeighbors().fit(usual).kneighbors(rest)[0].mean(axis=1),
    )
    return [roc_auc_score(rare[tested], each) for each in oddness]


def clusters(X, y):
    size, points = y.max() + 1, for_peers(X).transform(X)
    found = (
        Mixture(size).fit_predict(X),
        KMeans(size, n_init=10, random_state=0).fit_predict(points),
        GaussianMixture(size, random_state=0).fit_predict(points),
    )
    return [adjusted_rand_score(y, each) for each in found]


def quality(title, tables):
    names = "Mixture", "IsolationForest", "5 neighbours", "Mixture", "KMeans", "GaussianMixture"
    print_header(title, *(f"{'ARI' if n > 2 else 'AUC'}, {name}" for n, name in enumerate(names)))
    scores = []
    for name, table, target in tables:
        table = table[np.random.default_rng(0).permutation(len(table))[:MOST_ROWS]]
        X, y = table.drop(target), np.unique(table[target], return_inverse=True)[1]
        scores.append(anomalies(X, y) + clusters(X, y))
        print_row(name, *(f"{score:.2f}" for score in scores[-1]))
    print_row("**Mean**", *(f"{score:.3f}" for score in np.mean(scores, axis=0)))


def speed(folder):
    print_header("Scoring 1,000,000 rows", "`Mixture`", "`IsolationForest`", "Speed-up")
    for name in TIMED:
        X = pl.read_parquet(folder / f"{name}.parquet").drop("y")
        X = X.sample(1_000_000, with_replacement=True, seed=0)
        # The peer gets its rows as numbers, made beforehand, with one column for each category.
        codes = (
            X.with_columns((~pl.selectors.numeric()).rank("dense")).to_numpy().astype(np.float32)
        )
        ours, theirs = Mixture(1).fit(X), IsolationForest(random_state=0).fit(codes)
        times = [timed(partial(m.score_samples, x), 2)[1] for m, x in ((ours, X), (theirs, codes))]
        print_row(name, *map(duration, times), f"{times[1] / times[0]:.2g}×")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    warnings.simplefilter("ignore")
    index = json.loads((folder / "tables" / "index.json").read_text())
    read = partial(pl.read_csv, infer_schema_length=None)
    quality("Table", ((n, read(folder / "tables" / f"{n}.csv"), index[n]["target"]) for n in index))
    large = sorted((folder / "large").glob("*.parquet"))
    quality("Large table", ((path.stem, pl.read_parquet(path), "y") for path in large))
    speed(folder / "large")


if __name__ == "__main__":
    main()
