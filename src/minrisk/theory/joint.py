"""The joint distribution of a few variables with finitely many values."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice, product
from typing import Any, TypeAlias

from minrisk.errors import MinriskError, counted, hint, listed, quoted

Outcome: TypeAlias = tuple[Any, ...]
Event: TypeAlias = Callable[[dict[str, Any]], Any] | Mapping[str, Any]
Quantity: TypeAlias = Callable[[dict[str, Any]], float] | str

MOST_OUTCOMES = 1_000_000
_ROUNDING = 1e-6  # how far from 1 typed probabilities may add up


class Joint:
    """A probability for each combination of some variables' values.

    An event is given by keywords, such as `ball="white"`, where a set, list or range allows
    several values and a function tests one; or by a function of a dictionary of all the values.

    Parameters
    ----------
    table : nested mappings or lists, mapping from tuples, array or pandas table
        Probabilities, or whole counts.
    variables : sequence or mapping
        The names of the table's levels, outermost first, or each name with the values on its axis.

    Attributes
    ----------
    variables : tuple of str
        The variables' names.

    Examples
    --------
    >>> bags = Joint.from_prior(
    ...     bag={"A": 0.5, "B": 0.5},
    ...     ball={"A": {"white": 0.4, "black": 0.6}, "B": {"white": 0.8, "black": 0.2}},
    ... )
    >>> round(bags.given(ball="white").probability(bag="A"), 4)
    0.3333
    """

    def __init__(self, table: Any, variables: Sequence[str] | Mapping[str, Iterable[Any]]) -> None:
        self.variables = (variables,) if isinstance(variables, str) else tuple(variables)
        if len(set(self.variables)) < max(len(self.variables), 1):
            raise MinriskError("Give each variable a name, and no two the same.")
        axes = [list(v) for v in variables.values()] if isinstance(variables, Mapping) else None
        cells = list(islice(_cells(table, (), len(self.variables), axes), MOST_OUTCOMES + 1))
        _check_size(len(cells))
        self._table = _normalise(cells, "The table")
        self._values = [dict.fromkeys(column) for column in zip(*self._table, strict=True)]

    @classmethod
    def from_prior(cls, /, **variables: Any) -> "Joint":
        """From one variable's prior, and then each other's likelihoods under its values.

        The others are independent of one another given the first, like repeated tests.
        """
        if not variables:
            raise MinriskError("Give a prior by name, as in bag={'A': 0.5, 'B': 0.5}.")
        first, *others = variables
        prior = _normalise(_cells(variables[first], (), 1), f"The prior of {quoted(first)}")
        hypotheses = [hypothesis for (hypothesis,) in prior]
        likelihoods = [_likelihoods(name, variables[name], hypotheses) for name in others]
        _check_size(sum(math.prod(len(rows[h]) for rows in likelihoods) for h in hypotheses))
        table = {
            (hypothesis, *(value for (value,), _ in seen)): math.prod((q for _, q in seen), start=p)
            for (hypothesis,), p in prior.items()
            for seen in product(*(rows[hypothesis].items() for rows in likelihoods))
        }
        return cls(table, list(variables))

    def probability(self, event: Event | None = None, /, **values: Any) -> float:
        """The probability of an event."""
        return min(math.fsum(self._within(event, values).values()), 1.0)

    def given(self, event: Event | None = None, /, **values: Any) -> "Joint":
        """The distribution once an event is known to have happened."""
        kept = self._within(event, values)
        if not (total := math.fsum(kept.values())):
            raise MinriskError("Cannot condition on this event: its probability is 0.")
        return Joint({key: kept.get(key, 0) / total for key in self._table}, self.variables)

    def marginal(self, *variables: str) -> "Joint":
        """The distribution of some of the variables alone."""
        return Joint(self._sums(variables), variables)

    def to_dict(self) -> dict[Any, float]:
        """Each outcome's probability: by value for one variable, and else by tuple of values."""
        return {key if len(key) > 1 else key[0]: p for key, p in self._table.items()}

    def independent(
        self,
        first: str | Sequence[str],
        second: str | Sequence[str],
        given: str | Sequence[str] = (),
    ) -> bool:
        """Whether two variables, or groups of them, are independent once `given` are known."""
        a, b, c = ((n,) if isinstance(n, str) else tuple(n) for n in (first, second, given))
        table = {key: p for key, p in self._sums(c + a + b).items() if p}
        known, with_first, with_second = (self._sums(names) for names in (c, c + a, c + b))
        for key, p in table.items():
            context, head, tail = key[: len(c)], key[: len(c + a)], key[len(c + a) :]
            share = with_second[context + tail] / known[context]
            if not math.isclose(p, with_first[head] * share, rel_tol=1e-9):
                return False
        # What remains is that no pair of possible values is impossible together.
        partners = Counter(key[: len(c)] for key, p in with_second.items() if p)
        return len(table) == sum(partners[key[: len(c)]] for key, p in with_first.items() if p)

    def expectation(self, quantity: Quantity) -> float:
        """The mean of a variable, or of a function of a dictionary of all the values."""
        return math.fsum(p * value for value, p in self._values_of(quantity))

    def variance(self, quantity: Quantity) -> float:
        """The variance of a variable, or of a function of a dictionary of all the values."""
        mean = self.expectation(quantity)
        return math.fsum(p * (value - mean) ** 2 for value, p in self._values_of(quantity))

    def __repr__(self) -> str:
        if len(self._table) > 100:
            return f"<Joint of {listed(self.variables)}, {counted(len(self._table), 'outcome')}>"
        return f"Joint({self.to_dict()!r}, {list(self.variables)!r})"

    def _position(self, variable: str) -> int:
        if variable not in self.variables:
            raise MinriskError(
                f"There is no variable {quoted(variable)}. {hint(variable, self.variables)}"
            )
        return self.variables.index(variable)

    def _by_variable(self, outcome: Outcome) -> dict[str, Any]:
        return dict(zip(self.variables, outcome, strict=True))

    def _sums(self, variables: Sequence[str]) -> dict[Outcome, float]:
        positions = [self._position(variable) for variable in variables]
        terms = defaultdict(list)
        for outcome, p in self._table.items():
            terms[tuple(outcome[i] for i in positions)].append(p)
        return {key: math.fsum(ps) for key, ps in terms.items()}

    def _within(self, event: Event | None, values: dict[str, Any]) -> dict[Outcome, float]:
        table, conditions = self._table, list(values.items())
        if isinstance(event, Mapping):
            conditions += event.items()
        elif callable(event):
            table = {key: p for key, p in table.items() if event(self._by_variable(key))}
        elif event is not None:
            raise MinriskError(
                f"Name the variable in an event, as in {self.variables[0]}={quoted(event)}."
            )
        for variable, wanted in conditions:
            position = self._position(variable)
            allowed = _allowed_values(variable, wanted, self._values[position])
            table = {key: p for key, p in table.items() if key[position] in allowed}
        return table

    def _values_of(self, quantity: Quantity) -> Iterator[tuple[float, float]]:
        for outcome, p in self._table.items():
            if p:
                value = (
                    quantity(self._by_variable(outcome))
                    if callable(quantity)
                    else outcome[self._position(quantity)]
                )
                if not hasattr(value, "__float__"):
                    raise MinriskError(
                        f"The value {quoted(value)} is not a number. Give a function that turns "
                        "each outcome into one."
                    )
                yield float(value), p


