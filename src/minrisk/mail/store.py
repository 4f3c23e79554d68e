"""The SQLite file that holds what has been learned.

`messages` is the record, and `tokens` is always exactly its sum. That is what makes forgetting
exact, and lets a dump hold the messages alone. An imported word list stands apart from both.
"""

import json
import os
import sqlite3
import stat
import sys
import threading
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import chain
from typing import NamedTuple

from minrisk.errors import MinriskError
from minrisk.mail.calibrate import (
    MAX_EXAMPLES,
    Calibration,
    Example,
    calibrate,
    fit,
    read_calibration,
)
from minrisk.mail.score import LABELS, ONE, packed, unpacked
from minrisk.mail.tokens import Ids, every_id
from minrisk.mail.wordlist import WordList

FILE_NAME = "minrisk.sqlite"
FORMAT = 1
LOCK_WAIT_SECONDS = 20
BULK_MESSAGES = 200  # fewer do not repay loading NumPy

_APPLICATION_ID = int.from_bytes(b"mnrk")
_REFIT_SHARE = 0.05
_MOST_PARAMETERS = 998  # of a statement, before SQLite 3.32
# What SQLite says when it may not write the store, or the journal, or the folder.
_CANNOT_RECOVER = (
    sqlite3.SQLITE_READONLY_ROLLBACK,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_IOERR_DELETE,
)
_SCHEMA = (
    "CREATE TABLE tokens (id INTEGER PRIMARY KEY, ham INTEGER NOT NULL, spam INTEGER NOT NULL)",
    """CREATE TABLE messages (
        identity BLOB NOT NULL PRIMARY KEY, label TEXT NOT NULL, automatic INTEGER NOT NULL,
        day INTEGER NOT NULL, header BLOB NOT NULL, body BLOB NOT NULL)""",
    """CREATE TABLE labels (
        label TEXT NOT NULL PRIMARY KEY, messages INTEGER NOT NULL, changes INTEGER NOT NULL)""",
    "CREATE TABLE calibration (numbers TEXT NOT NULL)",
    "INSERT INTO labels VALUES ('ham', 0, 0), ('spam', 0, 0)",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)
# These exist only beside a word list, so that a store without one is as it always was.
_WORDLIST_SCHEMA = (
    "CREATE TABLE wordlist (id INTEGER PRIMARY KEY, ham INTEGER NOT NULL, spam INTEGER NOT NULL)",
    "CREATE TABLE wordlist_size (ham INTEGER NOT NULL, spam INTEGER NOT NULL)",
)
_TURNS: "dict[tuple[str, str], threading.RLock]" = {}
if hasattr(os, "register_at_fork"):  # the thread whose turn it is does not come along
    os.register_at_fork(after_in_child=_TURNS.clear)
# One row of two arrays crosses from SQLite in less time than a row for each token would.
_COLUMNS = f"json_group_array(t.id), json_group_array(ham * {ONE['ham']} + spam * {ONE['spam']})"


class Record(NamedTuple):
    """A learned message."""

    identity: bytes
    label: str
    automatic: bool  # labelled by the filter's own verdict, not by a person
    day: int  # when it was learned, in days since 1970
    ids: Ids


