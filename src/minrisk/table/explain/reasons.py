"""The reasons that `decide` adds: how many, towards which class, and in whose words."""

import os
from collections.abc import Mapping
from typing import Any, cast

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.decision.labels import find
from minrisk.decision.verdicts import NO_VERDICT, verdicts_of
from minrisk.errors import MinriskError, hint, listed, quoted, warn
from minrisk.files import match_columns
from minrisk.files.bins import parse_bin
from minrisk.files.reason_codes import Wordings, read_reason_codes
from minrisk.table.data.labels import level_key
from minrisk.table.explain.amounts.explanations import AmountReasoning
from minrisk.table.explain.effects.explanations import EffectReasoning
from minrisk.table.explain.explanations import BaseReasoning, Reasoning
from minrisk.table.features.rows import Features
from minrisk.table.model.axes import Axis, bins_of
from minrisk.table.model.model import AMOUNT, Model
from minrisk.table.predict.predictor import BaseDecisions, BasePredictor, Predictor


def reasoning_for(predictor: Any, decided: Any, towards: Ints | None = None) -> BaseReasoning:
    """The evidence behind the rows that a predictor has decided, of the kind that suits it."""
    if predictor.model.kind == AMOUNT:
        return AmountReasoning(predictor, decided)
    kind = EffectReasoning if predictor.model.effects else Reasoning
    return kind(predictor, decided, towards)


class Reasons:
    """Gives decided rows their strongest reasons."""

    def __init__(self, predictor: BasePredictor) -> None:
        settings = predictor.settings
        self.count, self._predictor, self._towards = settings.reason_count, predictor, None
        if settings.reasons_for is not None:
            assert isinstance(predictor, Predictor)
            costs = predictor.policy.costs
            choices, kind = costs.classes, "a class"
            if costs.has_arms:
                choices, kind = costs.actions, "one of the treatment's actions"
            elif costs.is_named:
                choices, kind = [*costs.classes, *costs.actions], "a class or an action"
            problem = f"Reasons are asked for {{}}, which is not {kind}."
            self._towards = find(settings.reasons_for, choices, problem)
        codes = settings.reason_codes
        self._codes = None if codes is None else _Codes(predictor.model, codes)

    def __call__(self, decided: BaseDecisions) -> list[list[str | None]]:
        """[rank, row]: what speaks most for the class, and None where nothing more does."""
        if not self.count:
            return []
        towards = None if self._towards is None else _aims(self._predictor, decided, self._towards)
        reasoning = reasoning_for(self._predictor, decided, towards)
        if self._codes is None:
            support, texts = reasoning.evidence[:, :-1], reasoning.texts  # without the baseline
        else:
            support, texts = self._coded(reasoning, self._codes, decided.rows)
        support = reasoning.support(support)
        if towards is not None:
            support = np.where((towards == NO_VERDICT)[:, None], 0, support)
        ranked = _strongest(support, self.count)
        found, given = np.full(ranked.shape, None), ranked >= 0
        found[given] = texts(given.nonzero()[1], ranked[given])
        return cast(list[list[str | None]], found.tolist())

    def _coded(self, reasoning: BaseReasoning, codes: "_Codes", rows: Features) -> tuple[Any, Any]:
        """Columns with one wording are one reason. An interaction's columns share it equally."""
        each, support = np.arange(len(rows)), np.zeros((len(rows), len(codes.texts)))
        for columns, evidence in zip(reasoning.parts, reasoning.evidence.T, strict=True):
            for column in columns:
                support[each, codes.of(column, rows)] += evidence / len(columns)

        def texts(some: Ints, parts: Ints) -> list[str]:
            worded = [codes.texts[part] for part in parts.tolist()]
            if self._towards is not None:
                return worded
            # Each row leans its own way, which a wording alone would not tell.
            leans = reasoning.leans(some, support[some, parts])
            return [f"{text}: {lean}" for text, lean in zip(worded, leans, strict=True)]

        return support, texts


