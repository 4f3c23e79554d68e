"""Why a row got its decision: the evidence that adds up to its log odds, in the table's words."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from minrisk.arrays import Floats, Ints, Mask, members
from minrisk.decision.verdicts import NO_VERDICT, verdicts_of
from minrisk.errors import figure, percent
from minrisk.plain import plain
from minrisk.result import Result
from minrisk.summary import Summary
from minrisk.table.data.blocks import texts_of
from minrisk.table.features.schema import PRESENCE, Feature
from minrisk.table.predict.jackknife import Jackknife
from minrisk.table.predict.predictor import BaseDecisions, BasePredictor, Decisions, Predictor

# A reason should fit a line or a spreadsheet's cell, and an explanation a screen.
_TELLING_WORDS = 3
_LONGEST_CELL = 60
_SHOWN_REASONS = 10
_LEAST_LEAN, _LARGEST_LEAN = 0.005, 20  # in log odds
_USUAL_LEVEL = 0.9


@dataclass(frozen=True)
class Reason:
    """One column's or interaction's evidence. With no columns, it is the model's own baseline."""

    columns: tuple[str, ...]
    log_odds: float
    text: str


@dataclass(frozen=True)
class Flip:
    """The row would get `to` if the cost of `action` under the class `true` passed `at`."""

    true: Any  # None for a further action's cost under every class
    action: Any
    cost: float
    at: float
    to: Any
    is_named: bool = False  # whether the action has a name of its own, and not a class's

    def __str__(self) -> str:
        what = f"taking {self.true} for {self.action}"
        if self.true is None:
            what = self.action
        elif self.is_named:
            what = f"{self.action} when the truth is {self.true}"
        move = "rises above" if self.at >= self.cost else "falls below"
        return (
            f"Flips to {self.to} if the cost of {what}, now {figure(self.cost)}, "
            f"{move} {figure(self.at)}."
        )


class BaseExplanation(Result):
    """One row's decision, as steps that add up to it. A subclass is a dataclass of the figures."""

    @property
    @abstractmethod
    def scale(self) -> str:
        """What the `steps` measure."""

    @abstractmethod
    def steps(self) -> list[tuple[float, str]]:
        """The size and the wording of the start, the strongest reasons, the rest and the sum."""

    @abstractmethod
    def remarks(self) -> list[str]:
        """What else bears on the decision, in sentences."""

    def sureness(self) -> list[str]:
        """How far the luck of the training rows moves it, which only bags can tell."""
        return []

    def to_dict(self) -> dict[str, Any]:
        """Every reason and figure, as `minrisk explain --json` prints them for the row."""
        return {key: plain(value) for key, value in vars(self).items()}


@dataclass(frozen=True, repr=False)
class Explanation(BaseExplanation):
    """One row's decision, and the evidence for it.

    Attributes
    ----------
    decision
        The action that the row gets.
    towards, against
        The class that the evidence is weighed for, and its likeliest rival.
    prior, reasons, log_odds
        The prior's log odds and those of the reasons, strongest first, add up to `log_odds`.
    probabilities, risks
        By class, and by action.
    flips
        How far one cost must move for the decision to change.
    prices
        By action, what is added to its risk to keep the model's limits.
    level, intervals, agreement
        With bags: by class, the ends of the probability's interval of that level; and the chance
        that another training table would give the same decision.
    """

    decision: Any
    towards: Any
    against: Any
    prior: float
    reasons: list[Reason]
    log_odds: float
    probabilities: dict[Any, float]
    risks: dict[Any, float]
    flips: list[Flip]
    prices: dict[Any, float] = field(default_factory=dict)
    level: float | None = None
    intervals: dict[Any, tuple[float, float]] = field(default_factory=dict)
    agreement: float | None = None

    def summary(self) -> Summary:
        """The decision, its strongest reasons, and what would flip it."""
        return Summary(list(self._lines(_SHOWN_REASONS)), title=f"Why {self.decision}?")

    @property
    def scale(self) -> str:
        """What the `steps` measure."""
        return f"Log odds of {self.towards} against {self.against}"

    def steps(self) -> list[tuple[float, str]]:
        """The log odds and wording of the prior, the strongest reasons, the rest and the sum."""
        sides = self.towards, self.against
        reasons = [(reason.log_odds, reason.text) for reason in self.reasons]
        return [
            (self.prior, f"the prior: {lean(self.prior, *sides)}"),
            *shown_steps(reasons, lambda count, rest: f"{count:,} more: {lean(rest, *sides)}"),
            (self.log_odds, f"in all: {lean(self.log_odds, *sides)}"),
        ]

    def remarks(self) -> list[str]:
        """Any prices that keep the limits, and the flips."""
        return [*price_lines(self.prices, "the expected costs"), *map(str, self.flips)]

    def sureness(self) -> list[str]:
        """The likeliest classes' intervals, and the agreement, if the model has bags."""
        if self.level is None or self.agreement is None:
            return []
        likely = sorted(self.intervals, key=lambda label: -self.probabilities[label])
        spans = (
            f"{label} {' to '.join(map(percent, self.intervals[label]))}"
            for label in likely[:_SHOWN_REASONS]
        )
        chance = "over 99%" if self.agreement > 0.99 else f"{self.agreement:.0%}"
        return [
            f"{figure(100 * self.level)}% intervals: {', '.join(spans)}",
            f"Agreement: {chance} of other training tables would give this decision",
        ]

    def _lines(self, shown: int) -> Iterator[str]:
        yield f"Decision: {self.decision}"
        yield f"{self.scale}:"
        yield from (f"  {value:+7.2f}  {text}" for value, text in self.steps())
        likely = sorted(self.probabilities.items(), key=lambda item: -item[1])[:shown]
        yield "Probabilities: " + ", ".join(f"{label} {figure(p)}" for label, p in likely)
        yield from self.sureness()
        cheap = sorted(self.risks.items(), key=lambda item: item[1])[:shown]
        yield "Risks: " + ", ".join(f"{action} {figure(risk)}" for action, risk in cheap)
        yield from price_lines(self.prices, "them")
        yield from map(str, self.flips)


