"""How well effects are learned, and how often the interval of a policy's cost holds.

python benchmarks/effects.py ../shared/data [--only regret] [--seeds 5] [--logs 10]

LightGBM and EconML are peers where they are installed.
"""

import argparse
import warnings
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl
from measuring import print_header, print_row
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

PRICE = 0.04  # of the action, where a success is worth 1
AUDITS = 2  # later logs for each that is learned from
EFFECTS = {
    "none": lambda c: 0 * c["age"],
    "constant": lambda c: 0 * c["age"] + 0.3,
    "by sex": lambda c: 0.8 * (1 - c["male"]),
    "by age": lambda c: 0.2 + 0.4 * c["age"],
    "crossed": lambda c: np.where((c["age"] > 0) & (c["hours_per_week"] > -0.1), 0.8, -0.2),
}
PROPENSITIES = {
    "randomised": lambda c: 0 * c["age"] + 0.5,
    "confounded": lambda c: expit(0.8 * c["age"] + 0.6 * c["education_num"] - 0.5 * c["male"]),
}
EXPERIMENTS = {"hillstrom": ("No E-Mail", "Womens E-Mail"), "voting": ("Control", "Neighbors")}


class Simulation:
    """Real columns, with made-up actions and outcomes."""

    def __init__(self, folder, effect, propensity=PROPENSITIES["randomised"]):
        self.rows = rows = pl.read_csv(folder / "tables/adult.csv").drop("income")
        numbers = ["age", "education_num", "hours_per_week"]
        c = {
            name: ((rows[name] - rows[name].mean()) / rows[name].std()).to_numpy()
            for name in numbers
        }
        c["male"] = 1.0 * (rows["sex"] == "Male").to_numpy()
        base = -1.2 + 0.7 * c["education_num"] + 0.6 * c["age"] - 0.3 * c["age"] ** 2
        base += 0.5 * c["male"] * c["hours_per_week"]
        self.chances, self.propensities = expit([base, base + effect(c)]), propensity(c)
        self.costs = np.array([[0], [PRICE]]) - self.chances

    def log(self, size, seed, among=None):
        """A log of so many rows, and the positions of all the others."""
        random = np.random.default_rng(seed)
        own, others = np.split(
            random.permutation(len(self.rows) if among is None else among), [size]
        )
        action = (random.random(size) < self.propensities[own]).astype(int)
        y = (random.random(size) < self.chances[action, own]).astype(int)
        return self.rows[own].with_columns(action=action, y=y), others

    def cost(self, rows, treated):
        return self.costs[np.asarray(treated, int), rows].mean()


def classifier():
    from minrisk import BayesClassifier, Loss

    return BayesClassifier(loss=Loss(worth={1: 1}, spend={1: PRICE}), treatment="action")


def ours(log, new):
    decided = classifier().fit(log, "y").decide(new)
    return (decided["p_1_if_1"] - decided["p_1_if_0"]).to_numpy()


def as_numbers(log, new):
    both = pl.concat([log.drop("action", "y"), new])
    both = both.to_dummies(pl.selectors.string()).to_numpy().astype(float)
    return both[: len(log)], log["action"].to_numpy(), log["y"].to_numpy(), both[len(log) :]


def for_each_arm(make):
    def uplift(log, new):
        X, action, y, new = as_numbers(log, new)
        none, treated = (make().fit(X[action == a], y[action == a]) for a in (0, 1))
        return (treated.predict_proba(new) - none.predict_proba(new))[:, 1]

    return uplift


def lightgbm():
    from lightgbm import LGBMClassifier

    return LGBMClassifier(
        learning_rate=0.05, num_leaves=15, min_child_samples=50, verbose=-1, n_jobs=1
    )


