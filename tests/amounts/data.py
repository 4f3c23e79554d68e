"""Made-up amounts, whose true distributions are known."""

import numpy as np
import polars as pl
from scipy import stats

SHOPS = {"north": 20, "south": 60, "station": 120}


def sales(size, seed=0):
    """Poisson counts with a known mean, and a shop that is closed on Sundays."""
    random = np.random.default_rng(seed)
    shop, day = random.choice(list(SHOPS), size), random.choice(["Fri", "Sat", "Sun"], size)
    heat = random.uniform(0, 30, size).round(1)
    mean = np.vectorize(SHOPS.get)(shop) * np.exp(heat / 60) * ((shop != "north") | (day != "Sun"))
    price = random.choice([2.0, 3.0, 6.0], size)
    columns = {"shop": shop, "day": day, "heat": heat, "price": price, "sold": random.poisson(mean)}
    return pl.DataFrame(columns), mean


def cost(real, decided, under=5, over=1):
    short = np.asarray(real) - np.asarray(decided)
    return np.mean(np.where(short > 0, under, -over) * short)


def drawn(kind, size, seed):
    """Rows, their amounts, and the true quantile at 5/6."""
    random = np.random.default_rng(seed)
    X, level = random.uniform(-1, 1, (size, 3)), 5 / 6
    a, b = X[:, 0], X[:, 1]
    if kind == "zeros":
        share, sizes = 1 / (1 + np.exp(-2 * a)), stats.gamma(2, scale=50 * np.exp(b))
        best = sizes.ppf(np.clip((level - 1 + share) / share, 0, 1))
        return X, sizes.rvs(random_state=random) * (random.random(size) < share), best
    truth = {
        "varying spread": stats.norm(10 * a - 5, np.exp(1.5 * b)),
        "heavy tails": stats.t(2.5, 1e6 + 5 * a * b),
        "skewed": stats.lognorm(0.8, scale=np.exp(5 + 2 * a)),
        "counts": stats.poisson(np.exp(1.5 * a)),
    }[kind]
    return X, truth.rvs(random_state=random), truth.ppf(level)
