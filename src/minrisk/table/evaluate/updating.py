"""An update, and what decisions on its rows show: their bias, and the prices of any caps."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from minrisk.arrays import ratio
from minrisk.decision import Costs, posterior
from minrisk.decision.prices import LAPSED, Price, goals_listed
from minrisk.decision.pricing import Goals
from minrisk.errors import MinriskError, Notice, quoted, warn
from minrisk.table.data.dataset import Dataset
from minrisk.table.data.labels import Label
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.evaluate.pricing import find_prices
from minrisk.table.explain.describe import cautions
from minrisk.table.learn.fit import count
from minrisk.table.learn.observations import Observations
from minrisk.table.learn.refresh import refresh, were_counted
from minrisk.table.learn.selective_labels import selective_labels_warning
from minrisk.table.learn.survey import SURVEY_ROWS
from minrisk.table.learn.train import decided_columns
from minrisk.table.learn.update import Update, add_rows
from minrisk.table.model.model import AMOUNT, Model
from minrisk.table.monitor.outcomes import Recorded
from minrisk.table.predict.predictor import Predictor
from minrisk.table.settings import DecideSettings

_FEWEST_ROWS = 100  # fewer may all get one action by chance, and a small update should stay quick
_SAMPLED_ROWS = 2_000  # they place a share to about a point
_SAME_MIX = 0.1  # a class's share that moves by less of itself moves a limit's as little
_MOVED = "The limits on {} were priced for another class mix or model, and may not hold. Fit again."
_NEARLY_ALL = 0.98
_STANDARD_ERRORS = 4
_FEWEST_ERRORS = 10  # that a cap allows among the new rows; with fewer, its price would jump about


def update(model: Model, dataset: Dataset, classes: Sequence[Label] = ()) -> Model:
    """The model with a table's rows added. Its caps are priced again, or no longer claimed.

    Its limits are priced again with them, or where the class mix or the weights have moved.
    """
    done = add_rows(model, dataset, classes)
    if bias := _selection_warning(done):
        warn(bias)
    if model.kind == AMOUNT and model.totals.any():  # a shard's cautions come with its fit
        for caution in sorted(set(cautions(done.model)) - set(cautions(model))):
            warn(caution)
    caps = [price for price in model.prices if price.on_errors]
    if not (caps or any(_has_moved(price.mix, done) for price in model.prices)):
        return done.model
    try:
        prices = _new_prices(done, bool(bias))
    except MinriskError as reason:
        stale = (
            LAPSED.format(goals_listed(caps)) if caps else _MOVED.format(goals_listed(model.prices))
        )
        warn(f"{stale} {reason}")
        return done.model
    for price in prices:
        warn(price.wording(Costs(model.loss, done.model.classes)), Notice)
    return replace(done.model, prices=prices)


def _has_moved(mix: Sequence[float], done: Update) -> bool:
    now = done.model.prior()
    return done.is_relearned or len(mix) != len(now) or not np.allclose(now, mix, _SAME_MIX, 0)


def _new_prices(done: Update, is_biased: bool) -> tuple[Price, ...]:
    """All the model's prices, found on the new rows. A fold needs only an update, and no fit."""
    earlier, model, dataset, counts, _ = done
    caps = [price for price in model.prices if price.on_errors]
    if is_biased:
        raise MinriskError("Rows of one action cannot give a price.")
    if any(cap.grouped for cap in caps):
        raise MinriskError("An update cannot hold whole groups out to price it.")
    rows: dict[object, int] = dict(zip(counts.classes, counts.rows.sum(axis=0), strict=True))
    for cap in caps:
        needed = math.ceil(_FEWEST_ERRORS / cap.share)
        if rows[cap.label] < needed:
            raise MinriskError(
                f"An update needs {needed:,} rows of {quoted(cap.label)} to price it."
            )
    if counts.rows.sum() < _SAMPLED_ROWS and len(caps) < len(model.prices):
        raise MinriskError(f"An update needs {_SAMPLED_ROWS:,} rows to price a limit.")
    if caps and were_counted(earlier, model, dataset, counts):
        raise MinriskError("The model seems to have counted these rows before.")
    goals = Goals(
        Costs(model.loss, model.classes),
        {price.label: price.share for price in model.prices if price.on_action},
        {cap.label: cap.share for cap in caps},
        next((price.share for price in model.prices if price.on_spend), None),
    )

    def refit(rows: Dataset, counts: ClassCounts) -> Model:
        statistics = earlier.statistics + count(earlier, rows, counts).statistics
        fold = earlier.with_statistics(statistics)
        if model.learned > earlier.learned:  # its weights and trees must not know the fold either
            fold = refresh(earlier, fold, rows, counts)
        return replace(fold, totals=model.totals)

    ignored = {column.name for column in model.schema.columns if column.kind == "ignore"}
    kinds = dict.fromkeys(ignored.intersection(dataset.columns))
    observations = Observations.of(dataset, counts, kinds)
    return find_prices(model, goals, dataset, counts, observations, refit)


def _selection_warning(done: Update) -> str | None:
    """A warning, if the new rows all got one action, and lack the cases that would get others."""
    model, _, dataset, counts, _ = done
    rows = counts.rows.sum(axis=0)
    if rows.sum() < _FEWEST_ROWS or np.count_nonzero(model.totals) < 2:
        return None
    block, labels, weights = counts.draw(dataset, _SAMPLED_ROWS)
    try:
        predictor = Predictor(
            model, dataset.columns, dataset.named, DecideSettings(on_error="skip")
        )
    except MinriskError:  # its costs need a column or a class that learning does not
        return None
    decided, actions = predictor.decide(block), predictor.policy.costs.actions
    chosen = decided.choices.chosen
    if decided_columns(dataset.columns, model.classes):
        recorded = Recorded.among(dataset.columns, predictor, block)
        chosen = recorded.choices(block, decided, predictor.policy).chosen if recorded else chosen
    weights = weights * rows[labels] / np.bincount(labels)[labels]  # a rare class is oversampled
    known = np.bincount(chosen[chosen >= 0], weights[chosen >= 0], len(actions))
    if known.max() <= _NEARLY_ALL * known.sum():
        return None
    # A model may rightly give nearly all rows one action. It then expects its usual class mix.
    chances, shares = posterior(decided.log_likelihoods, model.shares), weights / weights.sum()
    shift = shares @ chances - model.shares - model.survey.bias
    doubt = (shares @ shares + 1 / SURVEY_ROWS) * chances.var(axis=0).round(12)
    is_slight = (abs(shift) <= _SAME_MIX * model.shares).all()  # as new weights may leave
    if is_slight or ratio(shift**2, doubt).max() < _STANDARD_ERRORS**2:
        return None
    even = np.full((2, len(actions)), float(len(labels)))
    return selective_labels_warning(even, len(labels) * known / known.sum(), actions)
