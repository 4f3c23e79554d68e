"""An evaluation's figures, as the parts of a summary."""

from collections.abc import Callable, Iterator

import numpy as np

from minrisk.arrays import top_indices
from minrisk.decision.clinical import Clinical
from minrisk.decision.metrics import Estimate, Segments
from minrisk.decision.verdicts import NO_VERDICT
from minrisk.errors import figure, percent, quoted
from minrisk.summary import Cell, Fact, Facts, Part, Table
from minrisk.table.evaluate.performance import Pair, Performance, SideBySide

_MOST_ACTIONS = 30
_CONFUSIONS_SHOWN = 15
_ACTIONS_BY_SEGMENT = 6
_FOUR_FIFTHS = 0.8  # the usual bar for disparate impact


def with_interval(
    estimate: Estimate, write: Callable[[float], str] = percent, flagged: bool = False
) -> Cell:
    return Cell.with_ends(*map(write, estimate), flagged=flagged)


def _places(count: int) -> Callable[[float], str]:
    return lambda value: "-" if np.isnan(value) else f"{value:z.{count}f}"


def facts(result: Performance) -> Facts:
    metrics, cost = result.metrics, result.cost
    interval = f"95% interval {figure(cost.low)} to {figure(cost.high)}"
    return Facts(
        Fact("Cost per row", figure(cost.value), interval),
        Fact("Stated cost", figure(metrics.stated_cost.value), "what the model expected"),
        Fact("Error", percent(metrics.error.value), "the share of wrong decisions"),
        Fact("Log loss", figure(metrics.log_loss.value), "lower is better"),
        Fact("AUC", _places(3)(result.auc), "0.5 is a guess, 1 is perfect"),
    )


def clinical_lines(result: Performance) -> list[str]:
    """The figures of two classes in brief. The page and the JSON have every interval."""
    if result.clinical is None:
        return []
    rates = list(map(with_interval, result.clinical[:4]))
    brier, slope, intercept = (each.value for each in result.clinical[4:])
    two, three, k = _places(2), _places(3), result.positive
    return [
        f"For {result.costs.classes[k]}: sensitivity {rates[0]}, specificity {rates[1]}.",
        f"Predictive value: positive {rates[2]}, negative {rates[3]}.",
        f"Brier score {figure(brier)}. Calibration slope {two(slope)}, intercept {two(intercept)}. "
        f"Gini {three(2 * result.auc - 1)}, KS {three(result.rankings[k].ks)}.",
    ]


def clinical_table(result: Performance, others: SideBySide | None) -> Table | None:
    """The figures of two classes, with a column for each model."""
    if not result.clinical:
        return None
    models = others.models if others else {result.model: result}
    models = {name: each for name, each in models.items() if each.positive == result.positive}
    writers: list[Callable[[float], str]] = [*[percent] * 4, figure, _places(2), _places(2)]
    columns = [
        [
            *map(with_interval, each.clinical, writers),
            *map(_places(3), (2 * each.auc - 1, each.rankings[each.positive].ks)),
        ]
        for each in models.values()
        if each.clinical
    ]
    names = [name.replace("_", " ").capitalize() for name in Clinical._fields]
    note = (
        f"{result.costs.classes[result.positive]} is the positive class. The first four are of the "
        "decisions as made. Calibrated probabilities have a slope of 1 and an intercept of 0."
    )
    rows = list(zip([*names, "Gini", "KS"], *columns, strict=True))
    return Table(["figure", *models], rows, note=note)


def _commonest_actions(result: Performance, most: int) -> list[int]:
    return sorted(top_indices(result.metrics.actions[0], most).tolist())


def actions_table(result: Performance) -> Table:
    metrics, verdicts, rows = result.metrics, result.verdicts(), []
    shares, precisions, recalls = metrics.action_shares, metrics.precisions, metrics.recalls
    for j in _commonest_actions(result, _MOST_ACTIONS):
        cells: list[object] = ["", "", ""]
        if (k := verdicts[j]) != NO_VERDICT:
            auc = result.rankings[k].auc if result.rankings[k].defined else np.nan
            rates = precisions[k].estimate, recalls[k].estimate
            cells = [*map(with_interval, rates), _places(3)(auc)]
        rows.append([result.costs.actions[j], percent(shares[j].value), *cells])
    return Table(["action", "share of rows", "precision", "recall", "AUC"], rows)


def confusion_table(result: Performance) -> Table:
    """The whole matrix or, where that would be unreadably wide, its costliest cells."""
    classes, actions, rows = result.costs.classes, result.costs.actions, result.confusion
    write = figure if (rows % 1).any() else "{:,.0f}".format  # weights may be of any scale
    if len(actions) <= _MOST_ACTIONS:
        return Table(
            ["true class", *(f"decided {action}" for action in actions)],
            [[label, *map(write, row)] for label, row in zip(classes, rows, strict=True)],
        )
    costs = result.confusion_cost
    costliest = top_indices(costs.ravel(), _CONFUSIONS_SHOWN)
    cells = [divmod(int(cell), len(actions)) for cell in costliest if costs.flat[cell] > 0]
    return Table(
        ["true class", "decided", "rows", "cost"],
        [(classes[k], actions[j], write(rows[k, j]), figure(costs[k, j])) for k, j in cells],
        note="These cost most. --json gives the whole confusion matrix.",
        align="ll",
    )