class Store:
    """One transaction on a store; `reading` and `writing` make them."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._sql = connection

    def messages(self) -> int:
        """The tally of learned messages."""
        rows = self._sql.execute("SELECT label, messages FROM labels")
        with _decoding():
            return sum(ONE[label] * int(count) for label, count in rows)

    def listed_messages(self) -> int:
        """The tally of the messages that an imported word list has counted."""
        if not self._sql.execute("SELECT 1 FROM sqlite_master WHERE name = 'wordlist'").fetchall():
            return 0
        with _decoding():
            [(ham, spam)] = self._sql.execute("SELECT * FROM wordlist_size")
            return packed(int(ham), int(spam))

    def token_count(self) -> int:
        return int(self._sql.execute("SELECT count(*) FROM tokens").fetchone()[0])

    def tallies(self, ids: Iterable[int], listed: bool = False) -> dict[int, int]:
        """The tallies of those of `ids` that have been learned or, if so asked, `listed`."""
        table = "wordlist" if listed else "tokens"
        query = f"SELECT {_COLUMNS} FROM json_each(?) CROSS JOIN {table} t ON t.id = value"
        return self._tallies(query, _json(ids))

    def _tallies(self, query: str, *values: object) -> dict[int, int]:
        [(ids, tallies)] = self._sql.execute(query, values)
        with _decoding():
            return dict(zip(json.loads(ids), json.loads(tallies), strict=True))

    def wordlist(self) -> WordList | None:
        ham, spam = unpacked(self.listed_messages())
        if not ham:
            return None
        rows = self._sql.execute("SELECT * FROM wordlist")
        return WordList(ham, spam, {token: (ham, spam) for token, ham, spam in rows})

    def set_wordlist(self, words: WordList) -> None:
        """Put a word list in place of any other. One that has counted nothing leaves none."""
        for table in "wordlist", "wordlist_size":
            self._sql.execute(f"DROP TABLE IF EXISTS {table}")
        if words.ham:
            for statement in _WORDLIST_SCHEMA:
                self._sql.execute(statement)
            self._sql.execute("INSERT INTO wordlist_size VALUES (?, ?)", [words.ham, words.spam])
            rows = ((token, *words.counts[token]) for token in sorted(words.counts))
            self._sql.executemany("INSERT INTO wordlist VALUES (?, ?, ?)", rows)

    def record(self, identity: bytes) -> Record | None:
        return next(self._records("WHERE identity = ?", identity), None)

    def records(self, limit: int = -1) -> Iterator[Record]:
        """Learned messages by identity: a random order, but the same however they arrived."""
        return self._records("ORDER BY identity LIMIT ?", limit)

    def _records(self, clause: str, value: object) -> Iterator[Record]:
        rows = self._sql.execute(f"SELECT * FROM messages {clause}", [value])
        for identity, label, automatic, day, *blobs in rows:
            with _decoding():
                if label not in LABELS:
                    raise ValueError(label)
                ids = Ids(*(_little_endian(array("I", blob)) for blob in blobs))
            yield Record(identity, label, bool(automatic), day, ids)

    def add(self, records: list[Record]) -> None:
        """Add messages that the store does not hold."""
        rows = ((*record[:-1], *_blobs(record.ids)) for record in records)
        self._sql.executemany("INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?)", rows)
        self._count(records, +1)

    def remove(self, records: list[Record]) -> None:
        """Take out messages, as `record` returned them."""
        identities = ((record.identity,) for record in records)
        self._sql.executemany("DELETE FROM messages WHERE identity = ?", identities)
        self._count(records, -1)

    def _count(self, records: list[Record], sign: int) -> None:
        for label in LABELS:
            chosen = [record.ids for record in records if record.label == label]
            self._sql.execute(
                "UPDATE labels SET messages = messages + ?, changes = changes + ? WHERE label = ?",
                [sign * len(chosen), len(chosen), label],
            )
            counts, other = _token_counts(chosen), "spam" if label == "ham" else "ham"
            for at in range(0, len(counts), _MOST_PARAMETERS):  # `executemany` is far slower
                values = counts[at : at + _MOST_PARAMETERS]
                rows = ", ".join([f"(?, ? * {sign}, 0)"] * (len(values) // 2))
                self._sql.execute(
                    f"INSERT INTO tokens (id, {label}, {other}) VALUES {rows} "
                    f"ON CONFLICT (id) DO UPDATE SET {label} = {label} + excluded.{label}",
                    values,
                )
            if sign < 0:
                unused = "ham + spam = 0 AND id IN (SELECT value FROM json_each(?))"
                self._sql.execute(f"DELETE FROM tokens WHERE {unused}", [_json(counts[::2])])

    def prune(self, most_messages: int, last_day: int) -> int:
        """Drop the tokens that few messages have, none learned after `last_day`; count them."""
        rows = self._sql.execute("SELECT id FROM tokens WHERE ham + spam <= ?", [most_messages])
        rare = {token for (token,) in rows}
        for record in self._records("WHERE day > ?", last_day):
            rare.difference_update(*record.ids)
        old = self._sql.execute("SELECT identity FROM messages WHERE day <= ?", [last_day])
        for (identity,) in old.fetchall() if rare else ():
            [record] = self._records("WHERE identity = ?", identity)
            kept = Ids(*(array("I", (i for i in ids if i not in rare)) for ids in record.ids))
            update = "UPDATE messages SET header = ?, body = ? WHERE identity = ?"
            self._sql.execute(update, [*_blobs(kept), identity])
        self._sql.executemany("DELETE FROM tokens WHERE id = ?", zip(sorted(rare)))
        return len(rare)

    def calibration(self) -> Calibration:
        row = self._sql.execute("SELECT numbers FROM calibration").fetchone()
        with _decoding():
            return read_calibration(str(row[0])) if row else fit([], [])

    def changes(self) -> list[int]:
        """How many ham and spam messages have come or gone since the calibration was fitted."""
        return [
            count for (count,) in self._sql.execute("SELECT changes FROM labels ORDER BY label")
        ]

    def set_calibration(self, calibration: Calibration, changes: Iterable[int] = (0, 0)) -> None:
        self._sql.execute("DELETE FROM calibration")
        self._sql.execute("INSERT INTO calibration VALUES (?)", [calibration.spelled()])
        update = "UPDATE labels SET changes = ? WHERE label = ?"
        self._sql.executemany(update, zip(changes, LABELS, strict=True))

    def refit_if_due(self, in_bulk: bool = False) -> None:
        """Refit once a class has changed by some share, which keeps the mean cost constant."""
        query = "SELECT min(messages) > 0 AND max(changes > messages * ?) FROM labels"
        if self._sql.execute(query, [_REFIT_SHARE]).fetchone()[0]:
            self.refit(in_bulk)

    def refit(self, in_bulk: bool = False) -> None:
        examples = [Example(record.label, record.ids) for record in self.records(MAX_EXAMPLES)]
        # A token of one message alone is unknown once that message is left out.
        tallies = self._tallies(f"SELECT {_COLUMNS} FROM tokens t WHERE ham + spam > 1")
        with _decoding():
            self.set_calibration(calibrate(examples, tallies, self.messages(), in_bulk))


def exists(path: str) -> bool:
    """Whether there is a store. One that may not be looked at is an error, not an absence."""
    try:
        os.stat(path)
    except FileNotFoundError:
        return False
    return True


@contextmanager
def reading(path: str) -> Iterator[Store]:
    """A consistent view of the store, which is empty if there is none. Nothing is written."""
    if exists(path):
        with _turn("read", path), _connect(path) as connection, ExitStack() as cleanup:
            try:
                found = _begin_reading(connection, path)
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode not in _CANNOT_RECOVER or not exists(f"{path}-journal"):
                    raise
                connection = cleanup.enter_context(_recovered_copy(path))
                found = _begin_reading(connection, path)
            if found:
                yield Store(connection)
                return
    with _connect(":memory:") as connection:
        yield _set_up(connection)


@contextmanager
def _turn(work: str, path: str) -> Iterator[None]:
    """Let a process's threads read one at a time, and write one at a time.

    They share one lock on the file, so overlapping reads would never free it. And SQLite's writers
    do not queue but poll, so that some of many would wait in vain while the store stood idle.
    """
    turn = _TURNS.setdefault((work, path), threading.RLock())
    is_ours, changed = False, None
    # A long queue is waited out for as long as the store's changing shows that it moves.
    while not is_ours and changed != (changed := os.stat(path).st_mtime_ns):
        is_ours = turn.acquire(timeout=LOCK_WAIT_SECONDS)
    try:
        yield
    finally:
        if is_ours:
            turn.release()


def _begin_reading(connection: sqlite3.Connection, path: str) -> bool:
    # Look-ups come in order, so a larger cache would only cost the time to allocate it.
    connection.execute("PRAGMA cache_size = -100")
    connection.execute("BEGIN")
    return _is_set_up(connection, path)


@contextmanager
def writing(path: str) -> Iterator[Store]:
    """The store, created if need be. Either all of the block's changes last, or none."""
    os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    with suppress(FileExistsError):  # SQLite would let everyone read the file
        os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
        _share_as_its_folder_is(path)
    with _turn("write", path), _connect(path) as connection:
        connection.execute("PRAGMA cache_size = -100000")  # a spill would lock readers out early
        # A transaction that began by reading could not wait its turn to write, only fail.
        connection.execute("BEGIN IMMEDIATE")
        yield Store(connection) if _is_set_up(connection, path) else _set_up(connection)
        connection.execute("COMMIT")


