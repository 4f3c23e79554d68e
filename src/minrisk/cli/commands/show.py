"""Describe a model: its classes, its costs, and its columns in order of influence."""

import argparse
from typing import Any

from minrisk.cli.output import print_json, print_table, say, say_wrapped
from minrisk.cli.parser import Reads, Writes
from minrisk.errors import counted, warn

EXAMPLE = "  minrisk show model.json"

_INTERACTIONS_SHOWN = 5
_COSTS_SHOWN = 200  # the whole matrix of a dozen classes
_WIDEST_NAME = 36  # a survey's question would push the other columns off the screen


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Reads.MODEL, metavar="MODEL")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    parser.add_argument(
        "-o",
        "--output",
        type=Writes.TABLE,
        metavar="OUT",
        help="write a scorecard's points, as in points.xlsx",
    )


def run(arguments: argparse.Namespace) -> None:
    from minrisk.table import api
    from minrisk.table.explain.describe import describe
    from minrisk.table.explain.points import save_points

    loaded = api.load(arguments.model)
    model = describe(loaded)
    if arguments.output:
        save_points(loaded, arguments.output)
    if arguments.json:
        print_json(model)
    elif arguments.output != "-":
        faded = "Older rows have been faded." * loaded.forgetful
        _print(model, f"{loaded.decay}." if loaded.decay else faded)
    for caution in model["warnings"]:
        warn(caution)


def _print(model: dict[str, Any], faded: str) -> None:
    from minrisk.table.explain.describe import has_default_costs, tabulated, title

    rows, planned = model["rows"], model["planned_rows"]
    classes, costs, columns = tabulated(model)
    say_wrapped(f"{title(model)}.")
    if model["model"] in ("auto", "counts"):
        since = f"{rows - planned:,.0f} have been added since" if rows >= planned else "not these"
        say(f"Its plan was made from {counted(planned, 'row')}{'' if faded else f'; {since}'}.")
    if faded:
        say_wrapped(faded)
    say()
    print_table(*classes, widest_name=_WIDEST_NAME)
    say()
    header, cells = costs
    if cells:
        print_table(header, cells[:_COSTS_SHOWN], "ll", _WIDEST_NAME)
    if cells[_COSTS_SHOWN:]:
        say(f"And {len(cells) - _COSTS_SHOWN:,} more, which --json lists.")
    if has_default_costs(model):
        say(f"Any {'other ' * bool(model['costs'])}error costs 1.")
    say()
    print_table(*columns, "llrl", _WIDEST_NAME)
    say("Influence is the factor by which a column moves a typical row's odds.")
    if crossed := model["interactions"]:
        say()
        say(f"{counted(len(crossed), 'interaction')}, the heaviest first:")
        for names in crossed[:_INTERACTIONS_SHOWN]:
            say_wrapped(" × ".join(names), "  ")
    if "scorecard" in model:
        _print_points(model["scorecard"])


def _print_points(card: dict[str, Any]) -> None:
    from minrisk.table.explain.points import scale_of, tabulated_points

    say()
    print_table(*tabulated_points(card), "ll", _WIDEST_NAME)
    for sentence in scale_of(card):
        say_wrapped(sentence)
