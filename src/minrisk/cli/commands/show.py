"""Describe a model: its classes, its costs, and its columns in order of influence."""

import argparse
from typing import Any

from minrisk.cli.output import print_json, print_table, say
from minrisk.errors import counted, warn

EXAMPLE = "  minrisk show model.json"

_INTERACTIONS_SHOWN = 5


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")


def run(arguments: argparse.Namespace) -> None:
    from minrisk.table.assess.describe import describe
    from minrisk.table.model import store

    model = describe(store.load(arguments.model))
    if arguments.json:
        print_json(model)
    else:
        _print(model)
    for caution in model["warnings"]:
        warn(caution)


def _print(model: dict[str, Any]) -> None:
    from minrisk.table.assess.describe import tabulated, title

    rows, planned = model["rows"], model["planned_rows"]
    classes, costs, columns = tabulated(model)
    say(f"{title(model)}.")
    if model["model"] == "auto":
        since = f"{rows - planned:,.0f} have been added since" if rows >= planned else "not these"
        say(f"Its plan was made from {counted(planned, 'row')}; {since}.")
    say()
    print_table(*classes)
    say()
    if model["costs"] or model["prices"]:
        print_table(*costs, "ll")
    say(f"Any {'other ' * bool(model['costs'])}error costs 1.")
    say()
    print_table(*columns, "llrl")
    say("Influence is the factor by which a column moves a typical row's odds.")
    if crossed := model["interactions"]:
        say()
        say(f"{counted(len(crossed), 'interaction')}, the heaviest first:")
        for names in crossed[:_INTERACTIONS_SHOWN]:
            say(f"  {' × '.join(names)}")
