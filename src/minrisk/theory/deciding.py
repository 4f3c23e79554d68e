"""The decision for each observation, from whichever of its features are present."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.typing import NDArray

from minrisk.arrays import Floats, Mask
from minrisk.decision import posterior
from minrisk.errors import MinriskError, printable
from minrisk.plain import plain
from minrisk.result import Result
from minrisk.summary import Summary, Table
from minrisk.theory.criterion import Criterion
from minrisk.theory.division import actions_at
from minrisk.theory.line import Line
from minrisk.theory.models import Model, marginal, observations
from minrisk.theory.spelling import choice_text, exact, observation

Kept = tuple[int, ...] | None  # the positions of the features that are present; None for all


@dataclass(frozen=True, eq=False, repr=False)
class Decision(Result):
    """The decision for an observation. For an array of them, each field has their shape too.

    Attributes
    ----------
    x, decision
        The observation, and the action taken or, where the rule draws lots, the likeliest.
    likelihoods, posterior : array
        Each class's density or probability at the observation, and its probability given that.
    risk, risks : float, array
        The expected cost of what the rule does, and of each action.
    chances : array
        Each action's chance of being taken: 0 or 1, unless the rule draws lots.
    """

    decision: Any
    risk: Any
    likelihoods: Floats
    posterior: Floats
    risks: Floats
    chances: Floats
    x: Any
    _classes: list[Any]
    _actions: list[Any]

    def to_dict(self) -> dict[str, Any]:
        """The figures as plain values, as `minrisk theory --at X --json` prints them."""
        return {key: plain(value) for key, value in vars(self).items() if not key.startswith("_")}

    def summary(self) -> Summary:
        """The figures behind one observation's decision, or a row for each of an array."""
        if not (shape := np.shape(self.risk)):
            choice = choice_text(self.chances, self._actions)
            columns = (map(exact, each) for each in (self.likelihoods, self.posterior, self.risks))
            figures = list(zip_longest(self._actions, *columns, fillvalue=""))
            return Summary(
                f"At x = {observation(self.x)}, decide {choice}.",
                Table(["action", "likelihood", "posterior", "risk"], figures),
                title="A decision",
            )
        header = ["x", "decide", "risk", *(f"P({name})" for name in self._classes)]
        rows = [
            [
                observation(self.x[i]),
                choice_text(self.chances[i], self._actions),
                *map(exact, [self.risk[i], *self.posterior[i]]),
            ]
            for i in np.ndindex(shape)
        ]
        return Summary(Table(header, rows, align="ll"), title="A decision")


def decide(model: Model, criterion: Criterion, x: Any) -> Decision:
    """The decision for the observation `x`, or for an array of them."""
    points, present, shape = observations(model, x)
    classes, actions = criterion.loss.shape
    likelihoods, probabilities = np.zeros((2, len(points), classes))
    chances = np.zeros((len(points), actions))
    for kept, rows in _patterns(present):
        found = _judge(model, criterion, points[rows], kept)
        likelihoods[rows], probabilities[rows], chances[rows] = found
    points = points[:, 0] if isinstance(model, Line) else points
    undefined = np.isnan(probabilities).any(axis=1) | (np.isinf(likelihoods).sum(axis=1) > 1)
    if undefined.any():
        raise MinriskError(
            f"There is no posterior at x = {printable(observation(points[undefined][0]))}: every "
            "class with a prior above 0 has a likelihood of 0 there, or several have an infinite "
            "one."
        )
    risks = criterion.costs.risks(probabilities)
    risk = (chances * risks).sum(axis=1).reshape(shape)
    names = np.fromiter(criterion.costs.actions, dtype=object)
    return Decision(
        decision=names[chances.argmax(axis=1)].reshape(shape)[()],
        risk=risk if shape else float(risk),
        likelihoods=likelihoods.reshape(*shape, classes),
        posterior=probabilities.reshape(*shape, classes),
        risks=risks.reshape(*shape, actions),
        chances=chances.reshape(*shape, actions),
        x=points.reshape(shape + points.shape[1:])[()],
        _classes=criterion.costs.classes,
        _actions=criterion.costs.actions,
    )


def _patterns(present: Mask) -> Iterator[tuple[Kept, Any]]:
    """Each set of features that some rows have, and those rows."""
    complete = present.all(axis=1)
    if complete.any():
        yield None, complete
    rows = defaultdict(list)
    for row in np.flatnonzero(~complete).tolist():
        rows[tuple(np.flatnonzero(present[row]).tolist())].append(row)
    yield from rows.items()


def _judge(
    model: Model, criterion: Criterion, points: NDArray[Any], kept: Kept
) -> tuple[Floats, Floats, Floats]:
    """Likelihoods, posteriors and the actions' chances, from the features `kept` alone."""
    if kept is not None:
        model, points = marginal(model, kept), points[:, list(kept)]
    points = points[:, 0] if isinstance(model, Line) else points
    # Prices are found anew for these features, so that a cap holds whichever are missing.
    rule, priors, _, parts = criterion.choice(model, kept)
    if criterion.name == "minimax":  # no class is ruled out, however little it bears on the rule
        priors = [max(prior, 1e-300) for prior in priors]
    possible = np.flatnonzero(priors)
    probabilities = np.zeros((len(points), len(priors)))
    evidence, _ = model.only(possible).evidence(points)
    probabilities[:, possible] = posterior(evidence, np.take(priors, possible))
    each = np.eye(len(criterion.costs.actions))
    if parts:
        chances = sum(p * each[part.actions_at(model, points)] for p, part in parts)
    else:
        chances = each[actions_at(model, rule, points)]
    return np.exp(model.log_densities(points)), probabilities, np.asarray(chances)
