"""The page at the root: a form that decides one case and shows why. It needs no script."""

from secrets import token_hex
from urllib.parse import parse_qsl, quote, unquote

from minrisk.report.page import render
from minrisk.servers.http.decider import Decider, Row
from minrisk.servers.http.refusal import Refusal
from minrisk.table.api import BaseExplanation, Field

_TICKET = ":ticket"  # the name of no field, since those are quoted


def entries(body: bytes) -> tuple[Row, str | None]:
    """What was typed into the form, with None for an empty box, and the ticket of its page.

    Each page has a new ticket, so one that comes again shows a reload or a double click.
    """
    pairs = dict(parse_qsl(body.decode(errors="replace"), keep_blank_values=True))
    ticket = pairs.pop(_TICKET, None)
    return {unquote(key): cell or None for key, cell in pairs.items()}, ticket


def page(
    decider: Decider,
    row: Row | None = None,
    outcome: BaseExplanation | Refusal | None = None,
) -> str:
    """The form as HTML: empty, or with a row's entries and what came of them."""
    explanation = None if isinstance(outcome, Refusal) else outcome
    cells = decider.as_read(row) if row and explanation else row or {}
    return render(
        "form.html",
        target=decider.model.target,
        fingerprint=decider.fingerprint,
        ticket=(_TICKET, token_hex(8)),
        boxes=[_box(field, cells.get(field.name), outcome) for field in decider.fields],
        refusal=outcome if isinstance(outcome, Refusal) else None,
        explanation=explanation and vars(explanation),
        remarks=explanation.remarks() if explanation else [],
        sureness=explanation.sureness() if explanation else [],
        scale=explanation and explanation.scale,
        steps=explanation.steps() if explanation else [],
    )


def _box(
    field: Field, cell: str | None, outcome: BaseExplanation | Refusal | None
) -> dict[str, object]:
    column = field.column
    dated = "datetime-local" if column.hourly else "date"
    number, warning = ("", "") if isinstance(outcome, Refusal | None) else field.read(cell)
    return {
        "name": field.name,
        "key": quote(field.name),  # a browser would alter a line break in a name
        "value": cell or "",
        "type": {"date": dated, "text": "prose"}.get(column.kind, "text"),
        "levels": field.levels,
        "hint": field.extent,
        "required": field.is_required,
        "error": outcome.error
        if isinstance(outcome, Refusal) and outcome.field == field.name
        else "",
        "warning": warning,
        "read_as": "" if number == cell else number,
    }
