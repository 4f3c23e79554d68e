"""The encoder in SQL: from a table's cells to numbers, and to each axis's bin."""

from functools import cache

from minrisk.table.data.bounds import LARGEST_NUMBER
from minrisk.table.export.arithmetic import date_aspects
from minrisk.table.export.program import Program
from minrisk.table.export.spellings import SHORT_CODE
from minrisk.table.export.sql.text import (
    Sql,
    Steps,
    chosen,
    double,
    identifier,
    literal,
    stepwise,
)
from minrisk.table.model.axes import LevelAxis, NumberAxis

_ABSENT = literal(10 * LARGEST_NUMBER)  # stands for a missing number, since NULL joins nothing


class Encoded:
    """Steps with a row `id` for each distinct case: `numbers` has x0, x1, ... and `bins` b0, ...

    Portable SQL cannot number a table's rows and then leave that number out again. So the distinct
    cases are decided, and joined back to the table by their `keys`.
    """

    def __init__(self, steps: Steps, program: Program, table: str) -> None:
        self._steps, self._program = steps, program
        self._key_of = {column: f"c{n}" for n, column in enumerate(program.inputs)}
        self.keys = {
            self._key_of[column]: _key(
                f"data.{identifier(column)}", program.markers(column) if kind == "number" else None
            )
            for column, kind in program.inputs.items()
        }
        keys = ",\n  ".join(f"{key} AS {name}" for name, key in self.keys.items())
        distinct = f"SELECT DISTINCT\n  {keys}\nFROM {table} AS data"
        self.cases = steps.add(
            "cases", f"SELECT row_number() OVER () AS id, * FROM ({distinct}) AS cases"
        )
        self.numbers = self._numbers()
        self.bins = self._bins()

    def operand(self, name: str | float) -> Sql:
        """A column as a number in the step `cases`, or a constant."""
        if not isinstance(name, str):
            return Sql(double(literal(name)))
        key, is_number = self._key_of[name], self._program.inputs[name] == "number"
        number = key if is_number else _key(key, self._program.markers(name))
        return Sql(f"NULLIF({number}, {_ABSENT})")

    def _numbers(self) -> str:
        """With the positions of weekdays and months as w0, w1, ..., by category feature."""
        parts: dict[str, object] = {"id": "id"}
        aspects = {}
        for column, kind in self._program.inputs.items():
            key = self._key_of[column]
            if kind == "number":
                parts[key] = self.operand(column)
                aspects[column] = {"": Sql(key)}
            elif kind == "date":
                own = {f"{key}_{name}": value for name, value in _date_parts(key).items()}
                parts |= own
                aspects[column] = date_aspects(*map(Sql, own))
        schema = self._program.schema
        columns: dict[str, object] = {"id": "id"}
        columns |= {f"x{n}": aspects[c][a] for n, (c, a) in enumerate(schema.numbers)}
        columns |= {f"w{n}": aspects[c][a] for n, (c, a) in enumerate(schema.categories) if a}
        return self._steps.select(
            "numbers", columns, self._steps.select("parts", parts, self.cases)
        )

    def _bins(self) -> str:
        program, vocabulary = self._program, cache(self._program.vocabulary)
        columns: dict[str, object] = {"id": "id"}
        listed: dict[LevelAxis, int] = {}
        for axis, n in program.axes.items():
            if isinstance(axis, NumberAxis):
                search = stepwise(f"x{axis.feature}", axis.edges, range(len(axis.ranks)))
                columns[f"b{n}"] = (
                    f"CASE WHEN x{axis.feature} IS NULL THEN {len(axis.ranks)} ELSE {search} END"
                )
            elif program.schema.categories[axis.feature].aspect:
                bins = vocabulary(axis.feature).bins(axis).tolist()
                columns[f"b{n}"] = chosen(f"COALESCE(w{axis.feature}, 0)", bins)
            else:
                columns[f"b{n}"], listed[axis] = f"COALESCE(l{n}, {len(axis.keys)})", n
        if not listed:
            return self._steps.select("bins", columns, self.numbers)
        features = list(dict.fromkeys(axis.feature for axis in listed))
        known = [
            (features.index(axis.feature), spelling, n, found)
            for axis, n in listed.items()
            for spelling, found in zip(
                vocabulary(axis.feature).spellings,
                vocabulary(axis.feature).bins(axis).tolist(),
                strict=True,
            )
            if found < len(axis.keys) or not spelling
        ]
        levels = self._steps.table("levels", ["k", "v", "axis", "bin"], known)
        keys = [self._key_of[program.schema.categories[feature].column] for feature in features]
        lowered = [
            f"CASE WHEN length({k}) > {SHORT_CODE} THEN lower({k}) ELSE {k} END" for k in keys
        ]
        cells = self._steps.unpivot("cells", self.cases, lowered)
        by_axis = {f"l{n}": f"max(CASE WHEN axis = {n} THEN bin END)" for n in listed.values()}
        found = self._steps.select(
            "found", {"id": "id", **by_axis}, f"{cells} JOIN {levels} USING (k, v) GROUP BY id"
        )
        return self._steps.select("bins", columns, f"{self.numbers} LEFT JOIN {found} USING (id)")


def _key(cell: str, markers: tuple[list[str], list[float]] | None) -> str:
    """A cell as text or, with `markers`, as a number: whatever its type, and never NULL."""
    text = f"COALESCE(trim(CAST({cell} AS TEXT)), '')"
    if markers is None:
        return text
    blank = " OR ".join(f"lower({text}) = {literal(marker)}" for marker in markers[0])
    usable = [f"abs({double(cell)}) <= {literal(LARGEST_NUMBER)}"]
    usable += [f"{double(cell)} <> {literal(marker)}" for marker in markers[1]]
    number = f"WHEN {' AND '.join(usable)} THEN {double(cell)}"
    return f"CASE WHEN {blank} THEN {_ABSENT} {number} ELSE {_ABSENT} END"


def _date_parts(text: str) -> dict[str, str]:
    """Of ISO text, as which every database writes its dates. Any other text is missing."""
    shape = "____-__-_____:__:__"

    def digits(start: int, end: int, needs: int, otherwise: str) -> str:
        number = double(f"substr({text}, {start + 1}, {end - start})")
        return f"CASE WHEN {text} LIKE '{shape[:needs]}%' THEN {number} ELSE {otherwise} END"

    hour, minute, second = digits(11, 13, 16, "0"), digits(14, 16, 16, "0"), digits(17, 19, 19, "0")
    return {
        "year": digits(0, 4, 10, "NULL"),
        "month": digits(5, 7, 10, "NULL"),
        "day": digits(8, 10, 10, "NULL"),
        "seconds": f"({hour} * 60 + {minute}) * 60 + {second}",
    }
