"""Groups' rates drawn towards each other, and ranked."""

from typing import Any

from numpy.typing import ArrayLike

from minrisk.rates.counts import Counts, as_counts
from minrisk.rates.estimate import rate
from minrisk.rates.pooling import Pooling
from minrisk.result import Result
from minrisk.summary import Chart, Summary


class Shrinkage(Pooling, Result):
    """What `shrink` found. It shows as `rate(counts, shrink=True)` does.

    Attributes
    ----------
    prior, posterior : Beta, Gamma or Dirichlet
        How the rates vary from group to group, and each group's rate were that prior certain.
    mean, rank : array
        Each group's shrunk rate or mean rating, and its place from 1. Ties share a place.
    pooled : bool
        Whether the groups differ no more than chance would make them. The prior and every group's
        posterior are then what all the counts together say of the one rate.
    """

    def to_dict(self) -> dict[str, Any]:
        """The figures, as `minrisk rate --shrink --json` prints them."""
        return rate(self._counts, shrink=True).to_dict()

    def summary(self) -> Summary:
        """The learned prior, and a row for each group."""
        return rate(self._counts, shrink=True).summary()

    def charts(self) -> list[Chart]:
        """The groups' raw rates against their estimates."""
        return rate(self._counts, shrink=True).charts()


def shrink(
    counts: Counts | None = None,
    *,
    successes: ArrayLike | None = None,
    trials: ArrayLike | None = None,
    events: ArrayLike | None = None,
    exposure: ArrayLike | None = None,
    rating_counts: ArrayLike | None = None,
    grades: ArrayLike | None = None,
) -> Shrinkage:
    """Learn a prior from groups' counts, which are given as to `compare`.

    Each group's rate or mean rating is drawn towards the others', and a small group's the furthest.

    Examples
    --------
    >>> shops = shrink(successes=[1, 30, 90, 12], trials=[1, 100, 120, 80])
    >>> shops.posterior.mean.round(2).tolist(), shops.rank.tolist()
    ([0.57, 0.31, 0.74, 0.16], [2, 3, 1, 4])
    """
    counts = as_counts(
        counts,
        successes=successes,
        trials=trials,
        events=events,
        exposure=exposure,
        rating_counts=rating_counts,
        grades=grades,
    )
    return Shrinkage(counts)
