"""How to fit, decide and evaluate. An estimator and a command each build these, and call `api`.

They check what can be checked without a table, so that a slip is refused before any is read.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Self

from minrisk.columns.names import match_columns
from minrisk.decision import Loss, check_rule
from minrisk.decision.unit_costs import UnitCosts
from minrisk.errors import MinriskError, hint, quoted

if TYPE_CHECKING:
    from minrisk.files.bins import GivenBins

MODELS = ("auto", "counts", "scorecard", "naive", "gaussian")
ESTIMATE = "estimate"  # in place of priors: take the class mix from the rows being decided
NO_UNIT_COSTS = UnitCosts()
ON_ERROR = ("stop", "skip")
NO_PRIORS = "With a treatment, the class mix depends on the action. Leave the priors out."
MOST_BAGS = 32  # each is a whole fit, and more would add next to nothing
MOST_CLUSTERS = 100
MOST_REASONS = 100  # each is a column, so a slip such as 1000 should not fill a disk

_USUAL_REASONS = 4  # as many as lenders commonly state when they decline


def is_estimate(priors: Any) -> bool:
    return isinstance(priors, str) and priors == ESTIMATE


def has_goals(fitting: Any) -> bool:
    """Whether a fit by these `FitSettings`, or by this estimator of ours, must find prices."""
    return bool(fitting.limits or fitting.max_error or fitting.budget_per_row is not None)


@dataclass(frozen=True)
class FitSettings:
    """What `BayesClassifier` takes, and documents, with every column given by its name."""

    model: str = "auto"
    loss: Loss = field(default_factory=Loss)
    priors: Any = None
    kinds: Mapping[str, str | None] = field(default_factory=dict)
    rising: Mapping[str, Any] = field(default_factory=dict)
    bins: Mapping[str, "GivenBins"] = field(default_factory=dict)
    special: Mapping[str, Any] = field(default_factory=dict)
    order: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    round_points: bool = False
    probabilities: Mapping[Any, str] | None = None
    limits: Mapping[Any, float] | None = None
    max_error: Mapping[Any, float] | None = None
    budget_per_row: float | None = None
    time: str | None = None
    half_life: Any = None
    treatment: str | None = None
    propensity: str | None = None
    bags: int | None = None
    unit_costs: UnitCosts = NO_UNIT_COSTS  # of an amount, in place of the loss

    def __post_init__(self) -> None:
        if self.model not in MODELS:
            raise MinriskError(
                f"There is no model {quoted(self.model)}. {hint(self.model, MODELS)}"
            )
        if (self.time is None) != (self.half_life is None):
            raise MinriskError("Give both the time column and the half-life, or neither.")
        self._check_scorecard()
        self._check_treatment()
        self._check_bags()

    def _check_bags(self) -> None:
        if self.bags is None:
            return
        if not (isinstance(self.bags, Integral) and 2 <= self.bags <= MOST_BAGS):
            raise MinriskError(
                f"The number of bags must be from 2 to {MOST_BAGS}, not {quoted(self.bags)}. "
                "8 suits most tables."
            )
        unbagged = {
            "A scorecard": self.model == "scorecard",
            "A calibration (--probability)": self.probabilities,
            "A model of effects (--treatment)": self.treatment is not None,
        }
        for kind, is_asked in unbagged.items():
            if is_asked:
                raise MinriskError(f"{kind} cannot have bags. Drop --bags, or bags=.")

    def _check_scorecard(self) -> None:
        for name, given in match_columns(self.rising, self.kinds).items():
            if self.kinds[given] not in ("number", "category"):
                raise MinriskError(f"The column {quoted(name)} is to rise, so it must be a number.")
        for name, given in match_columns(self._binned_kinds, self.kinds).items():
            if self.kinds[given] not in (kind := self._binned_kinds[name], None, "ignore"):
                raise MinriskError(f"By its bins or order, {quoted(name)} must be a {kind}.")
        if self.scorecard_settings and self.model != "scorecard":
            raise MinriskError(
                f"Only a scorecard can {self.scorecard_settings[0]}. Give --model scorecard, or "
                "BayesClassifier('scorecard')."
            )

    def _check_treatment(self) -> None:
        if not all(isinstance(name, str | None) for name in (self.treatment, self.propensity)):
            raise MinriskError("treatment and propensity must each name a column of X, such as x0.")
        if self.treatment is None:
            if self.propensity is not None:
                raise MinriskError("A propensity needs the column of actions. Give --treatment.")
        elif self.priors is not None:
            raise MinriskError(NO_PRIORS)
        elif self.model == "scorecard":
            raise MinriskError("A scorecard's points cannot state effects. Use the 'auto' model.")
        elif self.probabilities or self.max_error:
            raise MinriskError(
                "With a treatment there is no one probability to calibrate, and no error to cap. "
                "Drop --probability and --max-error."
            )

    @property
    def scorecard_settings(self) -> list[str]:
        """What these settings ask of a scorecard, in words."""
        asked = {
            "keep a column rising": self.rising,
            "take bins": self.bins,
            "give a code its own bin": self.special,
            "take an order of levels": self.order,
            "round its points": self.round_points,
        }
        return [wish for wish, given in asked.items() if given]

    @property
    def _binned_kinds(self) -> dict[str, str]:
        return dict.fromkeys(self.order, "category") | {n: b.kind for n, b in self.bins.items()}

    @property
    def name(self) -> str:
        """What an evaluation calls a model of these settings."""
        return "calibrated" if self.probabilities else self.model

    @property
    def column_kinds(self) -> dict[str, str | None]:
        """The kinds that were given, and those that other settings imply."""
        return {**dict.fromkeys(self.rising, "number"), **self._binned_kinds, **self.kinds}

    def leaving_out(self, columns: Sequence[str]) -> Self:
        """These settings, with those columns as no predictors unless they were given a kind."""
        asked = set(match_columns(self.column_kinds, columns).values())
        ignored = dict.fromkeys(name for name in columns if name not in asked)
        return replace(self, kinds={**ignored, **self.kinds})


@dataclass(frozen=True)
class DecideSettings:
    """What `BayesClassifier.decide` takes, and documents. With no loss or priors, the model's."""

    loss: Loss | None = None
    priors: Any = None
    rule: str = "risk"
    limits: Mapping[Any, float] | None = None
    on_error: str = "stop"
    risks: bool = False
    reasons: int = 0
    reasons_for: Any = None
    reason_codes: Mapping[str, Any] | str | os.PathLike[str] | None = None
    budget: float | None = None
    unit_costs: UnitCosts = NO_UNIT_COSTS  # of an amount; any that it lacks are the model's
    interval: float | None = None

    def __post_init__(self) -> None:
        check_rule(self.rule)
        level = self.interval
        if not (level is None or (isinstance(level, Real) and 0 < level < 1)):
            raise MinriskError(
                f"The interval's level is {quoted(level)}. Give a number between 0 and 1, such "
                "as 0.9 for 90%."
            )
        if self.on_error not in ON_ERROR:
            raise MinriskError(
                f"on_error cannot be {quoted(self.on_error)}. {hint(self.on_error, ON_ERROR)}"
            )
        if self.reasons not in range(MOST_REASONS + 1):
            raise MinriskError(
                f"The number of reasons must be from 0 to {MOST_REASONS}, "
                f"not {quoted(self.reasons)}."
            )

    @property
    def reason_count(self) -> int:
        """How many reasons to give. To say how to word them is to ask for some."""
        if not self.reasons and (self.reasons_for is not None or self.reason_codes is not None):
            return _USUAL_REASONS
        return int(self.reasons)


