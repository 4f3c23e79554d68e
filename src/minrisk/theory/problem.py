"""Decisions between classes whose distributions are known."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.decision import Costs, Loss, as_loss, class_priors, find
from minrisk.errors import MinriskError, counted, quoted, warn
from minrisk.plain import plain
from minrisk.result import Result
from minrisk.summary import Summary
from minrisk.theory.criterion import Criterion, read_caps
from minrisk.theory.deciding import Decision, decide
from minrisk.theory.division import divide, is_exact, over_regions
from minrisk.theory.features import Features
from minrisk.theory.line import Line
from minrisk.theory.models import model_of, numbers
from minrisk.theory.performance import Parts, Performance, layout, overlap, performance
from minrisk.theory.regions import Regions
from minrisk.theory.roc import roc_curve
from minrisk.theory.rule import Rule
from minrisk.theory.space import Space
from minrisk.theory.summaries import solution_summary
from minrisk.theory.wording import remarks, rule_sentences

if TYPE_CHECKING:
    from minrisk.report.theory_charts import LineView, PlaneView

MOST_CLASSES = 100
MOST_LISTED = 64  # outcomes in a rule's table: six binary features, or about a page
_OF_A_PART = "boundaries", "decisions", "confusion", "error_probability", "risk", "class_risks"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Solution(Performance, Result):
    """Where a rule takes each action, and how well that does.

    Attributes
    ----------
    problem, classes, actions, features, loss_matrix
        The problem that this solves, and its own attributes. Arrays follow their order.
    rule, priors, max_error
        The rule's name, or None for boundaries of your own; the priors behind the figures, which
        for `minimax` are the least favourable; and the cap on each capped class's errors.
    boundaries, decisions, never_chosen : list
        Ascending numbers, the action in each region from the left, and those that have no region.
        In several dimensions, the surfaces and the actions that are taken.
    confusion : array
        P(action | class), as [class, action].
    error_probability : float
        The chance of deciding a wrong class. A further action is no error.
    risk, class_risks : float, list of float
        The expected cost, overall and under each class.
    error_standard_error, risk_standard_error : float
        The error bars of `error_probability` and `risk`, which are 0 where those are exact.
    threshold : float or None
        For two classes, the ratio p(x|first) / p(x|second) above which the rule prefers the first
        to the second, if any ratio does that.
    mahalanobis, bhattacharyya_distance, bhattacharyya_bound : float or None
        For two Gaussians: the distance between the means under the mean covariance,
        −log ∫ √(p(x|first) p(x|second)) dx, and a number that the error of `map` cannot exceed.
    prices : dict
        What each cap adds to the cost of an error on its class, or with no loss puts in its place.
        It is 0 for a cap with room to spare.
    mixture, chances
        Where the rule draws lots, the rules that it draws among, each after its chance. On a line,
        each action's chance in each region: 0 or 1, unless lots are drawn.
    outcomes : list of Decision
        The decision for every outcome of discrete features, if there are at most 64.
    at, own
        The decisions for the observations, and the figures for the boundaries, given to `solve`.
    """

    problem: "Problem"
    _rule: Rule | None = None  # for the picture of a plane

    def describe(self) -> list[str]:
        """The rule in sentences, as the command and the page give it."""
        return [*rule_sentences(self), *remarks(self)]

    def to_dict(self) -> dict[str, Any]:
        """The figures as plain values, as `minrisk theory --json` prints them."""
        apart = {"loss_matrix", "at", "own", "problem", "_rule"}
        figures = {
            "rule": self.rule,
            **{key: value for key, value in vars(self).items() if key not in apart},
            "mixture": [{"chance": p, **part._as_part()} for p, part in self.mixture],
            "outcomes": [each.to_dict() for each in self.outcomes],
        }
        if self.at:
            figures["at"] = [each.to_dict() for each in self.at]
        if self.own:
            figures["own"] = self.own._as_part()
        return {key: plain(value) for key, value in figures.items()}

    def summary(self) -> Summary:
        """The rule and its figures, as `minrisk theory` prints them."""
        return solution_summary(self)

    def to_html(self) -> str:
        """The page of `minrisk theory --report`."""
        from minrisk.theory.page import solution_page

        return solution_page(self.problem, self)

    def _as_part(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in _OF_A_PART}


class Problem:
    """Classes with known distributions, their priors, and what each decision costs.

    Parameters
    ----------
    distributions : mapping by class, or sequence for the classes 0, 1, ...
        SciPy's distributions: all continuous, all discrete or all `multivariate_normal`. Or all
        vectors of discrete features: a `Joint`, or independent features in a list or by name, each
        a discrete SciPy distribution or a mapping from value to probability.
    priors : mapping by class, or sequence in the classes' order
        By default the classes are equally common.
    loss : Loss, or the costs for one
        By default every error costs 1.

    Attributes
    ----------
    classes, actions, priors : list
        The classes in the order given; those and then any further actions; each class's prior.
    features : list
        The names of an observation's parts: `x`, or `x1`, `x2`, ... unless you gave any.
    loss_matrix : array
        The costs, as [class, action].

    Examples
    --------
    >>> from scipy.stats import norm
    >>> fish = Problem({"salmon": norm(0, 1), "sea bass": norm(2, 1)})
    >>> answer = fish.solve()
    >>> answer.boundaries, answer.decisions, round(answer.error_probability, 4)
    ([1.0], ['salmon', 'sea bass'], 0.1587)
    >>> fish.decide(1.5).decision
    'sea bass'
    >>> round(fish.solve(max_error={"salmon": 0.05}).boundaries[0], 4)
    1.6449
    """

    def __init__(
        self,
        distributions: Mapping[Any, Any] | Iterable[Any],
        priors: Mapping[Any, float] | Iterable[float] | None = None,
        loss: Any = None,
    ) -> None:
        if not isinstance(distributions, Mapping):
            each = distributions if isinstance(distributions, Iterable) else [distributions]
            distributions = dict(enumerate(each))
        if not 2 <= len(distributions) <= MOST_CLASSES:
            raise MinriskError(
                f"A problem needs from 2 to {MOST_CLASSES} classes, not {len(distributions)}."
            )
        with _ignoring_overflow():
            self._model = model_of(distributions)
        self.classes = list(distributions)
        self.features = self._model.names
        self._charge(as_loss(loss))
        self.priors = class_priors({} if priors is None else priors, self.classes)
        self._has_priors = priors is not None

    def _charge(self, loss: Loss) -> None:
        self._costs, self._has_costs = Costs(loss, self.classes, fixed=True), loss != Loss()
        if self._costs.is_named:
            raise MinriskError(
                "A problem decides among its classes, and any further actions. Name each action "
                "after the class that it is right for."
            )
        self.actions = list(self._costs.actions)
        self.loss_matrix: Floats = np.array(self._costs.matrix())
        self._criteria: dict[Any, Criterion] = {}

    def with_cost(self, true: Any, action: Any, cost: float) -> "Problem":
        """The same problem, but for the cost of `action` when the class is `true`."""
        row = find(true, self.classes, "There is no class {}.")
        column = find(action, self.actions, "There is no action {}.")
        rows = [dict(zip(self.actions, costs, strict=True)) for costs in self.loss_matrix.tolist()]
        rows[row][self.actions[column]] = cost
        further = dict.fromkeys(self.actions[len(self.classes) :])
        changed = copy(self)
        changed._charge(Loss(dict(zip(self.classes, rows, strict=True)), further))
        return changed

    def decide(
        self, x: Any, rule: str = "risk", *, max_error: Mapping[Any, float] | None = None
    ) -> Decision:
        """The posterior, each action's risk and the decision, for one observation or an array.

        None or NaN marks a missing feature, and discrete features may be given by name. The rule
        is then the best one for the features that are left. `max_error` is as for `solve`.
        """
        criterion = self._criterion(rule, max_error)
        with _ignoring_overflow():
            found = decide(self._model, criterion, x)
        _warn_of_lots([found])
        return found

    def solve(
        self,
        rule: str = "risk",
        *,
        seed: int = 0,
        max_error: Mapping[Any, float] | None = None,
        at: Iterable[Any] = (),
        boundaries: ArrayLike | None = None,
        decisions: Sequence[Any] | None = None,
    ) -> Solution:
        """The regions of `rule`, with its confusion matrix, error probability and risk.

        Besides the four usual rules there is `minimax`, for unknown priors: its highest risk under
        any class is the least possible. `max_error` caps the share of a class that is taken for
        another. With no loss, that gives the Neyman–Pearson test, which makes the fewest errors on
        the other classes; with a loss, the cheapest rule within the caps.

        The solution also holds the decision for each observation in `at`, and what `evaluate`
        makes of `boundaries` and `decisions`. All is exact except among three or more multivariate
        Gaussians or very many features, where `seed` fixes a sample.
        """
        model, criterion = self._model, self._criterion(rule, max_error)
        with _ignoring_overflow():
            judge, priors, prices, parts = choice = criterion.choice(model)
            parts = parts or [(1, divide(model, judge, self.actions, seed))]
            asked = boundaries is not None or decisions is not None
            solution = replace(
                self._solution(parts, priors),
                rule=rule,
                threshold=criterion.threshold(choice),
                max_error={self.classes[i]: cap for i, cap in criterion.caps.items()},
                prices={self.classes[i]: price for i, price in prices.items()},
                mixture=[(p, self._solution([(1, one)], priors)) for p, one in parts if parts[1:]],
                outcomes=[decide(model, criterion, x) for x in self._outcomes(priors)],
                at=[decide(model, criterion, x) for x in at],
                own=self._solution(self._own(boundaries, decisions), priors) if asked else None,
                _rule=judge,
                **overlap(model, priors),
            )
        _warn_of_lots(solution.at)
        return solution

    def evaluate(self, boundaries: ArrayLike, decisions: Sequence[Any] | None = None) -> Solution:
        """How well boundaries of your own do. A value on a boundary belongs to its left.

        `decisions` names the action in each region, from the left. With one region for each
        class, it defaults to the classes in the order of their medians.
        """
        with _ignoring_overflow():
            return self._solution(self._own(boundaries, decisions), self.priors)

    def roc_curve(self) -> tuple[Floats, Floats]:
        """The false and true positive rates of the best tests, with the second class as positive.

        Each point is exact, and straight lines between them keep within 0.0002 of the curve.
        """
        if len(self.classes) != 2:
            raise MinriskError(f"An ROC curve needs two classes, not {len(self.classes)}.")
        if not is_exact(self._model):
            raise MinriskError("These features have too many outcomes for an exact ROC curve.")
        with _ignoring_overflow():
            false, true = roc_curve(self._model).T
        return false, true

    def view(self, solution: Solution) -> "LineView | PlaneView | None":
        """The arrays from which `minrisk.report` draws a solution; None for discrete features."""
        from minrisk.theory.views import line_view, plane_view  # which loads Matplotlib

        model, priors = self._model, solution.priors
        with _ignoring_overflow():
            if isinstance(model, Line) and solution.chances is not None:
                return line_view(model, priors, np.array(solution.boundaries), solution.chances)
            if isinstance(model, Space) and solution._rule:
                return plane_view(model, priors, solution._rule, len(solution.decisions) > 1)
        return None

    def _criterion(self, rule: str, max_error: Mapping[Any, float] | None) -> Criterion:
        """The rule's criterion, which is kept since `decide` may be called for each observation."""
        if rule == "minimax" and self._has_priors:
            warn("The rule minimax is for unknown priors, so it does not use the ones given.")
        caps = read_caps(max_error, self.classes)
        key = str(rule), tuple(caps.items()), tuple(self.priors)
        if key not in self._criteria:
            self._criteria[key] = Criterion(rule, caps, self._costs, self.priors, self._has_costs)
        return self._criteria[key]

    def _solution(self, parts: Parts, priors: Sequence[float]) -> Solution:
        return Solution(
            problem=self,
            classes=self.classes,
            actions=self.actions,
            features=self.features,
            loss_matrix=self.loss_matrix,
            **layout(self._model, parts, self.actions),
            **performance(parts, priors, self.loss_matrix),
        )

    def _outcomes(self, priors: Sequence[float]) -> list[list[Any]]:
        """The outcomes of discrete features that can occur, if they are few enough to list."""
        if not isinstance(self._model, Features):
            return []
        outcomes = self._model.outcomes(MOST_LISTED)
        points = np.array(outcomes, dtype=object).reshape(-1, self._model.dimension)
        chances = np.exp(self._model.log_densities(points)) @ priors
        return [outcome for outcome, chance in zip(outcomes, chances, strict=True) if chance]

    def _own(self, boundaries: ArrayLike | None, decisions: Sequence[Any] | None) -> Parts:
        line = self._model
        if not isinstance(line, Line):
            raise MinriskError("Boundaries of your own can be evaluated in one dimension only.")
        cuts = numbers([] if boundaries is None else boundaries, "A boundary").ravel()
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
        return [(1, over_regions(line, Regions(cuts.tolist(), actions), len(self.actions)))]


def _warn_of_lots(decisions: Iterable[Decision]) -> None:
    if drawn := sum(int((np.count_nonzero(d.chances, axis=-1) > 1).sum()) for d in decisions):
        warn(
            f"The rule draws lots at {counted(drawn, 'observation')}. The decision names the "
            "likeliest action, but the rule's figures hold only if you draw by the chances."
        )


@contextmanager
def _ignoring_overflow() -> Iterator[None]:
    """Densities overflow and underflow far out, where their values are then set aside."""
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        yield
