"""Find the best of several variants, and what choosing it now is expected to lose."""

import argparse

from minrisk.cli.options.counts import add_count_flags, read_counts, typed_split
from minrisk.cli.options.rate_output import add_output_flags, show
from minrisk.cli.options.rate_prior import add_prior_flags, level, read_prior
from minrisk.columns.numerals import number

EXAMPLE = """\
  minrisk compare A=120/1000 B=140/1000
  minrisk compare A=120/1000 B=140/1000 --value 40 --tolerance 0.01
  minrisk compare visits.csv --by page --outcome bought --success yes --sequential
  minrisk compare visits.csv --by page --amount revenue --within device
  minrisk compare orders.csv --by page --amount revenue --unit customer
  minrisk compare old=14/3.5 new=5/2.8 --family gamma --lowest"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = add_count_flags(parser).add_argument
    add("--amount", metavar="COLUMN", help="an amount, such as revenue, of a row or its --trials")
    add("--within", metavar="COLUMN", help="also compare inside each segment of this column")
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
        help="the intervals' level, which settles the choice (default: 95%%)",
    )
    add(
        "--sequential", action="store_true", help="give a verdict that holds however often you look"
    )
    add(
        "--split",
        nargs="+",
        metavar="SHARE",
        help="the intended split of trials, as 90 10 or A=90 B=10 (default: even)",
    )
    add_output_flags(parser, "variant")


def run(arguments: argparse.Namespace) -> None:
    from minrisk.rates.compare import compare

    mass = level(arguments.level, "--level")
    value = None if arguments.value is None else number(arguments.value, "--value")
    tolerance = None if arguments.tolerance is None else number(arguments.tolerance, "--tolerance")
    counts = read_counts(arguments, need_groups=True)
    found = compare(
        counts,
        prior=read_prior(arguments, counts),
        baseline=arguments.baseline and _named(arguments.baseline, counts.names),
        value=value,
        lowest=arguments.lowest,
        sequential=arguments.sequential,
        split=arguments.split and _split(arguments.split, counts.names),
    )
    show(arguments, found, mass, tolerance=tolerance)


def _named(typed: str, names: list[str]) -> str:
    """The variant that was meant, whatever the case of its letters."""
    if typed in names:
        return typed
    return next((name for name in names if name.casefold() == typed.strip().casefold()), typed)


def _split(words: list[str], names: list[str]) -> list[float] | dict[str, float]:
    labels, shares = typed_split(words)
    named = {_named(label, names): share for label, share in zip(labels, shares, strict=True)}
    return named if any(labels) else shares