def causal_forest(log, new):
    from econml.dml import CausalForestDML
    from sklearn.dummy import DummyClassifier

    X, action, y, new = as_numbers(log, new)
    forest = CausalForestDML(
        model_y=lightgbm(),
        model_t=DummyClassifier(),
        discrete_outcome=True,
        discrete_treatment=True,
        min_samples_leaf=max(len(y) // 400, 50),
        n_jobs=1,
        random_state=0,
    )
    return forest.fit(y, action, X=X).effect(new).ravel()


MODELS = {  # each with the package that it needs
    "minrisk": (ours, "minrisk"),
    "logistic": (
        for_each_arm(lambda: make_pipeline(StandardScaler(), LogisticRegression())),
        "sklearn",
    ),
    "LightGBM": (for_each_arm(lightgbm), "lightgbm"),
    "causal forest": (causal_forest, "econml"),
}


def regret(arguments, models):
    print_header("Regret in 1,000 decisions", "Rows", *EFFECTS, "Mean")
    simulations = [Simulation(arguments.data, effect) for effect in EFFECTS.values()]
    for size in arguments.rows:
        for name, uplift in models.items():
            found = np.zeros((len(simulations), arguments.seeds))
            for place, seed in np.ndindex(found.shape):
                truth = simulations[place]
                log, new = truth.log(size, [seed, place])
                cost = truth.cost(new, uplift(log, truth.rows[new]) > PRICE)
                found[place, seed] = 1000 * (cost - truth.costs[:, new].min(axis=0).mean())
            cells = (f"{each:.1f}" for each in [*found.mean(axis=1), found.mean()])
            print_row(name, f"{size:,}", *cells)


def coverage(arguments, _):
    """`evaluate` is held to the model of its whole log, and `audit` to the model that it audits."""
    from minrisk import evaluate

    print_header("Logs of 3,000 rows", "By", "Logs", "Interval holds", "Called confounded")
    for name, propensity in PROPENSITIES.items():
        truths = [Simulation(arguments.data, effect, propensity) for effect in EFFECTS.values()]
        found = {"`evaluate`": [], "`audit`": []}
        for seed in range(arguments.logs):
            truth = truths[seed % len(truths)]
            log, new = truth.log(3_000, [seed, 99])
            clf = classifier().fit(log, "y")
            cost = truth.cost(new, clf.decide(truth.rows[new])["decision"])
            audits = [clf.audit(truth.log(3_000, [seed, n], new)[0]) for n in range(AUDITS)]
            for own, results in zip(
                found.values(), ([evaluate(clf, log, "y")], audits), strict=True
            ):
                for figures in (result.to_dict() for result in results):
                    low, high = figures["cost_interval"]
                    own.append([low <= cost <= high, bool(figures["action_predictors"])])
        for command, own in found.items():
            print_row(name, command, len(own), *np.sum(own, axis=0))


def top_lift(log, uplift, seed):
    """In points, with its standard error, among the top 30% of each of three held-out folds."""
    log, top = log[np.random.default_rng(seed).permutation(len(log))], []
    for fold in range(3):
        held = np.arange(len(log)) % 3 == fold
        tested = log.filter(held)
        order = np.argsort(-uplift(log.filter(~held), tested.drop("action", "y")), kind="stable")
        top.append(tested[order[: int(0.3 * len(order))]])
    none, treated = (pl.concat(top).filter(action=a)["y"] for a in (0, 1))
    error = np.sqrt(none.var() / len(none) + treated.var() / len(treated))
    return 100 * (treated.mean() - none.mean()), 100 * error


def lift(arguments, models):
    print_header("Lift in the top 30%, in points", *EXPERIMENTS)
    for name, uplift in models.items():
        cells = []
        for table, arms in EXPERIMENTS.items():
            log = pl.read_parquet(arguments.data / f"actions/{table}.parquet")
            log = log.select(pl.exclude("^outcome_.*$")).filter(pl.col("action").is_in(arms))
            log = log.with_columns((pl.col("action") == arms[1]).cast(int))
            found = [top_lift(log, uplift, seed) for seed in range(arguments.shuffles)]
            cells.append("{:.1f} ± {:.1f}".format(*np.mean(found, axis=0)))
        print_row(name, *cells)


if __name__ == "__main__":
    parts = {each.__name__: each for each in (regret, coverage, lift)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds tables/ and actions/")
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--seeds", type=int, default=5, help="logs for each effect and size")
    parser.add_argument("--logs", type=int, default=10, help="of each kind, for the intervals")
    parser.add_argument("--rows", type=int, nargs="+", default=[3_000, 20_000], help="of a log")
    parser.add_argument("--shuffles", type=int, default=1, help="of each real experiment")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    chosen = {name: MODELS[name][0] for name in arguments.models if find_spec(MODELS[name][1])}
    for name, part in parts.items():
        if arguments.only in (None, name):
            part(arguments, chosen)
