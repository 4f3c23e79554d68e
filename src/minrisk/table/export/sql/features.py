"""The encoder in SQL: from a table's cells to numbers, and to each axis's bin."""

from functools import cache

from minrisk.columns.notation import UNKNOWN
from minrisk.decision.arithmetic import columns_of
from minrisk.table.export.dates import read_clock, read_date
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
        self._texts = steps.add(
            "cases", f"SELECT row_number() OVER () AS id, * FROM ({distinct}) AS cases"
        )
        self.cases, self.numbers = self._numbers()
        self.bins = self._bins()

    def operand(self, name: str | float) -> Sql:
        """A column as a number in the step `cases`, or a constant."""
        return Sql(
            f"{self._key_of[name]}_amount" if isinstance(name, str) else double(literal(name))
        )

    def _numbers(self) -> tuple[str, str]:
        """The steps `cases` and `numbers`, which has weekdays and months as w0, w1, ... too."""
        program, steps, key_of = self._program, self._steps, self._key_of
        costed = {column for amount, _ in program.costs for column in columns_of(amount)}
        numeric = [c for c, kind in program.inputs.items() if kind == "number" or c in costed]
        source = cells.numbers(steps, self._texts, {key_of[c]: self._notations[c] for c in numeric})
        values = {(column, ""): f"s.{key_of[column]}" for column in numeric}
        understood = ["1 = 1"]
        for column, kind in program.inputs.items():
            key, notation = key_of[column], self._notations[column]
            if kind != "date" and not (column in numeric and notation.durations):
                continue
            text = cells.SqlDateText(steps, self._texts, key)
            aspects = read_date(text, notation) if kind == "date" else {"clock": read_clock(text)}
            added = "".join(f",\n  {value} AS {key}_{name}" for name, value in aspects.items())
            own = steps.add("moments", f"SELECT v{added}\nFROM {text.step}")
            names = "".join(f", {key}_{name}" for name in aspects)
            joined = f"{source} AS s JOIN {self._texts} AS c USING (id) JOIN {own} ON v = c.{key}"
            source = steps.add("parts", f"SELECT s.*{names} FROM {joined}")
            values |= {(column, name): f"{key}_{name}" for name in aspects}
            if kind != "date":  # a duration such as `1h 30m` gets no answer, and not a wrong one
                values[column, ""] = f"COALESCE(s.{key}, {key}_clock)"
                wordless = f"ltrim(c.{key}, '-.,0123456789') = ''"
                digitless = f"substr(c.{key}, 1, 2) = ltrim(substr(c.{key}, 1, 2), '-Pp0123456789')"
                understood.append(
                    f"({values[column, '']} IS NOT NULL OR {wordless} OR {digitless})"
                )
        amounts = "".join(f", {values[c, '']} AS {self.operand(c)}" for c in numeric if c in costed)
        joined = (
            f"{self._texts} AS c JOIN {source} AS s USING (id) WHERE {' AND '.join(understood)}"
        )
        schema = program.schema
        columns: dict[str, object] = {"id": "id"}
        columns |= {f"x{n}": values[each] for n, each in enumerate(schema.numbers)}
        columns |= {
            f"w{n}": values[each] for n, each in enumerate(schema.categories) if each.aspect
        }
        cases = steps.add("cases", f"SELECT c.*{amounts} FROM {joined}")
        return cases, steps.select("numbers", columns, f"{source} AS s")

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
