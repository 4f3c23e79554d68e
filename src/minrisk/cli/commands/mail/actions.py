"""What each `minrisk mail` command does. A function's docstring is its command's help."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import islice

from minrisk.cli.options.report import prepare_report, write_report
from minrisk.cli.output import print_json, print_table, say
from minrisk.errors import MinriskError, counted, warn
from minrisk.mail import store
from minrisk.mail.engine import ENOUGH, Engine
from minrisk.mail.mailbox import Message, read_path, read_stream, standard_input, writing_to
from minrisk.mail.model import EXIT_STATUS, NO_OPINION, Clue, Judgement
from minrisk.mail.parallel import batches
from minrisk.mail.score import LABELS


def learn(engine: Engine, arguments: Namespace) -> None:
    """Learn good mail and spam.

    A message counts once, under the label that it was given last.
    """
    if arguments.ham is None and arguments.spam is None:
        raise MinriskError("Say what the mail is, with --ham PATH, --spam PATH or both.")
    new, moved, known, _ = engine.learn(_labelled(arguments))
    if arguments.json:
        print_json({"new": new, "moved": moved, "known": known})
    else:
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
    for batch in batches(_read(arguments.paths), lambda message: len(message.data)):
        engine.require_store()
        for message, (verdict, p) in zip(batch, engine.judge([m.data for m in batch]), strict=True):
            judged.append((message.path, message.number, verdict, p))
    _warn_if_untrained(engine)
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
        _warn_if_untrained(engine)
    stamped = engine.stamp(data, judgement)
    with writing_to(None) as out:
        out.write(stamped)


def explain(engine: Engine, arguments: Namespace) -> None:
    """List the tokens that weighed most in one message's verdict."""
    data = _one(arguments.file, split=arguments.file != "-")
    engine.require_store()
    _warn_if_untrained(engine)
    [judgement] = engine.judge([data])
    clues = [clue for clue in engine.clues(data) if clue.weight]
    shown = clues[: arguments.top]
    if arguments.json:
        print_json({**judgement._asdict(), "tokens": [clue._asdict() for clue in shown]})
        return
    say(_headline(judgement, engine))
    spammy = sum(clue.weight > 0 for clue in clues)
    say(f"Tokens that point to spam: {spammy:,}. To ham: {len(clues) - spammy:,}.")
    if shown:
        say()
        _print_clues(sorted(shown, key=lambda clue: -clue.weight))


def evaluate(engine: Engine, arguments: Namespace) -> None:
    """Measure by cross-validation how well your own mail is told apart.

    The store is neither read nor changed.
    """
    from minrisk.mail.evaluate import FOLDS, cross_validate

    if arguments.ham is None or arguments.spam is None:
        raise MinriskError("Give both kinds of mail, as --ham PATH --spam PATH.")
    prepare_report(
        arguments.report, [*arguments.ham, *arguments.spam, arguments.config, engine.path]
    )
    result = cross_validate(engine, _labelled(arguments))
    if arguments.report:
        from minrisk.report.mail import mail_page

        write_report(arguments.report, mail_page(result))
    verdicts = {label: result.verdicts(label) for label in LABELS}
    if arguments.json:
        cutoffs = {"spam_cutoff": result.cutoffs.spam, "ham_cutoff": result.cutoffs.ham}
        print_json({"cost": result.cost, "auc": result.auc, "verdicts": verdicts, **cutoffs})
        return
    say(f"{len(result.labels):,} messages in {FOLDS} folds, each judged after learning the others.")
    say()
    rows = [(label, *(f"{n:,}" for n in counts.values())) for label, counts in verdicts.items()]
    print_table(["truth", *(f"judged {verdict}" for verdict in verdicts["ham"])], rows)
    say()
    missed = verdicts["spam"]["ham"] + verdicts["spam"]["unsure"]
    say(
        f"Cost {result.cost:,g}: {counted(verdicts['ham']['spam'], 'good message')} lost at "
        f"{result.lost_cost:g} each, and {missed:,} spam delivered at {result.missed_cost:g}."
    )
    say(f"A spam outscores a good message {result.auc:.3%} of the time.")


def status(engine: Engine, arguments: Namespace) -> None:
    """Describe the store in use."""
    found = engine.status()
    if arguments.json:
        _warn_if_untrained(engine)
        print_json(found._asdict())
        return
    say(f"Store:   {found.path} ({found.bytes / 1e6:,.1f} MB, {counted(found.tokens, 'token')})")
    say(f"Learned: {counted(found.ham, 'good message')} and {found.spam:,} spam")
    say(f"Cutoffs: spam from {engine.cutoffs.spam:g}, ham up to {engine.cutoffs.ham:g}")
    advice = f"Not enough yet: it will be cautious until it has learned {ENOUGH} of each."
    say(engine.untrained() or ("It has learned enough to rely on." if found.enough else advice))


def dump(engine: Engine, arguments: Namespace) -> None:
    """Write the store out as text."""
    from minrisk.mail.dump import dump_lines

    engine.require_store()
    # Writers wait while the store is read, so a slow reader of the dump must not hold it open.
    with store.reading(engine.path) as held:
        lines = [f"{line}\n".encode() for line in dump_lines(held)]
    with writing_to(arguments.output) as out:
        out.writelines(lines)


def restore(engine: Engine, arguments: Namespace) -> None:
    """Add the messages of a dump to the store."""
    from minrisk.mail.dump import read_dump

    piped = arguments.file == "-"
    with nullcontext(standard_input()) if piped else open(arguments.file, "rb") as file:
        contents = read_dump(file, "The input" if piped else arguments.file)
    with store.writing(engine.path) as held:
        restored = contents.add_to(held)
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


def _one(path: str, split: bool) -> bytes:
    messages = list(islice(_read([path], split), 2))
    if len(messages) != 1:
        raise MinriskError(f"{path} must hold exactly one message. For many, use `mail judge`.")
    return messages[0].data


def _labelled(arguments: Namespace) -> Iterator[tuple[bytes, str]]:
    given = {y: paths or ["-"] for y in LABELS if (paths := getattr(arguments, y)) is not None}
    for path in set(given.get("ham", ())) & set(given.get("spam", ())):
        name = "Standard input" if path == "-" else path
        raise MinriskError(f"{name} cannot be both ham and spam. Give each its own path.")
    return ((message.data, y) for y, paths in given.items() for message in _read(paths))


def _warn_if_untrained(engine: Engine) -> None:
    if problem := engine.untrained():
        warn(problem)


def _headline(judgement: Judgement, engine: Engine) -> str:
    return (
        f"{judgement.verdict.capitalize()}: the probability of spam is "
        f"{judgement.probability:.6f}, and the cutoff is {engine.cutoffs.spam:g}."
    )


def _print_clues(clues: list[Clue]) -> None:
    rows = [(c.token, f"{c.ham:,}", f"{c.spam:,}", f"{c.weight:+.1f}") for c in clues]
    print_table(["token", "in ham", "in spam", "weight"], rows)
