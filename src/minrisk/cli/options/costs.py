"""The flags that give costs and priors, shared by every command that decides."""

import argparse
from collections import Counter
from collections.abc import Iterable, Sequence

from minrisk.cli.parser import Pairs, Reads
from minrisk.columns.numerals import number
from minrisk.decision import Loss
from minrisk.decision.cost_cell import typed_amount
from minrisk.decision.costs import deciding
from minrisk.decision.loss import arguments_of
from minrisk.errors import MinriskError, quoted


def add_cost_flags(parser: argparse.ArgumentParser) -> None:
    """Add `--cost`, `--action`, `--loss`, `--worth` and `--spend`."""
    flags = parser.add_argument_group(
        "costs",
        "A right decision costs 0 and a wrong one 1, unless these say otherwise. An ACTION is a "
        "class, or has a name of its own, such as grant or decline; then give all its costs.",
    )
    flags.add_argument(
        "--cost",
        nargs=3,
        action="append",
        metavar=("TRUE", "ACTION", "AMOUNT"),
        help="the cost of ACTION when the class is TRUE; a gain is negative; for a table, AMOUNT "
        "may be arithmetic on columns, such as amount*rate+25 (repeatable)",
    )
    flags.add_argument(
        "--action",
        action=Pairs,
        read=lambda name, text: typed_amount(text, f"The cost of the action {quoted(name)}"),
        metavar=("NAME", "AMOUNT"),
        help="a further action, such as a review, and its cost under any class",
    )
    flags.add_argument(
        "--loss",
        type=Reads.DATA,
        metavar="MATRIX.csv",
        help="all costs as a table: true classes down the first column, actions across the header",
    )
    flags.add_argument(
        "--worth",
        action=Pairs,
        read=lambda name, text: typed_amount(text, f"The worth of {quoted(name)}"),
        metavar=("CLASS", "AMOUNT"),
        help="what an outcome earns, under any action",
    )
    flags.add_argument(
        "--spend",
        action=Pairs,
        read=lambda name, text: typed_amount(text, f"The spend of {quoted(name)}"),
        metavar=("ACTION", "AMOUNT"),
        help="an action's price, which adds to its cost and is what a budget limits",
    )


def loss_from(arguments: argparse.Namespace) -> Loss | None:
    """The loss that the flags give, or None where there are none."""
    money = {"worth": arguments.worth, "spend": arguments.spend}
    if arguments.loss is not None:
        if arguments.cost or arguments.action:
            raise MinriskError("Give costs by --loss, or by --cost and --action, but not both.")
        from minrisk.files.loss import read_loss

        return Loss(**arguments_of(read_loss(arguments.loss)) | money)
    if not any([arguments.cost, arguments.action, *money.values()]):
        return None
    refuse_repeats("--cost", arguments.cost or [], keys=2)
    costs: dict[str, dict[str, float | str]] = {}
    for true, action, text in arguments.cost or []:
        costs.setdefault(true, {})[action] = typed_amount(
            text, f"The cost of {deciding(action, true)}"
        )
    return Loss(costs, arguments.action, **money)


def add_prior_flags(parser: argparse.ArgumentParser) -> None:
    """Add `--class-prior`."""
    parser.add_argument(
        "--class-prior",
        action=Pairs,
        read=lambda name, text: probability(text, f"The prior of {quoted(name)}"),
        metavar=("CLASS", "P"),
        help="how common a class is, as 0.25, 25%% or 1/4; classes left out share the rest",
    )


def priors_from(arguments: argparse.Namespace) -> dict[str, float] | None:
    """The priors that the flags give, by class, or None where there are none."""
    return arguments.class_prior or None


def probability(text: str, what: str) -> float:
    """A typed number from 0 to 1."""
    value = number(text, what)
    if not 0 <= value <= 1:
        raise MinriskError(f"{what} is {quoted(text)}; it must be from 0 to 1, or from 0% to 100%.")
    return value


def refuse_repeats(flag: str, uses: Iterable[Sequence[str]], keys: int = 1) -> None:
    """Stop where two uses of `flag` begin with the same `keys` words, since one would be lost."""
    for names, count in Counter(tuple(use[:keys]) for use in uses).items():
        if count > 1:
            raise MinriskError(f"{flag} {' '.join(map(quoted, names))} is given twice. Keep one.")
