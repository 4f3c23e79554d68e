"""A store's status and a message's explanation, in figures and in words."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from minrisk.errors import counted
from minrisk.mail.model import Clue, Cutoffs, Judgement
from minrisk.result import Result
from minrisk.summary import Summary, Table

ENOUGH = 100  # messages of each class


class Prior(NamedTuple):
    """How many good messages and spams a word list has counted, and how much it still counts."""

    ham: int
    spam: int
    share: float


class _Figures(NamedTuple):
    path: str
    bytes: int
    ham: int
    spam: int
    tokens: int
    enough: bool


class Status(Result, _Figures):
    """A store's `path` and `bytes`, its `ham`, `spam` and `tokens`, and whether that is `enough`.

    It is a tuple of those six, which callers unpack, so all else is an attribute.
    """

    prior: Prior | None = None
    cutoffs: Cutoffs | None = None
    untrained: str | None = None  # why no mail can be judged yet

    def to_dict(self) -> dict[str, Any]:
        """The figures, as `minrisk mail status --json` prints them."""
        return self._asdict() | ({"wordlist": self.prior._asdict()} if self.prior else {})

    def summary(self) -> Summary:
        """Where the store is, and how much it has learned."""
        lines = [
            f"Store:   {self.path} ({self.bytes / 1e6:,.1f} MB, {counted(self.tokens, 'token')})",
            f"Learned: {counted(self.ham, 'good message')} and {self.spam:,} spam",
        ]
        if prior := self.prior:
            listed = f"{counted(prior.ham, 'good message')} and {prior.spam:,} spam"
            lines.append(f"Prior:   a word list of {listed}, at {prior.share:.0%} of its weight")
        if self.cutoffs:
            lines.append(
                f"Cutoffs: spam from {self.cutoffs.spam:g}, ham up to {self.cutoffs.ham:g}"
            )
        advice = f"Not enough yet: it will be cautious until it has learned {ENOUGH} of each."
        if self.enough:
            advice = "It has learned enough to rely on."
        return Summary([*lines, self.untrained or advice], title="The spam filter's store")


class Explanation(Result, list[Clue]):
    """A list of the tokens that counted, the strongest first. It prints the `top` of them."""

    def __init__(self, clues: Iterable[Clue], judgement: Judgement, cutoff: float) -> None:
        super().__init__(clues)
        self.judgement, self.cutoff, self.top = judgement, cutoff, 20

    def to_dict(self) -> dict[str, Any]:
        """The figures, as `minrisk mail explain --json` prints them."""
        return {**self.judgement._asdict(), "tokens": [clue._asdict() for clue in self[: self.top]]}

    def summary(self) -> Summary:
        """The verdict, and the strongest tokens."""
        (verdict, p), spammy = self.judgement, sum(clue.weight > 0 for clue in self)
        lines = [
            f"{verdict.capitalize()}: the probability of spam is {p:.6f}, "
            f"and the cutoff is {self.cutoff:g}.",
            f"Tokens that point to spam: {spammy:,}. To ham: {len(self) - spammy:,}.",
        ]
        shown = sorted(self[: self.top], key=lambda clue: -clue.weight)
        return Summary(lines, clue_table(shown), title="The reasons for a verdict")


def clue_table(clues: Sequence[Clue], title: str = "", note: str = "") -> Table:
    """A row for each token, with its counts and its log odds of spam."""
    rows = [(c.token, f"{c.ham:,}", f"{c.spam:,}", f"{c.weight:+.1f}") for c in clues]
    return Table(["token", "in ham", "in spam", "weight"], rows, title, note)
