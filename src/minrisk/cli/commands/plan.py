"""Find how many trials an experiment needs, for `compare` to find a lift with a stated chance."""

import argparse
from typing import Any

from minrisk.cli.options.counts import typed_split, whole
from minrisk.cli.options.output import add_json_flag
from minrisk.cli.options.rate_prior import level
from minrisk.cli.output import print_result
from minrisk.columns.numerals import number

EXAMPLE = """\
  minrisk plan 5% --lift 10% --split 90 10
  minrisk plan 5% --lift 10% --power 90% --variants 3 --sequential"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("rate", metavar="RATE", help="the baseline's rate of success, such as 5%% or 120/2400")
    add("--lift", required=True, metavar="SHARE", help="the lift to find: 10%% takes 5%% to 5.5%%")
    add("--power", default="80%", metavar="CHANCE", help="the chance of finding it (default: 80%%)")
    add("--level", default="95%", metavar="CHANCE", help="as in compare (default: 95%%)")
    add("--variants", default="2", metavar="N", help="how many, with the baseline (default: 2)")
    add("--split", nargs="+", metavar="SHARE", help="uneven shares, baseline first, as 90 10")
    add("--sequential", action="store_true", help="plan for compare --sequential")
    add_json_flag(parser)


def run(arguments: argparse.Namespace) -> None:
    from minrisk.rates.plan import plan

    variants: Any = whole(arguments.variants, "--variants")  # `plan` refuses a fraction
    found = plan(
        level(arguments.rate, "The rate"),
        number(arguments.lift, "--lift"),
        power=level(arguments.power, "--power"),
        level=level(arguments.level, "--level"),
        variants=variants,
        sequential=arguments.sequential,
        split=arguments.split and typed_split(arguments.split)[1],
    )
    print_result(found, arguments.json)
