"""The summaries of `rate` and `compare`, from their `to_dict`, so words and JSON cannot differ."""

import math
from collections.abc import Iterator, Sequence

from minrisk.errors import listed, quoted
from minrisk.rates import spelling
from minrisk.rates.figures import Figures
from minrisk.rates.spelling import Writer, amount, chance, percent
from minrisk.summary import Fact, Facts, Summary, Table

GROUPS_SHOWN = 200
_NEGLIGIBLE = 1e-9  # of the mean: a loss under this is near the error of its integral
_COUNTS_SHOWN = 30


def estimate_summary(figures: Figures, highest: Figures, lowest: Figures) -> Summary:
    """What `rate` found. `highest` and `lowest` are the extremes of all groups, shown or not."""
    groups, rate, what = figures["groups"], _writer(figures, figures["groups"]), noun(figures)
    count, setting = figures["group_count"], [*_counted(figures), *_spread(figures, groups)]
    page: Figures = {"warnings": figures["warnings"]}
    page["method"] = "An estimate is the posterior’s mean, and an interval has equal tails."
    low, high = map(rate, highest["interval"])
    which = "it" if count == 1 else f"the {what} of {quoted(highest['name'])}"
    level = percent(figures["level"])
    page["lead"] = [f"With a chance of {level}, {which} lies between {low} and {high}."]
    most, least = rate(highest["mean"]), rate(lowest["mean"])
    if count == 1 and "rank" not in highest:
        parts = setting, _facts(figures, highest, rate), _predictive(figures, highest)
        return Summary(*parts, title=f"A {what}", headline=f"The {what} is about {most}", **page)
    rows = [
        _row(figures, group, rate)
        | {"prior weight": f"{group['prior_weight']:.1%}"}
        | ({"rank": str(group["rank"])} if "rank" in group else {})
        | _extras(figures, group, rate)
        for group in groups
    ]
    table = _table("", figures, groups, rows)
    if len(groups) < (total := min(figures.get("top", math.inf), count)):
        note = f"These are the first {len(groups)} of {total:,} groups."
        table = table._replace(note=f"{note} -o OUT and --json give them all.")
    setting.append(_prior(figures))
    headline = f"The {what}s run from {least} for {lowest['name']} to {most} for {highest['name']}"
    if "top" in figures:
        setting.append(f"The best {len(groups):,} of {count:,}, in order:")
        headline = f"Of {count:,} groups, {highest['name']} ranks first, at {most}"
    if figures.get("pooled"):
        headline = "The groups differ no more than chance would make them"
    elif most == least and "top" not in figures:
        headline = f"Every group’s {what} is about {most}"
    return Summary(setting, table, title=f"The {what} of each group", headline=headline, **page)


def comparison_summary(figures: Figures) -> Summary:
    """What `compare` found."""
    variants, rate = figures["variants"], _writer(figures, figures["variants"])
    standings = [
        _row(figures, variant, rate)
        | {"P(best)": chance(variant["p_best"]), "expected loss": _loss(figures, variant)}
        for variant in variants
    ]
    rivals = [variant for variant in variants if variant["name"] != figures["baseline"]]
    write = _difference_writer(figures, rivals)
    mass = f"{percent(figures['level'])} interval"
    margins = [
        {"P(beats it)": chance(rival["p_beats_baseline"])}
        | {_difference_heading(figures): _difference(rival, write)}
        | {f"lift ({mass})": spelling.lift(rival["lift"], rival["lift_interval"])}
        for rival in rivals
    ]
    leader = [variant["name"] for variant in variants].index(figures["best"])
    tied = sum(variant["mean"] == variants[leader]["mean"] for variant in variants) > 1
    return Summary(
        [*_counted(figures), *_spread(figures, variants), _prior(figures)],
        _table("", figures, variants, standings)._replace(marked=leader),
        _table(f"Against the baseline, {quoted(figures['baseline'])}", figures, rivals, margins),
        _segments(figures) if figures["segments"] else None,
        _looks(figures),
        list(_verdict(figures, variants[leader], tied)),
        title=f"A comparison of {len(variants):,} variants",
        headline=_conclusion(figures, tied),
        method=f"The expected loss is how far a variant’s {noun(figures)} is expected to fall "
        "short of the best one’s.",
        warnings=figures["warnings"],
    )


def noun(figures: Figures) -> str:
    """What is estimated, such as `rate` or `mean rating`."""
    return {"dirichlet": "mean rating", "amount": "mean amount"}.get(figures["family"], "rate")


def _counted(figures: Figures) -> list[str]:
    counted = figures["counted"]
    if "outcome" in counted:
        failure = f" A failure is {listed(counted['failure'])}." if counted["failure"] else ""
        return [
            f"A success is {listed(counted['success'])} in {quoted(counted['outcome'])}.{failure}"
        ]
    if "amount" in counted and "trials" not in counted:
        return [
            f"The mean is of {quoted(counted['amount'])} over all rows, those with 0 among them."
        ]
    if "rating" in counted:
        low, high = amount(min(figures["grades"])), amount(max(figures["grades"]))
        if (words := counted.get("grades")) and (words[0], words[-1]) != (low, high):
            low, high = f"{low} ({quoted(words[0])})", f"{high} ({quoted(words[-1])})"
        return [f"The ratings in {quoted(counted['rating'])} run from {low} to {high}."]
    roles = "successes", "events", "amount", "trials", "exposure"
    columns = [quoted(counted[role]) for role in roles if role in counted]
    return [f"The {noun(figures)} is {' over '.join(columns)}."] if columns else []


