"""Learning and judging against one store, for `MailFilter`, both commands and the server."""

import os
import time
from collections.abc import Iterable, Sequence
from io import BufferedIOBase
from itertools import chain, pairwise
from typing import NamedTuple

from minrisk.decision import Loss
from minrisk.errors import MinriskError, counted, hint, quoted, warn
from minrisk.mail import store
from minrisk.mail.compressed import MAX_DUMP_BYTES, decompress
from minrisk.mail.labels import GivenLabels
from minrisk.mail.marks import without_reports
from minrisk.mail.model import (
    MODELS,
    Clue,
    Judgement,
    Model,
    choose_cutoffs,
    list_share,
    mail_costs,
)
from minrisk.mail.parallel import batches, spread
from minrisk.mail.results import ENOUGH, Explanation, Prior, Status
from minrisk.mail.score import LABELS, Counts, unpacked
from minrisk.mail.settings import Settings
from minrisk.mail.store import Record
from minrisk.mail.tokens import Ids, Query, Tokens, every_id, read_runs, tokenize
from minrisk.mail.wording import verdict_field
from minrisk.mail.wordlist import read_wordlist

PRUNE_COUNT, PRUNE_DAYS = 1, 180  # by default, what one message had and half a year has not
_JUDGED_TOGETHER = 200  # they share look-ups, and their tallies still fit the processor's cache


class Learned(NamedTuple):
    """How many messages were new, moved from the other class, or known; and their tokens."""

    new: int = 0
    moved: int = 0
    known: int = 0
    tokens: int = 0


