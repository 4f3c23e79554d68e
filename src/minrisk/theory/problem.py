"""Decisions between classes whose distributions are known."""

import math
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from minrisk.decision import Costs, as_loss, class_priors, find, posterior
from minrisk.errors import MinriskError, counted, quoted
from minrisk.theory.answers import Decision, Solution
from minrisk.theory.gaussian import line_separation
from minrisk.theory.line import Line
from minrisk.theory.regions import Regions, find_regions
from minrisk.theory.rule import Floats, Rule
from minrisk.theory.space import Gaussian, Space, separation
from minrisk.theory.surfaces import divide, draws
from minrisk.theory.univariate import Univariate

MOST_CLASSES = 100


class Problem:
    """Classes with known distributions, their priors, and what each decision costs.

    `distributions` maps each class to a SciPy distribution, or lists them for classes 0, 1, ...
    They are all continuous, all discrete or all `multivariate_normal`. Priors and a loss given
    by position follow that order. By default classes are equally common and an error costs 1.

    >>> from scipy.stats import norm
    >>> fish = Problem({"salmon": norm(0, 1), "sea bass": norm(2, 1)})
    >>> answer = fish.solve()
    >>> answer.boundaries, answer.decisions, round(answer.error_probability, 4)
    ([1.0], ['salmon', 'sea bass'], 0.1587)
    >>> fish.decide(1.5).decision
    'sea bass'

    Attributes:
        classes: The classes, in the order given.
        actions: The classes, then any further actions.
        priors: Each class's prior.
    """

    def __init__(
        self,
        distributions: Mapping[Any, Any] | Iterable[Any],
        priors: Mapping[Any, float] | Iterable[float] | None = None,
        loss: Any = None,
    ) -> None:
        if not isinstance(distributions, Mapping):
            listed = distributions if isinstance(distributions, Iterable) else [distributions]
            distributions = dict(enumerate(listed))
        if not 2 <= len(distributions) <= MOST_CLASSES:
            raise MinriskError(
                f"A problem needs from 2 to {MOST_CLASSES} classes, not {len(distributions)}."
            )
        self._model = _model(distributions)
        self._costs = Costs(as_loss(loss), distributions, fixed=True)
        self._matrix = np.array(self._costs.matrix())
        self.classes = list(self._costs.classes)
        self.actions = list(self._costs.actions)
        self.priors = class_priors({} if priors is None else priors, self.classes)

    def decide(self, x: ArrayLike, rule: str = "risk") -> Decision:
        """The posterior, each action's risk and the decision, for one observation or an array."""
        judge = Rule(rule, self._costs, self.priors)
        points, shape = self._observations(x)
        possible = np.flatnonzero(self.priors)
        probabilities = np.zeros((len(points), len(self.classes)))
        actions = np.zeros(len(points), dtype=np.intp)
        with _quietly():
            evidence, _ = self._model.only(possible).evidence(points)
            probabilities[:, possible] = posterior(evidence, np.take(self.priors, possible))
            likelihoods = np.exp(self._model.log_densities(points))
            if judge.classes.size:
                actions = judge.weigh(*self._model.only(judge.classes).evidence(points)).actions
        undefined = np.isnan(probabilities).any(axis=1) | (np.isinf(likelihoods).sum(axis=1) > 1)
        if undefined.any():
            raise MinriskError(
                f"There is no posterior at x = {points[undefined][0].tolist()}: every class with "
                "a prior above 0 has a likelihood of 0 there, or several have an infinite one."
            )
        risks = self._costs.risks(probabilities)
        names = np.fromiter(self.actions, dtype=object)
        risk = risks[np.arange(len(points)), actions].reshape(shape)
        return Decision(
            decision=names[actions].reshape(shape)[()],
            risk=risk if shape else float(risk),
            likelihoods=likelihoods.reshape(*shape, len(self.classes)),
            posterior=probabilities.reshape(*shape, len(self.classes)),
            risks=risks.reshape(*shape, len(self.actions)),
        )

    def solve(self, rule: str = "risk", *, seed: int = 0) -> Solution:
        """The regions of `rule`, with its confusion matrix, error probability and risk.

        All is exact except among three or more multivariate classes, where `seed` fixes a sample.
        """
        judge = Rule(rule, self._costs, self.priors)
        with _quietly():
            if isinstance(self._model, Space):
                solution = self._solution(*divide(self._model, judge, self.actions, seed))
            else:
                solution = self._over_regions(self._model, find_regions(self._model, judge))
        return replace(solution, threshold=self._threshold(rule), **self._overlap())

    def evaluate(self, boundaries: ArrayLike, decisions: Sequence[Any] | None = None) -> Solution:
        """How well boundaries of your own do. A value on a boundary belongs to its left.

        `decisions` names the action in each region, from the left. With one region for each
        class, it defaults to the classes in the order of their medians.
        """
        line = self._model
        if isinstance(line, Space):
            raise MinriskError("Boundaries of your own can be evaluated in one dimension only.")
        cuts = _finite(boundaries, "A boundary").ravel()
        if (np.diff(cuts) <= 0).any():
            raise MinriskError(f"The boundaries must ascend, but they are {quoted(cuts.tolist())}.")
        if decisions is None:
            actions = sorted(range(len(self.classes)), key=lambda i: line.classes[i].median)
        else:
            actions = [find(name, self.actions, "There is no action {}.") for name in decisions]
        if len(actions) != len(cuts) + 1:
            raise MinriskError(
                f"With {counted(len(cuts), 'boundary', 'boundaries')}, give "
                f"{counted(len(cuts) + 1, 'decision')}: one for each region, from the left."
            )
        with _quietly():
            return self._over_regions(line, Regions(cuts.tolist(), actions))

    def _observations(self, x: ArrayLike) -> tuple[Floats, tuple[int, ...]]:
        """One observation a row, and the shape that they came in."""
        points = _finite(x, "An observation")
        if isinstance(self._model, Line):
            return points.ravel(), points.shape
        size = self._model.dimension
        if points.shape[-1:] != (size,):
            given = points.shape[-1] if points.ndim else 1
            raise MinriskError(f"An observation needs {size} measurements, not {given}.")
        return points.reshape(-1, size), points.shape[:-1]

    def _over_regions(self, line: Line, regions: Regions) -> Solution:
        confusion = line.masses(regions.boundaries) @ np.eye(len(self.actions))[regions.actions]
        boundaries = [float(boundary) for boundary in regions.boundaries]
        return self._solution(boundaries, regions.actions, confusion[None])

    def _solution(self, boundaries: list[Any], actions: list[int], confusions: Floats) -> Solution:
        wrong = np.zeros_like(self._matrix)
        wrong[:, : len(self.classes)] = 1 - np.eye(len(self.classes))
        error, error_bar = self._expected(wrong, confusions)
        risk, risk_bar = self._expected(self._matrix, confusions)
        return Solution(
            boundaries=boundaries,
            decisions=[self.actions[j] for j in actions],
            never_chosen=[name for j, name in enumerate(self.actions) if j not in actions],
            confusion=confusions.mean(axis=0),
            error_probability=error,
            risk=risk,
            error_standard_error=error_bar,
            risk_standard_error=risk_bar,
        )

    def _expected(self, amounts: Floats, confusions: Floats) -> tuple[float, float]:
        """The mean of `amounts[class, action]`, and its standard error over the replicates."""
        means = (confusions * amounts).sum(axis=2) @ self.priors
        if len(means) == 1:
            return float(means[0]), 0.0
        # Replicates that all missed a rare event agree, yet say no more than one draw is worth.
        one_draw = (np.ptp(amounts, axis=1) * self.priors).max() / (
            len(means) * draws(len(amounts))
        )
        return float(means.mean()), float(max(stats.sem(means), one_draw))

    def _threshold(self, rule: str) -> float | None:
        if len(self.classes) == 2:
            priors, regrets = self._costs.minimised_by(rule, self.priors)
            with suppress(MinriskError):  # one class is never the worse decision
                return as_loss(regrets).threshold(priors)
        return None

    def _overlap(self) -> dict[str, Any]:
        model = self._model
        if len(self.classes) != 2 or (isinstance(model, Line) and not model.gaussian):
            return {}
        with _quietly():
            mahalanobis, distance = (
                separation(*model.classes)
                if isinstance(model, Space)
                else line_separation(*model.classes)
            )
        return {
            "mahalanobis": mahalanobis,
            "bhattacharyya_distance": distance,
            "bhattacharyya_bound": math.sqrt(math.prod(self.priors)) * math.exp(-distance),
        }


