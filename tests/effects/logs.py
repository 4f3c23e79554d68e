"""Simulated logs of actions, whose true probabilities are known."""

from functools import cache

import numpy as np
import polars as pl
from scipy.special import expit, softmax

from minrisk import BayesClassifier, Loss

LOSS = Loss(worth={"yes": 10}, spend={"mail": 0.5})


def crossed(rows):
    return np.where((rows["x"] > 0) & (rows["region"] != "west"), 1.5, -0.3)


def nothing(rows):
    return np.zeros(len(rows))


def log_of(size=4_000, effect=crossed, propensity=None, seed=0):
    """The log, and the true chances [row, arm] of `yes` under `none` and `mail`."""
    random = np.random.default_rng(seed)
    x, z = random.normal(size=(2, size)).round(3)
    rows = pl.DataFrame({"x": x, "z": z, "region": random.choice(["north", "east", "west"], size)})
    base = -1 + 0.4 * x + 0.8 * z
    chances = expit(np.column_stack([base, base + effect(rows)]))
    mailed = random.random(size) < (0.5 if propensity is None else propensity(rows))
    bought = random.random(size) < chances[np.arange(size), 1 * mailed]
    sent, y = np.where(mailed, "mail", "none"), np.where(bought, "yes", "no")
    return rows.with_columns(sent=sent, y=y), chances


def true_cost(decisions, chances):
    mailed = (decisions == "mail").to_numpy()
    return np.mean(0.5 * mailed - 10 * chances[np.arange(len(mailed)), 1 * mailed])


def uplift(clf, rows):
    decided = clf.decide(rows)
    return (decided["p_yes_if_mail"] - decided["p_yes_if_none"]).to_numpy()


def classifier(**parameters):
    return BayesClassifier(**{"model": "naive", "loss": LOSS, "treatment": "sent"} | parameters)


@cache
def fitted():
    return classifier(model="counts").fit(log_of()[0], "y")


@cache
def three_by_three():
    """A fitted model of three arms and three classes, new rows, and their true probabilities."""
    random, size = np.random.default_rng(1), 9_000
    x, value = random.normal(size=size).round(3), random.integers(5, 15, size)
    kind = random.choice(["a", "b", "c"], size)
    scores = np.zeros((size, 3, 3))  # control, call, coupon; large, lost, small
    scores[:, :, 0] += 0.5 * x[:, None] - 1
    scores[:, 1, 0] += 1.5 * (kind == "a")
    scores[:, 2, 2] += 0.8 * x
    chances, arms = softmax(scores, axis=2), random.integers(0, 3, size)
    labels = (chances[np.arange(size), arms].cumsum(axis=1) < random.random((size, 1))).sum(axis=1)
    rows = pl.DataFrame({"x": x, "kind": kind, "value": value})
    log = rows.with_columns(
        did=np.array(["control", "call", "coupon"])[arms],
        y=np.array(["large", "lost", "small"])[labels],
    )
    loss = Loss(worth={"large": "value*2", "small": 8}, spend={"call": "value*0.1", "coupon": 0.3})
    clf = BayesClassifier("naive", loss, treatment="did", budget_per_row=0.25)
    return clf.fit(log, "y"), rows[:300], chances[:300]
