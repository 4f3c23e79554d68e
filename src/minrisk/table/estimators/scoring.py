"""`minrisk.cost_scorer`: lets scikit-learn's searches choose a model by what its decisions cost."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.metadata_routing import MetadataRequest

from minrisk.decision import Loss, as_loss
from minrisk.decision.metrics import incurred_costs
from minrisk.decision.policy import Policy
from minrisk.decision.prices import still_valid
from minrisk.errors import MinriskError
from minrisk.table.estimators.decide import amounts_of
from minrisk.table.estimators.inner import core_of, has_treatment
from minrisk.table.estimators.others import OURS, THRESHOLDS


@dataclass(frozen=True)
class CostScorer:
    """What `cost_scorer` returns."""

    loss: Loss

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Minus the mean cost of the decisions for these rows."""
        if has_treatment(estimator) or not hasattr(estimator, "classes_"):
            raise MinriskError(
                "cost_scorer is for a fitted classifier with no treatment. For effects or amounts, "
                "use minrisk.evaluate."
            )
        y, core = np.ravel(y), core_of(estimator)
        classes = np.union1d(estimator.classes_, y)  # a fold may not have learned them all
        prices = core._prices if isinstance(core, OURS) else ()
        prices = prices and still_valid(prices, as_loss(core.loss), self.loss)
        policy = Policy(self.loss, classes.tolist(), prices=prices)
        amounts, _ = amounts_of(policy.costs, X, len(y))
        probabilities = np.zeros((len(y), len(classes)))
        if isinstance(core, THRESHOLDS) or not hasattr(estimator, "predict_proba"):
            probabilities[np.arange(len(y)), classes.searchsorted(estimator.predict(X))] = 1
        else:
            probabilities[:, classes.searchsorted(estimator.classes_)] = estimator.predict_proba(X)
        chosen = policy.choose(probabilities, amounts).chosen
        incurred = incurred_costs(policy.costs, classes.searchsorted(y), amounts)
        return -float(np.average(incurred[np.arange(len(y)), chosen], weights=sample_weight))

    def get_metadata_routing(self) -> MetadataRequest:
        """Where scikit-learn routes metadata, the scorer asks for any `sample_weight`."""
        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="sample_weight", alias=True)
        return request


def cost_scorer(loss: Any) -> CostScorer:
    """A `scoring` for `GridSearchCV` or `cross_validate`: minus the mean cost of a row.

    Each row gets the action of least expected cost under the estimator's probabilities, which may
    be a further action. Costs by row read their columns from X, before any pipeline changes them.
    An estimator with no probabilities, or with a threshold of its own, is taken at its `predict`.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> X, y = [[0]] * 4, ["bad", "good", "good", "good"]
    >>> cost_scorer({"bad": {"good": 5}})(DummyClassifier().fit(X, y), X, y)
    -0.75
    """
    return CostScorer(as_loss(loss))
