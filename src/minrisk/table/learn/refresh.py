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
    if not _is_due(earlier, model, length, settings):
        return model
    if model.bags:
        parts = zip(earlier.bags, model.bags, bags.datasets(earlier, dataset, counts), strict=True)
        return model.with_bags(
            [refresh(a, b, own, ClassCounts.of(own, model.classes), hyper) for a, b, own in parts]
        )
    rows = NewRows.draw(earlier, model, dataset, counts, settings.scores // classes)
    challenger, challenged = restack(rows, length < settings.large_rows, settings)

    # The more the new rows outnumber the old, the less it matters what the old model makes of them.
    is_large, old = length >= settings.large_rows, max(earlier.totals.sum(), model.survey.rows)
    trust = challenger.trust if rows.are_few and not is_large else rows.trust()
    doubt = (trust - 1) / max(rows.totals.sum() / old, 1)
    if doubt > settings.slack:  # they seem to have been counted before, as in overlapping exports
        lead = settings.sure_lead if challenger.is_ahead else 0.0
        return _with_challenger(model, replace(challenger, lead=min(challenger.lead, lead)))
    is_changed = doubt < -settings.slack
    is_large &= model.forgetful or not (is_changed or _mix_gain(rows) > settings.much_better)
    is_worth_it = challenger.saving >= settings.much_better or (model.forgetful and is_changed)
    is_sure = (
        challenger.lead > settings.sure_lead and np.count_nonzero(challenger.counts.totals) > 1
    )
    is_ahead = (is_sure and (is_large or is_worth_it)) or (
        challenger.is_ahead and challenger.lead > 0
    )

    is_taken, grown = is_ahead and (model.forgetful or is_large), None
    if is_taken:
        model = challenged if model.forgetful else replace(challenged, totals=model.totals)
    else:
        model = with_weights(model, challenger.planned, challenger.intercepts)
    if is_large and model.kind == "auto" and classes <= hyper.boosting.max_classes:
        if length > settings.scores // classes:
            size = rows_that_fit(rows.sample, hyper.sampling.max_bytes)
            rows = NewRows.draw(earlier, rows.model, dataset, counts, size)
        grown = with_further_trees(model, rows, hyper, dataset.progress)
    model, challenger = grown or model, replace(challenger, is_ahead=bool(is_ahead))
    if grown or (is_taken and not model.forgetful):  # these weights are the plan's from now on
        challenger = new_challenger(model, settings)
    if grown or is_taken:
        challenger = replace(challenger, learned=challenger.learned + length)
    return _with_challenger(model, challenger)


def were_counted(earlier: Model, dataset: Dataset, counts: ClassCounts) -> bool:
    """Whether a model knows these rows far better than it would know new ones."""
    if earlier.kind not in STACKED_MODELS or not earlier.totals.any():
        return False
    settings = DEFAULTS.updating
    rows = NewRows.draw(earlier, earlier, dataset, counts, settings.scores // len(earlier.classes))
    return rows.trust() > 1 + settings.slack


def _is_due(earlier: Model, model: Model, length: int, settings: Updating) -> bool:
    """Whether to judge the rows. A new shard has no older ones for them to differ from."""
    if model.kind not in STACKED_MODELS or not (model.weighted_terms and earlier.totals.any()):
        return False
    is_new = bool((model.totals > earlier.totals).any())
    return is_new and (model.forgetful or is_drawn(earlier, length / settings.stride))


def _mix_gain(rows: NewRows) -> float:
    """The share of the log loss that the rows' own class mix would save, with no evidence."""
    present = rows.totals > 0
    mix, shares = rows.totals[present] / rows.totals.sum(), rows.model.shares[present]
    return float(1 - (mix @ np.log(mix)) / (mix @ np.log(shares)))


def _with_challenger(model: Model, challenger: Challenger) -> Model:
    terms = (term for term in model.terms if not isinstance(term, Challenger))
    return replace(model, terms=(*terms, challenger))