class Engine:
    """Holds no connection, so that any process may use the store between two calls.

    A `loss` sets the spam cutoff; without one, the settings may.
    """

    def __init__(self, settings: Settings, loss: Loss | None = None, model: str = "auto") -> None:
        if model not in MODELS:
            raise MinriskError(f"There is no mail model {quoted(model)}. {hint(model, MODELS)}")
        self.settings, self.marks, self.model = settings, settings.marks(), model
        self.path = os.path.join(settings.directory(), store.FILE_NAME)
        self.costs = mail_costs(loss)
        configured = settings.number("spam_cutoff") if loss is None else None
        self.cutoffs = choose_cutoffs(self.costs, configured, settings.number("ham_cutoff"))

    def in_directory(self, directory: str) -> "Engine":
        """An engine with the same settings, on another store."""
        from copy import copy

        other = copy(self)
        other.path = os.path.join(directory, store.FILE_NAME)
        return other

    def learn(self, messages: Iterable[tuple[bytes, str]], automatic: bool = False) -> Learned:
        """Learn labelled messages. An `automatic` label never replaces one already learned."""
        total, given = Learned(), GivenLabels()
        pending = batches(messages, lambda message: len(message[0]))
        for batch, following in pairwise(chain([next(pending, [])], pending, [[]])):
            read, ready = self._read([data for data, _ in batch]), []
            for (data, label), ((identity, *aliases), ids) in zip(batch, read, strict=True):
                if any(ids):
                    given.note(identity, label, data)
                    ready.append((Record(identity, label, automatic, _today(), ids), aliases))
            with store.writing(self.path) as held:
                total = Learned(*map(sum, zip(total, _put(held, ready), strict=True)))
                if not following:  # in the same transaction, or a failure would leave it learned
                    held.refit_if_due(in_bulk=total.new + total.moved >= store.BULK_MESSAGES)
        given.warn_of_conflicts()
        return total

    def _read(self, messages: list[bytes]) -> list[tuple[list[bytes], Ids]]:
        """Each message's identities, of which it is stored under the first, and its ids."""
        if in_bulk := len(messages) >= store.BULK_MESSAGES:
            from minrisk.mail.bulk import token_ids

        def read(some: Sequence[bytes]) -> list[tuple[list[bytes], Ids]]:
            originals = map(without_reports, some)
            if in_bulk:
                ids = token_ids(read_runs(data, self.marks) for data in originals)
            else:
                ids = (tokenize(data, self.marks).ids() for data in originals)
            return list(zip(map(self.marks.identities, some), ids, strict=True))

        return spread(read, messages)

    def learn_wordlist(self, file: BufferedIOBase, name: str) -> int:
        """Take the word list `name` as the prior, in place of any other, and count its tokens."""
        words = read_wordlist(decompress(file, name, MAX_DUMP_BYTES), name)
        with store.writing(self.path) as held:
            held.set_wordlist(words)
        return len(words.counts)

    def forget(self, messages: Iterable[bytes], labels: Sequence[str] = LABELS) -> int:
        """Forget those of the messages that were learned under one of `labels`, and count them."""
        identities = {identity for data in messages for identity in self.marks.identities(data)}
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
                queries = [self.tokens(data).query() for data in some[at : at + _JUDGED_TOGETHER]]
                probabilities += map(self._model_for(queries).probability, queries)
            return list(map(self.cutoffs.judge, probabilities))

        return spread(judgements, messages)

    def explain(self, message: bytes) -> Explanation:
        """The message's judgement, and a clue for each of its tokens that counted."""
        tokens = self.tokens(message)
        model = self._model_for([query := tokens.query()])
        clues = (clue for clue in model.clues(tokens) if clue.weight)
        return Explanation(clues, self.cutoffs.judge(model.probability(query)), self.cutoffs.spam)

    def spam_rates(self, message: bytes) -> list[tuple[Clue, float]]:
        """A clue for every token of the message, with P(spam | token)."""
        tokens = self.tokens(message)
        return self._model_for([tokens.query()]).spam_rates(tokens)

    def message_counts(self) -> tuple[int, int]:
        """How many good messages and spams have been counted, a word list's among them."""
        with store.reading(self.path) as held:
            return unpacked(held.messages() + held.listed_messages())

    def stamp(self, message: bytes, judgement: Judgement, details: Iterable[str] = ()) -> bytes:
        """The message with its verdict in the header, and any `details` folded in below that."""
        field = verdict_field(self.settings, judgement, message, self.cutoffs.spam)
        return self.marks.stamp(message, judgement.verdict, [field, *details])

    def tokens(self, message: bytes) -> Tokens:
        """The tokens by which the chosen model judges a message.

        Of a report and the message in it, the more spammy counts, since a spammer could write
        such a report around a good letter.
        """
        tokens = self._evidence(message)
        if (original := without_reports(message)) is message:
            return tokens
        both = [self._evidence(original), tokens]
        model = self._model_for([each.query() for each in both])
        return max(both, key=lambda each: model.probability(each.query()))

    def _evidence(self, message: bytes) -> Tokens:
        tokens = tokenize(message, self.marks)
        return tokens.words_only() if self.model == "textbook" else tokens

    def _model_for(self, queries: Sequence[Query]) -> Model:
        wanted = set(every_id(query.ids for query in queries))
        wanted.update(chain.from_iterable(query.unaccented.values() for query in queries))
        with store.reading(self.path) as held:
            learned, listed = Counts(held.messages(), held.tallies(wanted)), None
            if list_share(learned.messages, messages := held.listed_messages()):
                listed = Counts(messages, held.tallies(wanted, listed=True))
            return Model(self.model, learned, held.calibration(), listed)

    def dump(self) -> list[bytes]:
        """The store as lines of text, all read at once since writers wait meanwhile."""
        from minrisk.mail.dump import dump_lines

        self.require_store()
        with store.reading(self.path) as held:
            return [f"{line}\n".encode() for line in dump_lines(held)]

    def restore(self, file: BufferedIOBase, name: str) -> int:
        """Add the messages of the dump `name` that are not known yet, and count them."""
        from minrisk.mail.dump import read_dump

        contents = read_dump(decompress(file, name, MAX_DUMP_BYTES), name)
        with store.writing(self.path) as held:
            return contents.add_to(held)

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
            learned, listed, tokens = held.messages(), held.listed_messages(), held.token_count()
        size = os.path.getsize(self.path) if store.exists(self.path) else 0
        enough = min(unpacked(learned + listed)) >= ENOUGH
        status = Status(self.path, size, *unpacked(learned), tokens, enough)
        status.cutoffs, status.untrained = self.cutoffs, self.untrained()
        if listed:
            status.prior = Prior(*unpacked(listed), list_share(learned, listed))
        return status

    def create_store(self) -> None:
        if not store.exists(self.path):
            self.learn([])

    def require_store(self) -> None:
        if not store.exists(self.path):
            raise MinriskError(self.untrained())

    def untrained(self) -> str | None:
        """Why no mail can be judged yet, and what to do about it; None once some can."""
        ham, spam = self.message_counts()
        if ham and spam:
            return None
        state = (
            f"The store {self.path} has learned {counted(ham, 'good message')} and {spam:,} spam."
        )
        if not store.exists(self.path):
            state = f"There is no store at {self.path}."
        directory = os.path.dirname(self.path)
        from shlex import quote

        learn = f"minrisk mail learn -d {quote(directory)}"
        advice = f"Train it: {learn} --ham FOLDER --spam FOLDER"
        if os.path.exists(theirs := os.path.join(directory, "wordlist.db")):
            advice = (
                "Either retrain from your folders, or import bogofilter's word list: "
                f"bogoutil -d {quote(theirs)} | {learn} --wordlist -"
            )
        return f"{state} {advice}"

    def warn_if_untrained(self) -> None:
        if problem := self.untrained():
            warn(problem)


def _put(held: store.Store, records: list[tuple[Record, list[bytes]]]) -> Learned:
    """Make `records` what the store holds for their messages. Of duplicates, the last stands."""
    latest = {record.identity: (record, aliases) for record, aliases in records}
    outdated, fresh, new, moved = {}, [], 0, 0
    for record, aliases in latest.values():
        old = next(filter(None, map(held.record, [record.identity, *aliases])), None)
        if old is None:
            new += 1
        elif record.automatic or (old.label == record.label and not old.automatic):
            continue
        else:
            moved += old.label != record.label
            outdated[old.identity] = old
        fresh.append(record)
    held.remove(list(outdated.values()))
    held.add(fresh)
    tokens = sum(len(ids) for record, _ in records for ids in record.ids)
    return Learned(new, moved, len(records) - new - moved, tokens)


def _today() -> int:
    return int(time.time() // 86_400)
