"""Cross-validation on a user's own mail. The store is neither read nor changed."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from minrisk.errors import MinriskError, counted, percent
from minrisk.mail.calibrate import MAX_EXAMPLES, Example, calibrate, fit
from minrisk.mail.engine import Engine
from minrisk.mail.labels import GivenLabels
from minrisk.mail.marks import without_reports
from minrisk.mail.model import NO_OPINION, Clue, Cutoffs, Model
from minrisk.mail.parallel import batches, spread
from minrisk.mail.results import clue_table
from minrisk.mail.score import LABELS, ONE, Counts
from minrisk.mail.tokens import Query, Tokens, every_id
from minrisk.result import Result
from minrisk.summary import Chart, Fact, Facts, Summary, Table

FOLDS = 5
_STRONGEST = 15  # tokens of each class
_KEPT_WHOLE = 200  # messages of each class, from which the strongest tokens are read as text


@dataclass(frozen=True, repr=False)
class Evaluation(Result):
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

    def to_dict(self) -> dict[str, Any]:
        """The figures, as `minrisk mail evaluate --json` prints them."""
        return {
            "cost": self.cost,
            "auc": self.auc,
            "verdicts": {label: self.verdicts(label) for label in LABELS},
            "spam_cutoff": self.cutoffs.spam,
            "ham_cutoff": self.cutoffs.ham,
        }

    def summary(self) -> Summary:
        """The verdicts and their cost, in sentences and a table."""
        ham, spam = map(self.verdicts, LABELS)
        good, bad, lost, caught = sum(ham.values()), sum(spam.values()), ham["spam"], spam["spam"]
        rows = [[y, *(f"{n:,}" for n in self.verdicts(y).values())] for y in LABELS]
        return Summary(
            f"{good + bad:,} messages in {FOLDS} folds, each judged after learning the others.",
            Facts(
                Fact("Spam stopped", percent(caught / bad), f"{caught:,} of {bad:,}"),
                Fact("Good mail lost", percent(lost / good), f"{lost:,} of {good:,}"),
                Fact("Unsure", f"{ham['unsure'] + spam['unsure']:,}", "counted as delivered"),
                Fact("Cost", f"{self.cost:,g}", f"{self.missed_cost * bad:,g} with no filter"),
            ),
            Table(["truth", *(f"judged {verdict}" for verdict in ham)], rows),
            [
                f"Cost {self.cost:,g}: {counted(lost, 'good message')} lost at {self.lost_cost:g} "
                f"each, and {bad - caught:,} spam delivered at {self.missed_cost:g}.",
                f"A spam outscores a good message {self.auc:.3%} of the time.",
            ],
            title="The spam filter on your own mail",
            headline=f"The filter stops {percent(caught / bad)} of the spam, and loses {lost:,} of "
            f"{counted(good, 'good message')}",
            method=f"The {self.model} model, {FOLDS}-fold cross-validation. The tokens come from "
            "your mail, so read them before you pass this page on.",
        )

    def charts(self) -> list[Chart]:
        """The scores of each class, and the cost at every cutoff."""
        from minrisk.report.decision_charts import score_chart, threshold_chart

        scores = {label: self.sorted_probabilities(label) for label in LABELS}
        cutoffs = [cutoff for cutoff in self.cutoffs if cutoff > 0]
        costs = threshold_chart(
            self.probabilities,
            above=[self.lost_cost if label == "ham" else 0 for label in self.labels],
            below=[self.missed_cost if label == "spam" else 0 for label in self.labels],
            name="spam",
            cutoff=self.cutoffs.spam,
        )
        apart = "The further apart the two kinds lie, the less the cutoff matters."
        priced = "The cost of a message, if mail were spam from this probability up."
        return [
            Chart("Scores", score_chart(scores, "spam", cutoffs), apart),
            Chart("Cost against threshold", costs, priced),
        ]

    def _page_summary(self) -> Summary:
        """The summary with the strongest tokens, which a log should not be sent."""
        summary = self.summary()
        note = "How many messages of each kind had the token, and the log odds of spam it gives."
        if self.strongest:
            summary.parts.append(clue_table(self.strongest, "The strongest tokens", note))
        return summary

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
    originals = ((without_reports(data), label) for data, label in messages)
    for batch in batches(originals, lambda message: len(message[0])):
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
    strongest = sorted(by_counts.values(), key=lambda clue: -abs(clue.weight))
    spammy = [clue for clue in strongest if clue.weight > 0][:_STRONGEST]
    hammy = [clue for clue in strongest if clue.weight < 0][:_STRONGEST]
    return spammy + hammy[::-1]
