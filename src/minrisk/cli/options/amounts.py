"""The flags that name an amount as the target, and give its costs."""

import argparse

from minrisk.decision.unit_costs import UnitCosts


def add_target_flags(parser: argparse.ArgumentParser, required: bool = False) -> None:
    """Add `--target` and `--amount`, of which a command takes one."""
    target = parser.add_mutually_exclusive_group(required=required)
    target.add_argument("--target", metavar="COLUMN", help="the column that holds the class")
    target.add_argument(
        "--amount", metavar="COLUMN", help="or the column that holds an amount, such as a demand"
    )


def add_unit_cost_flags(parser: argparse.ArgumentParser) -> None:
    flags = parser.add_argument_group(
        "costs of an amount",
        "A COST is a number, or arithmetic on columns such as price-cost. With neither cost, the "
        "decision is the mean.",
    )
    flags.add_argument("--under", metavar="COST", help="the cost of each unit too few")
    flags.add_argument("--over", metavar="COST", help="the cost of each unit too many")
    flags.add_argument(
        "--step", metavar="N", help="decide only multiples of N, such as whole packs"
    )


def unit_costs_from(arguments: argparse.Namespace) -> UnitCosts:
    return UnitCosts(arguments.under, arguments.over, arguments.step)
