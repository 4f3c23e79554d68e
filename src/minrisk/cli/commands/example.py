"""Write out a table to try things on.

breast-cancer  569 tumours; the class is `diagnosis` (Wolberg, Street and Mangasarian, 1995)
digits         1,797 handwritten digits; the class is `digit` (Alpaydin and Kaynak, 1998)
loans          2,000 simulated loans with mixed columns; the class is `outcome`
bakery         two years of simulated orders for three products; the amount is `demand`

The first two are the copies that come with scikit-learn.
"""

import argparse

from minrisk.cli.options.output import add_output_flag
from minrisk.cli.output import note
from minrisk.cli.parser import Writes

EXAMPLE = "  minrisk example breast-cancer -o tumours.csv"


def configure(parser: argparse.ArgumentParser) -> None:
    names = ("breast-cancer", "digits", "loans", "bakery")
    parser.add_argument("name", nargs="?", choices=names, default=names[0])
    add_output_flag(parser, Writes.TABLE, "by default, standard output")


def run(arguments: argparse.Namespace) -> None:
    from minrisk.files import Batch, write_table
    from minrisk.table import api

    table = api.example(arguments.name)
    with write_table(arguments.output) as writer:
        writer.write(Batch(table))
    if arguments.output not in (None, "-"):
        target, noun = table.columns[-1], "amount" if arguments.name == "bakery" else "class"
        note(f"Wrote {table.height:,} rows to {arguments.output}; the {noun} is '{target}'.")
