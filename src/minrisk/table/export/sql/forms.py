"""Each kind of form in SQL. A result is a step with a row `id, k, v` for each case and class."""

from collections.abc import Iterator, Sequence
from math import prod

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.errors import warn
from minrisk.table.export.arithmetic import student_t
from minrisk.table.export.program import Program
from minrisk.table.export.sql.features import Encoded
from minrisk.table.export.sql.text import Sql, Steps, chosen, dot, double, literal, total
from minrisk.table.model.forms.ensemble import Ensemble, leaf_starts
from minrisk.table.model.forms.formula import Form
from minrisk.table.model.forms.lookups import Lookup, SparseLookup, beyond_defaults
from minrisk.table.model.forms.quadratic import FARTHEST, IndependentT, Linear, MultivariateT
from minrisk.table.model.trees import Tree

_CELLS_IN_A_STEP = 500  # each is a column, of which PostgreSQL allows 1,664
_SQLITE_COVARIANCE = 50  # numbers; 60 reach its depth of 1,000, and dates take some of that


def values(steps: Steps, program: Program, forms: Sequence[Form], rows: Encoded) -> Iterator[str]:
    """Steps that add up to the forms' sum."""
    if binned := [form for form in forms if isinstance(form, Lookup | Ensemble)]:
        yield _lookups_and_trees(steps, program, binned, rows)
    if sparse := [form for form in forms if isinstance(form, SparseLookup)]:
        yield _sparse_lookups(steps, program, sparse, rows)
    for form in forms:
        if isinstance(form, Linear):
            yield steps.unpivot("linear", rows.numbers, _linear(form))
        elif isinstance(form, IndependentT):
            yield steps.unpivot("densities", rows.numbers, _independent(form))
        elif isinstance(form, MultivariateT):
            yield (
                _multivariate(steps, form, rows) if form.features else _zeros(steps, program, rows)
            )
        else:
            assert isinstance(form, Lookup | SparseLookup | Ensemble)


def _zeros(steps: Steps, program: Program, rows: Encoded) -> str:
    return steps.unpivot("zeros", rows.numbers, [double(0)] * len(program.classes))


def _lookups_and_trees(
    steps: Steps, program: Program, forms: Sequence[Lookup | Ensemble], rows: Encoded
) -> str:
    """Each lookup and each tree finds a case one cell in a table of them all."""
    cells, tables, start = [], [], 0
    for form in forms:
        bins = [(f"b{program.axes[axis]}", len(axis)) for axis in form.axes]
        if isinstance(form, Lookup):
            strides = (prod(size for _, size in bins[a + 1 :]) for a in range(len(bins)))
            cells.append(
                total([start, *(f"{b} * {s}" for (b, _), s in zip(bins, strides, strict=True))])
            )
        else:
            starts = zip(form.trees, leaf_starts(form.trees), strict=False)
            cells += [_leaf(tree, bins, start + first) for tree, first in starts]
        tables.append((form.table if isinstance(form, Lookup) else form.values).T)
        start += len(tables[-1])
    return _sum_of_cells(steps, cells, np.arange(start), np.vstack(tables), rows)


def _sparse_lookups(
    steps: Steps, program: Program, forms: Sequence[SparseLookup], rows: Encoded
) -> str:
    """The grids lie end to end, and their cells' numbers take 64 bits."""
    cells, numbers, start = [], [], 0
    for form in forms:
        sizes = [len(axis) for axis in form.axes]
        offsets = (
            f"CAST(b{program.axes[axis]} AS BIGINT) * {prod(sizes[a + 1 :])}"
            for a, axis in enumerate(form.axes)
        )
        cells.append(total([start, *offsets]))
        numbers.append(form.cells + start)
        start += prod(sizes)
    table = np.vstack(beyond_defaults(forms))  # whose last line every case gets, as the cell -1
    return _sum_of_cells(steps, [*cells, "-1"], np.concatenate([*numbers, [-1]]), table, rows)


