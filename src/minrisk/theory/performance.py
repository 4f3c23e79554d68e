"""From the divisions that a rule makes to its figures: regions, error and risk."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from scipy import stats

from minrisk.arrays import Floats
from minrisk.theory.deciding import Decision
from minrisk.theory.division import Division, Surface, draws
from minrisk.theory.gaussian import line_separation
from minrisk.theory.line import Line
from minrisk.theory.models import Model
from minrisk.theory.rule import errors
from minrisk.theory.space import Space, separation

Parts = Sequence[tuple[float, Division]]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Performance:
    """Where a rule takes each action, and how well that does, as `Solution` describes it."""

    classes: list[Any]
    actions: list[Any]
    features: list[Any]
    loss_matrix: Floats
    boundaries: list[float] | list[Surface]
    decisions: list[Any]
    never_chosen: list[Any]
    confusion: Floats
    error_probability: float
    risk: float
    error_standard_error: float = 0.0
    risk_standard_error: float = 0.0
    threshold: float | None = None
    mahalanobis: float | None = None
    bhattacharyya_distance: float | None = None
    bhattacharyya_bound: float | None = None
    rule: str | None = None
    priors: list[float] = field(default_factory=list)
    class_risks: list[float] = field(default_factory=list)
    max_error: dict[Any, float] = field(default_factory=dict)
    prices: dict[Any, float] = field(default_factory=dict)
    mixture: list[tuple[float, Self]] = field(default_factory=list)
    chances: Floats | None = None
    outcomes: list[Decision] = field(default_factory=list)
    at: list[Decision] = field(default_factory=list)
    own: Self | None = None


def performance(parts: Parts, priors: Sequence[float], loss: Floats) -> dict[str, Any]:
    """The fields of a `Performance` that say how well a mixture of rules does."""
    confusions = np.sum([chance * division.confusions for chance, division in parts], axis=0)
    confusion = confusions.mean(axis=0)
    error, error_bar = _mean_and_error(errors(*loss.shape), confusions, priors)
    risk, risk_bar = _mean_and_error(loss, confusions, priors)
    return {
        "priors": list(priors),
        "confusion": confusion,
        "error_probability": error,
        "risk": risk,
        "class_risks": (confusion * loss).sum(axis=1).tolist(),
        "error_standard_error": error_bar,
        "risk_standard_error": risk_bar,
    }


def _mean_and_error(
    amounts: Floats, confusions: Floats, priors: Sequence[float]
) -> tuple[float, float]:
    """The mean of `amounts[class, action]`, and its standard error over the replicates."""
    means = (confusions * amounts).sum(axis=2) @ priors
    if len(means) == 1:
        return float(means[0]), 0.0
    # Replicates that all missed a rare event agree, yet say no more than one draw is worth.
    one_draw = (np.ptp(amounts, axis=1) * priors).max() / (len(means) * draws(len(amounts)))
    return float(means.mean()), float(max(stats.sem(means), one_draw))


def layout(model: Model, parts: Parts, names: list[Any]) -> dict[str, Any]:
    """The fields of a `Performance` that say where a mixture of rules takes each action."""
    taken = dict.fromkeys(action for _, division in parts for action in division.actions)
    boundaries, chances, actions = list(parts[0][1].boundaries), None, list(taken)
    if isinstance(model, Line):
        boundaries = sorted({cut for _, division in parts for cut in division.boundaries})
        chances = np.zeros((len(boundaries) + 1, len(names)))
        for chance, division in parts:
            own = set(division.boundaries)
            regions = np.cumsum([0, *(cut in own for cut in boundaries)])
            chances += chance * np.eye(len(names))[division.actions][regions]
        chances /= chances.sum(axis=1, keepdims=True)
        boundaries, actions = [float(cut) for cut in boundaries], chances.argmax(axis=1).tolist()
    return {
        "boundaries": boundaries,
        "decisions": [names[j] for j in actions],
        "never_chosen": [name for j, name in enumerate(names) if j not in taken],
        "chances": chances,
    }


def overlap(model: Model, priors: Sequence[float]) -> dict[str, Any]:
    """The fields of a `Performance` that say how far apart two Gaussians are."""
    if len(priors) == 2 and isinstance(model, Space):
        mahalanobis, distance = separation(*model.classes)
    elif len(priors) == 2 and isinstance(model, Line) and model.gaussian:
        mahalanobis, distance = line_separation(*model.classes)
    else:
        return {}
    return {
        "mahalanobis": mahalanobis,
        "bhattacharyya_distance": distance,
        "bhattacharyya_bound": math.sqrt(math.prod(priors)) * math.exp(-distance),
    }