def shown_steps(
    reasons: list[tuple[float, str]], word_rest: Callable[[int, float], str]
) -> list[tuple[float, str]]:
    """The first of the `reasons`, and any others as one, worded by their number and their sum."""
    shown, rest = reasons[:_SHOWN_REASONS], [value for value, _ in reasons[_SHOWN_REASONS:]]
    return [*shown, (sum(rest), word_rest(len(rest), sum(rest)))] if rest else shown


def price_lines(prices: Mapping[Any, float], risks: str) -> list[str]:
    """A line on any prices, without which the cheapest action would seem passed over."""
    added = ", ".join(f"{action} +{figure(each)}" for action, each in prices.items())
    return [f"Added to {risks}, to keep the limits: {added}"] if prices else []


def strongest_first(evidence: Floats) -> list[int]:
    """The places of a row's parts that have any evidence."""
    return [part for part in np.argsort(-abs(evidence), kind="stable").tolist() if evidence[part]]


def lean(log_odds: float, towards: Any, against: Any) -> str:
    """
    >>> lean(-0.742, "good", "bad")
    '2.1× towards bad'
    """
    if abs(log_odds) < _LEAST_LEAN:
        return "no lean"
    factor = math.exp(min(abs(log_odds), _LARGEST_LEAN))
    digits = 2 if factor < 1.1 else 1 if factor < 10 else 0
    size = "over a million times" if factor > 1e6 else f"{factor:,.{digits}f}×"
    return f"{size} towards {towards if log_odds > 0 else against}"


def fact(column: str, cell: str | None) -> str:
    return f"{column} is {(cell or 'missing')[:_LONGEST_CELL]}"


def subject(facts: Sequence[str]) -> str:
    """What a reason is about, given a fact for each of its columns."""
    if len(facts) > 1:
        return f"{' and '.join(facts)}, together"
    return facts[0] if facts else "the model's baseline"


