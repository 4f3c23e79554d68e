"""What a `Problem` answers with: plain values, in the order of its classes and actions."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from minrisk.plain import plain
from minrisk.result import Result
from minrisk.summary import Summary
from minrisk.theory import summaries, wording
from minrisk.theory.rule import Floats, Rule

if TYPE_CHECKING:
    from minrisk.theory.problem import Problem

_PERFORMANCE = "boundaries", "decisions", "confusion", "error_probability", "risk", "class_risks"


@dataclass(frozen=True, eq=False, repr=False)
class Decision(Result):
    """The decision for an observation. For an array of them, each field has their shape too.

    Attributes:
        decision: The action taken or, where the rule draws lots, the one with the best chance.
        risk: The expected cost of what the rule does.
        likelihoods: Each class's density or probability at the observation.
        posterior: Each class's probability, given the observation.
        risks: Each action's expected cost.
        chances: Each action's chance of being taken: 0 or 1, unless the rule draws lots.
        x: The observation.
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
        """The decision, and the figures behind it."""
        return Summary(*summaries.decision_parts(self), title="A decision")


@dataclass(frozen=True, eq=False)
class Surface:
    """A boundary in several dimensions.

    The second action of `between` beats the first where
    `x @ quadratic @ x + weights @ x + offset > 0`. A linear boundary's `quadratic` is all 0.
    """

    between: tuple[Any, Any]
    quadratic: Floats
    weights: Floats
    offset: float


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Result):
    """Where a rule takes each action, and how well that does.

    Attributes:
        boundaries: Ascending numbers or, in several dimensions, surfaces.
        decisions: The action in each region, from the left. In several dimensions, those taken.
        never_chosen: The actions that have no region.
        confusion: P(action | class), as [class, action].
        error_probability: The chance of deciding a wrong class. A further action is no error.
        risk: The expected cost.
        error_standard_error: The error bar of `error_probability`; 0 where that is exact.
        risk_standard_error: The error bar of `risk`; 0 where that is exact.
        threshold: For two classes, the ratio p(x|first) / p(x|second) above which the rule
            prefers the first to the second; None where no ratio does that.
        mahalanobis: For two Gaussians, the distance between the means under the mean covariance.
        bhattacharyya_distance: For two Gaussians, −log ∫ √(p(x|first) p(x|second)) dx.
        bhattacharyya_bound: For two Gaussians, a number that the error of `map` cannot exceed.
        rule: The rule's name, or None for boundaries of your own.
        priors: The priors behind the figures: for `minimax`, the least favourable.
        class_risks: The expected cost under each class.
        max_error: The cap on each capped class's errors.
        prices: What each cap adds to the cost of an error on its class, or with no loss puts in
            its place; 0 for a cap with room to spare.
        mixture: Where the rule draws lots, the rules that it draws among, each after its chance.
        chances: On a line, each action's chance in each region: 0 or 1, unless lots are drawn.
        outcomes: The decision for every outcome of discrete features, if there are at most 64.
        at: The decisions for the observations that `solve` was given.
        own: The figures for the boundaries that `solve` was given.
        problem: The problem that this solves.
    """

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
    mixture: list[tuple[float, "Solution"]] = field(default_factory=list)
    chances: Floats | None = None
    outcomes: list[Decision] = field(default_factory=list)
    at: list[Decision] = field(default_factory=list)
    own: "Solution | None" = None
    problem: "Problem" = field(kw_only=True)
    _rule: Rule | None = None  # for the picture of a plane

    def describe(self) -> wording.Description:
        """The solution in words, as the command and the page give it."""
        return wording.describe(self)

    def to_dict(self) -> dict[str, Any]:
        """The figures as plain values, as `minrisk theory --json` prints them."""
        problem, apart = self.problem, {"at", "own", "problem", "_rule"}
        figures = {
            "rule": self.rule,
            "classes": problem.classes,
            "actions": problem.actions,
            "features": problem.features,
            **{key: value for key, value in vars(self).items() if key not in apart},
            "mixture": [{"chance": p, **part._performance()} for p, part in self.mixture],
            "outcomes": [each.to_dict() for each in self.outcomes],
            **({"at": [each.to_dict() for each in self.at]} if self.at else {}),
            **({"own": self.own._performance()} if self.own else {}),
        }
        return {key: plain(value) for key, value in figures.items()}

    def summary(self) -> Summary:
        """The rule and its figures, as `minrisk theory` prints them."""
        return summaries.solution_summary(self)

    def to_html(self) -> str:
        """The page of `minrisk theory --report`."""
        from minrisk.theory.page import solution_page

        return solution_page(self)

    def _performance(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in _PERFORMANCE}
