"""The flags that choose a rate's prior, and the interval's level."""

from __future__ import annotations

import argparse
import re
from typing import Any

from minrisk.columns.numerals import number
from minrisk.errors import MinriskError, quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from minrisk.rates.counts import Counts

_WRITTEN_OUT = re.compile(r"(beta|gamma|dirichlet)\s*\((.*)\)")


def add_prior_flags(parser: argparse.ArgumentParser) -> argparse._MutuallyExclusiveGroup:
    """Add the ways to give a prior, and return their group, of which a command takes one."""
    ways = parser.add_argument_group("prior").add_mutually_exclusive_group()
    ways.add_argument(
        "--prior",
        help="uniform, jeffreys, or parameters such as 2,8 (default: uniform; events: jeffreys)",
    )
    ways.add_argument(
        "--prior-mean",
        nargs=2,
        metavar=("MEAN", "STRENGTH"),
        help="a mean, and how many trials or how much exposure it is worth",
    )
    ways.add_argument(
        "--belief",
        nargs=3,
        metavar=("LOW", "HIGH", "CHANCE"),
        help="a range, and how sure you are that the rate is in it",
    )
    return ways


def read_prior(arguments: argparse.Namespace, counts: Counts) -> Any:
    """The `Beta`, `Gamma` or `Dirichlet` that the flags describe, or None for the default."""
    from minrisk.rates.beta import Beta
    from minrisk.rates.counts import Ratings
    from minrisk.rates.dirichlet import Dirichlet
    from minrisk.rates.gamma import Gamma

    if arguments.prior is None and not arguments.prior_mean and not arguments.belief:
        return None
    if counts.family == "amount":
        raise MinriskError("--amount takes no prior: its own comes from all the variants together.")
    family: type[Beta] | type[Gamma] = Gamma if counts.family == "gamma" else Beta
    try:
        if isinstance(counts, Ratings):
            if arguments.prior is None:
                raise MinriskError("ratings take only --prior, with a number for each grade.")
            grades = len(counts.grades)
            named = {"uniform": Dirichlet.uniform(grades), "jeffreys": Dirichlet.jeffreys(grades)}
            return named.get(_fold_case(arguments.prior)) or Dirichlet(
                _parameters(arguments.prior, "Dirichlet", grades)
            )
        if arguments.prior_mean:
            return family.from_mean(*map(number, arguments.prior_mean, ("mean", "strength")))
        if arguments.belief:
            low, high, chance = arguments.belief
            return family.from_belief(
                number(low, "low"), number(high, "high"), level(chance, "chance")
            )
        usual = {"uniform": family.uniform(), "jeffreys": family.jeffreys()}
        return usual.get(_fold_case(arguments.prior)) or family(
            *_parameters(arguments.prior, family.__name__, 2)
        )
    except MinriskError as error:
        raise MinriskError(f"In the prior, {error}") from None


def _fold_case(typed: str) -> str:
    return typed.strip().casefold()


def _parameters(typed: str, family: str, count: int) -> list[float]:
    text = _fold_case(typed)
    if (written := _WRITTEN_OUT.fullmatch(text)) and written[1] == family.casefold():
        text = written[2].strip()
    # With a space between the parameters, a comma inside one can be its decimal mark.
    parts = re.split(r"[,;]?\s+|;" if re.search(r"[\s;]", text) else ",", text)
    if len(parts) != count:
        raise MinriskError(
            f"{quoted(typed)} is not uniform, jeffreys, "
            f"or the {count} parameters of a {family}, such as {'2,' * (count - 1)}8."
        )
    return [number(part, "a parameter") for part in parts]


def level(text: str, what: str) -> float:
    """A typed chance that is neither 0 nor 1."""
    chance = number(text, what)
    if not 0 < chance < 1:
        raise MinriskError(f"{what} is {quoted(text)}. Give one between 0 and 1, as 0.95 or 95%.")
    return chance
