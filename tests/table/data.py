"""Small seeded tables."""

import numpy as np
import polars as pl

WORDS = ["red", "green", "blue", "late", "paid", "urgent", "hello", "again", "refund", "thanks"]


def blobs(rows=300, columns=4, classes=2, apart=2.0, seed=0):
    random = np.random.default_rng(seed)
    y = random.permutation(rows) % classes
    centres = apart * np.random.default_rng(99).normal(size=(classes, columns))
    return centres[y] + random.normal(size=(rows, columns)), y


def mixed(rows=400, seed=0):
    """Numbers, a category, a date and a text, with gaps, and three classes."""
    random = np.random.default_rng(seed)
    y = random.choice(3, rows, p=[0.5, 0.35, 0.15])
    size = random.normal(y, 1)
    notes = [" ".join(WORDS[(3 * k + i) % 10] for i in random.poisson(2, 6)) for k in y]
    frame = pl.DataFrame(
        {
            "size": np.where(random.random(rows) < 0.1, np.nan, size),
            "mass": 10 * size + random.normal(0, 4 + 3 * y),
            "colour": np.array(["red", "green", "blue", "grey"])[
                (y + random.poisson(0.6, rows)) % 4
            ],
            "seen": np.datetime64("2024-01-01") + random.integers(0, 700, rows),
            "note": notes,
        }
    )
    gaps = pl.Series(random.random(rows) < 0.05)
    return frame.with_columns(frame["colour"].set(gaps, None)), np.array(["a", "b", "c"])[y]


MIXED_KINDS = {"colour": "category", "note": "text"}
