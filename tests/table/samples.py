import numpy as np

from minrisk.decision import posterior
from minrisk.table import api
from minrisk.table.data import frames
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.features.encoder import Encoder
from minrisk.table.features.kinds import guess_schema
from minrisk.table.features.rows import Sample
from minrisk.table.learn.fit import fit
from minrisk.table.model.hyperparameters import Hyperparameters, Sampling
from minrisk.table.model.scorer import Scorer
from minrisk.table.settings import FitSettings


def evidence_of(term, rows, classes):
    return Scorer(term.formulas(), classes)(rows)


def sample_of(X, y):
    """All of a table, as the terms see it."""
    source = frames.dataset_of(X, y, None)
    census = ClassCounts.of(source)
    block, labels, weights = census.draw(source, len(y))
    schema = guess_schema(block, source.columns, source.named, {})
    rows, _ = Encoder(schema, source.columns, source.named).encode(block)
    return Sample(rows, labels, weights, len(census.classes), np.ones(len(y)))


def sampled_probabilities(dataset, rows, model="auto", **sizes):
    """Of some rows, from a fit with smaller samples, so that a short table acts as a long one."""
    hyper = Hyperparameters(sampling=Sampling(**sizes))
    fitted, _ = fit(dataset, ClassCounts.of(dataset), FitSettings(model), hyper)
    assert fitted.totals.sum() == ClassCounts.of(dataset).rows.sum()
    return api.posteriors(fitted, rows, None, posterior)
