"""When an update changes a model's weights and trees, which do not add as its counts do."""

from dataclasses import replace

import numpy as np

from minrisk.compiled import one_blas_thread
from minrisk.table.data.dataset import Dataset
from minrisk.table.data.sampling import ClassCounts
from minrisk.table.learn import bags
from minrisk.table.learn.further_trees import with_further_trees
from minrisk.table.learn.new_rows import NewRows, is_drawn
from minrisk.table.learn.planning_sample import rows_that_fit
from minrisk.table.learn.restacking import new_challenger, restack, with_weights
from minrisk.table.model.hyperparameters import DEFAULTS, Hyperparameters, Updating
from minrisk.table.model.model import STACKED_MODELS, Model
from minrisk.table.model.terms.challenger import Challenger

_OTHER_MIX = 0.01  # of the labels' entropy: a share of 50% moving to 56%, or of 10% to 13%


@one_blas_thread
def refresh(
    earlier: Model,
    model: Model,
    dataset: Dataset,
    counts: ClassCounts,
    hyper: Hyperparameters = DEFAULTS,
) -> Model:
    """The model, with the weights and trees that the rows counted since `earlier` call for."""
    settings, classes, length = hyper.updating, len(model.classes), int(counts.rows.sum())
    has_rows = (model.totals > earlier.totals).any()
    if not (_is_stacked(earlier) and has_rows and classes <= settings.max_classes):
        return model
    if _lacks_a_class(earlier, counts, settings):
        return model
    if model.bags:
        parts = zip(earlier.bags, model.bags, bags.datasets(earlier, dataset, counts), strict=True)
        return model.with_bags(
            [refresh(a, b, own, ClassCounts.of(own, model.classes), hyper) for a, b, own in parts]
        )
    if not (model.forgetful or is_drawn(earlier, length / settings.stride)):  # it would only warn
        return model
    rows = NewRows.draw(earlier, model, dataset, counts, settings.scores // classes)
    is_large, is_new = _standing(rows, length, settings)
    leeway = model.totals.sum() / earlier.totals.sum() if is_new else 1
    challenger, challenged = restack(rows, leeway, settings)
    is_ahead = _is_ahead(challenger, model.forgetful, is_large, settings)
    is_taken, grown = is_ahead and (model.forgetful or is_large), None
    if is_taken:
        model = challenged if model.forgetful else replace(challenged, totals=model.totals)
    else:
        model = with_weights(model, challenger.planned, challenger.intercepts)
    if is_large and is_new and model.kind == "auto" and classes <= hyper.boosting.max_classes:
        if length > settings.scores // classes:
            size = rows_that_fit(rows.sample, hyper.sampling.max_bytes)
            rows = NewRows.draw(earlier, rows.model, dataset, counts, size)
        grown = with_further_trees(model, rows, hyper, dataset.progress)
    model, challenger = grown or model, replace(challenger, is_ahead=is_ahead)
    if grown or (is_taken and not model.forgetful):  # these weights are the plan's from now on
        challenger = new_challenger(model, settings)
    if grown or is_taken:
        challenger = replace(challenger, learned=challenger.learned + length)
    terms = (term for term in model.terms if not isinstance(term, Challenger))
    return replace(model, terms=(*terms, challenger))


def were_counted(earlier: Model, model: Model, dataset: Dataset, counts: ClassCounts) -> bool:
    """Whether the earlier model knows these rows far better than it would know new ones."""
    if not _is_stacked(earlier):
        return False
    earlier, model = ((each.bags or [each])[0] for each in (earlier, model))
    settings = DEFAULTS.updating
    rows = NewRows.draw(earlier, model, dataset, counts, settings.scores // len(model.classes))
    return rows.trust() > 1 + settings.slack and rows.novelty() < settings.novel


def _is_stacked(model: Model) -> bool:
    """Whether it has weights, and rows for new ones to differ from, which a new shard has not."""
    return model.kind in STACKED_MODELS and bool(model.weighted_terms and model.totals.any())


def _lacks_a_class(earlier: Model, counts: ClassCounts, settings: Updating) -> bool:
    """Whether luck cannot be why a class has no rows, as in a file of confirmed frauds.

    Such rows say nothing of how to tell that class from the others.
    """
    rows, observations = counts.rows.sum(axis=0), earlier.totals / earlier.unit_weights
    expected = rows.sum() * observations[rows == 0] / observations.sum()
    return bool((expected > settings.sure_lead).any())


def _is_ahead(challenger: Challenger, forgets: bool, is_large: bool, settings: Updating) -> bool:
    """It takes less proof to refine the weights on rows like the old than to declare a change."""
    if np.count_nonzero(challenger.counts.totals) < 2:
        return False
    if challenger.is_ahead or (is_large and not forgets):
        return challenger.lead > 0
    matters = forgets or challenger.saving >= settings.much_better
    return matters and challenger.lead > settings.sure_lead


def _standing(rows: NewRows, length: int, settings: Updating) -> tuple[bool, bool]:
    """Whether the rows can speak for all that the model is to hold, and whether they are new.

    The more they outnumber the old, the less it matters what the old model makes of them.
    """
    if length < settings.large_rows:
        return False, False
    earlier, new = rows.earlier, rows.totals
    shaped = earlier.survey.rows + earlier.learned * earlier.unit_weights.min()  # trees never fade
    times = float(new.sum() / max(earlier.totals.sum(), shaped))
    excess = (rows.trust() - 1) / max(times, 1)
    are_alike = excess >= -settings.slack and _is_same_mix(rows, length, times, settings)
    are_new = excess <= settings.slack or times >= settings.mostly_new
    return are_alike or earlier.forgetful, are_new or rows.novelty() >= settings.novel


def _is_same_mix(rows: NewRows, length: int, times: float, settings: Updating) -> bool:
    """Whether the class mix is near the whole model's, and not surely another than the old rows'.

    Weights from one region's rows would be biased for the rest, unless those are few beside them.
    """
    earlier, present = rows.earlier, rows.totals > 0
    mix, old = rows.totals[present] / rows.totals.sum(), earlier.shares[present]
    entropy, before = -mix @ np.log(mix), (earlier.totals / earlier.unit_weights).sum()
    if entropy < (1 - settings.much_better) * -mix @ np.log(rows.model.shares[present]):
        return False
    divergence = mix @ np.log(mix / np.where(old > 0, old, mix))
    is_sure = divergence * length * before / (length + before) > settings.sure_lead
    return bool(times >= settings.mostly_new or not is_sure or divergence < _OTHER_MIX * entropy)