def _allowed_values(variable: str, wanted: Any, values: Mapping[Any, None]) -> set[Any]:
    """The values that a condition lets through. An unknown word is taken for a misspelling."""
    if callable(wanted):
        return set(filter(wanted, values))
    choices = wanted if isinstance(wanted, set | frozenset | list | tuple | range) else [wanted]
    for choice in () if isinstance(choices, range) else choices:
        words = isinstance(choice, str) or isinstance(next(iter(values)), str)
        if words and choice not in values:
            raise MinriskError(
                f"The variable {quoted(variable)} has no value {quoted(choice)}. "
                f"{hint(choice, values)}"
            )
    return {value for value in values if value in choices}


def _entries(table: Any) -> list[tuple[Any, Any]] | None:
    """A table's outermost labels with what lies under each; None for a single cell."""
    if hasattr(table, "iterrows"):  # a pandas frame, whose `items` are its columns
        return list(table.iterrows())
    if hasattr(table, "items"):
        return list(table.items())
    table = table.tolist() if hasattr(table, "tolist") else table
    return list(enumerate(table)) if isinstance(table, list | tuple) else None


def _cells(
    table: Any, outcome: Outcome, depth: int, axes: list[list[Any]] | None = None
) -> Iterator[tuple[Outcome, Any]]:
    """Every outcome that begins with `outcome`, and its entry in the table."""
    entries = _entries(table)
    if entries is None and len(outcome) == depth:
        yield outcome, table
        return
    if entries is None or len(outcome) >= depth:
        raise MinriskError(
            f"The table must have {counted(depth, 'level')}, one for each variable, but it has "
            f"{'more' if len(outcome) >= depth else len(outcome)}."
        )
    if len({len(inner) for _, inner in entries if isinstance(inner, list)}) > 1:
        raise MinriskError("The table's rows must be equally long.")
    if axes and not hasattr(table, "items"):
        values = axes[len(outcome)]
        if len(values) != len(entries):
            raise MinriskError(
                f"Expected {len(values)} entries, for {listed(values)}, but got {len(entries)}."
            )
        entries = [(values[i], inner) for i, inner in entries]
    for key, inner in entries:
        yield from _cells(inner, outcome + (key if isinstance(key, tuple) else (key,)), depth, axes)


def _normalise(cells: Iterable[tuple[Outcome, Any]], what: str) -> dict[Outcome, float]:
    table: dict[Outcome, float] = {}
    for outcome, p in cells:
        if outcome in table:
            raise MinriskError(f"{what} has two entries for {listed(outcome)}.")
        if isinstance(p, str) or not hasattr(p, "__float__") or not 0 <= p < 1e300:
            raise MinriskError(
                f"{what} has {quoted(p)} for {listed(outcome)}; that must be a number, at least 0."
            )
        table[outcome] = float(p)
    total = math.fsum(table.values())
    counts = total > 0 and all(p.is_integer() for p in table.values())
    if not counts and abs(total - 1) > _ROUNDING:
        raise MinriskError(
            f"{what} adds up to {total:.7g}. Give probabilities that add up to 1, or whole counts."
        )
    return {outcome: p / total for outcome, p in table.items()}


def _likelihoods(name: str, table: Any, hypotheses: list[Any]) -> dict[Any, dict[Outcome, float]]:
    """The distribution of the variable `name` under each hypothesis."""
    rows = dict(_entries(table) or ())
    if rows.keys() != set(hypotheses):
        raise MinriskError(
            f"The likelihoods of {quoted(name)} need a row for each of {listed(hypotheses)}, "
            f"but have {listed(rows) or 'none'}."
        )
    return {
        hypothesis: _normalise(_cells(row, (), 1), f"{quoted(name)} given {quoted(hypothesis)}")
        for hypothesis, row in rows.items()
    }


def _check_size(outcomes: int) -> None:
    if outcomes > MOST_OUTCOMES:
        raise MinriskError(f"A joint distribution can have at most {MOST_OUTCOMES:,} outcomes.")