def _share_as_its_folder_is(path: str) -> None:
    """In a folder that is set up for a group, give that group the same access to a new store."""
    folder = os.stat(os.path.dirname(path))
    group, others = folder.st_mode & 0o060, folder.st_mode & 0o006
    for_group = folder.st_mode & (stat.S_ISGID | stat.S_IWGRP) or (group and not others)
    if os.name == "posix" and for_group and not folder.st_mode & stat.S_ISVTX:  # as /tmp is
        with suppress(PermissionError):  # one who is not in the group keeps the store private
            os.chown(path, -1, folder.st_gid)
            os.chmod(path, 0o600 | group)


@contextmanager
def _recovered_copy(path: str) -> Iterator[sqlite3.Connection]:
    """A killed learner's work must be undone before reading. Who may not write, undoes a copy."""
    from shutil import copyfile
    from tempfile import TemporaryDirectory

    with TemporaryDirectory() as folder:
        copy = os.path.join(folder, FILE_NAME)
        with suppress(FileNotFoundError):  # a writer has undone it just now
            copyfile(f"{path}-journal", f"{copy}-journal")
        copyfile(path, copy)
        with closing(sqlite3.connect(copy, isolation_level=None)) as connection:
            yield connection


def compact(path: str) -> None:
    """Give the space that the store no longer uses back to the disk."""
    with _connect(path) as connection:
        connection.execute("VACUUM")


