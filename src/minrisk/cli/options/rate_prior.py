"""The flags that choose a rate's prior, and the interval's level."""

from __future__ import annotations

import argparse
import re

from minrisk.cli.options.counts import Counts
from minrisk.cli.options.numbers import number
from minrisk.errors import MinriskError, quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from minrisk.rates.beta import Beta
    from minrisk.rates.gamma import Gamma

_WRITTEN_OUT = re.compile(r"(beta|gamma)\s*\((.*)\)")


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


def read_prior(arguments: argparse.Namespace, counts: Counts) -> Beta | Gamma:
    """The prior that the flags describe."""
    from minrisk.rates.beta import Beta
    from minrisk.rates.gamma import Gamma

    family: type[Beta] | type[Gamma] = Gamma if counts.of_events else Beta
    try:
        if arguments.prior_mean:
            return family.from_mean(*map(number, arguments.prior_mean, ("mean", "strength")))
        if arguments.belief:
            low, high, chance = arguments.belief
            return family.from_belief(
                number(low, "low"), number(high, "high"), level(chance, "chance")
            )
        default = "jeffreys" if counts.of_events else "uniform"
        prior = _spelled_prior(default if arguments.prior is None else arguments.prior, family)
    except MinriskError as error:
        raise MinriskError(f"In the prior, {error}") from None
    if isinstance(prior, Gamma) and not prior.rate and not all(counts.sizes):
        name = counts.names[list(counts.sizes).index(0)]
        raise MinriskError(f"{quoted(name)} has no exposure. Remove it, or give --prior-mean.")
    return prior


def _spelled_prior(typed: str, family: type[Beta] | type[Gamma]) -> Beta | Gamma:
    text = typed.strip().casefold()
    if text in ("uniform", "jeffreys"):
        return family.uniform() if text == "uniform" else family.jeffreys()
    if (written := _WRITTEN_OUT.fullmatch(text)) and written[1] == family.__name__.casefold():
        text = written[2].strip()
    # With a space between the parameters, a comma inside one can be its decimal mark.
    parts = re.split(r"[,;]?\s+|;" if re.search(r"[\s;]", text) else ",", text)
    if len(parts) != 2:
        raise MinriskError(
            f"{quoted(typed)} is not uniform, jeffreys, "
            f"or the two parameters of a {family.__name__}, such as 2,8."
        )
    return family(*(number(part, "a parameter") for part in parts))


def level(text: str, what: str) -> float:
    """A typed chance that is neither 0 nor 1."""
    chance = number(text, what)
    if not 0 < chance < 1:
        raise MinriskError(f"{what} is {quoted(text)}. Give one between 0 and 1, as 0.95 or 95%.")
    return chance
