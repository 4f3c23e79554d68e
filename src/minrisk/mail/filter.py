"""The spam filter for Python programs."""

import os
from collections.abc import Iterable, Iterator
from email.message import Message
from email.policy import EmailPolicy
from numbers import Integral
from typing import Literal, TypeAlias

from minrisk.atomic import replacing
from minrisk.decision import Loss, as_loss
from minrisk.errors import MinriskError, hint, quoted
from minrisk.mail.engine import PRUNE_COUNT, PRUNE_DAYS, Engine
from minrisk.mail.evaluate import Evaluation, cross_validate
from minrisk.mail.mailbox import examples, read_path
from minrisk.mail.model import NO_OPINION, Judgement
from minrisk.mail.parallel import batches
from minrisk.mail.results import Explanation, Status
from minrisk.mail.score import LABELS
from minrisk.mail.settings import load_settings

Mail: TypeAlias = "bytes | Message"
Source: TypeAlias = "Mail | str | os.PathLike[str]"


class MailFilter:
    """A spam filter whose store is shared with `minrisk mail` and `minrisk-bogofilter`.

    A message is its raw bytes, or an `email` message. There is nothing to close, and threads and
    processes may use one store at once.

    Parameters
    ----------
    directory : path, optional
        Where the store is. Without it, the directory and other settings are those of the commands.
    loss : Loss, optional
        Over the classes `"ham"` and `"spam"`. By default a lost letter costs nine missed spams.
    model : "auto" or "textbook"
        `textbook` is naive Bayes on words alone.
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
        learned = self._engine.learn((data, label) for data in _each(messages, "learn"))
        return learned.new + learned.moved

    def learn_wordlist(self, path: str | os.PathLike[str]) -> int:
        """Import what `bogoutil -d` wrote to `path`, and count the tokens that it gave.

        The list is a prior, which fades as mail is learned. It replaces any imported before.
        """
        with open(path, "rb") as file:
            return self._engine.learn_wordlist(file, os.fspath(path))

    def forget(self, messages: "Source | Iterable[Source]") -> int:
        """Undo the learning of messages, given as for `learn`, and count those that were known."""
        return self._engine.forget(_each(messages, "forget"))

    def judge(self, message: Mail) -> Judgement:
        """The `verdict` (`"spam"`, `"ham"` or `"unsure"`) and the `probability` of spam."""
        [judgement] = self.judge_many(_raw(message))
        return judgement

    def judge_many(self, messages: "Source | Iterable[Source]") -> list[Judgement]:
        """A judgement for each message, given as for `learn`. Far faster than one at a time."""
        batched = batches(_each(messages, "judge"), len)
        judgements = [judgement for some in batched for judgement in self._engine.judge(some)]
        if any(judgement.probability == NO_OPINION for judgement in judgements):
            self._engine.warn_if_untrained()
        return judgements

    def filter(self, message: Mail) -> bytes:
        """The message with its verdict in the header, and without any that it came with."""
        data = _raw(message)
        return self._engine.stamp(data, self.judge(data))

    def explain(self, message: Mail) -> Explanation:
        """The tokens that counted, strongest first: each `token`, `ham`, `spam` and `weight`."""
        return self._engine.explain(_raw(message))

    def evaluate(
        self, ham: "Source | Iterable[Source]", spam: "Source | Iterable[Source]"
    ) -> Evaluation:
        """Cross-validate on your own mail, given as for `learn`. The store is left alone.

        The result has the `cost` of the mistakes, the `auc`, `verdicts(label)`, `to_dict()`
        and `save_report(path)`.
        """
        given = zip((ham, spam), LABELS, strict=True)
        labelled = ((data, label) for some, label in given for data in _each(some, "learn"))
        return cross_validate(self._engine, labelled)

    def dump(self, path: str | os.PathLike[str]) -> None:
        """Write the store to `path` as text, which `restore` reads."""
        lines = self._engine.dump()
        with replacing(path, 0o600, "dump") as file:
            file.writelines(lines)

    def restore(self, path: str | os.PathLike[str]) -> int:
        """Add the messages of a dump, and count those that were not known."""
        with open(path, "rb") as file:
            return self._engine.restore(file, os.fspath(path))

    def prune(self, count: int = PRUNE_COUNT, days: int = PRUNE_DAYS) -> int:
        """Drop the tokens of at most `count` messages, none learned in `days`, and count them."""
        for name, number in ("count", count), ("days", days):
            if not (isinstance(number, Integral) and 0 <= int(number) < 10**9):
                raise MinriskError(
                    f"{name} must be a whole number below a billion, not {number!r}."
                )
        return self._engine.prune(int(count), int(days))

    def status(self) -> Status:
        """The store's `path`, `bytes`, `ham`, `spam` and `tokens`, and whether that is `enough`."""
        return self._engine.status()

    def __repr__(self) -> str:
        return f"MailFilter({os.path.dirname(self._engine.path)!r})"


def _each(
    messages: "Source | Iterable[Source]", to: Literal["learn", "judge", "forget"]
) -> Iterator[bytes]:
    """The messages' bytes. To forget them, it is any form in which they may have been learned."""
    if isinstance(messages, str | os.PathLike):
        if "\n" in os.fspath(messages):
            raise MinriskError("A string is taken as a path. Give a message's text as bytes.")
        found = read_path(os.fspath(messages))
        found = (message for message in found if to == "forget" or not message.deleted)
        yield from (message.data for message in (examples(found) if to == "learn" else found))
    elif hasattr(messages, "read"):
        raise MinriskError("Give a file's path or its bytes, not the open file.")
    elif _is_mail(messages) or not isinstance(messages, Iterable):
        yield _as_parsed(messages)
        if to == "forget" and isinstance(messages, Message):
            yield _raw(messages)
    else:
        for item in messages:
            yield from _each(item, to)  # type: ignore[arg-type]


def _as_parsed(message: object) -> bytes:
    """A message's bytes, with its fields as they came: the newer policies encode long ones anew."""
    if isinstance(message, Message) and isinstance(message.policy, EmailPolicy):
        raw = any(type(value) is str and not value.isascii() for _, value in message.raw_items())
        utf8 = raw or message.policy.utf8
        return message.as_bytes(policy=message.policy.clone(refold_source="none", utf8=utf8))
    return _raw(message)


def _is_mail(value: object) -> bool:
    return isinstance(value, bytes | bytearray | memoryview) or hasattr(value, "as_bytes")


def _raw(message: object) -> bytes:
    if not _is_mail(message):
        raise MinriskError(
            f"Expected a message as bytes or as an email message, got {type(message).__name__}."
        )
    return bytes(message)  # type: ignore[call-overload, no-any-return]
