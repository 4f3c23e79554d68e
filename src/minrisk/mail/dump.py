"""A store as plain text, and back. `docs/mail.md` describes the lines."""

from array import array
from collections.abc import Iterable, Iterator
from datetime import date, timedelta

from minrisk.errors import MinriskError
from minrisk.mail.calibrate import Calibration, read_calibration
from minrisk.mail.light import NamedTuple
from minrisk.mail.score import LABELS
from minrisk.mail.store import FORMAT, Record, Store
from minrisk.mail.tokens import Ids

_TITLE = "minrisk-mail-dump"
_TEACHERS = ("person", "automatic")
_EPOCH = date(1970, 1, 1)


class Dump(NamedTuple):
    """What a dump holds."""

    calibration: Calibration
    changes: list[int]
    records: list[Record]

    def add_to(self, store: Store) -> int:
        """Add the messages, except those already learned, and count them."""
        was_empty = not store.messages()
        fresh = {r.identity: r for r in self.records if not store.record(r.identity)}
        store.add(list(fresh.values()))
        if was_empty:
            store.set_calibration(self.calibration, self.changes)
        store.refit_if_due()
        return len(fresh)


def dump_lines(store: Store) -> Iterator[str]:
    """The lines from which the store can be rebuilt."""
    yield f"{_TITLE} {FORMAT}"
    ham_changes, spam_changes = store.changes()
    yield f"calibration {ham_changes} {spam_changes} {store.calibration().spelled()}"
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
            "bogoutil's word lists cannot be used."
        )
    calibration, changes, ended = None, [], False
    records: list[Record] = []
    for number, (kind, *words) in rows:
        try:
            if ended:
                raise ValueError
            if calibration is None and kind == "calibration":
                changes = list(array("I", map(int, words[:2])))
                calibration = read_calibration(" ".join(words[2:]))
            elif kind == "end" and words == [str(len(records))]:
                ended = True
            else:
                records.append(_record(kind, words))
        except (ValueError, OverflowError):
            raise MinriskError(f"{name}, line {number} is damaged. Nothing was restored.") from None
    if calibration is None or not ended:
        raise MinriskError(f"{name} is incomplete. Nothing was restored.")
    return Dump(calibration, changes, records)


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
