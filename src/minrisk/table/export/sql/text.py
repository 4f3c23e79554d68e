"""Writing SQL that DuckDB, PostgreSQL and SQLite all read alike."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from minrisk.errors import MinriskError, quoted
from minrisk.table.export.arithmetic import Value

_BRANCHES = 16  # of a CASE. Wider is slower, and SQLite's parser cannot nest them much deeper
_SUMMANDS = 30  # in one bracket, since the databases limit an expression's depth
_VALUES = 5_000  # rows in a list. SQLite takes one of over 32,767 for short, and joins it by scans


@dataclass(frozen=True)
class Sql(Value):
    text: str

    def __str__(self) -> str:
        return self.text

    def combined(self, operator: str, other: Any) -> "Sql":
        return Sql(f"({self} {operator} {literal(other)})")

    def choose(self, then: Any, otherwise: Any) -> "Sql":
        return Sql(f"CASE WHEN {self} THEN {literal(then)} ELSE {literal(otherwise)} END")

    def through(self, function: str) -> "Sql":
        return Sql(f"{'ln' if function == 'log' else function}({self})")

    def missing_if_zero(self) -> "Sql":
        return Sql(f"NULLIF({self}, 0)")


def literal(value: object) -> str:
    """A float gets an exponent, without which DuckDB would take it for a decimal."""
    if isinstance(value, Sql):
        return value.text
    if value != value:
        return "NULL"
    if isinstance(value, str):
        return _enclosed(value, "'")
    if isinstance(value, float):
        text = float.__repr__(value)
        return "0" if not value else text if "e" in text else f"{text.removesuffix('.0')}e0"
    return str(value).upper()


def identifier(name: str) -> str:
    return _enclosed(name, '"')


def _enclosed(text: str, mark: str) -> str:
    if "\0" in text:
        raise MinriskError(f"SQL cannot hold the null character in {quoted(text)}.")
    return mark + text.replace(mark, 2 * mark) + mark


def double(text: object) -> str:
    return f"CAST({text} AS DOUBLE PRECISION)"


def total(summands: Iterable[object], operator: str = " + ") -> str:
    texts = list(map(str, summands)) or [double(0)]
    while len(texts) > _SUMMANDS:
        texts = [
            total(texts[at : at + _SUMMANDS], operator) for at in range(0, len(texts), _SUMMANDS)
        ]
    return f"({operator.join(texts)})"


def dot(factors: Iterable[float], values: Iterable[object]) -> str:
    return total(f"{literal(f)} * {v}" for f, v in zip(factors, values, strict=True) if f)


def stepwise(value: str, edges: Sequence[float], outcomes: Sequence[object]) -> str:
    """The outcome whose position is the number of edges at or below the value."""
    if not edges:
        return str(outcomes[0])
    size = -(-len(outcomes) // _BRANCHES)
    starts = range(0, len(outcomes), size)
    *some, last = (stepwise(value, edges[a : a + size - 1], outcomes[a : a + size]) for a in starts)
    tests = zip(edges[size - 1 :: size], some, strict=True)
    branches = "".join(f"WHEN {value} < {literal(edge)} THEN {then} " for edge, then in tests)
    return f"CASE {branches}ELSE {last} END"


def chosen(position: str, outcomes: Sequence[object]) -> str:
    return stepwise(position, range(1, len(outcomes)), outcomes)


def _values(rows: Sequence[Sequence[object]]) -> str:
    """The first row's casts give the columns their types."""
    first = [double(literal(v)) if isinstance(v, float) else literal(v) for v in rows[0]]
    lines = [", ".join(first), *(", ".join(map(literal, row)) for row in rows[1:])]
    return "SELECT * FROM (VALUES (" + "),\n(".join(lines) + ")) AS part"


class Steps:
    """The named steps of one query."""

    def __init__(self, table: str) -> None:
        self._steps: list[str] = []
        self._one = self.add("one", f"SELECT DISTINCT 1 AS one FROM {table}")

    def kept_long(self, step: str) -> str:
        """A step as the source `s` of another, which SQLite will still take to have many rows.

        SQLite 3.40 expects an eighth of the rows after each step, and soon joins them by scans, in
        quadratic time. A join to one row, which it takes for many, makes up for that.
        """
        return f"{step} AS s CROSS JOIN {self._one}"

    def add(self, name: str, select: str, columns: Sequence[str] = ()) -> str:
        """Each is materialised, or a database would copy its expressions into every use."""
        name = f"minrisk_{len(self._steps)}_{name}"
        header = f"({', '.join(columns)})" if columns else ""
        self._steps.append(f"{name}{header} AS MATERIALIZED (\n{select}\n)")
        return name

    def select(self, name: str, columns: Mapping[str, object], source: str) -> str:
        lines = ",\n  ".join(f"{value} AS {column}" for column, value in columns.items())
        return self.add(name, f"SELECT\n  {lines}\nFROM {source}")

    def table(self, name: str, columns: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
        parts = (_values(rows[at : at + _VALUES]) for at in range(0, len(rows), _VALUES))
        return self.add(name, "\nUNION ALL ".join(parts), columns)

    def unpivot(self, name: str, source: str, values: Sequence[object], **kept: object) -> str:
        """A row `id, k, v` for each of a row's values, with its position."""
        positions = self.table("positions", ["k"], [[k] for k in range(len(values))])
        columns = {"id": "id", **kept, "k": "k", "v": chosen("k", values)}
        return self.select(name, columns, f"{source} CROSS JOIN {positions}")

    def finished(self, select: str) -> str:
        return "WITH " + ",\n".join(self._steps) + f"\n{select}\n"
