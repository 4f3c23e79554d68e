"""What a `Problem` answers with: plain values, in the order of its classes and actions."""

from dataclasses import dataclass
from typing import Any

from minrisk.theory.rule import Floats


@dataclass(frozen=True, eq=False)
class Decision:
    """The decision for an observation. For an array of them, each field has their shape too.

    Attributes:
        decision: The action taken.
        risk: That action's expected cost.
        likelihoods: Each class's density or probability at the observation.
        posterior: Each class's probability, given the observation.
        risks: Each action's expected cost.
    """

    decision: Any
    risk: Any
    likelihoods: Floats
    posterior: Floats
    risks: Floats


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


@dataclass(frozen=True, eq=False)
class Solution:
    """Where a rule takes each action, and how well that does.

    Attributes:
        boundaries: Ascending numbers or, in several dimensions, surfaces.
        decisions: The action in each region, from the left.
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
    """

    boundaries: list[Any]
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