@contextmanager
def _connect(path: str) -> Iterator[sqlite3.Connection]:
    # The journal stays in SQLite's default mode: a write-ahead log works neither on a network
    # file system nor in a read-only folder.
    try:
        connection = sqlite3.connect(path, timeout=LOCK_WAIT_SECONDS, isolation_level=None)
        with closing(connection):
            yield connection
    except (sqlite3.Error, UnicodeDecodeError) as error:  # SQLite's message may quote damaged bytes
        raise MinriskError(f"Cannot use the store {path}: {error}. {_way_out(error)}") from None


@contextmanager
def _decoding() -> Iterator[None]:
    """SQLite keeps no checksums, so damage inside a value shows only when the value is read."""
    try:
        yield
    except (KeyError, OverflowError, TypeError, ValueError):
        raise sqlite3.DatabaseError("it holds a malformed value") from None


def _way_out(error: Exception) -> str:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # the low byte is the primary code
    if code == sqlite3.SQLITE_BUSY:
        return "Try again when the program that holds it has finished."
    if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM):
        return "Check the permissions of the file and of its folder."
    if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
        return "Check that the disk has room."
    return "Move it away, then restore a dump or learn your folders again."


def _is_set_up(connection: sqlite3.Connection, path: str) -> bool:
    [(application,)] = connection.execute("PRAGMA application_id")
    [(version,)] = connection.execute("PRAGMA user_version")
    if application == _APPLICATION_ID and version != FORMAT:
        raise MinriskError(
            f"The store {path} has format {version}, and this minrisk reads {FORMAT}. Upgrade it."
        )
    if (
        application != _APPLICATION_ID
        and connection.execute("SELECT 1 FROM sqlite_master").fetchall()
    ):
        raise MinriskError(f"{path} is another program's database. Choose another directory.")
    return bool(application == _APPLICATION_ID)


def _set_up(connection: sqlite3.Connection) -> Store:
    for statement in _SCHEMA:  # `executescript` would commit the transaction first
        connection.execute(statement)
    return Store(connection)


def _token_counts(messages: Sequence[Ids]) -> list[int]:
    """Each id, followed by how many of the messages have it. In order, as SQLite's pages are."""
    if len(messages) >= BULK_MESSAGES:
        from minrisk.mail.bulk import token_counts

        return token_counts(messages)
    return list(chain.from_iterable(sorted(Counter(every_id(messages)).items())))


def _json(ids: Iterable[int]) -> str:
    """One parameter for any number of ids, sorted so that SQLite reads each page once."""
    return str(sorted(ids))


def _blobs(ids: Ids) -> list[bytes]:
    return [_little_endian(group).tobytes() for group in ids]


def _little_endian(ids: "array[int]") -> "array[int]":
    if sys.byteorder == "big":
        ids = ids[:]
        ids.byteswap()
    return ids
