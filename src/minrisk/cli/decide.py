"""Add the decision, its risk and the class probabilities to every row of a table.

Costs given here replace the model's costs whole.
"""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial, reduce
from operator import add

from minrisk.cli import tables
from minrisk.cli.output import note, progress
from minrisk.errors import MinriskError, counted, listed, quoted, warn

TYPE_CHECKING = False
if TYPE_CHECKING:
    import polars as pl

    from minrisk.files import Batch, Part, Table
    from minrisk.table.annotate import Annotator
    from minrisk.table.arrays import Floats
    from minrisk.table.decide import Decider
    from minrisk.table.drift import Signs
    from minrisk.table.source import Progress

EXAMPLE = "  minrisk decide model.json applications.csv --reasons 3 -o decided.csv"

_MOST_REASONS = 100


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("data", nargs="+", metavar="DATA", help=tables.DATA)
    parser.add_argument(
        "-o",
        "--output",
        metavar="OUT",
        help="a file, whose extension sets the format; by default, standard output. With "
        "--scheduler, FOLDER/ has each worker write its own parts",
    )
    parser.add_argument("--risks", action="store_true", help="add the risk of every action")
    parser.add_argument(
        "--reasons",
        type=int,
        default=0,
        metavar="N",
        help="add the top N reasons for each decision",
    )
    parser.add_argument(
        "--estimate-priors", action="store_true", help="estimate the class mix from these rows"
    )
    tables.add_scheduler_flag(parser)
    tables.add_decision_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    if not 0 <= arguments.reasons <= _MOST_REASONS:
        raise MinriskError(f"--reasons must be from 0 to {_MOST_REASONS}.")
    if arguments.estimate_priors and arguments.class_prior:
        raise MinriskError("Give either --class-prior or --estimate-priors.")
    tables.check_output(arguments.output, [arguments.model, arguments.loss])
    to_terminal = arguments.output in (None, "-") and os.isatty(1)
    with tables.cluster_from(arguments), progress(hidden=to_terminal) as report:
        decider, table = tables.decider_from(arguments)
        if arguments.estimate_priors:
            _estimate_priors(decider, table, report)
        annotator = _annotator(decider, table, arguments)
        if arguments.scheduler and (arguments.output or "").endswith(("/", os.sep)):
            signs = _write_on_workers(annotator, table, arguments.output, report)
        else:
            annotated = (_on_workers if arguments.scheduler else _on_threads)(annotator, table)
            signs = _write(annotated, table, arguments.output, report)
    signs.report(decider.model, arguments.estimate_priors or bool(arguments.class_prior))
    if arguments.output not in (None, "-"):
        note(f"Decided {counted(signs.rows, 'row')}, and wrote {arguments.output}.")


def _estimate_priors(decider: Decider, table: Table, report: Progress) -> None:
    from minrisk.table.drift import estimate_priors
    from minrisk.table.matrix import slices

    def likelihoods() -> Iterator[Floats]:
        for batch in table.batches():
            for block in slices(batch, model.rows_at_once()):
                yield model.log_likelihoods(decider.reader.read(block)[0])
            report("Estimating priors", batch.done)

    model = decider.model
    decider.priors = estimate_priors(model, likelihoods())
    mix = zip(model.classes, decider.priors, model.shares, strict=True)
    note(
        "Estimated priors: " + ", ".join(f"{c} {p:.1%} (was {was:.1%})" for c, p, was in mix) + "."
    )


def _annotator(decider: Decider, table: Table, arguments: argparse.Namespace) -> Annotator:
    from minrisk.table.annotate import Annotator

    annotator = Annotator(decider, arguments.risks, arguments.reasons)
    taken = {column.casefold() for column in table.columns}
    clashes = [name for name in annotator.names if name.casefold() in taken]
    while any(name.casefold() in taken for name in annotator.names):
        annotator = replace(annotator, prefix=annotator.prefix + "minrisk_")
    if clashes:
        warn(
            f"{table.name} already has {listed(clashes)}, so the added columns start with "
            f"{quoted(annotator.prefix)}."
        )
    return annotator


def _write(
    annotated: Iterable[tuple[Batch, pl.DataFrame, Signs]],
    like: Table,
    output: str | None,
    report: Progress,
) -> Signs:
    from minrisk.files import write_table

    signs: list[Signs] = []
    with write_table(output, like) as writer:
        for batch, added, found in annotated:
            writer.write(batch, added)
            signs = [reduce(add, [*signs, found])]
            report("Deciding", batch.done)
    return signs[0]


def _on_threads(annotator: Annotator, table: Table) -> Iterator[tuple[Batch, pl.DataFrame, Signs]]:
    from minrisk.compiled import stream_in_threads

    return stream_in_threads(lambda batch: (batch, *annotator(batch)), table.batches())


def _on_workers(annotator: Annotator, table: Table) -> Iterator[tuple[Batch, pl.DataFrame, Signs]]:
    """Only the added columns come back; this process reads the rows again to write them."""
    from minrisk.table.cluster import stream

    parts = stream(partial(_annotate_part, annotator), table.parts())
    results = (result for part in parts for result in part)
    for batch in table.batches():
        yield batch, *(next(results) if len(batch) else annotator(batch))


def _annotate_part(annotator: Annotator, part: Part) -> list[tuple[pl.DataFrame, Signs]]:
    return [annotator(batch) for batch in part.batches()]


def _write_on_workers(annotator: Annotator, table: Table, folder: str, report: Progress) -> Signs:
    from minrisk.atomic import filling
    from minrisk.table.cluster import stream

    parts, signs = table.parts(), annotator(next(table.batches()).take([]))[1]
    extension = "csv" if table.style.format == "xlsx" else table.style.format
    with filling(folder) as draft:
        paths = [os.path.join(draft, f"part-{n:06}.{extension}") for n in range(len(parts))]
        work = partial(_write_part, annotator, table)
        for done, found in enumerate(stream(work, zip(parts, paths, strict=True)), 1):
            signs = signs if found is None else signs + found
            report("Deciding", done / len(parts))
    return signs


def _write_part(annotator: Annotator, like: Table, task: tuple[Part, str]) -> Signs | None:
    from itertools import chain

    part, path = task
    annotated = ((batch, *annotator(batch)) for batch in part.batches())
    first = next(annotated, None)
    return first and _write(chain([first], annotated), like, path, lambda _stage, _share: None)
