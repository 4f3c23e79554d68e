"""Group a table's rows into clusters, and say what sets each apart. It needs no label."""

import argparse

from minrisk.cli.options import tables
from minrisk.cli.options.reading import add_reading_flags, open_data
from minrisk.cli.options.report import add_report_flag, write_report
from minrisk.cli.output import note, print_json, progress, say
from minrisk.cli.parser import Writes
from minrisk.errors import MinriskError, counted

EXAMPLE = "  minrisk cluster customers.csv --clusters 4 -o segments.csv --report segments.html"


def configure(parser: argparse.ArgumentParser) -> None:
    tables.add_data_argument(parser)
    parser.add_argument(
        "--clusters", type=int, metavar="N", help="by default, as many as suit the rows, up to 12"
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Writes.TABLE,
        metavar="OUT",
        help="write the rows with their clusters; - for standard output",
    )
    parser.add_argument("--json", action="store_true", help="print the clusters as JSON")
    add_report_flag(parser)
    tables.add_column_flags(parser)
    add_reading_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    from minrisk.table.mixture import workflow

    piped = arguments.output == "-"
    if piped and arguments.json:
        raise MinriskError("--json and -o - would both print. Give -o a file.")
    table = open_data(arguments.data, arguments)
    with progress(hidden=piped) as report:
        report("Finding clusters", 0)
        fitted = workflow.fit(table, arguments.clusters, tables.kinds_from(arguments))
        result = workflow.cluster(fitted, table, arguments.output, report)
    if arguments.json:
        print_json(result.to_dict())
    else:
        tell, rows = note if piped else say, sum(result.sizes)
        for n, (size, marks) in enumerate(zip(result.sizes, result.profiles.marks, strict=True)):
            tell(f"Cluster {n}: {counted(size, 'row')}, {size / rows:.0%}")
            for mark in marks or ["much like the whole table"]:
                tell(f"  {mark}")
    if arguments.output and not piped:
        note(f"Wrote {arguments.output}.")
    if arguments.report:
        from minrisk.report.clusters import clusters_page

        write_report(arguments.report, clusters_page(result))
