"""Filter spam, at the threshold that the cost of a lost letter sets.

A PATH is a message's file, an mbox, a Maildir or an MH folder; none, or -, is standard input.
Any failure exits with status 3, so that a delivery is tried again.
"""

from argparse import ArgumentParser, ArgumentTypeError, Namespace, RawDescriptionHelpFormatter

from minrisk.cli.commands.mail import actions
from minrisk.cli.options.output import add_json_flag, add_output_flag, add_report_flag
from minrisk.cli.parser import Reads, Writes
from minrisk.decision import Loss
from minrisk.errors import quoted
from minrisk.mail.engine import PRUNE_COUNT, PRUNE_DAYS, Engine
from minrisk.mail.model import DEFAULT_COSTS, MODELS
from minrisk.mail.score import LABELS
from minrisk.mail.settings import load_settings

EXAMPLE = """\
  minrisk mail learn --ham ~/Maildir --spam ~/Maildir/.Junk
  minrisk mail filter < message.eml"""


def configure(parser: ArgumentParser) -> None:
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    both = "--ham inbox.mbox --spam junk.mbox"
    for action, example, adders in (
        (actions.learn, both, [_labelled, _wordlist, add_json_flag]),
        (actions.forget, "message.eml", [_paths, add_json_flag]),
        (actions.judge, "~/Maildir --cost ham spam 99", [_paths, _deciding, add_json_flag]),
        (actions.filter_, "< message.eml > stamped.eml", [_path, _deciding]),
        (actions.explain, "message.eml", [_path, _top, _deciding, add_json_flag]),
        (actions.evaluate, both, [_labelled, _deciding, add_json_flag, add_report_flag]),
        (actions.serve, "--socket /run/minrisk/spamd.sock", [_serving, _deciding]),
        (actions.status, "--json", [add_json_flag]),
        (actions.dump, "-o backup.txt", [_output]),
        (actions.restore, "backup.txt", [_path]),
        (actions.prune, "--days 365", [_pruning, add_json_flag]),
    ):
        name = action.__name__.rstrip("_")
        command = commands.add_parser(
            name,
            help=(action.__doc__ or "").partition("\n")[0],
            description=(action.__doc__ or "").replace("\n    ", "\n"),
            epilog=f"example:\n  minrisk mail {name} {example}",
            formatter_class=RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        command.set_defaults(action=action, cost=None, model="auto", wordlist=None)
        for add in (*adders, _store):
            add(command)


def run(arguments: Namespace) -> int | None:
    directory = [("bogofilter_dir", arguments.directory)] if arguments.directory else []
    settings = load_settings([arguments.config] if arguments.config else None, directory)
    engine = Engine(settings, _loss(arguments.cost), arguments.model)
    status: int | None = arguments.action(engine, arguments)
    return status


def _loss(cells: list[list[str]] | None) -> Loss | None:
    if not cells:
        return None
    costs: dict[str, dict[str, float | str]] = {y: {**row} for y, row in DEFAULT_COSTS.items()}
    for true, action, amount in cells:
        costs.setdefault(true, {})[action] = amount
    return Loss(costs)


def _count(text: str) -> int:
    if not (text.isdecimal() and len(text) < 10):
        raise ArgumentTypeError(f"{quoted(text)} is not a whole number below a billion")
    return int(text)


def _positive(text: str) -> int:
    if not _count(text):
        raise ArgumentTypeError("it must be at least 1")
    return int(text)


def _port(text: str) -> int:
    if _count(text) > 65_535:
        raise ArgumentTypeError("a port is at most 65535")
    return int(text)


def _seconds(text: str) -> float:
    if not (text.replace(".", "", 1).isdecimal() and 0 < float(text) <= 86_400):
        raise ArgumentTypeError(f"{quoted(text)} is not a number of seconds, up to a day")
    return float(text)


def _name(text: str) -> str:
    if not text:
        raise ArgumentTypeError("it must be a path")
    return text


def _store(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-d",
        "--directory",
        help="where the store is (default: as configured, $BOGOFILTER_DIR or ~/.bogofilter)",
    )
    parser.add_argument(
        "-c",
        "--config",
        type=Reads.DATA,
        metavar="FILE",
        help="read this in place of bogofilter's usual files",
    )


def _labelled(parser: ArgumentParser) -> None:
    for label, kind in zip(LABELS, ("good mail", "spam"), strict=True):
        parser.add_argument(
            f"--{label}", nargs="*", action="extend", type=Reads.DATA, metavar="PATH", help=kind
        )


def _wordlist(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--wordlist",
        type=Reads.DATA,
        metavar="DUMP",
        help="what `bogoutil -d wordlist.db` prints, or - for a pipe",
    )


def _paths(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", type=Reads.DATA, metavar="PATH", help="default: standard input"
    )


def _path(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file",
        nargs="?",
        default="-",
        type=Reads.DATA,
        metavar="FILE",
        help="default: standard input",
    )


def _deciding(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--cost",
        nargs=3,
        action="append",
        metavar=("TRUE", "ACTION", "AMOUNT"),
        help="what a decision costs (default: ham spam 9, and spam ham 1)",
    )
    parser.add_argument("--model", choices=MODELS, help="textbook is naive Bayes on words alone")


def _top(parser: ArgumentParser) -> None:
    parser.add_argument("--top", type=_count, default=20, metavar="N", help="tokens to list (20)")


def _output(parser: ArgumentParser) -> None:
    add_output_flag(parser, Writes.DUMP, "default: standard output", "DUMP")


def _pruning(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--count",
        type=_count,
        default=PRUNE_COUNT,
        metavar="N",
        help="rare: in at most N messages (1)",
    )
    parser.add_argument(
        "--days",
        type=_count,
        default=PRUNE_DAYS,
        metavar="N",
        help="old: not learned for N days (180)",
    )


def _serving(parser: ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group(required=True)
    where.add_argument("--socket", type=_name, metavar="PATH", help="listen on this Unix socket")
    where.add_argument(
        "--port", type=_port, metavar="N", help="listen on 127.0.0.1; spamd's is 783, and 0 is any"
    )
    parser.add_argument(
        "--per-user", action="store_true", help="keep a store for each user, in DIRECTORY/USER"
    )
    parser.add_argument(
        "--allow-tell", action="store_true", help="let clients teach it, as by spamc -L"
    )
    parser.add_argument(
        "--max-size",
        type=_positive,
        default=50_000_000,  # as much as mail servers let in
        metavar="BYTES",
        help="refuse a larger message (%(default)s)",
    )
    parser.add_argument(
        "--timeout",
        type=_seconds,
        default=30,  # spamd's own
        metavar="SECONDS",
        help="drop a client that takes longer to send, or to receive (%(default)s)",
    )
