"""From token counts to evidence. `docs/mail-methods.md` gives the formulas."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from operator import mul
from typing import NamedTuple

from minrisk.mail.tokens import Ids

LABELS = ("ham", "spam")

# A tally packs a count of ham and one of spam into one integer. Tallies add like the pairs that
# they stand for, and millions of them can be held and grouped at the speed of plain integers.
ONE = {"ham": 1, "spam": 1 << 32}

_PRIOR_STRENGTH = 0.03  # in messages: so weak that a word seen once says something
_LEAST_WEIGHT = 3.0  # tokens that lean less than this add more noise than evidence
_NEUTRAL_TOKENS = 5  # keeps a message with few known tokens from scoring as high as they do


def packed(ham: int, spam: int) -> int:
    """The inverse of `unpacked`."""
    return ham * ONE["ham"] + spam * ONE["spam"]


def unpacked(tally: int) -> tuple[int, int]:
    """The counts of ham and of spam."""
    spam, ham = divmod(tally, ONE["spam"])
    return ham, spam


class Counts(NamedTuple):
    """The tally of all messages, and those of some of their tokens."""

    messages: int
    tallies: Mapping[int, int]


class Scores(NamedTuple):
    """The mean weight of the telling tokens in the header and in the body, and their support."""

    header: float
    body: float
    support: float  # 0 with no telling token, and nearly 1 with many

    @classmethod
    def from_sums(cls, header: float, in_header: float, body: float, in_body: float) -> "Scores":
        """From each group's total weight, and its count of telling tokens."""
        return cls(
            header / (in_header + _NEUTRAL_TOKENS),
            body / (in_body + _NEUTRAL_TOKENS),
            (in_header + in_body) / (in_header + in_body + 2 * _NEUTRAL_TOKENS),
        )


class Weights(dict[int, float]):
    """The log odds of spam that a token gives, by its tally; each is worked out on first use.

    `messages` is the tally of all messages. With `without`, one message of that label is taken
    out of every tally, so that a learned message can be scored as if it were new.
    """

    def __init__(self, messages: int, without: str | None = None) -> None:
        self._own = ONE[without] if without else 0
        self._messages = unpacked(messages - self._own)

    def __missing__(self, tally: int) -> float:
        weight = self.lean(tally)
        self[tally] = weight if abs(weight) >= _LEAST_WEIGHT else 0.0
        return self[tally]

    def lean(self, tally: int) -> float:
        """A token's log odds of spam were both kinds equally common, under a weak Beta prior."""
        ham, spam = unpacked(max(tally - self._own, 0))
        all_ham, all_spam = self._messages
        if not (ham + spam and all_ham and all_spam):
            return 0.0
        rate = spam * all_ham / (spam * all_ham + ham * all_spam)
        rate = (_PRIOR_STRENGTH / 2 + (ham + spam) * rate) / (_PRIOR_STRENGTH + ham + spam)
        return math.log(rate / (1 - rate))

    def scores(self, ids: Ids, tallies: Mapping[int, int]) -> Scores:
        """Score a message; `tallies` may leave out the tokens that were never seen."""
        # Header tokens with the same counts mostly come from one fact, such as a mailing list's
        # route, so a group of n counts for the root of n.
        groups = Counter(filter(None, map(tallies.get, ids.header)))
        telling = list(filter(self.__getitem__, groups))
        sizes = list(map(math.sqrt, map(groups.__getitem__, telling)))
        header = math.fsum(map(mul, map(self.__getitem__, telling), sizes))
        known = filter(None, map(tallies.get, ids.body))
        body = list(filter(None, map(self.__getitem__, known)))
        # `fsum` is the same in any order.
        return Scores.from_sums(header, math.fsum(sizes), math.fsum(body), len(body))


class TextbookWeights(Weights):
    """Log likelihood ratios of a word's presence, under a uniform prior."""

    def __missing__(self, tally: int) -> float:
        ham, spam = unpacked(tally)
        all_ham, all_spam = self._messages
        self[tally] = math.log((spam + 1) / (all_spam + 2) * (all_ham + 2) / (ham + 1))
        return self[tally]

    def log_odds(self, words: Iterable[int], tallies: Mapping[int, int]) -> float:
        """Bayes' rule over the words seen before, with the share of spam as the prior."""
        all_ham, all_spam = self._messages
        evidence = math.fsum(self[tallies[word]] for word in words if word in tallies)
        return math.log(all_spam / all_ham) + evidence


def logistic(log_odds: float) -> float:
    """The probability that has these log odds."""
    odds = math.exp(-abs(log_odds))
    return 1 / (1 + odds) if log_odds >= 0 else odds / (1 + odds)
