"""The flags that say where a command's result goes."""

from argparse import _ActionsContainer as Flags  # a parser, or a group of its flags

from minrisk.cli.parser import Writes


def add_output_flag(
    flags: Flags, kind: Writes, words: str, metavar: str = "OUT", *, required: bool = False
) -> None:
    flags.add_argument("-o", "--output", required=required, type=kind, metavar=metavar, help=words)


def add_json_flag(flags: Flags, what: str = "the figures") -> None:
    flags.add_argument("--json", action="store_true", help=f"print {what} as JSON")


def add_report_flag(flags: Flags) -> None:
    words = "also write an HTML page with charts, which works offline"
    flags.add_argument("--report", type=Writes.PAGE, metavar="PAGE", help=words)