def model_parts(found: SideBySide, shown: Performance) -> list[Part]:
    """Each model's figures, with those of the one `shown` marked, and how each pair compares."""
    rows = [
        [name, with_interval(each.cost, figure), *(fact.value for fact in facts(each)[1:])]
        for name, each in found.models.items()
    ]
    header = ["probabilities", "cost per row", "stated cost", "error", "log loss", "AUC"]
    marked = list(found.models.values()).index(shown)
    return [Table(header, rows, marked=marked), list(map(_pair_in_words, found.pairs))]


def _pair_in_words(pair: Pair) -> str:
    sign = 1 if pair.cost.value > 0 else -1
    dear, cheap = (pair.first, pair.second)[::sign]
    low, high = sorted([sign * pair.cost.low, sign * pair.cost.high])
    if low == high == 0:
        return f"{cheap} and {dear} cost the same."
    return (
        f"{cheap} {'costs' if low > 0 else 'may cost'} {figure(abs(pair.cost.value))} a row less "
        f"than {dear} (95% interval {figure(low)} to {figure(high)})."
    )


def differences_table(found: SideBySide) -> Table:
    def cell(gap: Estimate, write: Callable[[float], str]) -> Cell:
        return with_interval(gap, write, flagged=gap.low > 0 or gap.high < 0)

    rows = [
        [f"{first} less {second}", cell(cost, figure), cell(error, percent), cell(loss, figure)]
        for first, second, cost, error, loss in found.pairs
    ]
    note = "Below 0 the first is better. A difference in bold is beyond chance."
    return Table(["difference", "cost per row", "error", "log loss"], rows, note=note)


def segment_parts(result: Performance) -> Iterator[Part]:
    """Who fares worse, then each segment's share of the actions, its costs and its calibration."""
    if not result.segments:
        return
    named, ratios, focus = result.segments.named, result.segments.impact_ratios(), result.focus
    favourable = _favourable_actions(result)
    yield [_who_fares_worst(result, result.segments, action) for action in favourable]
    rows = []
    for j in sorted({*_commonest_actions(result, _ACTIONS_BY_SEGMENT), *favourable}):
        for n, (name, each) in enumerate(named):
            flagged = [j] == favourable and ratios[n][j].value < _FOUR_FIFTHS
            share = with_interval(each.action_shares[j].estimate)
            action = "" if n else result.costs.actions[j]
            rows.append([action, name, share, with_interval(ratios[n][j], _places(2), flagged)])
    note = "An impact ratio is a segment's share over the highest. Intervals are at 95%."
    yield Table(["action", result.by, "share of rows", "impact ratio"], rows, note=note, align="ll")
    rows = [
        [
            name,
            f"{each.rows:,}",
            with_interval(each.cost.estimate, figure),
            figure(each.stated_cost.value),
            with_interval(each.error.estimate),
        ]
        for name, each in named
    ]
    yield Table([result.by, "rows", "cost per row", "stated cost", "error"], rows)
    rows = [
        [
            name,
            with_interval(each.class_shares[focus].estimate),
            percent(each.stated_shares[focus]),
            with_interval(each.class_errors[focus].estimate),
        ]
        for name, each in named
    ]
    label = result.costs.classes[focus]
    note = "A segment is calibrated if its stated share lies in the interval of the true one."
    yield Table([result.by, f"truly {label}", "stated", f"{label} missed"], rows, note=note)


def _favourable_actions(result: Performance) -> list[int]:
    """What a row would wish for: the commonest action that lets the costliest class through.

    Where the costs single out neither of two classes, it may be either action.
    """
    taken, errors = result.metrics.actions[0], result.errors
    unsure = len(errors) == 2 and not result.caps and np.ptp(result.stakes) == 0
    classes = [0, 1] if unsure else [result.focus]
    found = {int(np.where(errors[k], taken, -1).argmax()) for k in classes}
    return sorted(j for j in found if taken[j])


def _who_fares_worst(result: Performance, segments: Segments, action: int) -> str:
    shares = [each.action_shares[action].value for _, each in segments.named]
    names, comparable = [quoted(name) for name, _ in segments.named], segments.comparable
    worst, best = min(comparable, key=shares.__getitem__), max(comparable, key=shares.__getitem__)
    premise = f"If {quoted(result.costs.actions[action])} is the favourable decision,"
    if len(comparable) < 2:
        return f"{premise} too few segments are large enough to say who fares worse."
    if shares[worst] == shares[best]:
        return f"{premise} no segment fares worse than another."
    impact = segments.impact_ratios()[worst][action]
    bar = "under" if impact.value < _FOUR_FIFTHS else "not under"
    shown = min(impact.value, 0.79) if bar == "under" else impact.value  # not rounded up to it
    doubt = ", but the gap may be chance" if impact.high >= 1 else ""
    return (
        f"{premise} {names[worst]} fares worst: {percent(shares[worst])} of its rows get it, "
        f"against {percent(shares[best])} of {names[best]}. That is an impact ratio of "
        f"{shown:.2f}, {bar} four fifths{doubt}."
    )
