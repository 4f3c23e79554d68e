"""Cross-validation on a user's own mail. The store is neither read nor changed."""

import os
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from heapq import nlargest

from minrisk.errors import MinriskError, counted
from minrisk.mail.calibrate import MAX_EXAMPLES, Example, calibrate, fit
from minrisk.mail.engine import Engine
from minrisk.mail.labels import GivenLabels
from minrisk.mail.model import NO_OPINION, Clue, Cutoffs, Model
from minrisk.mail.parallel import batches, spread
from minrisk.mail.score import LABELS, ONE, Counts
from minrisk.mail.tokens import Query, Tokens, every_id

FOLDS = 5
_STRONGEST = 15  # tokens of each class
_KEPT_WHOLE = 200  # messages of each class, from which the strongest tokens are read as text


@dataclass(frozen=True)
class Evaluation:
    """Each distinct message's label, and its probability of spam while it was held out.

    `cost`, `auc` and `verdicts(label)` sum them up, `to_dict()` holds all three, and
    `save_report(path)` writes them as a page.
    """

    labels: list[str]
    probabilities: list[float]
    lost_cost: float  # of a good message judged spam, beyond that of delivering it
    missed_cost: float  # of a spam delivered, beyond that of stopping it
    cutoffs: Cutoffs
    strongest: list[Clue]  # from the most spammy to the most hammy
    model: str
    folds: int = FOLDS

    def verdicts(self, label: str) -> dict[str, int]:
        """How many messages of this label got each verdict."""
        counts = Counter(self.cutoffs.judge(p).verdict for p in self.sorted_probabilities(label))
        return {verdict: counts[verdict] for verdict in ("ham", "unsure", "spam")}

    @property
    def cost(self) -> float:
        """The total cost of the mistakes, given that unsure mail is delivered."""
        missed = self.labels.count("spam") - self.verdicts("spam")["spam"]
        return self.lost_cost * self.verdicts("ham")["spam"] + self.missed_cost * missed

    @property
    def auc(self) -> float:
        """The chance that a spam scores above a good message, with a tie counting half."""
        ham, spam = map(self.sorted_probabilities, LABELS)
        below = sum(bisect_left(ham, p) + bisect_right(ham, p) for p in spam) / 2
        return below / (len(ham) * len(spam))

    def to_dict(self) -> dict[str, object]:
        """The figures, as `minrisk mail evaluate --json` prints them."""
        return {
            "cost": self.cost,
            "auc": self.auc,
            "verdicts": {label: self.verdicts(label) for label in LABELS},
            "spam_cutoff": self.cutoffs.spam,
            "ham_cutoff": self.cutoffs.ham,
        }

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Write the page of `minrisk mail evaluate --report`, which works offline."""
        from minrisk.report.mail import mail_page
        from minrisk.report.page import save_page

        save_page(path, mail_page(self))

    def __repr__(self) -> str:
        size = counted(len(self.labels), "message")
        return f"<Evaluation of {size}: cost {self.cost:,g}, AUC {self.auc:.5f}>"

    def sorted_probabilities(self, label: str) -> list[float]:
        """The probabilities of spam that the messages with this label got, ascending."""
        return sorted(p for p, y in zip(self.probabilities, self.labels, strict=True) if y == label)


def cross_validate(engine: Engine, messages: Iterable[tuple[bytes, str]]) -> Evaluation:
    """Judge each fifth of the labelled messages by a filter that has learned the rest."""
    labelled, sample = _read(engine, messages)
    examples = [Example(label, query.ids) for label, query in labelled]
    sizes = Counter(example.label for example in examples)
    if min(sizes[label] for label in LABELS) < FOLDS:
        raise MinriskError(
            f"Cross-validation needs at least {FOLDS} different messages of each class, but got "
            f"{counted(sizes['ham'], 'good message')} and {sizes['spam']:,} spam."
        )
    everything, all_messages = _tallies(examples)
    by_label = sorted(range(len(examples)), key=lambda i: examples[i].label)
    probabilities = [NO_OPINION] * len(examples)
    for fold in range(FOLDS):
        held_out = by_label[fold::FOLDS]
        model = _model_without(set(held_out), examples, everything, all_messages, engine.model)
        for i in held_out:
            probabilities[i] = model.probability(labelled[i][1])
    (kept, lost), (missed, stopped) = engine.costs.matrix()
    return Evaluation(
        labels=[example.label for example in examples],
        probabilities=probabilities,
        lost_cost=lost - kept,
        missed_cost=missed - stopped,
        cutoffs=engine.cutoffs,
        strongest=_strongest(
            engine, Model(engine.model, Counts(all_messages, everything), fit([], [])), sample
        ),
        model=engine.model,
    )


def _read(
    engine: Engine, messages: Iterable[tuple[bytes, str]]
) -> tuple[list[tuple[str, Query]], list[bytes]]:
    """The distinct messages in the order of their identities, and a random sample of them whole."""

    def prepare(some: Sequence[tuple[bytes, str]]) -> list[tuple[bytes, Query]]:
        return [(engine.marks.identity(data), engine.tokens(data).query()) for data, _ in some]

    given = GivenLabels()
    labelled: dict[bytes, tuple[str, Query]] = {}
    whole: dict[str, dict[bytes, bytes]] = {label: {} for label in LABELS}
    for batch in batches(messages, lambda message: len(message[0])):
        for (data, label), (identity, query) in zip(batch, spread(prepare, batch), strict=True):
            if data.strip():
                given.note(identity, label, data)
                labelled[identity], whole[label][identity] = (label, query), data
        whole = {label: dict(sorted(whole[label].items())[:_KEPT_WHOLE]) for label in LABELS}
    given.warn_of_conflicts()
    sample = [data for label in LABELS for data in whole[label].values()]
    return [labelled[identity] for identity in sorted(labelled)], sample


def _tallies(examples: Sequence[Example]) -> tuple[dict[int, int], int]:
    """The tally of each token, and that of the messages."""
    tallies: dict[int, int] = {}
    for label in LABELS:
        for token, count in Counter(every_id(ids for y, ids in examples if y == label)).items():
            tallies[token] = tallies.get(token, 0) + count * ONE[label]
    return tallies, sum(ONE[example.label] for example in examples)


def _model_without(
    held_out: set[int], examples: list[Example], tallies: dict[int, int], messages: int, name: str
) -> Model:
    """The model that a store would give had it never learned the `held_out` examples."""
    taken, taken_messages = _tallies([examples[i] for i in held_out])
    tallies, messages = tallies.copy(), messages - taken_messages
    for token, tally in taken.items():
        if left := tallies.pop(token) - tally:
            tallies[token] = left
    training = [example for i, example in enumerate(examples) if i not in held_out]
    needed = training[:MAX_EXAMPLES] if name == "auto" else []
    return Model(
        name, Counts(messages, tallies), calibrate(needed, tallies, messages, in_bulk=True)
    )


def _strongest(engine: Engine, model: Model, sample: list[bytes]) -> list[Clue]:
    tokens = {token for data in sample for group in engine.tokens(data) for token in group}
    clues = model.clues(Tokens(set(), tokens))
    # Tokens with the same counts mostly say the same thing, so the shortest stands for them all.
    by_counts = {(c.ham, c.spam): c for c in sorted(clues, key=lambda clue: -len(clue.token))}
    spammy, hammy = (
        nlargest(_STRONGEST, (c for c in by_counts.values() if c.weight * sign > 0), key=_strength)
        for sign in (1, -1)
    )
    return spammy + hammy[::-1]


def _strength(clue: Clue) -> float:
    return abs(clue.weight)
