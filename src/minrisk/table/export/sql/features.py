"""The encoder in SQL: from a table's cells to numbers, and to each axis's bin."""

from functools import cache

from minrisk.columns.notation import UNKNOWN
from minrisk.table.export.program import Program
from minrisk.table.export.sql import cells
from minrisk.table.export.sql.text import Sql, Steps, chosen, double, identifier, literal, stepwise
from minrisk.table.model.axes import LevelAxis, NumberAxis


class Encoded:
    """Steps with a row `id` for each distinct case: `numbers` has x0, x1, ... and `bins` b0, ...

    Portable SQL cannot number a table's rows and then leave that number out again. So the distinct
    cases are decided, and joined back to the table by their `keys`.
    """

    def __init__(self, steps: Steps, program: Program, table: str) -> None:
        self._steps, self._program = steps, program
        self._key_of = {column: f"c{n}" for n, column in enumerate(program.inputs)}
        self._notations = {c: program.schema.notations.get(c, UNKNOWN) for c in program.inputs}
        self.keys = {
            self._key_of[c]: cells.as_text(f"data.{identifier(c)}", kind, self._notations[c])
            for c, kind in program.inputs.items()
        }
        keys = ",\n  ".join(f"{key} AS {name}" for name, key in self.keys.items())
        distinct = f"SELECT DISTINCT\n  {keys}\nFROM {table} AS data"
        numbered = f"SELECT row_number() OVER () AS id, * FROM ({distinct}) AS cases"
        self._texts = steps.add("cases", f"SELECT s.* FROM {steps.kept_long(f'({numbered})')}")
        self._costed = program.costed
        self._values: dict[tuple[str, str], str] = {}  # by column and aspect, in the step `parts`
        parts = self._parts()
        self.cases, self.numbers = self._cases(parts), self._numbers(parts)
        self.bins = self._bins()

    def operand(self, name: str | float) -> Sql:
        """A column as a number in the step `cases`, or a constant."""
        if isinstance(name, str):
            return Sql(f"{self._key_of[name]}_amount")
        return Sql(double(literal(name)))

    def _parts(self) -> str:
        """A step with all that the cases' numbers, dates and durations were read as."""
        steps, inputs = self._steps, self._program.inputs
        numeric = [c for c, kind in inputs.items() if kind == "number" or c in self._costed]
        notations = {self._key_of[column]: self._notations[column] for column in numeric}
        parts = cells.numbers(steps, self._texts, notations)
        self._values |= {(column, ""): f"s.{self._key_of[column]}" for column in numeric}
        for column, kind in inputs.items():
            key, notation = self._key_of[column], self._notations[column]
            if kind == "date":
                step, aspects = cells.dates(steps, self._texts, key, notation)
            elif column in numeric and notation.durations:
                step, aspects = cells.clocks(steps, self._texts, key)
            else:
                continue
            added = {f"{key}_{name}": value for name, value in aspects.items()}
            own = steps.select("moments", {"v": "v", **added}, step)
            joined = f"{parts} AS s JOIN {self._texts} AS c USING (id) JOIN {own} ON v = c.{key}"
            parts = steps.add("parts", f"SELECT s.*, {', '.join(added)} FROM {joined}")
            self._values |= {(column, name): f"{key}_{name}" for name in aspects}
            if kind != "date":
                self._values[column, ""] = f"COALESCE(s.{key}, {key}_clock)"
        return parts

    def _cases(self, parts: str) -> str:
        """The keys and the amounts. A duration such as `1h 30m` gets no answer, not a wrong one."""
        tests = [
            f"({self._values[column, '']} IS NOT NULL OR NOT {cells.has_unit(f'c.{key}')})"
            for column, key in self._key_of.items()
            if (column, "clock") in self._values
        ]
        if not tests and not self._costed:
            return self._texts
        amounts = "".join(f", {self._values[c, '']} AS {self.operand(c)}" for c in self._costed)
        source = " AND ".join([f"{self._texts} AS c JOIN {parts} AS s ON c.id = s.id", *tests])
        return self._steps.add("cases", f"SELECT c.*{amounts} FROM {source}")

    def _numbers(self, parts: str) -> str:
        """With the positions of weekdays and months as w0, w1, ..., by category feature."""
        schema, values = self._program.schema, self._values
        numbers = {f"x{n}": values[each] for n, each in enumerate(schema.numbers)}
        places = {f"w{n}": values[each] for n, each in enumerate(schema.categories) if each.aspect}
        columns = {"id": "id", **numbers, **places}
        return self._steps.select("numbers", columns, self._steps.kept_long(parts))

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
        texts, lowered = self._steps.unpivot("cells", self._texts, keys), cells.folded("v")
        seen = [(k, *pair) for k, f in enumerate(features) for pair in vocabulary(f).seen.items()]
        if seen:
            texts += (
                f" LEFT JOIN {self._steps.table('seen', ['k', 'v', 'level'], seen)} USING (k, v)"
            )
            lowered = f"COALESCE(level, {lowered})"
        texts = self._steps.select("cells", {"id": "id", "k": "k", "v": lowered}, texts)
        by_axis = {f"l{n}": f"max(CASE WHEN axis = {n} THEN bin END)" for n in listed.values()}
        found = self._steps.select(
            "found", {"id": "id", **by_axis}, f"{texts} JOIN {levels} USING (k, v) GROUP BY id"
        )
        return self._steps.select("bins", columns, f"{self.numbers} LEFT JOIN {found} USING (id)")