@dataclass(frozen=True)
class EvaluateSettings:
    """Which rows `evaluate` holds out, and what it gives beside their cost."""

    folds: int | list[tuple[Any, Any]] | None = None  # or each one's rows to learn from and test
    time: str | None = None
    since: object = None
    by: Any = None  # a column's name, or the segments of values that stand beside the table
    predictions: str | os.PathLike[str] | None = None
    curves: bool = True  # of each column's evidence, for a page; they take two more passes

    def __post_init__(self) -> None:
        if self.since is not None and self.time is None:
            raise MinriskError(
                "A cut needs the column that orders the rows. Give --time, or time=."
            )


@dataclass(frozen=True)
class MixtureSettings:
    """What `Mixture` takes, with every column given by its name, and how many rows to rank."""

    clusters: int | None = None
    kinds: Mapping[str, str | None] = field(default_factory=dict)
    top: int | None = None

    def __post_init__(self) -> None:
        size = self.clusters
        if not (size is None or (isinstance(size, Integral) and 1 <= size <= MOST_CLUSTERS)):
            raise MinriskError(
                f"The number of clusters must be from 1 to {MOST_CLUSTERS}, not {quoted(size)}."
            )
        if self.top is not None and self.top < 1:
            raise MinriskError("--top must be 1 or more.")


DEFAULT_DECISION = DecideSettings()

_FOR_AMOUNTS = {"kinds", "time", "half_life", "on_error", "reasons", "reason_codes", "unit_costs"}
_FLAGS = {
    "loss": "costs by class (--cost, --action, --loss, --worth, --spend)",
    "model": "a choice of model (--model)",
    "priors": "priors (--class-prior, --estimate-priors)",
    "limits": "limits (--limit)",
    "probabilities": "--probability",
}


def check_for_amount(settings: FitSettings | DecideSettings) -> None:
    """Refuse, by its name, any setting that only a model of classes can take."""
    usual = type(settings)()
    for name in (each.name for each in fields(settings) if each.name not in _FOR_AMOUNTS):
        if (given := getattr(settings, name)) != getattr(usual, name) and given != {}:
            flag = _FLAGS.get(name, f"--{name.replace('_', '-')}")
            raise MinriskError(
                f"A model of an amount cannot take {flag}. It takes --under, --over and --step."
            )


def check_for_classes(settings: FitSettings | DecideSettings) -> None:
    if settings.unit_costs:
        raise MinriskError(
            "--under, --over and --step are for a model of an amount, which --amount gives. For "
            "classes, give --cost."
        )
