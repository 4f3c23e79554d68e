"""The figures of a `PolicyValue` in sentences, tables and charts, for an evaluation or an audit."""

from collections.abc import Iterator, Sequence

import numpy as np

from minrisk.errors import figure, percent
from minrisk.summary import Cell, Chart, Part, Table
from minrisk.table.monitor.effects.value import LOGGED, POLICY
from minrisk.table.monitor.wording import (
    Figures,
    estimate_cell,
    tables_by_part,
)


def rival(figures: Figures) -> Figures | None:
    """The best single action; under a limit or a budget, the control, which keeps them."""
    singles = figures["ways"][: 1 if figures["limited"] else len(figures["by_action"])]
    known = [way for way in singles if way["saving"] is not None]
    return min(known, key=lambda way: way["cost"], default=None)


def headline(figures: Figures) -> str:
    way = rival(figures)
    if way is None or way["saving"] <= 0:
        return f"The policy does no better than {way['way'] if way else 'a single action'}"
    claim = f"{figure(way['saving'])} a row over {way['way']}"
    if way["saving_interval"][0] > 0:
        return f"The policy saves {claim}"
    return f"The policy may save {claim}, but that is uncertain"


def sentences(figures: Figures) -> list[str]:
    """The policy's cost, how it compares, and what that assumes."""
    stated = f"The model stated that it would {_worded(figures['stated_cost'], 'cost', 'gain')}."
    if figures["cost"] is None:
        return [f"The log hardly tried the policy's actions, so it cannot judge it. {stated}"]
    lines = [f"The policy {_worded(figures['cost'], 'costs', 'gains', figures['cost_interval'])}."]
    logged = next(way for way in figures["ways"] if way["way"] == LOGGED)
    lines.append(stated)
    for way in filter(None, [rival(figures), logged]):
        low, high = ends = way["saving_interval"]
        claim = f"Against {way['way']}, it {_worded(way['saving'], 'saves', 'loses', ends)}."
        if low == high == 0:
            claim = f"It is the same as {way['way']}."
        lines.append(f"{claim} That is uncertain." if low < 0 < high else claim)
    return [*lines, figures["assumption"]]


def _worded(amount: float, verb: str, opposite: str, ends: Sequence[float] = ()) -> str:
    """An amount for each row and any interval, with the `opposite` verb in place of a minus."""
    verb, sign = (verb, 1) if amount >= 0 else (opposite, -1)
    interval = " to ".join(map(figure, sorted(sign * end for end in ends)))
    return f"{verb} {figure(abs(amount))} a row" + (f" (95% interval {interval})" if ends else "")


def tables(figures: Figures) -> Iterator[Part]:
    ways = [[way["way"], estimate_cell(way), _saving(way)] for way in figures["ways"]]
    notes = ["Doubly robust estimates, with 95% intervals. A cost below 0 is a gain."]
    if figures["limited"]:
        notes.append("The other ways need not keep the limits or the budget.")
    if any(way["cost"] is None for way in figures["ways"]):
        notes.append("A way whose actions the log hardly tried has no figure.")
    ways = [[POLICY, estimate_cell(figures), ""], *ways]
    header = ["way to decide", "cost per row", "the policy saves"]
    yield Table(header, ways, note=" ".join(notes), marked=0)
    shares = [
        [each["action"], percent(each["share"]), percent(each["logged_share"])]
        for each in figures["by_action"]
    ]
    yield Table(["action", "by the policy", "in the log"], shares)
    control = figures["by_action"][0]["action"]
    header = ["treated", "stated cost", "cost per row", f"saved over always {control}"]
    yield from tables_by_part(figures, header, _cells_of_part)


def _cells_of_part(part: Figures) -> list[str | Cell]:
    treated = 1 - part["by_action"][0]["share"]
    return [percent(treated), figure(part["stated_cost"]), estimate_cell(part), _saving(part)]


def _saving(figures: Figures) -> Cell:
    """The saving, flagged where its interval leaves out 0."""
    low, high = figures["saving_interval"]
    is_sure = figures["saving"] is not None and low * high > 0 and low < high
    return estimate_cell(figures, "saving")._replace(flagged=is_sure)


def charts(figures: Figures) -> list[Chart]:
    from minrisk.report.decision_charts import budget_chart
    from minrisk.report.policy_charts import qini_chart, savings_chart

    found, control = [], figures["by_action"][0]
    if figures["qini"]:
        note = (
            "The rows get their best action in order of its expected gain. That is after its "
            f"price, and over always {control['action']}. The band is a 95% interval."
        )
        curve = qini_chart(figures["qini"], 1 - control["share"], figures["saving"])
        found.append(Chart("Qini curve", curve, note))
    if gains := figures.get("gain_by_budget"):
        spent, gain, stated = np.array([gains[key] for key in ("spent", "gain", "stated_gain")])
        chart = budget_chart(spent, gain, stated, gains["budget"])
        note = "What each budget gains on these rows, after its own cost, with no other limit."
        found.append(Chart("Gain against budget", chart, note))
    if ways := [way for way in figures["ways"] if way["saving"] is not None]:
        note = "With 95% intervals. Where one lies above 0, the policy is clearly the better."
        found.append(Chart("What the policy saves against each way", savings_chart(ways), note))
    return found
