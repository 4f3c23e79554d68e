"""Add the decision, its risk and the class probabilities to every row of a table.

Costs given here replace the model's costs whole.
"""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterator
from dataclasses import replace

from minrisk.cli.options import tables
from minrisk.cli.output import note, progress
from minrisk.errors import MinriskError, counted, listed, quoted, warn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from minrisk.arrays import Floats
    from minrisk.files import Table
    from minrisk.table.assess.drift import Drift
    from minrisk.table.data.dataset import Progress
    from minrisk.table.predict.annotate import Annotator
    from minrisk.table.predict.predictor import Predictor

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
    if not _writes_parts(arguments):
        tables.check_output(arguments.output, [arguments.model, arguments.loss, *arguments.data])
    to_terminal = arguments.output in (None, "-") and os.isatty(1)
    with tables.cluster_from(arguments), progress(hidden=to_terminal) as report:
        predictor, table = tables.predictor_from(arguments)
        if arguments.estimate_priors:
            _estimate_priors(predictor, table, report)
        drift = _write(_annotator(predictor, table, arguments), table, arguments, report)
    drift.report(
        predictor.model, check_mix=not (arguments.estimate_priors or arguments.class_prior)
    )
    if arguments.output not in (None, "-"):
        note(f"Decided {counted(drift.rows, 'row')}, and wrote {arguments.output}.")


def _writes_parts(arguments: argparse.Namespace) -> bool:
    return bool(arguments.scheduler and (arguments.output or "").endswith(("/", os.sep)))


def _estimate_priors(predictor: Predictor, table: Table, report: Progress) -> None:
    from minrisk.table.assess.drift import estimate_priors
    from minrisk.table.data.blocks import slices

    def likelihoods() -> Iterator[Floats]:
        for batch in table.batches():
            for block in slices(batch, model.rows_at_once()):
                yield model.log_likelihoods(predictor.encoder.encode(block)[0])
            report("Estimating priors", batch.done)

    model = predictor.model
    predictor.priors = estimate_priors(model, likelihoods())
    mix = zip(model.classes, predictor.priors, model.shares, strict=True)
    note(
        "Estimated priors: " + ", ".join(f"{c} {p:.1%} (was {was:.1%})" for c, p, was in mix) + "."
    )


def _annotator(predictor: Predictor, table: Table, arguments: argparse.Namespace) -> Annotator:
    from minrisk.table.predict.annotate import Annotator

    annotator = Annotator(predictor, arguments.risks, arguments.reasons)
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
    annotator: Annotator, table: Table, arguments: argparse.Namespace, report: Progress
) -> Drift:
    from minrisk.table.predict.output import annotated, write

    output = arguments.output
    if not arguments.scheduler:
        return write(annotated(annotator, table.batches()), table, output, report)
    from minrisk.table.predict.cluster_output import annotated_by_workers, write_by_workers

    if _writes_parts(arguments):
        return write_by_workers(annotator, table, output, report)
    return write(annotated_by_workers(annotator, table), table, output, report)
