"""Deciding rows that come as mappings, one or a few at a time, as a service gets them."""

import pickle
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from minrisk.decision import as_loss
from minrisk.errors import MinriskError
from minrisk.table.data.blocks import Records
from minrisk.table.decide.annotate import AmountAnnotator, Annotator
from minrisk.table.explain.explanations import BaseExplanation
from minrisk.table.explain.reasons import reasoning_for
from minrisk.table.features.schema import PRESENCE
from minrisk.table.model.model import AMOUNT, Model
from minrisk.table.predict.amounts import AmountPredictor
from minrisk.table.predict.predictor import Predictor
from minrisk.table.settings import DecideSettings, is_estimate

Row = Mapping[str, Any]
ModelAnnotator = Annotator | AmountAnnotator

_MOST_PREPARED = 32  # a service has a few kinds of request, and odd ones must not fill the memory


def predictor_of(
    model: Model, columns: Sequence[str], named: bool, settings: DecideSettings
) -> Predictor | AmountPredictor:
    """The predictor that suits the model."""
    kind = AmountPredictor if model.kind == AMOUNT else Predictor
    return kind(model, columns, named, settings)


def settings_of(options: Mapping[str, Any]) -> DecideSettings:
    """The settings that an estimator's `decide` was given, where a loss may be bare costs."""
    loss = {"loss": as_loss(options["loss"])} if "loss" in options else {}
    return DecideSettings(**{**options, **loss})


def annotator_for(predictor: Predictor | AmountPredictor) -> ModelAnnotator:
    return Annotator(predictor) if isinstance(predictor, Predictor) else AmountAnnotator(predictor)


class RecordDecider:
    """Keeps what it prepared for each kind of request, since that takes longer than a row does."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._prepared: dict[tuple[Sequence[str], str], ModelAnnotator] = {}
        self._by_options: dict[tuple[Sequence[Any], bytes], ModelAnnotator] = {}

    def __reduce__(self) -> tuple[type, tuple[Model]]:
        return RecordDecider, (self.model,)

    def annotator(self, columns: Sequence[str], settings: DecideSettings) -> ModelAnnotator:
        """One for rows that have these columns."""
        if is_estimate(self.model.priors if settings.priors is None else settings.priors):
            raise MinriskError("One row does not show the class mix. Give priors as numbers.")
        if settings.priors is not None:  # as a list, whose `repr` is whole
            settings = replace(settings, priors=self.model.prior(settings.priors).tolist())
        key = tuple(columns), repr(settings)
        if (annotator := self._prepared.get(key)) is None:
            self._check(settings)
            if len(self._prepared) >= _MOST_PREPARED:
                self._prepared.clear()
            annotator = annotator_for(predictor_of(self.model, key[0], True, settings))
            self._prepared[key] = annotator
        return annotator

    def _check(self, settings: DecideSettings) -> None:
        if PRESENCE in self.model.schema.used.values():
            raise MinriskError("This model learned from a sparse matrix, which such rows are not.")
        if settings.budget is not None:
            raise MinriskError(
                "One row cannot keep a budget. Give the classifier budget_per_row before its "
                "fit, so that single rows keep that on average."
            )
        if settings.limits:
            raise MinriskError(
                "One row cannot keep a limit. Give the limits to the classifier before its "
                "fit, so that single rows keep them on average."
            )

    def decide(self, row: Mapping[Any, Any], options: dict[str, Any]) -> dict[str, Any]:
        """The columns that `decide` adds, as plain values.

        The `options` are as for `settings_of`, and have the same names in every call.
        """
        try:  # settings take longer to make than a row does, and a pickle tells all options apart
            key = tuple(row), pickle.dumps((*options.values(),))
        except (pickle.PicklingError, TypeError, AttributeError):
            key = None
        if key is None or (annotator := self._by_options.get(key)) is None:
            columns = tuple(map(str, row))
            annotator = self.annotator(columns, settings_of(options))
            if columns != tuple(row):
                row = dict(zip(columns, row.values(), strict=True))
            elif key is not None:
                if len(self._by_options) >= _MOST_PREPARED:
                    self._by_options.clear()
                self._by_options[key] = annotator
        if (answer := annotator.ordinary(row)) is None:
            (answer,), drift = annotator.records([row])
            annotator.warn(drift)
        return answer

    def explain(self, row: Row, settings: DecideSettings) -> BaseExplanation:
        predictor = self.annotator(tuple(row), settings).predictor
        reasoning = reasoning_for(predictor, predictor.decide(Records([row])))
        return next(reasoning.explanations())
