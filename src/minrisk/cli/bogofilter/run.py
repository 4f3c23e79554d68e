"""Doing what bogofilter's flags ask."""

import os
from collections.abc import Iterable, Iterator
from io import BufferedIOBase, BufferedWriter
from itertools import chain

from minrisk.cli.bogofilter import details
from minrisk.cli.bogofilter.failure import FAILURE_STATUS, complain, note
from minrisk.cli.bogofilter.flags import HELP, Flags
from minrisk.errors import counted, printable
from minrisk.mail.engine import Engine
from minrisk.mail.mailbox import (
    Message,
    examples,
    read_path,
    read_stream,
    standard_input,
    writing_to,
)
from minrisk.mail.model import EXIT_STATUS, NO_OPINION, Judgement
from minrisk.mail.parallel import batches
from minrisk.mail.score import LABELS
from minrisk.mail.wording import fill, verdict_line

_UNREADABLE = 0  # in place of a message's number


def run(flags: Flags) -> int:
    """Carry out a command line, and return the exit status."""
    engine, given = Engine(flags.settings), flags.given
    with writing_to(flags.output) as out:
        if given["h"] or given["V"]:
            _print(out, HELP.splitlines() if given["h"] else details.VERSION)
        elif given["Q"]:
            _print(out, details.query(engine))
        elif flags.input is None:
            return _Run(flags, engine, out).through(standard_input())
        else:
            with open(flags.input, "rb") as file:
                return _Run(flags, engine, out).through(file)
    return 0


