"""What an audit returns."""

import os
from copy import deepcopy
from typing import Any

from minrisk.plain import plain
from minrisk.table.monitor.wording import sentences


class Audit:
    """What has changed since a model's fit and, with outcomes, what its decisions have cost.

    `moved` names the columns that have drifted, the farthest first. `alarms` has a sentence for
    each of them, for any that moved only in the latest period, for a new class mix, and for a cost
    above the stated one; it is empty if all is well. `cost` is per row with an outcome, or None if
    no row has one. `stated_cost` is what the model expected of the same rows, or else of all.
    """

    def __init__(self, figures: dict[str, Any]) -> None:
        self._figures: dict[str, Any] = {key: plain(each) for key, each in figures.items()}
        self.moved: list[str] = figures["moved"]
        self.alarms: list[str] = figures["alarms"]
        self.cost: float | None = self._figures["cost"]
        self.stated_cost: float | None = self._figures["stated_cost"]

    def to_dict(self) -> dict[str, Any]:
        """All the figures, as `minrisk audit --json` prints them."""
        return deepcopy(self._figures)

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Write an HTML page with charts, which works offline."""
        from minrisk.report.audit import audit_page
        from minrisk.report.page import save_page

        save_page(path, audit_page(self.to_dict()))

    def __repr__(self) -> str:
        return "\n".join(sentences(self._figures))
