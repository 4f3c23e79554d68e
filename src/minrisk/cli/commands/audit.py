"""Check a model on new rows: which columns have drifted, and what its decisions have cost.

It needs no labels. Where the rows have the model's target column, or --outcomes gives it, real cost
is set against stated cost. Where they have the columns that `decide` added, those are judged.
"""

import argparse

from minrisk.cli.options import tables
from minrisk.cli.options.output import add_json_flag, add_report_flag
from minrisk.cli.options.reading import open_data
from minrisk.cli.output import print_result, progress
from minrisk.cli.parser import Reads

EXAMPLE = """\
  minrisk audit model.json march.csv --check
  minrisk audit model.json decided.csv --outcomes repaid.csv --key id --time applied --by region"""

_ALARM = 3  # 1 is an error, and 2 a wrong flag


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Reads.MODEL, metavar="MODEL")
    tables.add_data_argument(parser)
    parser.add_argument(
        "--outcomes", type=Reads.DATA, metavar="FILE", help="a table of the true classes, by --key"
    )
    parser.add_argument("--key", metavar="COLUMN", help="what names a row in both tables")
    parser.add_argument("--target", metavar="COLUMN", help="the class column, if it has a new name")
    parser.add_argument("--by", metavar="COLUMN", help="add the figures of each segment")
    parser.add_argument("--time", metavar="COLUMN", help="add the figures of each period")
    parser.add_argument(
        "--check",
        action="store_true",
        help=f"exit with the status {_ALARM} if something has moved, or costs more than was stated",
    )
    add_json_flag(parser)
    add_report_flag(parser)
    tables.add_decision_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    from minrisk.table import api

    settings = tables.decide_settings(arguments)
    with progress() as report:
        model, table = tables.model_and_table(arguments)
        outcomes, key = arguments.outcomes, arguments.key
        outcomes = outcomes and open_data([outcomes], arguments, [key] if key else [], beside=True)
        (outcomes or table).assume_markers(arguments.target or model.target, model.target_markers)
        parts = arguments.target, arguments.by, arguments.time
        result = api.audit(model, table, settings, *parts, outcomes, key, report)
    print_result(result, arguments.json, arguments.report)
    return _ALARM if arguments.check and result.alarms else 0
