"""An evaluation's verdict: whether its caps held, and what other ways to decide would cost."""

from collections.abc import Iterator

import numpy as np

from minrisk.decision.metrics import Estimate
from minrisk.errors import figure, percent, quoted
from minrisk.table.evaluate.performance import Cap, Performance

_LIKELIEST = "the likeliest class"
_WAYS = {
    "risk": "least expected cost",
    "map": _LIKELIEST,
    "posterior": _LIKELIEST,
    "ml": "likeliest, priors equal",
    "predict": "its own predictions",
}


def costs_by_way(result: Performance) -> dict[str, float]:
    """The cost per row of the model's way to decide, then of the baselines that keep its limits."""
    ways = {_WAYS[result.rule]: result.cost.value}
    if result.likeliest_is_allowed:
        ways.setdefault(_LIKELIEST, result.likeliest.metrics.cost.value)
    if (single := result.best_single) is not None:
        ways[f"always {result.costs.actions[single]}"] = result.single_cost(single)
    return ways


def headline(result: Performance) -> str:
    if caps := _tested_caps(result):
        cap = max(caps, key=lambda cap: cap.missed.value / cap.price.share)
        return (
            f"The cap {_verdict(cap)}: {percent(cap.missed.value)} of {cap.price.label} was "
            f"missed, where {figure(100 * cap.price.share)}% is allowed"
        )
    cost, single, saving = result.cost.value, result.best_single, result.likeliest.saving.estimate
    always = "" if single is None else f"always deciding {result.costs.actions[single]}"
    if single is not None and result.single_savings[single].value <= 1e-9 * abs(cost):
        return f"The model does no better than {always}"
    if result.rule == "risk" and saving.value > 0 and result.likeliest_is_allowed:
        return _claim("Deciding by cost", saving, cost, f"picking {_LIKELIEST}")
    if single is not None:
        return _claim("The model", result.single_savings[single], cost, always)
    return f"The decisions {cost_or_gain(cost)} a row"


def _claim(subject: str, saving: Estimate, cost: float, other: str) -> str:
    size = _saved_share(saving, cost) or f"{figure(saving.value)} a row"
    if saving.low > 0:
        return f"{subject} saves {size} over {other}"
    return f"{subject} may save {size} over {other}, but that is uncertain"


def _saved_share(saving: Estimate, cost: float) -> str:
    """A saving as a share of the baseline's cost, or nothing where that would mislead."""
    baseline = cost + saving.value
    share = abs(saving.value) / baseline if baseline > 0 and cost >= 0 else 0
    return f"{share:.0%}" if 0.005 <= share < 0.995 else ""


def cost_or_gain(cost: float) -> str:
    return f"gain {figure(-cost)}" if cost < 0 else f"cost {figure(cost)}"


def comparisons(result: Performance) -> Iterator[str]:
    """A sentence for each baseline. Under a cap, the cost is not the goal: see `cap_verdicts`."""
    cost, saving = result.cost.value, result.likeliest.saving.estimate
    if not result.likeliest_is_allowed:
        yield f"Picking {_LIKELIEST} would not keep {_goals(result)}, so it is no baseline."
    elif saving.low != saving.high:
        yield _against(f"picking {_LIKELIEST}", saving, cost)
    if (single := result.best_single) is None:
        yield f"No single action for every row would keep {_goals(result)}."
    else:
        best = "the best single action"
        if result.goals:
            best += f" that keeps {_goals(result)}"
        always = f"always deciding {result.costs.actions[single]}, {best}"
        yield _against(always, result.single_savings[single], cost)


def _against(other: str, saving: Estimate, cost: float) -> str:
    if saving.low == saving.high == 0:
        return f"It costs the same as {other}."
    verb, sign = ("saves", 1) if saving.value >= 0 else ("loses", -1)
    low, high = sorted([sign * saving.low, sign * saving.high])
    size = f"{figure(abs(saving.value))} a row (95% interval {figure(low)} to {figure(high)})"
    if share := _saved_share(saving, cost):
        size += f", or {share}"
    sentence = f"Against {other}, it {verb} {size}."
    return sentence if low > 0 else f"{sentence} That is uncertain."


def _goals(result: Performance) -> str:
    counts = {"limit": len(result.limits), "cap": len(result.caps)}
    counts["budget"] = any(goal.on_spend for goal in result.goals)
    return " and ".join(f"the {n}s" if k > 1 else f"the {n}" for n, k in counts.items() if k)


def prices_in_words(result: Performance) -> list[str]:
    """How each limit and cap is kept."""
    return [*map(str, result.usage), *(price.wording(result.costs) for price in result.prices)]


def cap_verdicts(result: Performance) -> Iterator[str]:
    """Whether each cap held on the tested rows, and what keeping the caps and limits costs."""
    for cap in _tested_caps(result):
        missed, low, high = map(percent, cap.missed)
        uncapped = result.unlimited.metrics.class_errors[cap.place].value
        share, name = figure(100 * cap.price.share), quoted(cap.price.label)
        yield f"The cap of {share}% on {name} {_verdict(cap)}."
        yield (
            f"Of its tested rows, {missed} were missed (95% interval {low} to {high}), against "
            f"{percent(uncapped)} without it."
        )
    free, own = result.unlimited.metrics, result.metrics
    if not result.goals or free.cost.value == own.cost.value:
        return
    change = f"the cost per row from {figure(free.cost.value)} to {figure(own.cost.value)}"
    if np.array_equal(result.costs.factors(None), result.errors):  # nobody chose these costs
        change = f"the error from {percent(free.error.value)} to {percent(own.error.value)}"
    verb = "raises" if own.cost.value > free.cost.value else "lowers"
    yield f"Keeping {_goals(result)} {verb} {change}."


def _tested_caps(result: Performance) -> list[Cap]:
    return [cap for cap in result.caps if not np.isnan(cap.missed.value)]


def _verdict(cap: Cap) -> str:
    if cap.held:
        return "held"
    return "did not hold" if cap.missed.low > cap.price.share else "was exceeded, perhaps by chance"
