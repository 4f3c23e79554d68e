"""What each `minrisk mail` command does. A function's docstring is its command's help."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from itertools import islice

from minrisk.cli.output import note, print_json, print_result, say
from minrisk.errors import MinriskError, counted
from minrisk.mail.engine import Engine
from minrisk.mail.mailbox import (
    Message,
    examples,
    read_path,
    read_stream,
    standard_input,
    writing_to,
)
from minrisk.mail.model import EXIT_STATUS, NO_OPINION
from minrisk.mail.parallel import batches
from minrisk.mail.score import LABELS


def learn(engine: Engine, arguments: Namespace) -> None:
    """Learn good mail and spam.

    A message counts once, under the label that it was given last. A word list from bogofilter
    stands in for mail that you no longer have, and fades as mail is learned.
    """
    has_mail = arguments.ham is not None or arguments.spam is not None
    if not (has_mail or arguments.wordlist):
        raise MinriskError(
            "Say what the mail is, with --ham PATH, --spam PATH or both, or give --wordlist DUMP."
        )
    messages, imported = _read_labelled(arguments), {}
    if arguments.wordlist:
        with _open(arguments.wordlist) as (file, name):
            imported["wordlist_tokens"] = tokens = engine.learn_wordlist(file, name)
        if not arguments.json:
            say(f"Imported {counted(tokens, 'token')} from the word list.")
    new, moved, known, _ = engine.learn(messages)
    if arguments.json:
        print_json({"new": new, "moved": moved, "known": known, **imported})
    elif has_mail:
        say(f"Learned {counted(new, 'new message')}; {moved:,} moved, {known:,} already known.")


def forget(engine: Engine, arguments: Namespace) -> None:
    """Undo the learning of messages."""
    forgotten = engine.forget(message.data for message in _read(arguments.paths))
    if arguments.json:
        print_json({"forgotten": forgotten})
    else:
        say(f"Forgot {counted(forgotten, 'message')}.")


def judge(engine: Engine, arguments: Namespace) -> int:
    """Print each message's verdict and probability of spam.

    For one message, the exit status is 0 for spam, 1 for ham and 2 for unsure.
    """
    judged = []
    for batch in batches(_read_undeleted(arguments.paths), lambda message: len(message.data)):
        engine.require_store()
        for message, (verdict, p) in zip(batch, engine.judge([m.data for m in batch]), strict=True):
            judged.append((message.path, message.number, verdict, p))
    engine.warn_if_untrained()
    if arguments.json:
        keys = ("path", "number", "verdict", "probability")
        print_json([dict(zip(keys, row, strict=True)) for row in judged])
    else:
        mboxes = {path for path, number, *_ in judged if number > 1}
        for path, number, verdict, p in judged:
            say(f"{verdict:<6} {p:.6f} {path}" + (f":{number}" if path in mboxes else ""))
    return EXIT_STATUS[judged[0][2]] if len(judged) == 1 else 0


def filter_(engine: Engine, arguments: Namespace) -> None:
    """Copy one message to standard output, with its verdict in the header."""
    data = _one(arguments.file, split=False)
    [judgement] = engine.judge([data])
    if judgement.probability == NO_OPINION:
        engine.warn_if_untrained()
    stamped = engine.stamp(data, judgement)
    with writing_to(None) as out:
        out.write(stamped)


def explain(engine: Engine, arguments: Namespace) -> None:
    """List the tokens that weighed most in one message's verdict."""
    data = _one(arguments.file, split=arguments.file != "-")
    engine.require_store()
    engine.warn_if_untrained()
    explanation = engine.explain(data)
    explanation.top = arguments.top
    print_result(explanation, arguments.json)


def evaluate(engine: Engine, arguments: Namespace) -> None:
    """Measure by cross-validation how well your own mail is told apart.

    The store is neither read nor changed.
    """
    from minrisk.mail.evaluate import cross_validate

    if arguments.ham is None or arguments.spam is None:
        raise MinriskError("Give both kinds of mail, as --ham PATH --spam PATH.")
    print_result(
        cross_validate(engine, _read_labelled(arguments)), arguments.json, arguments.report
    )


def serve(engine: Engine, arguments: Namespace) -> None:
    """Judge mail for spamc, Exim and spamass-milter, in place of SpamAssassin's spamd.

    It runs until it gets SIGTERM or SIGINT, and then finishes the requests that have come.
    """
    from minrisk.servers.spamd.answers import Answers
    from minrisk.servers.spamd.server import Limits, serve

    if not arguments.per_user:
        engine.warn_if_untrained()
    answers = Answers(engine, arguments.per_user, arguments.allow_tell)
    limits = Limits(arguments.max_size, arguments.timeout)
    serve(arguments.socket or arguments.port, answers, limits, note)


def status(engine: Engine, arguments: Namespace) -> None:
    """Describe the store in use."""
    if arguments.json:
        engine.warn_if_untrained()
    print_result(engine.status(), arguments.json)


def dump(engine: Engine, arguments: Namespace) -> None:
    """Write the store out as text."""
    lines = engine.dump()
    with writing_to(arguments.output, "dump") as out:
        out.writelines(lines)


def restore(engine: Engine, arguments: Namespace) -> None:
    """Add the messages of a dump to the store."""
    with _open(arguments.file) as (file, name):
        restored = engine.restore(file, name)
    say(f"Restored {counted(restored, 'message')}.")


def prune(engine: Engine, arguments: Namespace) -> None:
    """Shrink the store by dropping tokens that are both rare and old."""
    dropped = engine.prune(arguments.count, arguments.days)
    if arguments.json:
        print_json({"dropped": dropped})
    else:
        say(f"Dropped {counted(dropped, 'token')}.")


def _read(paths: list[str], split: bool = True) -> Iterator[Message]:
    for path in paths or ["-"]:
        if path != "-":
            yield from read_path(path, split)
        elif sys.stdin.isatty():
            raise MinriskError("Name the mail to read, or pipe it in.")
        else:
            yield from read_stream(standard_input(), "-", split)


def _read_undeleted(paths: list[str]) -> Iterator[Message]:
    """The messages, but for those that a folder holds as deleted. What is piped in is meant."""
    return (m for m in _read(paths) if not m.deleted or m.path == "-")


@contextmanager
def _open(path: str) -> Iterator[tuple[BufferedIOBase, str]]:
    """A file or standard input, and what to call it."""
    if path == "-":
        yield standard_input(), "The input"
    else:
        with open(path, "rb") as file:
            yield file, path


def _one(path: str, split: bool) -> bytes:
    messages = list(islice(_read([path], split), 2))
    if len(messages) != 1:
        raise MinriskError(f"{path} must hold exactly one message. For many, use `mail judge`.")
    return messages[0].data


def _read_labelled(arguments: Namespace) -> Iterator[tuple[bytes, str]]:
    given = {y: paths or ["-"] for y in LABELS if (paths := getattr(arguments, y)) is not None}
    for path in set(given.get("ham", ())) & set(given.get("spam", ())):
        name = "Standard input" if path == "-" else path
        raise MinriskError(f"{name} cannot be both ham and spam. Give each its own path.")
    if arguments.wordlist == "-" and any("-" in paths for paths in given.values()):
        raise MinriskError("Standard input cannot be both mail and a word list. Name a file.")
    return ((m.data, y) for y, paths in given.items() for m in examples(_read_undeleted(paths)))
