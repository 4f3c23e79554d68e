"""`minrisk.evaluate`: what a classifier's decisions cost on rows that it has not seen."""

import os
from typing import Any

from narwhals.dependencies import is_dask_dataframe

from minrisk.decision import as_loss
from minrisk.errors import MinriskError, counted, figure
from minrisk.table import workflow
from minrisk.table.assess.evaluation import Performance
from minrisk.table.estimator import BayesClassifier
from minrisk.table.validation import checked_dataset, checked_kinds


class Evaluation:
    """Figures per held-out row. Under given priors, rows are weighed to stand for that mix."""

    def __init__(self, performance: Performance) -> None:
        self._performance = performance

    @property
    def cost(self) -> float:
        """What the decisions cost."""
        return self._performance.cost.value

    @property
    def stated_cost(self) -> float:
        """What the model expected them to cost. Near `cost`, its risks can be believed."""
        return self._performance.stated_cost

    @property
    def error(self) -> float:
        """The share of rows given a wrong class. A further action is no error."""
        return self._performance.error

    @property
    def log_loss(self) -> float:
        """The mean negative logarithm of the true class's probability."""
        return self._performance.log_loss

    def to_dict(self) -> dict[str, Any]:
        """All that `minrisk evaluate --json` prints, with intervals and the confusion matrix."""
        return self._performance.to_dict()

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Write the page of `minrisk evaluate --report`, which works offline."""
        from minrisk.report.table import save_evaluation

        save_evaluation(self._performance, path)

    def __repr__(self) -> str:
        return (
            f"<Evaluation of {counted(self._performance.rows, 'row')}: cost {figure(self.cost)}, "
            f"stated {figure(self.stated_cost)}, error {self.error:.1%}, "
            f"log loss {self.log_loss:.3g}>"
        )


def evaluate(
    estimator: BayesClassifier,
    X: Any,
    y: Any,
    loss: Any = None,
    *,
    rule: str = "risk",
    folds: int | None = None,
    test: tuple[Any, Any] | None = None,
    time: str | None = None,
) -> Evaluation:
    """Cross-validate a classifier's decisions, as `minrisk evaluate` does. It is not changed.

    `y` may name a column of X, and `loss` stands in for the classifier's own. In place of five
    `folds`, give a `test` set as `(X, y)`, or the column whose `time` orders the rows, to learn
    from the earliest three quarters.

    >>> X, y = [[n % 7] for n in range(70)], [n % 7 > 2 for n in range(70)]
    >>> evaluate(BayesClassifier("naive"), X, y).to_dict()["rows"]
    70
    """
    if not isinstance(estimator, BayesClassifier):
        raise MinriskError(f"evaluate takes a BayesClassifier, not {type(estimator).__name__}.")
    if test is not None and not (isinstance(test, tuple) and len(test) == 2):
        raise MinriskError("Give the test set as a pair: test=(X_test, y_test).")
    if is_dask_dataframe(X) or (test is not None and is_dask_dataframe(test[0])):
        raise MinriskError("evaluate works on one machine. Give a Polars LazyFrame, or a sample.")
    dataset = checked_dataset(X, y)
    return Evaluation(
        workflow.evaluate(
            dataset,
            estimator.model,
            checked_kinds(estimator.kinds, X, dataset),
            as_loss(estimator.loss if loss is None else loss),
            estimator.priors,
            rule=rule,
            folds=folds,
            test=None if test is None else checked_dataset(*test),
            time=time,
        )
    )
