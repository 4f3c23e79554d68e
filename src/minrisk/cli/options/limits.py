"""The flags for limits, budgets, caps on errors, and another model's probabilities."""

import argparse
import re

from minrisk.cli.options.costs import probability
from minrisk.cli.parser import Pairs
from minrisk.columns.numerals import CURRENCY, number
from minrisk.errors import MinriskError, quoted


def add_limit_flag(parser: argparse.ArgumentParser, how: str) -> None:
    """Add `--limit`. `how` says what the command does about it."""
    parser.add_argument(
        "--limit",
        action=Pairs,
        read=_limit,
        metavar=("ACTION", "N|P%"),
        help=f"give ACTION to at most N rows, or P%% of them{how}",
    )


def _limit(action: str, text: str) -> float:
    """An int for a number of rows, and a float for a share."""
    what = f"The limit on {quoted(action)}"
    value = number(text, what)
    if re.search(CURRENCY, text):
        raise MinriskError(
            f"{what} is {quoted(text)}, but a limit counts rows. To limit money, give the "
            "action's price with --spend, and the sum with --budget (in fit, --budget-per-row)."
        )
    if value >= 0 and value.is_integer() and not {"%", "\uff05", "/"}.intersection(text):
        return int(value)
    if not 0 <= value <= 1:
        raise MinriskError(
            f"{what} is {quoted(text)}. Give a whole number of rows, or a share from 0% to 100%."
        )
    return value


def add_budget_flag(parser: argparse.ArgumentParser, how: str, flag: str = "--budget") -> None:
    """Add the flag that limits what --spend adds up to. `how` says over which rows."""
    parser.add_argument(flag, metavar="AMOUNT", help=f"the most that the actions may --spend{how}")


def budget_from(text: str | None, flag: str = "--budget") -> float | None:
    if text is not None and {"%", "\uff05"}.intersection(text):
        raise MinriskError(f"{flag} is a sum of money. For a share of the rows, give --limit.")
    return None if text is None else number(text, flag)


def add_max_error_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--max-error",
        action=Pairs,
        read=lambda label, text: probability(text, f"The cap on the error of {quoted(label)}"),
        metavar=("CLASS", "P%"),
        help="raise the cost of missing CLASS until, with 95%% probability, at most P%% of its "
        "rows are taken for another class",
    )


def add_probability_flag(parser: argparse.ArgumentParser, how: str) -> None:
    """Add `--probability`. `how` says what the command does with them."""
    parser.add_argument(
        "--probability",
        action=Pairs,
        metavar=("CLASS", "COLUMN"),
        help=f"COLUMN holds another model's probability of CLASS{how}; one class may go without "
        "a column",
    )