def _strongest(support: Floats, count: int) -> Ints:
    """[rank, row]: the places of the highest of `support[row, part]`, or -1 if not above 0."""
    left, each = np.zeros((len(support), 1 + support.shape[1])), np.arange(len(support))
    left[:, 1:] = support
    ranked = np.empty((count, len(support)), np.intp)
    for places in ranked:
        left[each, left.argmax(axis=1, out=places)] = 0
    return ranked - 1


def _aims(predictor: Any, decided: Any, asked: int) -> Ints:
    """Each row's class or arm. A named action, listed after the classes, stands for its verdict."""
    costs, aims = predictor.policy.costs, np.full(len(decided.rows), asked)
    if costs.has_arms or asked < len(costs.classes):
        return aims
    return verdicts_of(costs, aims - len(costs.classes), decided.choices.amounts)


class _Codes:
    """The distinct wordings, as `texts`, and which of them each row has for each column."""

    def __init__(self, model: Model, codes: Any) -> None:
        found = wordings(model, codes)
        self.texts = list(dict.fromkeys(text for own in found.values() for text in own.values()))
        numbers = {text: i for i, text in enumerate(self.texts)}
        self._usual = {column: numbers[own[None]] for column, own in found.items()}
        self._by_bin: dict[str, tuple[Axis, Ints]] = {}
        for column, own in found.items():
            if len(own) > 1:
                axis, texts = _by_place(model, column, own)
                self._by_bin[column] = axis, np.array([numbers[text] for text in texts])

    def of(self, column: str, rows: Features) -> Ints | int:
        if column not in self._by_bin:
            return self._usual[column]
        axis, by_place = self._by_bin[column]
        return by_place[bins_of(rows, axis)]


def _by_place(model: Model, column: str, own: Mapping[str | None, str]) -> tuple[Axis, list[str]]:
    """The axis that places a scorecard's rows by a column, and the wording for each place."""
    terms = [term for term in model.characteristics if term.columns(model.schema) == (column,)]
    if not terms:
        raise MinriskError(
            f"The reason codes go by the bins of {quoted(column)}, but a model of the kind "
            f"{quoted(model.kind)} has none. Only a scorecard has."
        )
    texts: dict[int, str] = {}
    for name in filter(None, own):
        held = parse_bin(name, of_numbers=model.schema.used[column] == "number")
        if held and held.levels:
            held = held._replace(levels=tuple(map(level_key, held.levels)))
        if not (places := held and terms[0].places_in(held)):
            raise MinriskError(
                f"The reason codes name {quoted(name)}, which is no bin of {quoted(column)}. "
                + hint(name, [each.name for each in terms[0].bins])
            )
        if any(texts.setdefault(place, own[name]) != own[name] for place in places):
            raise MinriskError(f"Two reason codes for {quoted(column)} overlap in {quoted(name)}.")
    axis, _ = terms[0].lookup
    return axis, [texts.get(place, own[None]) for place in range(len(axis))]


def wordings(model: Model, codes: Mapping[str, Any] | str | os.PathLike[str]) -> Wordings:
    """The wordings of each column that the model uses. One without a code goes by its name."""
    known = [column.name for column in model.schema.columns]
    if isinstance(codes, str | os.PathLike):
        codes = read_reason_codes(codes, known)
    if not isinstance(codes, Mapping):
        raise MinriskError("Give reason codes as a wording for each column, or as a file of them.")
    given: Wordings = {}
    for name, own in codes.items():
        by_bin = own.items() if isinstance(own, Mapping) else [(None, own)]
        given[str(name)] = {None if held is None else str(held): str(text) for held, text in by_bin}
    names = match_columns(known, given)
    for name in given.keys() - names.values():
        raise MinriskError(
            f"The reason codes name {quoted(name)}, which is not a column of the model. "
            + hint(name, known)
        )
    if bare := [name for name in model.schema.used if name not in names]:
        warn(f"The reason codes leave out {listed(bare)}, whose names will stand as reasons.")
    found = {name: {None: name} | given.get(names.get(name, ""), {}) for name in model.schema.used}
    for column, own in found.items():
        if len(own) > 1:  # a server should refuse a wrong bin when it starts
            _by_place(model, column, own)
    return found
