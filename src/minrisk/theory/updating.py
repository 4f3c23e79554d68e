"""Bayes' rule over finitely many hypotheses, one observation at a time."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from minrisk.decision import posterior
from minrisk.errors import MinriskError, quoted


class Step(NamedTuple):
    """The columns of a worked table, with a place for each hypothesis."""

    observation: str
    prior: list[float]
    likelihood: list[float]
    joint: list[float]
    evidence: float
    posterior: list[float]


def steps(
    priors: Sequence[float], observations: Iterable[tuple[str, list[float]]]
) -> Iterator[Step]:
    """Update by each observation's likelihoods. They are independent given the hypothesis."""
    prior = list(priors)
    # Summed as logs, so that a hypothesis can come back from below the smallest double.
    log_likelihoods = np.zeros(len(prior))
    for observation, likelihood in observations:
        with np.errstate(divide="ignore", invalid="ignore"):
            log_likelihoods += np.log(likelihood)
            updated = posterior(log_likelihoods, priors)
        if np.isnan(updated).any():
            raise MinriskError(
                f"The observation {quoted(observation)} is impossible: its likelihood is 0 under "
                "every class that is still possible."
            )
        joint = [p * q for p, q in zip(prior, likelihood, strict=True)]
        yield Step(observation, prior, likelihood, joint, math.fsum(joint), updated.tolist())
        prior = updated.tolist()
