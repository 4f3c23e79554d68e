"""Find the best of several variants, and what choosing it now is expected to lose."""

import argparse
import math
from collections.abc import Iterator
from typing import Any

from minrisk.cli import rate_output as out
from minrisk.cli.options.counts import Counts, add_count_flags, read_counts
from minrisk.cli.options.numbers import number
from minrisk.cli.options.rate_prior import add_prior_flags, level, read_prior
from minrisk.cli.options.report import add_report_flag, prepare_report, write_report
from minrisk.cli.output import print_json, say
from minrisk.cli.rate_output import Figures, amount, chance, percent
from minrisk.errors import quoted

EXAMPLE = """\
  minrisk compare A=120/1000 B=140/1000
  minrisk compare A=120/1000 B=140/1000 --value 40 --tolerance 0.01
  minrisk compare visits.csv --by page --outcome bought --success yes
  minrisk compare old=14/3.5 new=5/2.8 --family gamma --lowest"""

_NEGLIGIBLE = 1e-9  # of the mean: a loss under this is near the error of its integral


def configure(parser: argparse.ArgumentParser) -> None:
    add_count_flags(parser)
    add_prior_flags(parser)
    add = parser.add_argument
    add("--baseline", metavar="NAME", help="what lift is measured against (default: the first)")
    add("--lowest", action="store_true", help="the best rate is the lowest, as with defects")
    add("--value", metavar="AMOUNT", help="what one success is worth, or one event costs")
    add("--tolerance", metavar="AMOUNT", help="settle once the expected loss a trial is under this")
    add(
        "--level",
        default="95%",
        metavar="CHANCE",
        help="the intervals' level, and the P(best) that settles the choice (default: 95%%)",
    )
    add("--json", action="store_true", help="print the figures as JSON")
    add_report_flag(parser)


def run(arguments: argparse.Namespace) -> None:
    prepare_report(arguments.report, arguments.data)
    posterior, figures = weigh(read_counts(arguments, need_groups=True), arguments)
    if arguments.report:
        write_report(arguments.report, _page(posterior, figures))
    if arguments.json:
        print_json(figures)
    else:
        out.say_what_was_counted(figures)
        say(f"Prior: {out.distribution(figures, figures['prior'])}")
        say()
        out.print_rows(figures, figures["variants"], _rows(figures))
        say()
        for sentence in _verdict(figures):
            say(sentence)


def weigh(counts: Counts, arguments: argparse.Namespace) -> tuple[Any, Figures]:
    """The variants' posterior, and every figure of the comparison."""
    from minrisk.rates.compare import compare

    mass, prior = level(arguments.level, "--level"), read_prior(arguments, counts)
    value = None if arguments.value is None else number(arguments.value, "--value")
    tolerance = None if arguments.tolerance is None else number(arguments.tolerance, "--tolerance")
    found = compare(
        **counts.keywords,
        prior=prior,
        names=counts.names,
        baseline=_named(arguments.baseline, counts.names),
        value=1.0 if value is None else value,
        lowest=arguments.lowest,
    )
    columns = out.columns_of(counts, found.posterior, mass) | {
        "p_best": found.p_best,
        "expected_loss": found.expected_loss,
        "expected_cost": found.expected_cost,
        "lift": found.lift,
        "lift_interval": found.lift_interval(mass),
    }
    return found.posterior, out.setting(counts, prior, mass) | {
        "lowest": arguments.lowest,
        "value": value,
        "tolerance": tolerance,
        "baseline": found.baseline,
        "best": found.best,
        "settled": found.settled(mass, tolerance=tolerance),
        "trials_to_settle": found.trials_to_settle(mass, tolerance=tolerance),
        "variants": out.by_group(columns),
    }


def _named(typed: str | None, names: list[str]) -> str | None:
    """The variant that was meant, whatever the case of its letters."""
    if typed is None or typed in names:
        return typed
    return next((name for name in names if name.casefold() == typed.strip().casefold()), typed)


def _page(posterior: Any, figures: Figures) -> str:
    from minrisk.report.rates import Worded, compare_page

    variants = figures["variants"]
    rate = out.rate_writer(figures, variants)
    worded = Worded(rate, list(_verdict(figures)), variants, _rows(figures))
    return compare_page(posterior, figures, worded)


def _rows(figures: Figures) -> list[Figures]:
    variants = figures["variants"]
    rate = out.rate_writer(figures, variants)
    return [
        out.row_for(figures, variant, rate)
        | {
            "P(best)": chance(variant["p_best"]),
            "expected loss": _loss(figures, variant),
            f"lift ({percent(figures['level'])} interval)": _lift(figures, variant),
        }
        for variant in variants
    ]


def _lift(figures: Figures, variant: Figures) -> str:
    if variant["name"] == figures["baseline"]:
        return "baseline"
    low, high = variant["lift_interval"]
    places = 1 if not 0 < high - low < 0.01 else 1 - math.floor(math.log10((high - low) * 100))
    lift, low, high = (
        f"{share:+,.{places}%}" if share < 1e6 else f"×{share:.2g}"
        for share in (variant["lift"], low, high)
    )
    return f"{lift} ({low} to {high})"


def _loss(figures: Figures, variant: Figures) -> str:
    if variant["expected_loss"] < _NEGLIGIBLE * variant["mean"]:
        return "~0"
    return _cost(figures, variant["expected_cost"])


def _cost(figures: Figures, cost: float) -> str:
    """In money where there is a value, and otherwise as a rate."""
    is_share = figures["value"] is None and figures["family"] == "beta"
    return f"{amount(cost * 100, 3)}%" if is_share else amount(cost, 3)


def _verdict(figures: Figures) -> Iterator[str]:
    best = next(variant for variant in figures["variants"] if variant["name"] == figures["best"])
    of_trials, settled, more = "trials" in best, figures["settled"], figures["trials_to_settle"]
    tied = sum(variant["mean"] == best["mean"] for variant in figures["variants"]) > 1
    yield (
        f"{quoted(best['name'])} {'is tied for the lead' if tied else 'leads'}, "
        f"and has the {'lowest' if figures['lowest'] else 'highest'} rate "
        f"with a chance of {chance(best['p_best'])}."
    )
    loss = f"Choosing it is expected to lose {_loss(figures, best)} "
    loss += "a trial" if of_trials else "a unit of exposure"
    if figures["tolerance"] is None:
        yield f"{loss}."
        verdict = f"{'Settled' if settled else 'Not settled'} at {percent(figures['level'])}."
    else:
        tolerance = _cost(figures, figures["tolerance"])
        yield f"{loss}, which is {'under' if settled else 'over'} your tolerance of {tolerance}."
        verdict = "Settled." if settled else "Not settled."
    if math.isinf(more):
        verdict += " If these means hold, it never will be: give a --tolerance that you can accept."
    elif not settled:
        needed = f"{amount(more, 3)} more {'trials' if of_trials else 'exposure'}"
        verdict += f" If these means hold, about {needed} of each would settle it."
    yield verdict
