"""Estimate a rate from counts: successes in trials, or events in an exposure."""

import argparse
import math
import os
from collections.abc import Callable
from typing import Any

from minrisk.cli import rate_output as out
from minrisk.cli.options.counts import Counts, add_count_flags, read_counts, whole
from minrisk.cli.options.numbers import number
from minrisk.cli.options.rate_prior import add_prior_flags, level, read_prior
from minrisk.cli.options.report import add_report_flag, prepare_report, write_report
from minrisk.cli.output import note, print_json, print_table, say
from minrisk.cli.rate_output import Figures, amount, chance, percent
from minrisk.errors import MinriskError

EXAMPLE = """\
  minrisk rate 118/129
  minrisk rate 7/90 --belief 2% 8% 90% --threshold 5%
  minrisk rate survey.csv --by age --outcome happy --success yes
  minrisk rate shops.csv --by shop --successes returns --trials sales --shrink"""

_GROUPS_SHOWN = 200
_COUNTS_SHOWN = 30


def configure(parser: argparse.ArgumentParser) -> None:
    add_count_flags(parser)
    add_prior_flags(parser).add_argument(
        "--shrink", action="store_true", help="learn the prior from the groups, and rank them"
    )
    add = parser.add_argument
    add("--level", default="95%", metavar="CHANCE", help="the interval's level (default: 95%%)")
    add("--hdi", action="store_true", help="add the shortest region of that level")
    add("--threshold", metavar="RATE", help="add the chances of a rate below and above this")
    add("--next", metavar="N", help="predict the count in N more trials, or N more exposure")
    add("-o", "--output", metavar="OUT", help="write every group's figures to a table")
    add("--json", action="store_true", help="print the figures as JSON")
    add_report_flag(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.output == "-" and arguments.json:
        raise MinriskError("Both --json and -o - would go to standard output. Choose one.")
    outputs = [os.path.realpath(path) for path in (arguments.report, arguments.output) if path]
    if len(set(outputs)) < len(outputs):
        raise MinriskError(f"Both -o and --report would write {arguments.report}. Rename one.")
    prepare_report(arguments.report, arguments.data)
    counts = read_counts(arguments, need_groups=arguments.shrink)
    posterior, figures, columns = estimate(counts, arguments)
    if arguments.output:
        _write(columns, arguments.output)
    if arguments.report:
        write_report(arguments.report, _page(posterior, figures, columns))
    if arguments.json:
        print_json(figures | {"groups": out.by_group(columns)})
    elif arguments.output != "-":
        out.say_what_was_counted(figures)
        groups = out.by_group(columns, _GROUPS_SHOWN)
        if len(groups) == 1 and not arguments.shrink:
            _show_one(figures, groups[0])
        else:
            _show_several(figures, groups)
        if len(columns["name"]) > len(groups):
            note(
                f"These are the first {len(groups)} of {len(columns['name']):,} groups. "
                "-o OUT and --json give them all."
            )


def estimate(counts: Counts, arguments: argparse.Namespace) -> tuple[Any, Figures, Figures]:
    """The posterior, the figures that hold for all groups, and a column for each of the rest."""
    mass = level(arguments.level, "--level")
    if arguments.shrink:
        from minrisk.rates.shrink import shrink

        shrunk = shrink(**counts.keywords)
        prior, posterior = shrunk.prior, shrunk.posterior
    else:
        prior = read_prior(arguments, counts)
        posterior = prior.update(**counts.keywords)
    figures, columns = out.setting(counts, prior, mass), out.columns_of(counts, posterior, mass)
    columns |= {"prior_weight": posterior.prior_weight, "data_weight": 1 - posterior.prior_weight}
    if arguments.shrink:
        figures["pooled"], columns["rank"] = shrunk.pooled, shrunk.rank
    if arguments.hdi:
        pieces = zip(*(zip(*ends, strict=True) for ends in posterior.hdi(mass)), strict=True)
        columns["hdi"] = [[[float(a), float(b)] for a, b in own if a <= b] for own in pieces]
    if arguments.threshold is not None:
        figures["threshold"] = threshold = number(arguments.threshold, "--threshold")
        if threshold < 0 or (threshold > 1 and not counts.of_events):
            raise MinriskError(f"--threshold is {amount(threshold)}, which no rate can be.")
        columns |= {"p_below": posterior.cdf(threshold), "p_above": posterior.sf(threshold)}
    if arguments.next is not None:
        figures["next"] = (number if counts.of_events else whole)(arguments.next, "--next")
        columns |= _prediction(posterior, figures["next"], mass, counts.of_events)
    return posterior, figures, columns


def _prediction(posterior: Any, size: float, mass: float, of_events: bool) -> Figures:
    try:
        if of_events:
            # So far past the highest likely rate's Poisson that the rest is below 1e-12.
            expected = max(0.0, float(posterior.ppf(1 - 1e-13).max()) * size)
            chances = posterior.predictive(min(1e15, int(expected + 8 * expected**0.5) + 12), size)
        else:
            chances = posterior.predictive(size)
    except MinriskError as error:
        raise MinriskError(f"For --next, {error}") from None
    below, tail = chances.cumsum(axis=-1), (1 - mass) / 2
    ends = (below < tail).sum(axis=-1), (below[:, :-1] < 1 - tail).sum(axis=-1)
    return {"next_mean": posterior.mean * size, "next_interval": ends, "predictive": chances}


def _write(columns: Figures, path: str) -> None:
    import polars as pl

    from minrisk.files import Batch, write_table

    flat: Figures = {}
    for name, column in columns.items():
        if name == "hdi":  # a table has room for one piece, which leaves out a U shape
            ends = (pieces[0] if len(pieces) == 1 else [None, None] for pieces in column)
            column = tuple(map(list, zip(*ends, strict=True)))
        if name.endswith("interval") or name == "hdi":
            stem = name.removesuffix("interval").replace("hdi", "hdi_")
            flat[f"{stem}low"], flat[f"{stem}high"] = column
        elif name not in ("posterior", "predictive"):
            flat[name] = column
    with write_table(path) as writer:
        writer.write(Batch(pl.DataFrame(flat)))


def _page(posterior: Any, figures: Figures, columns: Figures) -> str:
    from minrisk.report.rates import Worded, rate_page

    groups = out.by_group(columns, _GROUPS_SHOWN)
    rate = out.rate_writer(figures, groups)
    if len(groups) == 1 and "pooled" not in figures:
        worded = Worded(rate, [], groups, [_lines(figures, groups[0])])
    else:
        worded = Worded(rate, [_prior(figures)], groups, _rows(figures, groups))
    return rate_page(posterior, figures, columns, worded)


def _lines(figures: Figures, group: Figures) -> dict[str, str]:
    """One group's figures, by their headings."""
    rate, mass = out.rate_writer(figures, [group]), percent(figures["level"])
    lines = {
        "Counts": out.fraction(group),
        "Prior": out.distribution(figures, figures["prior"]),
        "Posterior": out.distribution(figures, group["posterior"]),
        "Mean": rate(group["mean"]) + _blend(figures, group, rate),
        f"{mass} interval": " to ".join(map(rate, group["interval"])),
    }
    if "trials" in group:
        lines["Next trial"] = f"succeeds with a chance of {rate(group['mean'])}"
    for heading, cell in _extras(figures, group, rate).items():
        lines[heading[0].upper() + heading[1:]] = cell
    return lines


def _show_one(figures: Figures, group: Figures) -> None:
    lines = _lines(figures, group)
    for heading, cell in lines.items():
        say(f"{heading:<{max(map(len, lines))}}  {cell}")
    likely = [(k, p) for k, p in enumerate(group.get("predictive", ())) if p >= 0.0001]
    if 0 < len(likely) <= _COUNTS_SHOWN:
        say()
        heading = "successes" if "trials" in group else "events"
        print_table([heading, "chance"], [(k, chance(p)) for k, p in likely], align="r")


def _blend(figures: Figures, group: Figures, rate: Callable[[float], str]) -> str:
    """The mean as a weighted sum of the prior's mean and the observed rate."""
    count, size = out.counts_of(group)
    a, b = figures["prior"]
    if not (size and b):  # with no data, or no prior mean, there is nothing to blend
        return ""
    prior_mean = a / (a + b) if "trials" in group else a / b
    weights = group["prior_weight"], group["data_weight"]
    places = 2 - math.floor(math.log10(max(min(weights), 1e-13)))
    return (
        f" = {weights[0]:.{places}f} × {rate(prior_mean)} (prior)"
        f" + {weights[1]:.{places}f} × {rate(count / size)} (data)"
    )


def _extras(figures: Figures, group: Figures, rate: Callable[[float], str]) -> dict[str, str]:
    """The figures that flags add, by their headings."""
    mass, extras = percent(figures["level"]), {}
    if "hdi" in group:
        extras[f"shortest {mass}"] = " and ".join(" to ".join(map(rate, p)) for p in group["hdi"])
    if "threshold" in figures:
        threshold = (percent if "trials" in group else amount)(figures["threshold"])
        extras[f"below {threshold}"] = chance(group["p_below"])
        extras[f"above {threshold}"] = chance(group["p_above"])
    if "next" in figures:
        low, high = group["next_interval"]
        expected = f"{amount(group['next_mean'])} expected, {low:,} to {high:,} at {mass}"
        extras[f"in {amount(figures['next'])} more"] = expected
    return extras


def _show_several(figures: Figures, groups: list[Figures]) -> None:
    say(_prior(figures))
    say()
    out.print_rows(figures, groups, _rows(figures, groups))


def _prior(figures: Figures) -> str:
    prior = out.distribution(figures, figures["prior"])
    if figures.get("pooled"):
        return f"The groups differ no more than chance would make them, so all share {prior}."
    return f"Prior: {prior}" + ", learned from the groups" * ("pooled" in figures)


def _rows(figures: Figures, groups: list[Figures]) -> list[Figures]:
    rate = out.rate_writer(figures, groups)
    return [
        out.row_for(figures, group, rate)
        | {"prior weight": f"{group['prior_weight']:.1%}"}
        | ({"rank": group["rank"]} if "rank" in group else {})
        | _extras(figures, group, rate)
        for group in groups
    ]
