"""The one decision rule: probabilities and a loss in, an action out.

A mail delivery imports this package, so NumPy is loaded only by the functions that take arrays.
"""

from minrisk.decision.costs import Costs
from minrisk.decision.labels import find
from minrisk.decision.loss import Loss, as_loss
from minrisk.decision.priors import class_priors
from minrisk.decision.rules import RULES, cheapest, check_rule, choose, posterior

__all__ = [
    "RULES",
    "Costs",
    "Loss",
    "as_loss",
    "cheapest",
    "check_rule",
    "choose",
    "class_priors",
    "find",
    "posterior",
]
