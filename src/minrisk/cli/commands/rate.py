"""Estimate a rate from counts: successes in trials, events in an exposure, or a mean rating."""

import argparse
from typing import Any

from minrisk.cli.options.counts import add_count_flags, read_counts, whole
from minrisk.cli.options.rate_output import add_output_flags, show
from minrisk.cli.options.rate_prior import add_prior_flags, level, read_prior
from minrisk.columns.numerals import number

EXAMPLE = """\
  minrisk rate 118/129
  minrisk rate 7/90 --belief 2% 8% 90% --threshold 5%
  minrisk rate survey.csv --by age --outcome happy --success yes
  minrisk rate shops.csv --by shop --successes returns --trials sales --shrink
  minrisk rate reviews.csv --by product --rating stars --shrink --top 10"""


def configure(parser: argparse.ArgumentParser) -> None:
    add_count_flags(parser)
    add_prior_flags(parser).add_argument(
        "--shrink", action="store_true", help="learn the prior from the groups, and rank them"
    )
    add = parser.add_argument
    add("--top", metavar="N", help="give only the N groups with the highest means, in order")
    add("--level", default="95%", metavar="CHANCE", help="the interval's level (default: 95%%)")
    add("--hdi", action="store_true", help="add the shortest region of that level")
    add("--threshold", metavar="RATE", help="add the chances of a rate below and above this")
    add("--next", metavar="N", help="predict the count in N more trials, or N more exposure")
    add_output_flags(parser, "group")


def run(arguments: argparse.Namespace) -> None:
    from minrisk.rates.estimate import rate

    counts = read_counts(arguments, need_groups=arguments.shrink or arguments.top is not None)
    readers = {"top": whole, "threshold": number, "next": whole}
    readers |= {"next": number} if counts.family == "gamma" else {}
    typed: dict[str, Any] = {
        flag: read(text, f"--{flag}")
        for flag, read in readers.items()
        if (text := getattr(arguments, flag)) is not None
    }
    found = rate(
        counts,
        prior=read_prior(arguments, counts),
        shrink=arguments.shrink,
        level=level(arguments.level, "--level"),
        hdi=arguments.hdi,
        **typed,
    )
    show(arguments, found)
