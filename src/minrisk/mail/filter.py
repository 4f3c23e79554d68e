"""The spam filter for Python programs."""

import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, TypeAlias

from minrisk.decision import Loss, as_loss
from minrisk.errors import MinriskError, hint, quoted, warn
from minrisk.mail.engine import Engine, Status
from minrisk.mail.mailbox import read_path
from minrisk.mail.model import NO_OPINION, Clue, Judgement
from minrisk.mail.score import LABELS
from minrisk.mail.settings import load_settings

if TYPE_CHECKING:
    from email.message import Message

Mail: TypeAlias = "bytes | Message"
Source: TypeAlias = "Mail | str | os.PathLike[str]"


class MailFilter:
    """A spam filter whose store is shared with `minrisk mail` and `minrisk-bogofilter`.

    `directory` holds the store. Without it, the directory and the other settings are the ones
    that the commands would use. `loss` is over the classes `"ham"` and `"spam"`; by default a lost
    letter costs nine missed spams. `model` is `"auto"` or `"textbook"`.

    A message is its raw bytes, or an `email` message. There is nothing to close, and threads and
    processes may use one store at once.
    """

    def __init__(
        self,
        directory: str | os.PathLike[str] | None = None,
        *,
        loss: Loss | None = None,
        model: str = "auto",
    ) -> None:
        if directory is None:
            settings = load_settings()
        else:
            settings = load_settings([], [("bogofilter_dir", os.fspath(directory) or ".")])
        self._engine = Engine(settings, None if loss is None else as_loss(loss), model)

    def learn(self, messages: "Source | Iterable[Source]", label: str) -> int:
        """Learn messages as `"ham"` or `"spam"`, and count those that were new or moved.

        `messages` is a message, the path of a file, mbox, Maildir or MH folder, or several.
        """
        if label not in LABELS:
            raise MinriskError(f"There is no label {quoted(label)}. {hint(label, LABELS)}")
        learned = self._engine.learn((data, label) for data in _each(messages))
        return learned.new + learned.moved

    def forget(self, messages: "Source | Iterable[Source]") -> int:
        """Undo the learning of messages, given as for `learn`, and count those that were known."""
        return self._engine.forget(_each(messages))

    def judge(self, message: Mail) -> Judgement:
        """The `verdict` (`"spam"`, `"ham"` or `"unsure"`) and the `probability` of spam."""
        [judgement] = self._engine.judge([_raw(message)])
        if judgement.probability == NO_OPINION and (problem := self._engine.untrained()):
            warn(problem)
        return judgement

    def filter(self, message: Mail) -> bytes:
        """The message with its verdict in the header, and without any that it came with."""
        data = _raw(message)
        return self._engine.stamp(data, self.judge(data))

    def explain(self, message: Mail) -> list[Clue]:
        """The tokens that counted, strongest first: each `token`, `ham`, `spam` and `weight`."""
        return [clue for clue in self._engine.clues(_raw(message)) if clue.weight]

    def status(self) -> Status:
        """The store's `path`, `bytes`, `ham`, `spam` and `tokens`, and whether that is `enough`."""
        return self._engine.status()

    def __repr__(self) -> str:
        return f"MailFilter({os.path.dirname(self._engine.path)!r})"


def _each(messages: "Source | Iterable[Source]") -> Iterator[bytes]:
    if isinstance(messages, str | os.PathLike):
        if "\n" in os.fspath(messages):
            raise MinriskError("A string is taken as a path. Give a message's text as bytes.")
        yield from (message.data for message in read_path(os.fspath(messages)))
    elif hasattr(messages, "read"):
        raise MinriskError("Give a file's path or its bytes, not the open file.")
    elif _is_mail(messages) or not isinstance(messages, Iterable):
        yield _raw(messages)
    else:
        for item in messages:
            yield from _each(item)  # type: ignore[arg-type]


def _is_mail(value: object) -> bool:
    return isinstance(value, bytes | bytearray | memoryview) or hasattr(value, "as_bytes")


def _raw(message: object) -> bytes:
    if not _is_mail(message):
        raise MinriskError(
            f"Expected a message as bytes or as an email message, got {type(message).__name__}."
        )
    return bytes(message)  # type: ignore[call-overload, no-any-return]