def _model(distributions: Mapping[Any, Any]) -> Line | Space:
    classes = [_distribution(name, given) for name, given in distributions.items()]
    several = [c for c in classes if isinstance(c, Gaussian)]
    if not several:
        return Line(c for c in classes if isinstance(c, Univariate))
    if len(several) < len(classes):
        raise MinriskError("If one class is a multivariate Gaussian, every class must be.")
    return Space(several)


def _distribution(name: Any, given: Any) -> Univariate | Gaussian:
    if not hasattr(given, "cov_object"):
        return Univariate(name, given)
    gaussian = Gaussian(name, given.mean, given.cov)
    if len(gaussian.mean) > 1:
        return gaussian
    return Univariate(name, stats.norm(gaussian.mean[0], gaussian.root[0, 0]))


def _finite(values: ArrayLike, what: str) -> Floats:
    with suppress(TypeError, ValueError, OverflowError):
        numbers = np.asarray(values, dtype=float)
        if np.isfinite(numbers).all():
            return numbers
        values = numbers[~np.isfinite(numbers)][0]
    raise MinriskError(f"{what} must be a finite number, not {quoted(values)}.")


@contextmanager
def _quietly() -> Iterator[None]:
    """Densities overflow and underflow far out, where their values are then set aside."""
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        yield