def _sum_of_cells(
    steps: Steps, cells: Sequence[str], numbers: Ints, table: Floats, rows: Encoded
) -> str:
    """The sum of `table[i, class]` over a case's `cells`, wherever one is `numbers[i]`."""
    names, kept = [f"v{k}" for k in range(table.shape[1])], table.any(axis=1)
    lines = [
        [n, *line] for n, line in zip(numbers[kept].tolist(), table[kept].tolist(), strict=True)
    ]
    evidence = steps.table("evidence", ["v", *names], lines or [[0, *[0.0] * len(names)]])
    found = []
    for at in range(0, len(cells), _CELLS_IN_A_STEP):
        some = {f"e{n}": cell for n, cell in enumerate(cells[at : at + _CELLS_IN_A_STEP])}
        found.append(
            steps.unpivot("cells", steps.select("places", {"id": "id", **some}, rows.bins), [*some])
        )
    every = " UNION ALL ".join(f"SELECT id, v FROM {step}" for step in found)
    sums = {name: f"COALESCE(sum({name}), 0)" for name in names}
    source = f"({every}) AS cells LEFT JOIN {evidence} USING (v) GROUP BY id"
    return steps.unpivot("binned", steps.select("sums", {"id": "id", **sums}, source), names)


def _leaf(tree: Tree, bins: Sequence[tuple[str, int]], first_cell: int) -> str:
    """Only a node's smaller side is nested, so the depth is at most the logarithm of the leaves."""
    first, leaves = tree.nodes.first.tolist(), tree.nodes.leaves.tolist()
    sizes = tree.nodes.totals(np.ones((1, tree.leaves)))[:, 0]

    def below(node: int) -> str:
        branches = ""
        while mask := tree.masks[node]:
            side = int(sizes[first[node] + 1] < sizes[first[node]])
            column, size = bins[tree.axes[node]]
            test = _among(column, [mask >> place & 1 == side for place in range(size)])
            branches += f"WHEN {test} THEN {below(first[node] + side)} "
            node = first[node] + 1 - side
        cell = str(first_cell + leaves[node])
        return f"CASE {branches}ELSE {cell} END" if branches else cell

    return below(0)


def _among(column: str, wanted: list[bool]) -> str:
    """Whether a bin is wanted. DuckDB would turn each long IN list into a join."""
    changes = [place for place in range(1, len(wanted)) if wanted[place] != wanted[place - 1]]
    if len(changes) == 1:
        return f"{column} {'<' if wanted[0] else '>='} {changes[0]}"
    if len(changes) == 2:
        return f"{column} {'NOT ' if wanted[0] else ''}BETWEEN {changes[0]} AND {changes[1] - 1}"
    return f"substr('{''.join(str(int(each)) for each in wanted)}', {column} + 1, 1) = '1'"


def _standardised(form: Linear | MultivariateT) -> list[Sql]:
    units = zip(form.features, form.centres, form.scales, strict=True)
    return [(Sql(f"x{feature}") - centre) / scale for feature, centre, scale in units]


def _linear(form: Linear) -> list[str]:
    pairs = zip(_standardised(form), form.origin, strict=True)
    offsets = [Sql(f"COALESCE({value}, 0)") - origin for value, origin in pairs]
    return [dot(slopes, offsets) for slopes in form.slopes]


def _independent(form: IndependentT) -> list[str]:
    def density(feature: int, centre: float, sharpness: float, power: float, peak: float) -> str:
        z = (Sql(f"x{feature}") - centre) * sharpness
        near = f"abs({z}) < {literal(FARTHEST**0.5)} OR x{feature} IS NULL"
        square = f"CASE WHEN {near} THEN {z * z} ELSE {literal(FARTHEST)} END"
        return f"COALESCE({(Sql(square) + 1.0).through('log') * -power + peak}, 0)"

    tables = zip(form.centre, form.sharpness, form.power, form.peak, strict=True)
    return [total(map(density, form.features, *of_class)) for of_class in tables]