class BaseReasoning(ABC):
    """Some decided rows' `evidence[row, part]` in words. `parts` has each part's columns."""

    parts: list[tuple[str, ...]]
    evidence: Floats

    def __init__(self, predictor: BasePredictor, decided: BaseDecisions) -> None:
        self._predictor, self._decided = predictor, decided

    @abstractmethod
    def explanations(self) -> Iterator[BaseExplanation]:
        """Each row's, in order."""

    @abstractmethod
    def lean(self, row: int, evidence: float) -> str:
        """So much evidence on a row, in words."""

    def support(self, evidence: Floats) -> Floats:
        """How far evidence counts as a reason for the decision. What is not above 0 is none."""
        return evidence

    def leans(self, rows: Ints, evidence: Floats) -> list[str]:
        """`lean` for many rows."""
        return [*map(self.lean, rows.tolist(), evidence.tolist())]

    def texts(self, rows: Ints, parts: Ints) -> list[str]:
        """For each of the rows, the reason that its part gives. A cell is read only if needed."""
        by_part, subjects = members(parts), np.empty(len(rows), object)
        needed = {c: np.zeros(len(self.evidence), bool) for p in by_part for c in self.parts[p]}
        for part, places in by_part.items():
            for column in self.parts[part]:
                needed[column][rows[places]] = True
        facts = {column: self._facts(column, wanted) for column, wanted in needed.items()}
        for part, places in by_part.items():
            own = [facts[column][rows[places]] for column in self.parts[part]]
            if len(own) == 1:
                subjects[places] = own[0]
            else:
                subjects[places] = [*map(subject, zip(*own, strict=True))] or subject(())
        pairs = zip(subjects.tolist(), self.leans(rows, self.evidence[rows, parts]), strict=True)
        return [f"{about}: {leaning}" for about, leaning in pairs]

    def text(self, row: int, part: int) -> str:
        """That of a part that has any evidence."""
        return str(self._every_text[row, part])

    @cached_property
    def _every_text(self) -> np.ndarray:
        texts, telling = np.empty(self.evidence.shape, object), self.evidence.nonzero()
        texts[telling] = self.texts(*telling)
        return texts

    def _facts(self, column: str, wanted: Mask) -> np.ndarray:
        """By row, what the column holds, where that is `wanted`."""
        facts, rows = np.empty(len(wanted), object), wanted.nonzero()[0]
        if self._predictor.model.schema.used[column] in ("text", PRESENCE):
            facts[rows] = [self._words(column, row) for row in rows.tolist()]
        else:
            cells = texts_of(self._decided.block, self._predictor.encoder.names[column], rows)
            facts[rows] = [fact(column, cell) for cell in cells]
        return facts

    @cached_property
    def _word_evidence(self) -> dict[int, Floats]:
        """By text: the evidence [class, word] of each word in these rows."""
        texts = self._decided.rows.texts
        return {
            feature: words.evidence(texts[feature].words)
            for feature, words in self._predictor.model.marginals.words.items()
        }

    def _word_leans(self, evidence: Floats, row: int) -> Floats:
        """What some words add to a row's evidence, given theirs as [line, word]: the first line."""
        return np.array(evidence[0])

    def _words(self, column: str, row: int) -> str:
        """The words that lean most the way that the whole text does."""
        feature = self._predictor.model.schema.texts.index(Feature(column))
        bags = self._decided.rows.texts[feature]
        if not bags.given[row]:
            return f"{column} is missing"
        if feature not in self._word_evidence:
            return f"the length of {column}"
        present = bags.present.indices[bags.present.indptr[row] : bags.present.indptr[row + 1]]
        leans = self._word_leans(self._word_evidence[feature][:, present], row)
        leans *= np.sign(self.evidence[row, self.parts.index((column,))])
        telling = [i for i in np.argsort(-leans, kind="stable")[:_TELLING_WORDS] if leans[i] > 0]
        words = ", ".join(f'"{bags.words[present[i]]}"' for i in telling)
        return f"{column} has {words or 'no telling word'}"


