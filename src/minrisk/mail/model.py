"""From what has been learned to a probability, a verdict, and the reasons for them."""

from collections.abc import Mapping

from minrisk.decision import Costs, Loss
from minrisk.errors import MinriskError, hint, quoted
from minrisk.mail.calibrate import Calibration
from minrisk.mail.light import NamedTuple
from minrisk.mail.score import LABELS, TextbookWeights, Weights, logistic, unpacked
from minrisk.mail.tokens import Ids, Tokens, token_id

MODELS = ("auto", "textbook")
EXIT_STATUS = {"spam": 0, "ham": 1, "unsure": 2}
DEFAULT_COSTS = {"ham": {"spam": 9.0}, "spam": {"ham": 1.0}}
# Reported where there is nothing to go on. Scripts written for bogofilter know this number.
NO_OPINION = 0.52
_LONGEST_CLUE = 80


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


def check_model(name: str) -> str:
    """`name`, if it is one of `MODELS`."""
    if name not in MODELS:
        raise MinriskError(f"There is no mail model {quoted(name)}. {hint(name, MODELS)}")
    return name


def evidence(tokens: Tokens, model: str) -> Tokens:
    """The tokens that a model looks at."""
    return tokens.words_only() if model == "textbook" else tokens


class Model:
    """The tally of messages, those of the tokens about to be judged, and the calibration."""

    def __init__(
        self, name: str, messages: int, tallies: Mapping[int, int], calibration: Calibration
    ) -> None:
        self._trained = all(unpacked(messages))
        self._weights = (TextbookWeights if name == "textbook" else Weights)(messages)
        self._tallies = tallies
        self._calibration = calibration

    def probability(self, ids: Ids) -> float:
        """P(spam), or `NO_OPINION` if no token tells or a class has yet to be learned."""
        if not (any(ids) and self._trained):
            return NO_OPINION
        if isinstance(self._weights, TextbookWeights):
            return logistic(self._weights.log_odds(ids.body, self._tallies))
        scores = self._weights.scores(ids, self._tallies)
        return self._calibration.probability(scores) if scores.support else NO_OPINION

    def clues(self, tokens: set[bytes]) -> list[Clue]:
        """A clue for each token, the strongest first; one that is unused weighs 0."""
        clues = []
        for token in tokens:
            tally = self._tallies.get(token_id(token), 0)
            weight = self._weights[tally] if tally and self._trained else 0.0
            text = token.decode("utf-8", "replace")[:_LONGEST_CLUE]
            clues.append(Clue(text, *unpacked(tally), weight))
        return sorted(clues, key=lambda clue: (-abs(clue.weight), clue.token))
