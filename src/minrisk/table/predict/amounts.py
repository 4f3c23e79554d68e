"""The three stages for an amount: cells to features, to a forecast, and to a decision."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from minrisk.arrays import Ints
from minrisk.decision.newsvendor import Orders, RowCosts, choose
from minrisk.decision.unit_costs import UnitCosts
from minrisk.errors import MinriskError, figure, quoted
from minrisk.table.data.blocks import Block, Records, as_batch
from minrisk.table.model.forecast import Forecast
from minrisk.table.model.model import Model
from minrisk.table.predict.costs import CostReader, Numbers
from minrisk.table.predict.predictor import BaseDecisions, BasePredictor
from minrisk.table.settings import DEFAULT_DECISION, DecideSettings, check_for_amount


@dataclass(frozen=True, eq=False)
class AmountDecisions(BaseDecisions):
    forecast: Forecast
    costs: RowCosts
    orders: Orders


class AmountPredictor(BasePredictor):
    """An encoder, an amount's model and its costs, made ready for the blocks of one table."""

    def __init__(
        self,
        model: Model,
        columns: Sequence[str],
        named: bool = True,
        settings: DecideSettings = DEFAULT_DECISION,
    ) -> None:
        check_for_amount(settings)
        super().__init__(model, columns, named, settings)
        self.costs = settings.unit_costs.over_defaults(model.unit_costs)
        self._amounts = CostReader(self.costs, columns, self.encoder.names, settings.on_error)

    def decide(self, block: Block | Records) -> AmountDecisions:
        rows, invalid = self.encoder.encode(block)
        costs, skipped = row_costs(self.costs, self._amounts, block, self.encoder.numbers)
        forecast = self.model.amount.forecast(rows)
        orders = choose(forecast, costs)
        return AmountDecisions(block, rows, invalid, skipped, forecast, costs, orders)


def row_costs(
    costs: UnitCosts, amounts: CostReader, block: Block | Records, numbers: Numbers
) -> tuple[RowCosts, Ints]:
    """Each row's costs, and the rows that are skipped for lack of them."""
    values, skipped = amounts.read(block, numbers)
    found = RowCosts.of(costs, values, len(block))
    if found.over is None or not len(gaining := np.flatnonzero(found.over < 0)):
        return found, skipped
    if amounts.skips:
        return found._replace(over=abs(found.over)), np.union1d(skipped, gaining)
    raise MinriskError(
        f"In {as_batch(block, amounts.columns).where(gaining[0])}, the cost of a unit too many, "
        f"{quoted(costs.over)}, is {figure(found.over[gaining[0]])}, so no amount would be too "
        "much. Mend the row, or have `decide` skip such rows (--on-error skip; on_error)."
    )