class _Run:
    """The state of one run through the input: what it has learned, and how it will exit."""

    def __init__(self, flags: Flags, engine: Engine, out: BufferedWriter) -> None:
        self._flags, self._given, self._engine, self._out = flags, flags.given, engine, out
        self._teaching = "".join(flag for flag in "SNsn" if flags.given[flag])
        self._status = 0 if self._teaching else EXIT_STATUS["unsure"]
        self._failed = False
        self._taught = self._words = 0

    def through(self, source: BufferedIOBase) -> int:
        """Learn or judge all the input. The status is the last message's."""
        for group in self._groups(source):
            if self._teaching and not self._given["p"]:
                self._teach(message.data for message in group)
                continue
            for batch in batches(group, lambda message: len(message.data)):
                self._judge(batch)
            self._out.flush()
        if self._teaching:
            self._report_learning(self._teaching)
        return FAILURE_STATUS if self._failed else 0 if self._given["e"] else self._status

    def _groups(self, source: BufferedIOBase) -> Iterator[Iterable[Message]]:
        """The messages, in groups that can each be read without waiting on the caller."""
        split = bool(self._given["M"] or (self._teaching and not self._given["p"]))
        if self._given["B"]:
            yield self._read(self._flags.paths, split)
        elif self._given["b"]:
            for paths in _waiting_lines(source):
                yield self._read(paths, split)
        else:
            yield self._learnable(read_stream(source, "", split))

    def _read(self, paths: list[str], split: bool) -> Iterator[Message]:
        for path in paths:
            try:
                yield from self._learnable(read_path(path, split))
            except (OSError, ValueError) as error:
                complain(error)
                self._failed = True
                yield Message(b"", path, _UNREADABLE)

    def _learnable(self, messages: Iterator[Message]) -> Iterator[Message]:
        """All the messages, unless they are only to be learned: then those that are fit for it."""
        if self._given["p"] or not (self._given["s"] or self._given["n"]):
            return messages
        return examples(message for message in messages if not message.deleted)

    def _teach(self, messages: Iterable[bytes]) -> None:
        # Learning a message moves it from the other class, so the N of -Ns has nothing left to do.
        label = "spam" if self._teaching[-1] in "sS" else "ham"
        if self._teaching.isupper():
            self._taught += self._engine.forget(messages, [label])
        else:
            self._learn(((data, label) for data in messages), automatic=False)

    def _learn(self, messages: Iterable[tuple[bytes, str]], automatic: bool) -> None:
        new, moved, known, tokens = self._engine.learn(messages, automatic)
        self._taught += new + moved + known
        self._words += tokens

    def _judge(self, batch: list[Message]) -> None:
        messages = [message.data for message in batch]
        if self._teaching:
            self._teach(messages)
        elif self._given["u"]:
            self._engine.create_store()
        self._engine.require_store()
        judgements = self._engine.judge(messages)
        if judgements[0].probability == NO_OPINION and (problem := self._engine.untrained()):
            complain(problem)
        if self._given["u"]:  # before any output, so that a failure here passes nothing on
            self._update(messages, judgements)
        for message, judgement in zip(batch, judgements, strict=True):
            self._answer(message, judgement)

    def _update(self, messages: list[bytes], judgements: list[Judgement]) -> None:
        margin = self._flags.settings.number("thresh_update") or 0
        sure = [
            (data, verdict)
            for data, (verdict, p) in zip(messages, judgements, strict=True)
            if verdict in LABELS and p != NO_OPINION and margin <= p <= 1 - margin
        ]
        if sure:
            self._learn(sure, automatic=True)

    def _answer(self, message: Message, judgement: Judgement) -> None:
        given, data = self._given, message.data
        if message.number == _UNREADABLE:
            if given["b"] and not given["p"] and self._line(judgement, data):
                _print(self._out, [f"{message.path} error"])  # the caller is waiting for a line
            return
        self._status = EXIT_STATUS[judgement.verdict]
        if given["p"]:
            folded = self._flags.settings.is_on("stats_in_header")
            extra = self._details(judgement, data, given["v"] + 1) if folded else []
            self._out.write(self._engine.stamp(data, judgement, extra))
        elif line := self._line(judgement, data):
            line = f"{message.path} {line}" if message.path else line
            _print(self._out, chain([line], self._details(judgement, data, given["v"])))
        if given["l"]:
            _log(self._format("log_header_format", judgement, data))
            if given["u"] and self._taught and judgement.verdict in LABELS:
                self._report_learning("u" + ("s" if judgement.verdict == "spam" else "n"))

    def _line(self, judgement: Judgement, data: bytes) -> str:
        given = self._given
        if given["T"] > 1:
            return f"{judgement.probability:.16f}"
        if given["T"]:
            return f"{judgement.verdict[0].upper()} {judgement.probability:g}"
        if given["t"] or (given["v"] and self._flags.settings.is_on("terse")):
            return self._format("terse_format", judgement, data)
        return self._format("header_format", judgement, data) if given["v"] else ""

    def _format(self, key: str, judgement: Judgement, data: bytes) -> str:
        settings = self._flags.settings
        return verdict_line(settings[key], settings, judgement, data, self._engine.cutoffs.spam)

    def _details(self, judgement: Judgement, data: bytes, level: int) -> list[str]:
        if level < 2 or self._given["q"]:
            return []
        if level == 2:
            return details.histogram(self._engine, data)
        return details.token_table(self._engine, data, judgement.probability)

    def _report_learning(self, flags: str) -> None:
        words, taught, settings = self._words, self._taught, self._flags.settings
        if self._given["v"] and self._teaching:
            counts = counted(words, "word"), counted(taught, "message")
            note("# " + ", ".join(count.replace(",", "") for count in counts))  # scripts read these
        if self._given["l"]:
            values: dict[str, str | float] = {"r": flags, "w": str(words), "m": str(taught)}
            _log(fill(settings["log_update_format"], settings, values))
        self._taught = self._words = 0


def _waiting_lines(source: BufferedIOBase) -> Iterator[list[str]]:
    """Lines in groups, each of those that have arrived: a caller may await an answer to each."""
    partial = b""
    while chunk := source.read1(1 << 20):
        *lines, partial = (partial + chunk).split(b"\n")
        yield [os.fsdecode(path) for line in lines if (path := line.removesuffix(b"\r"))]
    if partial:
        yield [os.fsdecode(partial)]


def _print(out: BufferedWriter, lines: Iterable[str]) -> None:
    out.writelines(f"{printable(line)}\n".encode() for line in lines)


def _log(line: str) -> None:
    import syslog

    syslog.openlog("bogofilter", syslog.LOG_PID, syslog.LOG_MAIL)
    syslog.syslog(syslog.LOG_INFO, printable(line))
