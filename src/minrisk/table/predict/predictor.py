"""The three stages in a row: cells to features, features to probabilities, and those to actions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.decision import posterior
from minrisk.decision.policy import Choices, Policy
from minrisk.decision.prices import still_valid
from minrisk.errors import MinriskError, warn
from minrisk.table.data.blocks import Block, Records
from minrisk.table.features.encoder import Encoder, InvalidCells
from minrisk.table.features.rows import Features
from minrisk.table.model.model import AMOUNT, Model
from minrisk.table.predict.costs import CostReader
from minrisk.table.settings import DEFAULT_DECISION, DecideSettings, check_for_classes


@dataclass(frozen=True, eq=False)
class BaseDecisions:
    """What each stage made of some rows."""

    block: Block | Records
    rows: Features
    invalid: InvalidCells
    skipped: Ints  # the rows that lack an amount, and whose choices mean nothing


@dataclass(frozen=True, eq=False)
class Decisions(BaseDecisions):
    log_likelihoods: Floats  # [row, class]
    choices: Choices


class BasePredictor:
    """An encoder and a model, made ready for the blocks of one table."""

    def __init__(
        self, model: Model, columns: Sequence[str], named: bool, settings: DecideSettings
    ) -> None:
        self.encoder, self.model = Encoder(model.schema, columns, named), model
        self.columns, self.named, self.settings = columns, named, settings
        self.priors = model.prior(settings.priors)
        self.has_given_priors = settings.priors is not None or model.priors is not None


class Predictor(BasePredictor):
    """An encoder, a model and a policy, made ready for the blocks of one table."""

    def __init__(
        self,
        model: Model,
        columns: Sequence[str],
        named: bool = True,
        settings: DecideSettings = DEFAULT_DECISION,
    ) -> None:
        if model.kind == AMOUNT:
            raise MinriskError("This needs a model of classes, and the model is of an amount.")
        check_for_classes(settings)
        if settings.interval:
            model.require_bags()
        super().__init__(model, columns, named, settings)
        loss = model.loss if settings.loss is None else settings.loss
        prices = still_valid(model.prices, model.loss, loss)
        self.policy = Policy(
            loss, model.classes, settings.rule, prices, settings.limits, settings.budget, model.arms
        )
        self.amounts = CostReader(self.policy.costs, columns, self.encoder.names, settings.on_error)
        if self.has_given_priors and any(
            each.mix != (*self.priors,) for each in self.policy.prices
        ):
            warn("The model's limits were priced for other priors, and may not hold under these.")

    def decide(self, block: Block | Records) -> Decisions:
        """Each row on its own. Limits on a batch are for the caller to apply, by the `policy`."""
        rows, invalid = self.encoder.encode(block)
        likelihoods = possible = self.model.log_likelihoods(rows)
        if self.policy.rule == "ml":  # a class with no rows has no likelihood to be the largest
            possible = np.where(self.model.totals > 0, likelihoods, -np.inf)
        amounts, skipped = self.amounts.read(block, self.encoder.numbers)
        if effects := self.model.effects:
            probabilities = posterior(effects.scores(rows, likelihoods), 1.0)
        else:
            probabilities = posterior(likelihoods, self.priors)
        choices = self.policy.choose(probabilities, amounts, possible)
        return Decisions(block, rows, invalid, skipped, likelihoods, choices)
