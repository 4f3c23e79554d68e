"""Each kind of form in ONNX. Every result is [row, class]."""

from collections.abc import Iterator, Sequence
from math import prod

import numpy as np

from minrisk.arrays import Ints
from minrisk.table.export.arithmetic import student_t
from minrisk.table.export.onnx.features import Encoded
from minrisk.table.export.onnx.graph import Tensor
from minrisk.table.model.forms.ensemble import Ensemble, leaf_starts
from minrisk.table.model.forms.formula import Form
from minrisk.table.model.forms.lookups import Lookup, SparseLookup, beyond_defaults
from minrisk.table.model.forms.quadratic import FARTHEST, IndependentT, Linear, MultivariateT


def values(forms: Sequence[Form], rows: Encoded) -> Iterator[Tensor]:
    """Tensors that add up to the forms' sum."""
    if lookups := [form for form in forms if isinstance(form, Lookup)]:
        cells, _ = _cells(lookups, rows)
        yield cells.at(np.hstack([lookup.table for lookup in lookups]).T).sum(1)
    if sparse := [form for form in forms if isinstance(form, SparseLookup)]:
        yield _sparse_lookups(sparse, rows)
    for form in forms:
        if isinstance(form, Ensemble):
            yield _ensemble(form, rows)
        elif not isinstance(form, Lookup | SparseLookup):
            assert isinstance(form, Linear | IndependentT | MultivariateT)
            if form.features:
                yield _of_numbers(form, rows.numbers.take(form.features, axis=1))


def _cells(lookups: Sequence[Lookup | SparseLookup], rows: Encoded) -> tuple[Tensor, Ints]:
    """The cells [row, lookup] in the grids laid end to end, and where each grid starts."""
    depth = max(1, *(len(lookup.axes) for lookup in lookups))
    places, strides = np.zeros((2, len(lookups), depth), dtype=np.int64)
    for n, lookup in enumerate(lookups):
        for a, axis in enumerate(lookup.axes):
            places[n, a], strides[n, a] = rows.places[axis], prod(map(len, lookup.axes[a + 1 :]))
    starts = np.cumsum([0, *(prod(map(len, lookup.axes)) for lookup in lookups[:-1])])
    return (rows.bins.take(places, axis=1) * strides).sum(2) + starts, starts


def _sparse_lookups(lookups: Sequence[SparseLookup], rows: Encoded) -> Tensor:
    cells, starts = _cells(lookups, rows)
    known = np.concatenate([each.cells + at for each, at in zip(lookups, starts, strict=True)])
    places = cells.apply(
        "LabelEncoder",
        domain="ai.onnx.ml",
        keys_int64s=[*known.tolist(), -1],  # never empty
        values_int64s=range(len(known) + 1),
        default_int64=len(known),
    )
    table, defaults = beyond_defaults(lookups)
    return places.at(np.pad(table, ((0, 1), (0, 0)))).sum(1) + defaults


