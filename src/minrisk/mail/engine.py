"""Learning and judging against one store: what `MailFilter` and both commands have in common."""

import os
import time
from collections.abc import Iterable, Sequence

from minrisk.decision import Loss
from minrisk.errors import MinriskError, counted
from minrisk.mail import store
from minrisk.mail.light import NamedTuple
from minrisk.mail.model import (
    Clue,
    Judgement,
    Model,
    check_model,
    choose_cutoffs,
    evidence,
    mail_costs,
)
from minrisk.mail.parallel import batches, spread
from minrisk.mail.score import LABELS, unpacked
from minrisk.mail.settings import Settings
from minrisk.mail.store import Record
from minrisk.mail.tokens import Ids, Tokens, every_id, tokenize
from minrisk.mail.wording import verdict_field

ENOUGH = 100  # messages of each class
_JUDGED_TOGETHER = 200  # they share look-ups, and their tallies still fit the processor's cache


class Learned(NamedTuple):
    """How many messages were new, moved from the other class, or known; and their tokens."""

    new: int = 0
    moved: int = 0
    known: int = 0
    tokens: int = 0


class Status(NamedTuple):
    """A store's path and size, how much it has learned, and whether that is enough to rely on."""

    path: str
    bytes: int
    ham: int
    spam: int
    tokens: int
    enough: bool


class Engine:
    """Holds no connection, so that any process may use the store between two calls.

    A `loss` sets the spam cutoff; without one, the settings may.
    """

    def __init__(self, settings: Settings, loss: Loss | None = None, model: str = "auto") -> None:
        self.settings = settings
        self.marks = settings.marks()
        self.model = check_model(model)
        self.path = os.path.join(settings.directory(), store.FILE_NAME)
        self.costs = mail_costs(loss)
        configured = settings.number("spam_cutoff") if loss is None else None
        self.cutoffs = choose_cutoffs(self.costs, configured, settings.number("ham_cutoff"))

    def learn(self, messages: Iterable[tuple[bytes, str]], automatic: bool = False) -> Learned:
        """Learn labelled messages. An `automatic` label never replaces one already learned."""

        def records(some: Sequence[tuple[bytes, str]]) -> list[Record]:
            return [
                Record(self.marks.identity(data), label, automatic, _today(), self._all_ids(data))
                for data, label in some
            ]

        total = Learned()
        for batch in batches(messages, lambda message: len(message[0])):
            ready = [record for record in spread(records, batch) if any(record.ids)]
            with store.writing(self.path) as held:
                total = Learned(*map(sum, zip(total, _put(held, ready), strict=True)))
        with store.writing(self.path) as held:
            held.refit_if_due()
        return total

    def forget(self, messages: Iterable[bytes], labels: Sequence[str] = LABELS) -> int:
        """Forget those of the messages that were learned under one of `labels`, and count them."""
        identities = {self.marks.identity(data) for data in messages}
        if not store.exists(self.path):
            return 0
        with store.writing(self.path) as held:
            known = [r for r in map(held.record, identities) if r and r.label in labels]
            held.remove(known)
            held.refit_if_due()
        return len(known)

    def judge(self, messages: Sequence[bytes]) -> list[Judgement]:
        """Judge a batch of messages."""

        def judgements(some: Sequence[bytes]) -> list[Judgement]:
            probabilities: list[float] = []
            for at in range(0, len(some), _JUDGED_TOGETHER):
                ids = [self.tokens(data).ids() for data in some[at : at + _JUDGED_TOGETHER]]
                probabilities += map(self._model_for(ids).probability, ids)
            return list(map(self.cutoffs.judge, probabilities))

        return spread(judgements, messages)

    def clues(self, message: bytes) -> list[Clue]:
        """A clue for each of the message's tokens, the strongest first."""
        tokens = self.tokens(message)
        return self._model_for([tokens.ids()]).clues({*tokens.header, *tokens.body})

    def messages(self) -> int:
        """The tally of learned messages."""
        with store.reading(self.path) as held:
            return held.messages()

    def stamp(self, message: bytes, judgement: Judgement, details: Iterable[str] = ()) -> bytes:
        """The message with its verdict in the header, and any `details` folded in below that."""
        field = verdict_field(self.settings, judgement, message, self.cutoffs.spam)
        return self.marks.stamp(message, judgement.verdict, [field, *details])

    def tokens(self, message: bytes) -> Tokens:
        """The tokens by which the chosen model judges a message."""
        return evidence(tokenize(message, self.marks), self.model)

    def _all_ids(self, message: bytes) -> Ids:
        return tokenize(message, self.marks).ids()

    def _model_for(self, messages: Sequence[Ids]) -> Model:
        wanted = set(every_id(messages))
        with store.reading(self.path) as held:
            return Model(self.model, held.messages(), held.tallies(wanted), held.calibration())

    def prune(self, most_messages: int, days: int) -> int:
        """Drop the tokens of few messages, none learned in the last `days`; count them."""
        self.require_store()
        with store.writing(self.path) as held:
            if dropped := held.prune(most_messages, _today() - days):
                held.refit()
        store.compact(self.path)
        return dropped

    def status(self) -> Status:
        with store.reading(self.path) as held:
            (ham, spam), tokens = unpacked(held.messages()), held.token_count()
        size = os.path.getsize(self.path) if store.exists(self.path) else 0
        return Status(self.path, size, ham, spam, tokens, min(ham, spam) >= ENOUGH)

    def create_store(self) -> None:
        if not store.exists(self.path):
            self.learn([])

    def require_store(self) -> None:
        if not store.exists(self.path):
            raise MinriskError(self.untrained())

    def untrained(self) -> str | None:
        """Why no mail can be judged yet, and what to do about it; None once some can."""
        ham, spam = unpacked(self.messages())
        if ham and spam:
            return None
        state = (
            f"The store {self.path} has learned {counted(ham, 'good message')} and {spam:,} spam."
        )
        if not store.exists(self.path):
            state = f"There is no store at {self.path}."
        directory = os.path.dirname(self.path)
        verb = "Train it"
        if os.path.exists(os.path.join(directory, "wordlist.db")):
            verb = "bogofilter's wordlist.db cannot be used, so retrain from your folders"
        from shlex import quote

        command = f"minrisk mail learn -d {quote(directory)} --ham FOLDER --spam FOLDER"
        return f"{state} {verb}: {command}"


def _put(held: store.Store, records: list[Record]) -> Learned:
    """Make `records` what the store holds for their messages. Of duplicates, the last stands."""
    latest = {record.identity: record for record in records}
    outdated, fresh, new, moved = [], [], 0, 0
    for record in latest.values():
        old = held.record(record.identity)
        if old is None:
            new += 1
        elif record.automatic or (old.label == record.label and not old.automatic):
            continue
        else:
            moved += old.label != record.label
            outdated.append(old)
        fresh.append(record)
    held.remove(outdated)
    held.add(fresh)
    tokens = sum(len(ids) for record in records for ids in record.ids)
    return Learned(new, moved, len(records) - new - moved, tokens)


def _today() -> int:
    return int(time.time() // 86_400)
