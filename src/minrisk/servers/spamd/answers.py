"""What each of spamd's commands gets for an answer."""

import math
import os
import re
from collections.abc import Callable
from glob import escape, glob

from minrisk.errors import MinriskError, quoted
from minrisk.mail.engine import Engine
from minrisk.mail.model import Judgement
from minrisk.mail.score import LABELS
from minrisk.mail.store import FILE_NAME, exists
from minrisk.servers.spamd.protocol import PONG, Code, Request, RequestError
from minrisk.version import __version__

REQUIRED = 5.0  # SpamAssassin's threshold, which people's rules take for granted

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
        if request.command not in (*_BODIES, "TELL"):
            raise RequestError(Code.EX_PROTOCOL, f"There is no command {quoted(request.command)}.")
        if request.command == "TELL" and not self.allow_tell:
            raise RequestError(Code.EX_NOPERM, "Learning needs a server with --allow-tell.")
        engine = self._engine_of(request.fields.get("user", "")) if self.per_user else self.engine
        try:
            self._check_store(engine.path)
            if request.command == "TELL":
                reply = request.reply(_tell(engine, request))
            else:
                verdict = _Verdict(engine, request.message, *engine.judge([request.message]))
                reply = request.reply([verdict.spam_field()], _BODIES[request.command](verdict))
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


class _Verdict:
    """A judged message, in each form that a command asks for."""

    def __init__(self, engine: Engine, message: bytes, judgement: Judgement) -> None:
        self._engine, self._message, self._judgement = engine, message, judgement
        self._score = score(judgement, engine.cutoffs.spam)
        self._is_spam = judgement.verdict == "spam"
        self._symbol = f"MINRISK_{judgement.verdict.upper()}"

    def spam_field(self) -> str:
        return f"Spam: {self._is_spam} ; {self._score} / {REQUIRED}"

    def symbols(self) -> bytes:
        return self._symbol.encode()

    def report(self) -> bytes:
        """In ASCII, and not starting with a number, since Exim makes a field of it."""
        verdict, p = self._judgement
        lines = [f"{verdict.capitalize()}: the probability of spam is {p:.6f}."]
        clues = self._engine.explain(self._message)[:_REPORTED_TOKENS]
        lines += (f"{clue.weight:+6.1f} {ascii(clue.token)[1:-1]}" for clue in clues)
        return "".join(f"{line}\n" for line in lines).encode()

    def report_if_spam(self) -> bytes:
        return self.report() if self._is_spam else b""

    def process(self) -> bytes:
        return self._stamped(self._message)

    def headers(self) -> bytes:
        """The client puts the body back, from where it finds the first blank line."""
        blank = re.search(rb"\r\n\r\n|\n\n", self._message)
        return self._stamped(self._message[: blank.end()] if blank else self._message)

    def _stamped(self, data: bytes) -> bytes:
        verdict, p = self._judgement
        status = (
            f"X-Spam-Status: {'Yes' if self._is_spam else 'No'}, score={self._score} "
            f"required={REQUIRED} tests={self._symbol} probability={p:.6f} version={__version__}"
        )
        # spamass-milter takes any X-Spam-Flag for a yes, so only spam has one, as in SpamAssassin.
        fields = [["X-Spam-Flag: YES"], [status]] if self._is_spam else [[status]]
        return self._engine.marks.with_fields(data, verdict, fields, _OUR_FIELDS)


_BODIES: dict[str, Callable[[_Verdict], bytes | None]] = {
    "CHECK": lambda _: None,
    "SYMBOLS": _Verdict.symbols,
    "REPORT": _Verdict.report,
    "REPORT_IFSPAM": _Verdict.report_if_spam,
    "PROCESS": _Verdict.process,
    "HEADERS": _Verdict.headers,
}


def _tell(engine: Engine, request: Request) -> list[str]:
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
        return ["DidSet: local"] if learned.new or learned.moved else []
    return ["DidRemove: local"] if forget and engine.forget([request.message]) else []
