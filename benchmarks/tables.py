"""What the default model's decisions cost on public tables, beside four peers.

python benchmarks/tables.py ../shared/data/tables

The folder's index.json gives each table's target and, where it has one, its official loss matrix.
"""

import argparse
import json
from pathlib import Path
from unittest.mock import patch

import numpy as np
import peers
import polars as pl
from measuring import print_header, print_row
from scoring import Score, cross_validate, ratio, usual_loss

from minrisk import BayesClassifier
from minrisk.table.learn import term_selection
from minrisk.table.model.terms.boosted import BoostedTrees
from minrisk.table.model.terms.combination import Combination
from minrisk.table.model.terms.discriminant import Discriminant
from minrisk.table.model.terms.forest import Forest
from minrisk.table.model.terms.gaussian import WeightedGaussian
from minrisk.table.model.terms.grid import Interaction

PEERS = (peers.sklearn_nb, peers.logistic, peers.hist_boosting, peers.lightgbm_tuned)
LARGE = 2_000
ABLATIONS = {
    "the shared Gaussian": (Discriminant,),
    "the Gaussians per class": (WeightedGaussian,),
    "pairs and triples": (Interaction, Combination),
    "the forest": (Forest,),
    "the boosted trees": (BoostedTrees,),
}
ABLATIONS["all but single columns"] = sum(ABLATIONS.values(), ())


def minrisk(kind):
    return lambda train, y, test: BayesClassifier(kind).fit(train, y).predict_proba(test)


def without(kinds):
    """The default model, with no term of these kinds."""
    add, add_found = term_selection._Stack.add, term_selection._Stack.add_found

    def add_others(stack, groups):
        add(stack, [group for group in groups if not isinstance(group[0], kinds)])

    def add_others_found(stack, found):
        return add_found(stack, [each for each in found if not isinstance(each.term, kinds)])

    patched = patch.multiple(term_selection._Stack, add=add_others, add_found=add_others_found)
    return patched(minrisk("counts" if BoostedTrees in kinds else "auto"))


def read_tables(folder):
    """Each table's features, class numbers and loss matrix."""
    for name, about in json.loads((folder / "index.json").read_text()).items():
        frame = pl.read_csv(folder / f"{name}.csv", infer_schema_length=None)
        classes, y = np.unique(frame[about["target"]].to_numpy(), return_inverse=True)
        if "loss" in about:
            loss = np.array([[about["loss"][true][said] for said in classes] for true in classes])
        else:
            loss = usual_loss(y)
        yield name, (peers.categorical(frame.drop(about["target"])), y, loss)


def print_summary(scores, large):
    """`scores` is [model][table]; the first model is the default."""
    costs = {model: np.array([s.cost for s in each]) for model, each in scores.items()}
    print_header(
        "`auto` against", "Cost", "Median", f"{LARGE:,} rows or more", "Tables won", "Log loss"
    )
    for model in list(scores)[1:]:
        ours, theirs = costs["auto"], costs[model]
        log_losses = ([s.log_loss for s in scores[name]] for name in ("auto", model))
        print_row(
            f"`{model}`",
            f"{ratio(ours, theirs):.3f}×",
            f"{np.median((ours + 0.01) / (theirs + 0.01)):.3f}×",
            f"{ratio(ours[large], theirs[large]):.3f}×",
            f"{np.sum(ours < theirs)} of {len(ours)}",
            f"{ratio(*map(np.array, log_losses)):.3f}×",
        )
    print_header("Model", "Stated over incurred cost, median")
    for model, each in scores.items():
        print_row(f"`{model}`", f"{np.median([s.stated / s.cost for s in each if s.cost]):.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    tables = dict(read_tables(parser.parse_args().folder))
    models = {"auto": minrisk("auto"), "naive": minrisk("naive"), "gaussian": minrisk("gaussian")}
    models |= {peer.__name__: peer for peer in PEERS}
    scores: dict[str, list[Score]] = {model: [] for model in models}
    print_header("Table", "Rows", *(f"`{model}`" for model in models))
    for name, table in tables.items():
        row = [cross_validate(learner, *table) for learner in models.values()]
        for model, score in zip(models, row, strict=True):
            scores[model].append(score)
        least = min(score.cost for score in row)
        cells = (f"**{s.cost:.4f}**" if s.cost == least else f"{s.cost:.4f}" for s in row)
        print_row(name, f"{len(table[1]):,}", *cells)
    print_summary(scores, np.array([len(y) >= LARGE for _, y, _ in tables.values()]))
    print_header("`auto` without", "Cost", "Log loss")
    whole = np.array(scores["auto"])
    for name, kinds in ABLATIONS.items():
        cut = np.array([cross_validate(without(kinds), *table) for table in tables.values()])
        print_row(name, *(f"{ratio(cut[:, i], whole[:, i]):.3f}×" for i in (0, 1)))


if __name__ == "__main__":
    main()
