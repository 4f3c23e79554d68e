"""Write a model, with its costs, as ONNX or as one SQL query, to decide where there is no Python.

The query runs on DuckDB, PostgreSQL and SQLite, and adds the columns of `decide` to a table's.
"""

import argparse

from minrisk.cli.options.output import add_output_flag
from minrisk.cli.output import note
from minrisk.cli.parser import Reads, Writes

EXAMPLE = """\
  minrisk export model.json -o model.onnx
  minrisk export model.json -o decide.sql --table applications"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Reads.MODEL, metavar="MODEL")
    add_output_flag(parser, Writes.OTHER, "FILE.onnx or FILE.sql", "FILE", required=True)
    parser.add_argument(
        "--table", metavar="NAME", help="the table that the query reads; by default, data"
    )


def run(arguments: argparse.Namespace) -> None:
    from minrisk.table import api

    api.export(api.load(arguments.model), arguments.output, arguments.table)
    note(f"Wrote {arguments.output}.")
