"""An audit's figures as sentences and tables, for the terminal and the page alike."""

from typing import Any, NamedTuple

from minrisk.errors import counted, figure, listed, quoted
from minrisk.table.monitor.stability import FEWEST_ROWS

_MOST_COLUMNS = 40  # shown, unless more have moved
_MOST_ACTIONS = 4  # whose shares stand beside each period or segment


class Shown(NamedTuple):
    """A table of text. `align` has an `l` for each leading column of words."""

    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""
    align: str = "l"


def sentences(figures: dict[str, Any]) -> list[str]:
    return [f"{verdict(figures)}.", *figures["alarms"], *in_words(figures)]


def verdict(figures: dict[str, Any]) -> str:
    """The conclusion, in a line."""
    moved, rows = figures["moved"], counted(figures["rows"], "row")
    if figures["class_mix_moved"]:
        what = "the class mix has moved"
    elif some := moved or figures["moved_lately"]:
        what = f"{counted(len(some), 'column has', 'columns have')} moved{' lately' * (not moved)}"
    elif figures["cost_exceeded"]:
        return f"In {rows}, no column has moved, but the decisions cost more than was stated"
    elif figures["rows"] < FEWEST_ROWS:
        what = "nothing is seen to have moved, but so few would show only a large change"
    else:
        what = "nothing has moved"
    costly = ", and the cost is above the stated" if figures["cost_exceeded"] else ""
    return f"In {rows}, {what}{costly}"


def has_outcomes(figures: dict[str, Any]) -> bool:
    return figures["cost"] is not None


def in_words(figures: dict[str, Any]) -> list[str]:
    """The cost, and what it rests on."""
    column, stated = figures["decisions"], _figure(figures["stated_cost"])
    whose = f"The decisions in {quoted(column)}" if column else "The model's decisions"
    if not has_outcomes(figures):
        return [f"{whose} are stated to cost {stated} a row. No row has an outcome to test that."]
    cost, ends = figure(figures["cost"]), _cost_interval(figures)
    interval = f" (95% interval {ends})" if ends else ""
    lines = [f"{whose} cost {cost} a row{interval}, and were stated to cost {stated}."]
    if unknown := figures["without_outcome"]:
        lines.append(f"That leaves out {counted(unknown, 'row')} with no outcome.")
    return lines


def tables(figures: dict[str, Any]) -> dict[str, Shown]:
    """Those that have rows, by their key among the figures."""
    found = {
        "columns": _columns(figures),
        "by_action": _actions(figures),
        "calibration": _calibration(figures),
        "periods": _parts("By period", figures["time"], figures["periods"], figures),
        "segments": _parts("By segment", figures["by"], figures["segments"], figures),
    }
    return {key: table for key, table in found.items() if table.rows}


def _columns(figures: dict[str, Any]) -> Shown:
    columns = figures["columns"][: max(_MOST_COLUMNS, len(figures["moved"]))]
    notes = ["Decisions changed: those that would differ if the column were as in training."]
    if more := len(figures["columns"]) - len(columns):
        notes.append(f"Not shown: {counted(more, 'steadier column')}.")
    if figures["unwatched"]:
        notes.append(f"The model has no counts to test {listed(figures['unwatched'])} by.")
    header = ["column", "moved", "stability index", "blank", "was", "unseen", "decisions changed"]
    rows = [
        [
            each["column"],
            "yes" if each["moved"] else "no",
            f"{each['stability_index']:.3f}",
            *(_share(each[k]) for k in ("blank", "blank_in_training", "unseen")),
            _share(each["decisions_changed"]),
            _largest_shift(each["action_shifts"]),
        ]
        for each in columns
    ]
    return Shown("Columns", [*header, "net, in points"], rows, " ".join(notes), "ll")


def _largest_shift(shifts: list[dict[str, Any]]) -> str:
    top = max(shifts, key=lambda each: each["shift"], default=None)
    return f"{top['action']} {100 * top['shift']:+.1f}" if top and top["shift"] >= 5e-4 else "-"


def _actions(figures: dict[str, Any]) -> Shown:
    shown = 2 + has_outcomes(figures)
    rows = [
        [str(each["action"]), _share(each["share"]), _share(each["with_outcome"])][:shown]
        for each in figures["by_action"]
        if each["share"]
    ]
    return Shown("Decisions", ["action", "share of rows", "with an outcome"][:shown], rows)


def _calibration(figures: dict[str, Any]) -> Shown:
    label = figures["calibrated_class"]
    rows = [
        [
            _share(each["stated"]),
            f"{each['rows']:,}",
            _share(each["share"]),
            " to ".join(map(_share, each["share_interval"])),
        ]
        for each in figures["calibration"]
    ]
    stated = f"stated for {'the likeliest class' if label is None else label}"
    return Shown("Calibration", [stated, "rows", "came true", "95% interval"], rows, align="r")


def _parts(title: str, column: str, parts: list[dict[str, Any]], whole: dict[str, Any]) -> Shown:
    """Calibration is that of one class, so it is shown only where there are two."""
    actions, label = whole["by_action"], whole["calibrated_class"]
    ranked = sorted(range(len(actions)), key=lambda j: -(actions[j]["share"] or 0))
    shown = sorted(ranked[-1:] if len(actions) == 2 else ranked[:_MOST_ACTIONS])
    rows = []
    for part in parts:
        cells = {"rows": f"{part['rows']:,}"}
        for j in shown:
            cells[f"decided {actions[j]['action']}"] = _share(part["by_action"][j]["share"])
        cells["stated cost"] = _figure(part["stated_cost"])
        if has_outcomes(whole):
            cells["real cost"] = _figure(part["cost"])
            cells["95% interval"] = _cost_interval(part) or "-"
            for own in (each for each in part["by_class"] if each["class"] == label):
                cells[f"p({label})"] = _share(own["stated_share"])
                cells[f"truly {label}"] = _share(own["share"])
            cells["no outcome"] = f"{part['without_outcome']:,}"
        if "moved" in part:
            cells["moved"] = ", ".join(part["moved"][:3]) + ", ..." * (len(part["moved"]) > 3)
        rows.append([part["name"], *cells.values()])
    return Shown(title, [column, *cells] if rows else [], rows)


def _cost_interval(figures: dict[str, Any]) -> str:
    return " to ".join(figure(end) for end in figures["cost_interval"] if end is not None)


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}"


def _figure(value: float | None) -> str:
    return "-" if value is None else figure(value)
