"""What `minrisk show` says of an amount's model."""

from typing import Any

from minrisk.errors import counted, figure
from minrisk.result import Result
from minrisk.summary import Summary
from minrisk.table.explain.describe import describe
from minrisk.table.explain.overview import columns_table
from minrisk.table.model.model import Model

_FOR_CLASSES = ("classes", "costs", "prices", "interactions")


class AmountOverview(Result):
    """The model's amounts, its costs, and its columns in order of influence."""

    def __init__(self, model: Model) -> None:
        self._model, term, shared = model, model.amount, describe(model)
        counts, rows = term.counts, shared["rows"]
        seen = [*counts.extent, *([] if term.atom is None else [term.atom])]
        influence = dict(zip(model.schema.used, model.survey.influence, strict=True))
        self._figures: dict[str, Any] = {
            key: each for key, each in shared.items() if key not in _FOR_CLASSES
        } | {
            "mean": float(counts.amounts[0] * model.unit_weights[0] / rows) if rows else None,
            "lowest": min(seen, default=None),
            "highest": max(seen, default=None),
            "whole": term.shape.is_whole,
            "atom": term.atom,
            **vars(model.unit_costs),
            "columns": [
                each | {"influence": term.deviation * influence.get(each["name"], 0)}
                for each in shared["columns"]
            ],
        }

    def to_dict(self) -> dict[str, Any]:
        return self._figures

    def summary(self) -> Summary:
        model, figures = self._model, self._figures
        of = model.target or "an amount"
        lines = [f"A model of {of}, from {counted(figures['rows'], 'row')}."]
        if figures["rows"]:
            low, high = figure(figures["lowest"], 6), figure(figures["highest"], 6)
            whole = "whole, " if figures["whole"] else ""
            mean = figure(figures["mean"])
            lines.append(f"The amounts were {whole}from {low} to {high}, with a mean of {mean}.")
        if (atom := figures["atom"]) is not None:
            lines.append(f"Many were {figure(atom, 6)}, so each row has its own chance of that.")
        if model.decay or model.forgetful:
            lines.append(f"{model.decay or 'Older rows have been faded'}.")
        note = "Influence is how far a column moves a typical row's mean, in the amount's units."
        return Summary(
            [*lines, str(model.unit_costs)],
            columns_table(figures["columns"], figure, note),
            title=f"The model of {of}",
            warnings=figures["warnings"],
        )