def _spread(figures: Figures, groups: Sequence[Figures]) -> list[str]:
    """What the intervals rest on, where that is not independent trials."""
    if "units" not in groups[0]:
        return []
    unit = figures["counted"].get("unit")
    units = "rows" if unit is None else f"values of {quoted(unit)}"
    rest = f"The intervals allow for how much the {units} differ"
    if {"amount", "trials"} <= set(figures["counted"]):  # no one trial's amount is known
        return [f"{rest}."]
    effect = amount(max(group["design_effect"] for group in groups), 2)
    return [f"{rest}: up to {effect} times the variance of independent trials."]


def _prior(figures: Figures) -> str:
    if figures["prior"] is None:
        return "Prior: the variants' trials together, with the weight of one amount that is not 0"
    if isinstance(figures["prior"][0], list):
        return "Prior: one for each"
    prior = spelling.distribution(figures["family"], figures["prior"])
    if figures.get("pooled"):
        return f"The groups differ no more than chance would make them, so all share {prior}."
    return f"Prior: {prior}, learned from the groups" if "pooled" in figures else f"Prior: {prior}"


def _writer(figures: Figures, groups: Sequence[Figures]) -> Writer:
    return spelling.rate_writer(figures["family"], [group["interval"] for group in groups])


def _row(figures: Figures, group: Figures, rate: Writer) -> dict[str, str]:
    """The cells that every table of groups starts with, by their headings."""
    return {
        "counts": spelling.counts_of(group),
        "mean": rate(group["mean"]),
        f"{percent(figures['level'])} interval": " to ".join(map(rate, group["interval"])),
    }


def _table(
    title: str, figures: Figures, groups: Sequence[Figures], rows: Sequence[dict[str, str]]
) -> Table:
    named = [[str(group["name"]), *row.values()] for group, row in zip(groups, rows, strict=True)]
    return Table([figures["counted"].get("by", ""), *rows[0]], named, title)


def _facts(figures: Figures, group: Figures, rate: Writer) -> Facts:
    facts = {
        "Counts": spelling.counts_of(group),
        "Prior": _prior(figures).removeprefix("Prior: "),
        "Posterior": spelling.distribution(figures["family"], group["posterior"]),
        "Mean": rate(group["mean"]) + _blend(figures, group, rate),
        f"{percent(figures['level'])} interval": " to ".join(map(rate, group["interval"])),
    }
    if figures["family"] == "beta":
        facts["Next trial"] = f"succeeds with a chance of {rate(group['mean'])}"
    facts |= _extras(figures, group, rate)
    return Facts(*(Fact(name[0].upper() + name[1:], cell) for name, cell in facts.items()))


def _predictive(figures: Figures, group: Figures) -> Table | None:
    """The chance of each count that `next` may bring, if few are likely."""
    likely = [(k, chance(p)) for k, p in enumerate(group.get("predictive", ())) if p >= 1e-4]
    heading = "successes" if figures["family"] == "beta" else "events"
    return Table([heading, "chance"], likely, align="r") if len(likely) <= _COUNTS_SHOWN else None


def _blend(figures: Figures, group: Figures, rate: Writer) -> str:
    """The mean as a weighted sum of the prior's mean and the observed rate."""
    if figures["family"] == "dirichlet" or isinstance(figures["prior"][0], list):
        return ""
    of_trials, (a, b) = figures["family"] == "beta", figures["prior"]
    count, size = map(
        group.__getitem__, ("successes", "trials") if of_trials else ("events", "exposure")
    )
    if not (size and b):  # with no data, or no prior mean, there is nothing to blend
        return ""
    weights = group["prior_weight"], group["data_weight"]
    places = 2 - math.floor(math.log10(max(min(weights), 1e-13)))
    return (
        f" = {weights[0]:.{places}f} × {rate(a / (a + b) if of_trials else a / b)} (prior)"
        f" + {weights[1]:.{places}f} × {rate(count / size)} (data)"
    )


def _extras(figures: Figures, group: Figures, rate: Writer) -> dict[str, str]:
    """The figures that options add, by their headings."""
    mass, extras = percent(figures["level"]), {}
    if "hdi" in group:
        extras[f"shortest {mass}"] = " and ".join(" to ".join(map(rate, p)) for p in group["hdi"])
    if "threshold" in figures:
        threshold = (percent if figures["family"] == "beta" else amount)(figures["threshold"])
        extras[f"below {threshold}"] = chance(group["p_below"])
        extras[f"above {threshold}"] = chance(group["p_above"])
    if "next" in figures:
        low, high = group["next_interval"]
        expected = f"{amount(group['next_mean'])} expected, {low:,} to {high:,} at {mass}"
        extras[f"in {amount(figures['next'])} more"] = expected
    return extras