class Reasoning(BaseReasoning):
    """The evidence behind some decided rows.

    It weighs a class against the likeliest other: the one given as `towards`, or else the action's
    verdict (failing one, the likeliest).
    """

    _predictor: Predictor
    _decided: Decisions

    def __init__(
        self, predictor: Predictor, decided: Decisions, towards: Ints | None = None
    ) -> None:
        super().__init__(predictor, decided)
        self._classes = predictor.policy.costs.classes
        with np.errstate(divide="ignore"):
            scores = decided.log_likelihoods + np.log(predictor.priors)
        each = np.arange(len(scores))
        verdicts, choices = towards, decided.choices
        if verdicts is None:
            verdicts = verdicts_of(predictor.policy.costs, choices.chosen, choices.amounts)
        self._towards: Ints = np.where(verdicts == NO_VERDICT, scores.argmax(axis=1), verdicts)
        others = np.nan_to_num(scores)
        others[each, self._towards] = -np.inf
        self._against: Ints = others.argmax(axis=1)
        self._log_odds = scores[each, self._towards] - scores[each, self._against]
        self.parts, parts = predictor.model.scorer.split(decided.rows)
        parts = parts.reshape(len(parts), -1)
        ours, theirs = (parts.take(k * len(each) + each, 1) for k in (self._towards, self._against))
        self.evidence = (ours - theirs).T

    def explanations(self) -> Iterator[Explanation]:
        decided, actions = self._decided, self._predictor.policy.costs.actions
        added = decided.choices.priced - decided.choices.risks
        with np.errstate(divide="ignore"):
            priors = np.log(self._predictor.priors)
        sureness = self._sureness()
        for i, (towards, against) in enumerate(zip(self._towards, self._against, strict=True)):
            evidence = self.evidence[i]
            order = strongest_first(evidence)
            yield Explanation(
                decision=actions[decided.choices.chosen[i]],
                towards=self._classes[towards],
                against=self._classes[against],
                prior=float(priors[towards] - priors[against]),
                reasons=[Reason(self.parts[p], float(evidence[p]), self.text(i, p)) for p in order],
                log_odds=float(self._log_odds[i]),
                probabilities=dict(
                    zip(self._classes, decided.choices.probabilities[i].tolist(), strict=True)
                ),
                risks=dict(zip(actions, decided.choices.risks[i].tolist(), strict=True)),
                flips=self._flips(i),
                prices={actions[j]: float(added[i, j]) for j in np.flatnonzero(added[i])},
                **next(sureness, {}),
            )

    def _sureness(self) -> Iterator[dict[str, Any]]:
        """Each row's fields of how sure it is, if the model has bags."""
        if self._predictor.model.bags:
            level = self._predictor.settings.interval or _USUAL_LEVEL
            found = Jackknife(self._predictor, level)(self._decided)
            for low, high, agreement in zip(*(each.tolist() for each in found), strict=True):
                intervals = dict(zip(self._classes, zip(low, high, strict=True), strict=True))
                yield {"level": level, "intervals": intervals, "agreement": agreement}

    def lean(self, row: int, evidence: float) -> str:
        return lean(evidence, self._classes[self._towards[row]], self._classes[self._against[row]])

    def leans(self, rows: Ints, evidence: Floats) -> list[str]:
        """Many rows' leans have few wordings, so each is worded once."""
        factors = np.exp(np.minimum(abs(evidence), _LARGEST_LEAN)) * (abs(evidence) >= _LEAST_LEAN)
        digits = (factors < 1.1).astype(int) + (factors < 10)
        sizes = (np.rint(factors * 10.0**digits).astype(int) * 3 + digits) * 2 + (factors > 1e6)
        winners = np.where(evidence > 0, self._towards[rows], self._against[rows])
        keys = sizes * len(self._classes) + winners
        _, first, alike = np.unique(keys, return_index=True, return_inverse=True)
        return list(np.array(super().leans(rows[first], evidence[first]), object)[alike])

    def _word_leans(self, evidence: Floats, row: int) -> Floats:
        return np.asarray(evidence[self._towards[row]] - evidence[self._against[row]])

    def _flips(self, row: int) -> list[Flip]:
        """How far one cost must move for the next best action to draw level."""
        decided, costs = self._decided, self._predictor.policy.costs
        risks, probabilities = decided.choices.priced[row], decided.choices.probabilities[row]
        if self._predictor.policy.rule != "risk" or len(risks) < 2:
            return []
        chosen = int(decided.choices.chosen[row])
        rival = int(np.argmin(np.where(np.arange(len(risks)) == chosen, np.inf, risks)))
        amounts = {name: values[row] for name, values in decided.choices.amounts.items()}
        alike = {name: np.full(2, value) for name, value in amounts.items()}
        ours, theirs = verdicts_of(costs, np.array([chosen, rival]), alike).tolist()
        flips = []
        for action, own, other, sign in ((chosen, ours, theirs, 1), (rival, theirs, ours, -1)):
            gap = sign * float(risks[rival] - risks[chosen])
            if own == NO_VERDICT:
                true, cost = None, float(decided.choices.risks[row, action])
                at = cost + gap
            else:
                wrong = np.where(np.arange(len(probabilities)) == own, -1, probabilities)
                k = int(wrong.argmax()) if other in (own, NO_VERDICT) else other
                factor, column = costs.cells[k][action]
                true, cost = self._classes[k], float(factor * amounts.get(column or "", 1))
                at = cost + gap / float(probabilities[k]) if probabilities[k] else math.inf
            if math.isfinite(at) and (at >= 0 or cost < 0):  # a penalty does not turn into a gain
                name, to = costs.actions[action], costs.actions[rival]
                flips.append(Flip(true, name, cost, at, to, costs.is_named))
        return flips