def _ensemble(form: Ensemble, rows: Encoded) -> Tensor:
    """Moves every row down every tree a level at a time. A leaf leads back to itself."""
    trees, constant = form.trees, rows.bins.graph.constant
    roots = np.cumsum([0, *(len(tree.masks) for tree in trees[:-1])])
    width = -(-max(map(len, form.axes)) // 8)
    masks = np.concatenate([tree.nodes.masks[:, :width] for tree in trees]).ravel()
    places = np.array([rows.places[axis] for axis in form.axes], dtype=np.int32)
    axes = constant(np.concatenate([places[list(tree.axes)] for tree in trees]))
    first = np.concatenate(
        [tree.nodes.first + root for tree, root in zip(trees, roots, strict=True)]
    )
    children, mask_bytes = (
        constant(first.astype(np.int32)),
        constant(masks),
    )
    nodes, powers = rows.zeros.cast(np.int64) + roots, constant(2 ** np.arange(8))
    for _ in range(max(tree.depth for tree in trees)):
        bins = rows.bins.apply("GatherElements", axes.take(nodes), axis=1)
        byte = mask_bytes.take(nodes * width + bins / 8).cast(np.int64)
        bit = (byte / powers.take(bins.apply("Mod", 8))).apply("Mod", 2)
        nodes = children.take(nodes).cast(np.int64) + bit
    starts = zip(trees, leaf_starts(trees), strict=False)
    leaves = np.concatenate([tree.nodes.leaves + start for tree, start in starts])
    return nodes.at(leaves.astype(np.int32)).at(form.values.T).sum(1)


def _of_numbers(form: Linear | IndependentT | MultivariateT, numbers: Tensor) -> Tensor:
    missing = numbers.apply("IsNaN")
    if isinstance(form, IndependentT):
        z = (numbers.expanded(1) - form.centre) * form.sharpness
        logs = ((z * z).apply("Min", FARTHEST) + 1.0).through("log")
        return missing.expanded(1).apply("Where", 0.0, logs * -form.power + form.peak).sum(2)
    standardised = (numbers - form.centres) / form.scales
    if isinstance(form, Linear):
        return (missing.apply("Where", 0.0, standardised) - form.origin).apply(
            "MatMul", form.slopes.T
        )
    return _multivariate(form, standardised, missing).apply("Transpose")


def _multivariate(form: MultivariateT, numbers: Tensor, missing: Tensor) -> Tensor:
    """[class, row]. Missing numbers are integrated out by eliminating them from the precision.

    A row's matrix is the precision among its missing columns, bordered by their pulls and the
    distance. It is padded with zeros to the size of the row that misses most.
    """
    graph, size, densities = numbers.graph, len(form.features), form.densities
    precisions = graph.constant([each.inverse[0] for each in densities])
    centres = np.array([each.centre for each in densities])[:, None]
    offsets = missing.apply("Where", 0.0, numbers - centres)
    pulls = offsets.apply("MatMul", precisions)
    distance = (pulls * offsets).sum(2).expanded(2, 3)

    gaps = missing.cast(float).sum(1)
    most = gaps.apply("ReduceMax", keepdims=1).apply("Max", 1.0).cast(np.int64)
    flags, absent = graph.node("TopK", missing.cast(float), most, outputs=2)
    pairs = absent.expanded(2) * size + absent.expanded(1)
    block = precisions.apply("Reshape", [len(densities), -1]).take(pairs, axis=1)
    block *= flags.expanded(2) * flags.expanded(1)
    pulls = (
        pulls.apply("GatherElements", absent + np.zeros((len(densities), 1, 1), int), axis=2)
        * flags
    )
    lines = [block, pulls.expanded(3)], [pulls.expanded(2), distance]
    matrix = graph.joined([graph.joined(line, 3) for line in lines], 2)
    determinants = distance * 0.0 + np.reshape(
        [each.inverse[1] for each in densities], (-1, 1, 1, 1)
    )
    ends = graph.loop(most.apply("Squeeze"), [matrix, determinants], _eliminate_first)

    distance, determinants = (each.apply("Squeeze", [2, 3]) for each in ends)
    columns = gaps * -1.0 + float(size)
    peak = columns.cast(np.int64).at([each.peaks for each in densities], axis=1)
    freedom = graph.constant([[float(each.freedom)] for each in densities])
    return student_t(peak, freedom, columns, distance.apply("Max", 0.0), determinants)


def _eliminate_first(matrix: Tensor, log_determinant: Tensor) -> tuple[Tensor, Tensor]:
    def corner(*starts: int) -> Tensor:
        return matrix.apply("Slice", starts, [2**62 if start else 1 for start in starts], [2, 3])

    pivot = corner(0, 0)
    pivot = pivot.apply("Greater", 0.0).apply("Where", pivot, 1.0)  # padding changes nothing
    rest = corner(1, 1) - corner(1, 0) * corner(0, 1) / pivot
    return rest, log_determinant + pivot.through("log")
