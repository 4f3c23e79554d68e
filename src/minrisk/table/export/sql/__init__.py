"""A model as one SQL query, which gives a table's columns and then those of `decide`."""

from collections.abc import Sequence
from itertools import chain, count

from minrisk.arrays import Floats
from minrisk.decision.arithmetic import Expression
from minrisk.errors import MinriskError, quoted, warn
from minrisk.table.decide.output import free_names
from minrisk.table.export.arithmetic import amount_of, linked
from minrisk.table.export.program import Program
from minrisk.table.export.sql import forms
from minrisk.table.export.sql.amounts import decided_amounts
from minrisk.table.export.sql.features import Encoded
from minrisk.table.export.sql.text import Sql, Steps, chosen, dot, identifier, literal, total

_UNDERFLOW = -600  # PostgreSQL stops at a result too small for a double, also once it is multiplied
_LONGEST_NAME = 63  # bytes
_HIGHEST = "max(v) OVER (PARTITION BY id)"


def query(program: Program, table: str) -> str:
    """A dot in `table` separates it from its schema."""
    if not all(table.split(".")):
        raise MinriskError(f"{quoted(table)} is no table's name. Give NAME or SCHEMA.NAME.")
    table = ".".join(map(identifier, table.split(".")))
    steps = Steps(table)
    rows = Encoded(steps, program, table)
    if program.is_amount:
        scores = _sum(
            steps, "sum", [*forms.values(steps, program, program.formulas[0].forms, rows)]
        )
        decided, added = decided_amounts(steps, program, rows, scores)
        added = {name: f"decided.{column}" for name, column in added.items()}
    else:
        decided = _decide(steps, program, rows, _probabilities(steps, program, rows))
        action = chosen("decided.k", list(map(literal, program.actions)))
        added = {"decision": f"CASE WHEN decided.risk IS NOT NULL THEN {action} END"}
        added["risk"] = "decided.risk"
        added |= {f"p_{label}": f"decided.p{k}" for k, label in enumerate(program.outcomes)}
    named = zip(_free_names(list(added), program), added.values(), strict=True)
    columns = "".join(f",\n  {value} AS {identifier(name)}" for name, value in named)
    same = total((f"decided.{name} = {key}" for name, key in rows.keys.items()), "\n  AND ")
    source = f"{table} AS data LEFT JOIN {decided} AS decided"
    return steps.finished(f"SELECT\n  data.*{columns}\nFROM {source}\n  ON {same}")


def _free_names(names: list[str], program: Program) -> list[str]:
    """The added columns' names, unlike those of the training table and of each other.

    Databases ignore a name's letter case, and PostgreSQL all but its first 63 bytes.
    """

    def cut(name: str, room: int = _LONGEST_NAME) -> str:
        return name.encode()[:room].decode(errors="ignore")

    columns = [*program.schema.positions, program.target]
    names = free_names(names, columns, "The training table")
    taken = {cut(column).casefold() for column in columns}
    for place, name in enumerate(names):
        numbered = (f"{cut(name, _LONGEST_NAME - 5)}_{n}" for n in count(2))
        free = next(each for each in chain([name], numbered) if cut(each).casefold() not in taken)
        if free != name:
            warn(f"SQL could not tell {quoted(name)} from another name, so it is {quoted(free)}.")
        names[place] = free
        taken.add(cut(free).casefold())
    return names


def _sum(steps: Steps, name: str, parts: list[str]) -> str:
    if len(parts) == 1:
        return parts[0]
    every = "\nUNION ALL ".join(f"SELECT id, k, v FROM {part}" for part in parts)
    return steps.add(name, f"SELECT id, k, sum(v) AS v FROM ({every}) AS parts GROUP BY id, k")


def _probabilities(steps: Steps, program: Program, rows: Encoded) -> str:
    """A step with the columns p0, p1, ..."""
    evidence = []
    for formula in program.formulas:
        summed = _sum(steps, "sum", list(forms.values(steps, program, formula.forms, rows)))
        value = linked(formula.link, Sql("v"), Sql(_HIGHEST)) * formula.weight
        evidence.append(steps.select("evidence", {"id": "id", "k": "k", "v": value}, summed))
    scores, size = _sum(steps, "scores", evidence), len(program.classes)
    highest, totals = _HIGHEST, ["sum(v)"] * size
    if effects := program.effects:  # k then counts each arm's classes in turn
        by_class = {f"s{k}": f"max(CASE WHEN k = {k} THEN v END)" for k in range(size)}
        wide = steps.select("classes", {"id": "id", **by_class}, f"{scores} GROUP BY id")
        mixed = steps.unpivot("mixed", wide, [dot(line, by_class) for line in effects.mixing])
        looked_up = forms.values(steps, program, effects.lookups, rows)
        scores, arm = _sum(steps, "outcomes", [mixed, *looked_up]), f"k - k % {size}"
        highest = f"max(v) OVER (PARTITION BY id, {arm})"
        starts = (k - k % size for k in range(len(program.outcomes)))
        totals = [f"sum(CASE WHEN {arm} = {start} THEN v END)" for start in starts]
    odds = f"CASE WHEN v - {highest} > {_UNDERFLOW} THEN exp(v - {highest}) ELSE 0 END"
    step = steps.select("odds", {"id": "id", "k": "k", "v": odds}, scores)
    shares = {f"p{k}": f"max(CASE WHEN k = {k} THEN v END) / {t}" for k, t in enumerate(totals)}
    return steps.select("probabilities", {"id": "id", **shares}, f"{step} GROUP BY id")


def _decide(steps: Steps, program: Program, rows: Encoded, probabilities: str) -> str:
    """The cases with their probabilities, the position `k` of their action, and its `risk`."""
    shares = [f"p{k}" for k in range(len(program.outcomes))]

    def expected(matrices: Sequence[tuple[Expression, Floats]]) -> list[str]:
        amounts = [(amount_of(amount, rows.operand), matrix) for amount, matrix in matrices]
        return [
            total(f"{dot(matrix[:, action], shares)} * {amount}" for amount, matrix in amounts)
            for action in range(len(program.actions))
        ]

    risks, prices = expected(program.costs), chosen("k", expected(program.surcharges))
    cases = f"{rows.cases} LEFT JOIN {probabilities} USING (id)"
    options = steps.unpivot("risks", cases, risks, price=prices)
    place = "row_number() OVER (PARTITION BY id ORDER BY v + price, k)"
    ranked = steps.select("ranked", {"id": "id", "k": "k", "risk": "v", "place": place}, options)
    # A step of its own and left joins, or SQLite would pair each case with all the others.
    first = f"{ranked} WHERE place = 1 GROUP BY id"
    best = steps.select("best", {"id": "id", "k": "max(k)", "risk": "max(risk)"}, first)
    return steps.add("decided", f"SELECT * FROM {cases} LEFT JOIN {best} USING (id)")
