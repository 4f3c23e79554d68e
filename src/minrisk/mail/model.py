"""From what has been learned to a probability, a verdict, and the reasons for them."""

from typing import NamedTuple

from minrisk.decision import Costs, Loss
from minrisk.errors import MinriskError
from minrisk.mail.calibrate import Calibration
from minrisk.mail.score import LABELS, Counts, TextbookWeights, Weights, logistic, unpacked
from minrisk.mail.tokens import Ids, Query, Tokens, token_id

MODELS = ("auto", "textbook")
EXIT_STATUS = {"spam": 0, "ham": 1, "unsure": 2}
DEFAULT_COSTS = {"ham": {"spam": 9.0}, "spam": {"ham": 1.0}}
# Reported where there is nothing to go on. Scripts written for bogofilter know this number.
NO_OPINION = 0.52
_LONGEST_CLUE = 80
# A word list has no messages to fit a calibration to. These figures served best across lists that
# were large, small and out of date. The last two are in messages of the smaller class.
_LIST_CALIBRATION = Calibration((0.8, 0.9, 1.0), [[0.0] * 3] * 3)
_HALF_TRUSTED_LIST = 25  # a list of this size counts half
_LIST_HALF_LIFE = 100
_LEAST_LIST_SHARE = 0.01  # below this it moves no verdict, and is not worth looking up


class Judgement(NamedTuple):
    """A verdict of `"spam"`, `"ham"` or `"unsure"`, and the probability of spam."""

    verdict: str
    probability: float


class Clue(NamedTuple):
    """A token, how many good and spam messages had it, and the log odds of spam it gives."""

    token: str
    ham: int
    spam: int
    weight: float


class Cutoffs(NamedTuple):
    """Mail is spam from the probability `spam` up, and ham from `ham` down."""

    spam: float
    ham: float

    def judge(self, probability: float) -> Judgement:
        """The verdict on a probability. On `NO_OPINION` it is never spam."""
        two_state = not 0 < self.ham < self.spam
        if probability == NO_OPINION:
            return Judgement("ham" if two_state else "unsure", NO_OPINION)
        if probability >= self.spam:
            return Judgement("spam", probability)
        return Judgement("ham" if two_state or probability <= self.ham else "unsure", probability)


def mail_costs(loss: Loss | None) -> Costs:
    """`loss` laid out over ham and spam; by default a lost letter costs nine missed spams."""
    costs = Costs(Loss(DEFAULT_COSTS) if loss is None else loss, LABELS)
    if costs.actions != costs.classes:
        raise MinriskError("Mail is decided as ham or as spam; the loss cannot add an action.")
    return costs


def choose_cutoffs(costs: Costs, spam: float | None, ham: float | None) -> Cutoffs:
    """Spam where that is the cheaper decision, and unsure where it is only the likelier one."""
    spam = costs.cutoff() if spam is None else spam
    ham = Costs(Loss(), LABELS).cutoff() if ham is None else ham
    return Cutoffs(spam, min(ham, spam))


def list_share(learned: int, listed: int) -> float:
    """How much a word list counts, from 0 to 1, given the tallies of learned and listed mail."""
    size = min(unpacked(listed))
    fading: float = 0.5 ** (min(unpacked(learned)) / _LIST_HALF_LIFE)
    share = fading * size / (size + _HALF_TRUSTED_LIST)
    return share if share >= _LEAST_LIST_SHARE else 0.0


class Model:
    """The log odds of spam from learned mail, plus the fading prior ones from any word list."""

    def __init__(
        self, name: str, learned: Counts, calibration: Calibration, listed: Counts | None = None
    ) -> None:
        self._scorers = [_Scorer(name, learned, calibration, 1.0)]
        if listed is not None:
            share = list_share(learned.messages, listed.messages)
            self._scorers.append(_Scorer(name, listed, _LIST_CALIBRATION, share))

    def __contains__(self, token: object) -> bool:
        return any(token in scorer.tallies for scorer in self._scorers)

    def probability(self, query: Query) -> float:
        """P(spam), or `NO_OPINION` if no token tells or a class has yet to be learned."""
        ids = query.known_ids(self)
        opinions = [odds for s in self._scorers if (odds := s.log_odds(ids)) is not None]
        return logistic(sum(opinions)) if opinions else NO_OPINION

    def clues(self, tokens: Tokens) -> list[Clue]:
        """A clue for each token, the strongest first; one that is unused weighs 0."""
        clues = map(self._clue, self._as_counted(tokens))
        return sorted(clues, key=lambda clue: (-abs(clue.weight), clue.token))

    def spam_rates(self, tokens: Tokens) -> list[tuple[Clue, float]]:
        """Each token's clue, with P(spam | token) were ham and spam equally common."""
        return [
            (self._clue(token), logistic(sum(s.lean(token_id(token)) for s in self._scorers)))
            for token in self._as_counted(tokens)
        ]

    def _as_counted(self, tokens: Tokens) -> set[bytes]:
        bare = tokens.unaccented()
        swaps = {a: b for a, b in bare.items() if token_id(a) not in self and token_id(b) in self}
        return {swaps.get(token, token) for group in tokens for token in group}

    def _clue(self, token: bytes) -> Clue:
        tallies = [(s, s.tallies.get(token_id(token), 0)) for s in self._scorers]
        text = token.decode("utf-8", "replace")[:_LONGEST_CLUE]
        weight = sum(scorer.weight(tally) for scorer, tally in tallies)
        return Clue(text, *unpacked(sum(tally for _, tally in tallies)), weight)


class _Scorer:
    """One body of counts, whose evidence counts for `share` of itself."""

    def __init__(self, name: str, counts: Counts, calibration: Calibration, share: float) -> None:
        self.tallies = counts.tallies
        self._trained = all(unpacked(counts.messages))
        self._weights = (TextbookWeights if name == "textbook" else Weights)(counts.messages)
        self._calibration, self._share = calibration, share

    def log_odds(self, ids: Ids) -> float | None:
        """The message's log odds of spam, unless there is nothing to go on."""
        if not (any(ids) and self._trained):
            return None
        if isinstance(self._weights, TextbookWeights):
            return self._share * self._weights.log_odds(ids.body, self.tallies)
        scores = self._weights.scores(ids, self.tallies)
        return self._share * self._calibration.log_odds(scores) if scores.support else None

    def weight(self, tally: int) -> float:
        return self._share * self._weights[tally] if tally and self._trained else 0.0

    def lean(self, token: int) -> float:
        """A token's log odds of spam, even if they are too slight to count."""
        return self._share * self._weights.lean(self.tallies.get(token, 0))
