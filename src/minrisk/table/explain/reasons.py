"""The reasons that `decide` adds: how many, towards which class, and in whose words."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from minrisk.decision.labels import find
from minrisk.errors import MinriskError, hint, listed, quoted, warn
from minrisk.files import match_columns
from minrisk.files.reason_codes import read_reason_codes
from minrisk.table.explain.effects import reasoning_for
from minrisk.table.explain.explanations import Reasoning
from minrisk.table.model.model import Model
from minrisk.table.predict.predictor import Decisions, Predictor


class Reasons:
    """Gives decided rows their strongest reasons."""

    def __init__(self, predictor: Predictor) -> None:
        settings = predictor.settings
        self.count, self._predictor, self._towards = settings.reason_count, predictor, None
        if settings.reasons_for is not None:
            model = predictor.model
            kind = "one of the treatment's actions" if model.arms else "a class"
            problem = f"Reasons are asked for {{}}, which is not {kind}."
            self._towards = find(settings.reasons_for, model.arms or model.classes, problem)
        codes = settings.reason_codes
        self._codes = None if codes is None else wordings(predictor.model, codes)

    def __call__(self, decided: Decisions) -> list[list[str | None]]:
        """[rank, row]: what speaks most for the class, and None where nothing more does."""
        if not self.count:
            return []
        reasoning = reasoning_for(self._predictor, decided, self._towards)
        support, text = (
            (reasoning.evidence[:, :-1], reasoning.text)  # without the baseline
            if self._codes is None
            else self._coded(reasoning, self._codes)
        )
        support = np.pad(support, ((0, 0), (0, self.count)))
        return [
            [text(row, part) if support[row, part] > 0 else None for row, part in enumerate(parts)]
            for parts in np.argsort(-support, axis=1, kind="stable")[:, : self.count].T.tolist()
        ]

    def _coded(self, reasoning: Reasoning, codes: Mapping[str, str]) -> tuple[Any, Any]:
        """Columns with one wording are one reason. An interaction's columns share it equally."""
        worded = {wording: i for i, wording in enumerate(dict.fromkeys(codes.values()))}
        support, texts = np.zeros((len(reasoning.evidence), len(worded))), list(worded)
        for columns, evidence in zip(reasoning.parts, reasoning.evidence.T, strict=True):
            for column in columns:
                support[:, worded[codes[column]]] += evidence / len(columns)

        def text(row: int, part: int) -> str:
            if self._towards is not None:
                return texts[part]
            # Each row leans its own way, which a wording alone would not tell.
            return f"{texts[part]}: {reasoning.lean(row, support[row, part])}"

        return support, text


def wordings(model: Model, codes: Mapping[str, str] | str | os.PathLike[str]) -> dict[str, str]:
    """A wording for each column that the model uses. One without a code goes by its name."""
    known = [column.name for column in model.schema.columns]
    if isinstance(codes, str | os.PathLike):
        codes = read_reason_codes(codes, known)
    if not isinstance(codes, Mapping):
        raise MinriskError("Give reason codes as a wording for each column, or as a file of them.")
    given = {str(name): str(wording) for name, wording in codes.items()}
    names = match_columns(known, given)
    for name in given.keys() - names.values():
        raise MinriskError(
            f"The reason codes name {quoted(name)}, which is not a column of the model. "
            + hint(name, known)
        )
    if bare := [name for name in model.schema.used if name not in names]:
        warn(f"The reason codes leave out {listed(bare)}, whose names will stand as reasons.")
    return {name: given[names[name]] if name in names else name for name in model.schema.used}
