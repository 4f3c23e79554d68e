"""Bayes' rule, and the rules that choose an action."""

from __future__ import annotations

from minrisk.errors import MinriskError, hint, quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray

    from minrisk.arrays import Floats

RULES = ("risk", "posterior", "map", "ml")

ROWS_IN_CACHE = 16_384  # so many, of a few actions, fit the second-level cache
ROUNDING = 1e-14  # risks that differ by less than this share are tied


def check_rule(rule: str) -> str:
    """`rule`, if it is one of `RULES`."""
    if rule not in RULES:
        raise MinriskError(f"There is no rule {quoted(rule)}. {hint(rule, RULES)}")
    return rule


def posterior(log_likelihoods: Floats, priors: ArrayLike) -> Floats:
    """Bayes' rule along the last axis, safe from underflow."""
    import numpy as np

    joint = _log_joint(log_likelihoods, priors)
    np.exp(joint, out=joint)
    joint /= joint.sum(axis=-1, keepdims=True)
    return joint


def log_posterior(log_likelihoods: Floats, priors: ArrayLike) -> Floats:
    """The logarithm of `posterior`."""
    import numpy as np

    joint = _log_joint(log_likelihoods, priors)
    joint -= np.log(np.exp(joint).sum(axis=-1, keepdims=True))
    return joint


def _log_joint(log_likelihoods: Floats, priors: ArrayLike) -> Floats:
    """Shifted so that each row's highest is 0."""
    import numpy as np

    with np.errstate(divide="ignore"):
        joint: Floats = log_likelihoods + np.log(priors)
    joint -= joint.max(axis=-1, keepdims=True)
    return joint


def choose(
    rule: str, log_likelihoods: Floats, probabilities: Floats, risks: Floats
) -> NDArray[np.intp]:
    """The position of each row's action under `rule`. A tie goes to the earlier action."""
    import numpy as np

    if check_rule(rule) == "risk":
        return cheapest(risks)
    return np.asarray((log_likelihoods if rule == "ml" else probabilities).argmax(axis=-1))


def cheapest(risks: Floats) -> NDArray[np.intp]:
    """The position of each row's least risk. Rounding alone does not favour a later action."""
    import numpy as np

    handicapped = abs(risks)
    handicapped *= ROUNDING * np.arange(1, risks.shape[-1] + 1)
    handicapped += risks
    return np.asarray(handicapped.argmin(axis=-1))


def cheapest_among(risks: Floats, places: list[int]) -> NDArray[np.intp]:
    """`cheapest` of only some actions. A column at a time is quicker than picking them all out."""
    import numpy as np

    best, least = np.zeros(len(risks), dtype=np.intp), np.full(len(risks), np.inf)
    for start in range(0, len(risks), ROWS_IN_CACHE):
        span = slice(start, start + ROWS_IN_CACHE)
        for place in sorted(places):
            risk = risks[span, place]
            risk = risk + abs(risk) * (ROUNDING * (place + 1))
            np.maximum(best[span], (risk < least[span]) * place, out=best[span])
            np.minimum(least[span], risk, out=least[span])
    return best
