"""A store as plain text, and back. `docs/mail-store.md` describes the lines."""

from array import array
from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from typing import NamedTuple

from minrisk.errors import MinriskError
from minrisk.mail.calibrate import Calibration, read_calibration
from minrisk.mail.score import LABELS
from minrisk.mail.store import FORMAT, Record, Store
from minrisk.mail.tokens import Ids
from minrisk.mail.wordlist import WordList

_TITLE = "minrisk-mail-dump"
_TEACHERS = ("person", "automatic")
_EPOCH = date(1970, 1, 1)


class Dump(NamedTuple):
    """What a dump holds."""

    calibration: Calibration
    changes: list[int]
    records: list[Record]
    wordlist: WordList | None

    def add_to(self, store: Store) -> int:
        """Add the messages, except those already learned, and count them.

        The dump's word list is taken too, unless the store has one.
        """
        was_empty = not store.messages()
        fresh = {r.identity: r for r in self.records if not store.record(r.identity)}
        store.add(list(fresh.values()))
        if self.wordlist and not store.listed_messages():
            store.set_wordlist(self.wordlist)
        if was_empty:
            store.set_calibration(self.calibration, self.changes)
        store.refit_if_due()
        return len(fresh)


def dump_lines(store: Store) -> Iterator[str]:
    """The lines from which the store can be rebuilt."""
    yield f"{_TITLE} {FORMAT}"
    ham_changes, spam_changes = store.changes()
    yield f"calibration {ham_changes} {spam_changes} {store.calibration().spelled()}"
    if words := store.wordlist():
        counts = (f"{token:08x} {ham} {spam}" for token, (ham, spam) in words.counts.items())
        yield f"wordlist {words.ham} {words.spam} {' '.join(counts)}"
    count = 0
    for identity, label, automatic, day, ids in store.records():
        header, body = (" ".join(map("{:08x}".format, sorted(group))) for group in ids)
        when = _EPOCH + timedelta(day)
        yield f"{label} {identity.hex()} {_TEACHERS[automatic]} {when} {header} / {body}"
        count += 1
    yield f"end {count}"


def read_dump(lines: Iterable[bytes], name: str) -> Dump:
    """Check a whole dump, so that a damaged one restores nothing."""
    split = (line.decode("utf-8-sig", "replace").split() for line in lines)
    rows = ((number, words) for number, words in enumerate(split, 1) if words)
    if next(rows, (1, []))[1] != [_TITLE, str(FORMAT)]:
        raise MinriskError(
            f"{name} does not start with '{_TITLE} {FORMAT}'. Give what `minrisk mail dump` wrote; "
            "for bogoutil's word lists, use `minrisk mail learn --wordlist`."
        )
    calibration, changes, wordlist, ended = None, [], None, False
    records: list[Record] = []
    for number, (kind, *words) in rows:
        try:
            if ended:
                raise ValueError
            if calibration is None and kind == "calibration":
                changes = list(array("I", map(int, words[:2])))
                calibration = read_calibration(" ".join(words[2:]))
            elif wordlist is None and kind == "wordlist":
                wordlist = _wordlist(words)
            elif kind == "end" and words == [str(len(records))]:
                ended = True
            else:
                records.append(_record(kind, words))
        except (ValueError, OverflowError):
            raise MinriskError(f"{name}, line {number} is damaged. Nothing was restored.") from None
    if calibration is None or not ended:
        raise MinriskError(f"{name} is incomplete. Nothing was restored.")
    return Dump(calibration, changes, records, wordlist)


def _wordlist(words: list[str]) -> WordList:
    all_ham, all_spam = array("i", map(int, words[:2]))
    ids = array("I", (int(word, 16) for word in words[2::3]))
    ham, spam = (array("I", map(int, words[at::3])) for at in (3, 4))
    if (
        min(all_ham, all_spam) < 1
        or max(ham, default=0) > all_ham
        or max(spam, default=0) > all_spam
    ):
        raise ValueError
    return WordList(all_ham, all_spam, dict(zip(ids, zip(ham, spam, strict=True), strict=True)))


def _record(label: str, words: list[str]) -> Record:
    identity, teacher, when, *ids = words
    if label not in LABELS or len(identity) != 32:
        raise ValueError
    slash = ids.index("/")
    groups = ([int(i, 16) for i in group] for group in (ids[:slash], ids[slash + 1 :]))
    return Record(
        bytes.fromhex(identity),
        label,
        bool(_TEACHERS.index(teacher)),
        (date.fromisoformat(when) - _EPOCH).days,
        Ids(*(array("I", group) for group in groups)),
    )