def _difference_heading(figures: Figures) -> str:
    kind = "at every look" if figures["sequential"] else "interval"
    unit = " in points" if figures["family"] == "beta" else ""
    return f"difference{unit} ({percent(figures['level'])} {kind})"


def _difference_writer(figures: Figures, rivals: Sequence[Figures]) -> Writer:
    intervals = [spelling.unbounded(rival["difference_interval"]) for rival in rivals]
    write = spelling.rate_writer(figures["family"], intervals, sign="+")
    return lambda difference: write(difference).removesuffix("%")


def _difference(variant: Figures, write: Writer) -> str:
    low, high = map(write, spelling.unbounded(variant["difference_interval"]))
    return f"{write(variant['difference'])} ({low} to {high})"


def _segments(figures: Figures) -> Table:
    cells = [(part, variant) for part in figures["segments"] for variant in part["variants"]]
    rate = _writer(figures, [variant for _, variant in cells])
    write = _difference_writer(figures, [v for part, v in cells if v["name"] != part["baseline"]])
    rows = [
        [
            f"{part['name']}: {variant['name']}",
            spelling.counts_of(variant),
            rate(variant["mean"]),
            chance(variant["p_best"]),
            "baseline" if variant["name"] == part["baseline"] else _difference(variant, write),
        ]
        for part, variant in cells
    ]
    within = figures["counted"]["within"]
    header = [within, "counts", "mean", "P(best)", _difference_heading(figures)]
    return Table(header, rows, f"Within each segment of {quoted(within)}")


def _loss(figures: Figures, variant: Figures) -> str:
    if variant["expected_loss"] < _NEGLIGIBLE * abs(variant["mean"]):
        return "~0"
    return _cost(figures, variant["expected_cost"])


def _cost(figures: Figures, cost: float) -> str:
    """In money where there is a value, and otherwise as a rate."""
    is_share = figures["value"] is None and figures["family"] == "beta"
    return f"{amount(cost * 100, 3)}%" if is_share else amount(cost, 3)


def _looks(figures: Figures) -> str:
    if figures["sequential"]:
        return "This verdict stays valid however often you look."
    return "This verdict is for one look. If you check as the counts come in, use --sequential."


def _conclusion(figures: Figures, tied: bool) -> str:
    best = figures["best"]
    if figures["settled"]:
        return f"Choose {best}"
    if tied:
        return "No variant is ahead"
    if figures["lead_from_prior"]:
        return f"Too few counts to choose: the lead of {best} comes from the prior"
    return f"{best} is ahead, but it is too early to be sure"


def _verdict(figures: Figures, best: Figures, tied: bool) -> Iterator[str]:
    yield (
        f"{quoted(best['name'])} {'is tied for the lead' if tied else 'leads'}, "
        f"and has the {'lowest' if figures['lowest'] else 'highest'} {noun(figures)} "
        f"with a chance of {chance(best['p_best'])}."
    )
    loss = f"Choosing it is expected to lose {_loss(figures, best)} "
    loss += "a trial" if "trials" in best else "a unit of exposure"
    if figures["tolerance"] is not None and not figures["sequential"]:
        side = "under" if best["expected_cost"] < figures["tolerance"] else "over"
        loss += f", which is {side} your tolerance of {_cost(figures, figures['tolerance'])}"
    yield f"{loss}."
    yield _from_prior(figures) if figures["lead_from_prior"] else _standing(figures, best)


def _from_prior(figures: Figures) -> str:
    size = "exposure" if figures["family"] == "gamma" else "trials"
    untried = [variant["name"] for variant in figures["variants"] if not variant[size]]
    cause = f"{listed(untried)} {'has' if len(untried) == 1 else 'have'} no {size}"
    cause = cause if untried else "the counts alone do not bear it out"
    return f"Not settled: the lead comes from the prior, since {cause}."


def _standing(figures: Figures, best: Figures) -> str:
    settled, more, level = figures["settled"], figures["trials_to_settle"], figures["level"]
    standing = "Settled" if settled else "Not settled"
    if figures["tolerance"] is None:
        standing += f" at {percent(level)}"
        if not settled and len(figures["variants"]) > 2:
            standing += f": it is not clearly ahead of {listed(figures['unbeaten'])}"
        elif not settled and best["p_best"] >= level:
            standing += ": equal variants would too often show such a lead"
            standing += " at some look" if figures["sequential"] else ""
    elif figures["sequential"]:
        standing += (
            f" at {percent(level)}: {'no rival is' if settled else 'a rival may still be'} better "
            f"by more than your tolerance of {_cost(figures, figures['tolerance'])}"
        )
    if settled:
        return f"{standing}."
    if more is None:
        way_out = "give a --tolerance that you can accept"
        return f"{standing}. If these means hold, it never will be: {way_out}."
    needed = f"{amount(more, 3)} more {'trials' if 'trials' in best else 'exposure'}"
    return f"{standing}. At these means, about {needed} of each would settle it half the time."
