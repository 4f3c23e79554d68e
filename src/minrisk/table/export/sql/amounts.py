"""An amount's arithmetic as a chain of steps, each of which adds one column to the last."""

from collections.abc import Callable

from minrisk.arrays import Floats
from minrisk.table.export.amounts import orders
from minrisk.table.export.program import Program
from minrisk.table.export.sql.features import Encoded
from minrisk.table.export.sql.text import Sql, Steps, double


def decided_amounts(
    steps: Steps, program: Program, rows: Encoded, scores: str
) -> tuple[str, dict[str, str]]:
    """A step with the cases' keys, and each added column in it. `scores` has rows `id, k, v`."""
    columns = {f"s{k}": f"max(CASE WHEN k = {k} THEN v END)" for k in program.classes}
    wide = steps.select("scores", {"id": "id", **columns}, f"{scores} GROUP BY id")
    amounts = [str(rows.operand(column)) for column in program.costed]
    names = ["id", *columns, *amounts]
    first = steps.add(
        "amounts", f"SELECT {', '.join(names)} FROM {rows.cases} LEFT JOIN {wide} USING (id)"
    )
    chain = _Chain(steps, rows, first, names[1:])
    added = {name: str(v) for name, v in orders(program, chain, [*map(Sql, columns)]).items()}
    source = f"{rows.cases} LEFT JOIN {chain.step} USING (id)"
    selected = ", ".join([*rows.keys, *dict.fromkeys(added.values())])
    return steps.add("decided", f"SELECT {selected} FROM {source}"), added


class _Chain:
    """No step joins two long ones, which SQLite might do by scans."""

    def __init__(self, steps: Steps, rows: Encoded, step: str, names: list[str]) -> None:
        self._steps, self.operand, self.step, self._names = steps, rows.operand, step, names
        self._tables: dict[bytes, str] = {}

    def keep(self, value: Sql) -> Sql:
        return self._add(
            {name: name for name in self._names}, value, self._steps.kept_long(self.step)
        )

    def total(self, term: Callable[..., Sql], *columns: Floats) -> Sql:
        names, key = [f"line{n}" for n in range(len(columns))], columns[0].tobytes()
        if key not in self._tables:
            self._tables[key] = self._steps.table("lines", names, [*zip(*columns, strict=True)])
        source = f"{self.step} CROSS JOIN {self._tables[key]} GROUP BY id"
        kept = {name: f"max({name})" for name in self._names}
        return self._add(kept, f"sum({term(*map(Sql, names))})", source)

    def _add(self, kept: dict[str, str], value: object, source: str) -> Sql:
        self._names = [*self._names, name := f"a{len(self._names)}"]
        self.step = self._steps.select("amounts", {"id": "id", **kept, name: double(value)}, source)
        return Sql(name)
