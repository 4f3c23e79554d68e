"""What each of spamd's commands gets for an answer."""

import math
import os
import re
from glob import escape, glob

from minrisk.errors import MinriskError, quoted
from minrisk.mail.engine import Engine
from minrisk.mail.model import Judgement
from minrisk.mail.score import LABELS
from minrisk.mail.store import FILE_NAME, exists
from minrisk.servers.spamd.protocol import PONG, Code, Request, RequestError
from minrisk.version import __version__

REQUIRED = 5.0  # SpamAssassin's threshold, which people's rules take for granted

_COMMANDS = ("CHECK", "SYMBOLS", "REPORT", "REPORT_IFSPAM", "PROCESS", "HEADERS", "TELL")
_OUR_FIELDS = ("X-Spam-Flag", "X-Spam-Status")
_LEAST_PROBABILITY = 1e-9  # keeps a score finite
_REPORTED_TOKENS = 10
_LONGEST_USER_BYTES = 255  # of a file's name


class Answers:
    """Answers from the engine's store or, `per_user`, from each user's in a folder of that name."""

    def __init__(self, engine: Engine, per_user: bool = False, allow_tell: bool = False) -> None:
        self.engine, self.per_user, self.allow_tell = engine, per_user, allow_tell
        self._folder = os.path.realpath(os.path.dirname(engine.path))
        users = os.path.join(escape(self._folder), "*", FILE_NAME)
        self._stores = set(filter(_has_content, glob(users) if per_user else [engine.path]))

    def reply(self, request: Request) -> bytes:
        """The reply to a request. Raises `RequestError` if that is to be an error."""
        if request.command in ("PING", "SKIP"):
            return PONG if request.command == "PING" else b""
        if request.command not in _COMMANDS:
            raise RequestError(Code.EX_PROTOCOL, f"There is no command {quoted(request.command)}.")
        if request.command == "TELL" and not self.allow_tell:
            raise RequestError(Code.EX_NOPERM, "Learning needs a server with --allow-tell.")
        engine = self._engine_of(request.fields.get("user", "")) if self.per_user else self.engine
        try:
            self._check_store(engine.path)
            reply = (_tell if request.command == "TELL" else _judge)(engine, request)
            self._check_store(engine.path)  # it may have come or gone meanwhile
        except (MinriskError, OSError) as error:  # the store is locked, damaged or out of reach
            raise RequestError(Code.EX_TEMPFAIL, str(error)) from None
        return reply

    def _check_store(self, path: str) -> None:
        """Note a store that is there, and fail if one has gone: all spam would pass as unsure."""
        was_there = path in self._stores
        if _has_content(path):
            self._stores.add(path)
        elif was_there:
            raise MinriskError(f"The store {path} has gone. Put it back, or restart the server.")

    def _engine_of(self, user: str) -> Engine:
        is_name = re.fullmatch(r"[^./\\][^/\\]*", user) and user.isprintable()
        if is_name and len(user.encode()) <= _LONGEST_USER_BYTES:
            folder = self._folder
            engine = self.engine.in_directory(os.path.join(folder, user))
            if os.path.commonpath([folder, os.path.realpath(engine.path)]) == folder:  # no link out
                return engine
        raise RequestError(Code.EX_NOUSER, f"There can be no store for the user {quoted(user)}.")


def _has_content(path: str) -> bool:
    return exists(path) and os.path.getsize(path) > 0


def score(judgement: Judgement, cutoff: float) -> float:
    """The log odds of spam, shifted to put the cutoff at `REQUIRED`, in SpamAssassin's tenths.

    Exim compares the two itself, so rounding must not carry a score across.

    >>> score(Judgement("spam", 0.999), 0.9), score(Judgement("unsure", 0.8999), 0.9)
    (9.7, 4.9)
    """
    exact = REQUIRED + _log_odds(judgement.probability) - _log_odds(cutoff)
    bounded = max(exact, REQUIRED) if judgement.verdict == "spam" else min(exact, REQUIRED - 0.1)
    return round(bounded, 1) + 0.0  # and never -0.0


def _log_odds(probability: float) -> float:
    p = min(max(probability, _LEAST_PROBABILITY), 1 - _LEAST_PROBABILITY)
    return math.log(p / (1 - p))


def _judge(engine: Engine, request: Request) -> bytes:
    """The verdict on the request's message, in the form that its command asks for."""
    message = request.message
    [judgement] = engine.judge([message])
    verdict, p = judgement
    points, is_spam = score(judgement, engine.cutoffs.spam), verdict == "spam"
    symbol, body = f"MINRISK_{verdict.upper()}", None
    match request.command:
        case "SYMBOLS":
            body = symbol.encode()
        case "REPORT":
            body = _report(engine, message, judgement)
        case "REPORT_IFSPAM":
            body = _report(engine, message, judgement) if is_spam else b""
        case "PROCESS" | "HEADERS":
            # The client of HEADERS puts the body back, from where it finds the first blank line.
            if request.command == "HEADERS" and (blank := re.search(rb"\r\n\r\n|\n\n", message)):
                message = message[: blank.end()]
            status = (
                f"X-Spam-Status: {'Yes' if is_spam else 'No'}, score={points} "
                f"required={REQUIRED} tests={symbol} probability={p:.6f} version={__version__}"
            )
            # spamass-milter takes any X-Spam-Flag for a yes, so only spam has one, as in spamd.
            fields = [["X-Spam-Flag: YES"], [status]] if is_spam else [[status]]
            body = engine.marks.with_fields(message, verdict, fields, _OUR_FIELDS)
    return request.reply([f"Spam: {is_spam} ; {points} / {REQUIRED}"], body)


def _report(engine: Engine, message: bytes, judgement: Judgement) -> bytes:
    """The reasons, in ASCII and with no number first, since Exim makes a field of them."""
    verdict, p = judgement
    lines = [f"{verdict.capitalize()}: the probability of spam is {p:.6f}."]
    clues = engine.explain(message)[:_REPORTED_TOKENS]
    lines += (f"{clue.weight:+6.1f} {ascii(clue.token)[1:-1]}" for clue in clues)
    return "".join(f"{line}\n" for line in lines).encode()


def _tell(engine: Engine, request: Request) -> bytes:
    """Learn or forget, and say so if that changed anything. There is nothing `remote` to tell."""
    learn, forget = ("local" in request.fields.get(name, "").lower() for name in ("set", "remove"))
    label = request.fields.get("message-class", "").lower()
    if learn and (forget or label not in LABELS):
        raise RequestError(
            Code.EX_PROTOCOL,
            "Set: local needs a Message-class of ham or spam, and no Remove: local.",
        )
    if learn:
        learned = engine.learn([(request.message, label)])
        return request.reply(["DidSet: local"] if learned.new or learned.moved else [])
    forgotten = forget and engine.forget([request.message])
    return request.reply(["DidRemove: local"] if forgotten else [])