def _multivariate(steps: Steps, form: MultivariateT, rows: Encoded) -> str:
    size, densities = len(form.features), list(enumerate(form.densities))
    if size > _SQLITE_COVARIANCE:
        warn(
            f"SQLite limits a query's depth, which allows a covariance of about "
            f"{_SQLITE_COVARIANCE} numbers, and this model's has {size:,}. Run the query in DuckDB "
            "or PostgreSQL, or export ONNX."
        )
    z, c, d, p = ([f"{letter}{j}" for j in range(size)] for letter in "zcdp")
    values = steps.select(
        "values", {"id": "id", **dict(zip(z, _standardised(form), strict=True))}, rows.numbers
    )
    centres = steps.table("centres", ["k", *c], [[k, *t.centre.tolist()] for k, t in densities])
    offsets = {dj: f"{zj} - {cj}" for dj, zj, cj in zip(d, z, c, strict=True)}
    source = steps.select(
        "offsets", {"id": "id", "k": "k", **offsets}, f"{values} CROSS JOIN {centres}"
    )
    lines = [[k, i, *line] for k, t in densities for i, line in enumerate(t.inverse[0].tolist())]
    precision = steps.table("precision", ["k", "i", *p], lines)
    pull = total(f"{pj} * COALESCE({dj}, 0)" for pj, dj in zip(p, d, strict=True))
    columns = {"id": "id", "k": "k", "i": "i", "own": chosen("i", d), "pull": pull}
    pulls = steps.select("pulls", columns, f"{source} JOIN {precision} USING (k)")
    columns = {"id": "id", "k": "k", "n": "count(own)", "distance": "COALESCE(sum(own * pull), 0)"}
    whole = steps.select("distances", columns, f"{pulls} GROUP BY id, k")
    missed = _integrate_out_missing(steps, size, pulls, precision, chosen("b.i", p))
    lines = [
        [k, n, peak, float(t.freedom), t.inverse[1]]
        for k, t in densities
        for n, peak in enumerate(t.peaks.tolist())
    ]
    peaks = steps.table("peaks", ["k", "n", "peak", "freedom", "determinant"], lines)
    distance = "distance + COALESCE(v, 0)"
    distance = f"CASE WHEN {distance} > 0 THEN {distance} ELSE 0 END"
    determinant = "(determinant + COALESCE(logs, 0))"
    density = student_t(*map(Sql, ("peak", "freedom", "n", distance, determinant)))
    source = f"{whole} JOIN {peaks} USING (k, n) LEFT JOIN {missed} USING (id, k)"
    return steps.select("densities", {"id": "id", "k": "k", "v": density}, source)


def _integrate_out_missing(steps: Steps, size: int, pulls: str, precision: str, entry: str) -> str:
    """What missing numbers add to a case's distance, `v`, and to its log determinant, `logs`.

    Gaussian elimination on the precision among them, bordered by their pulls. SQLite has no windows
    in a recursive query, so each pivot is a step. A complete case has no rows in them.
    """
    rank, border = "row_number() OVER (PARTITION BY id, k ORDER BY i)", size + 1
    gaps = steps.add(
        "gaps", f"SELECT id, k, i, pull, {rank} AS place FROM {pulls} WHERE own IS NULL"
    )
    zero = double(0)
    matrix = steps.add(
        "matrix",
        f"SELECT a.id, a.k, a.place, b.place, {entry}, {zero} FROM {gaps} AS a JOIN {gaps} AS b "
        f"ON a.id = b.id AND a.k = b.k JOIN {precision} AS p ON p.k = a.k AND p.i = a.i\n"
        f"UNION ALL SELECT id, k, place, {border}, pull, 0 FROM {gaps}\n"
        f"UNION ALL SELECT id, k, {border}, place, pull, 0 FROM {gaps}\n"
        f"UNION ALL SELECT id, k, {border}, {border}, 0, 0 FROM {gaps} WHERE place = 1",
        ["id", "k", "i", "j", "v", "logs"],
    )
    for turn in range(1, border):
        # Two windows and shallow expressions, since SQLite adds up their depths over all the steps.
        columns = {name: name for name in ("id", "k", "i", "j", "v", "logs")}
        left = f"max(CASE j WHEN {turn} THEN v END) OVER (PARTITION BY id, k, i)"
        source = f"{matrix} WHERE i >= {turn} AND j >= {turn}"
        matrix = steps.select("matrix", {**columns, "beside": left}, source)
        above, pivot = (
            f"max(CASE i WHEN {turn} THEN {name} END) OVER (PARTITION BY id, k, j)"
            for name in ("v", "beside")
        )
        columns["v"] = f"v - COALESCE(beside * {above} / {pivot}, 0)"
        columns["logs"] = f"logs + COALESCE(ln({pivot}), 0)"
        matrix = steps.select("matrix", columns, matrix)
    return steps.add("missed", f"SELECT id, k, v, logs FROM {matrix} WHERE i + j = {2 * border}")
