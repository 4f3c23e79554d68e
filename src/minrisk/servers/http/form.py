"""The page at the root: a form that decides one case and shows why. It needs no script."""

from urllib.parse import parse_qsl, quote, unquote

from minrisk.errors import figure
from minrisk.report.page import render
from minrisk.servers.http.decider import Decider, Row
from minrisk.servers.http.refusal import Refusal
from minrisk.table.api import Field
from minrisk.table.explain.explanations import Explanation, remarks_on, steps_of


def entries(body: bytes) -> Row:
    """What was typed into the form. An empty box is a missing cell."""
    pairs = parse_qsl(body.decode(errors="replace"), keep_blank_values=True)
    return {unquote(key): cell or None for key, cell in pairs}


def page(
    decider: Decider, row: Row | None = None, outcome: Explanation | Refusal | None = None
) -> str:
    explanation = outcome if isinstance(outcome, Explanation) else None
    return render(
        "form.html",
        target=decider.model.target,
        fingerprint=decider.fingerprint,
        boxes=[_box(field, row or {}) for field in decider.fields],
        refusal=outcome if isinstance(outcome, Refusal) else None,
        explanation=explanation and vars(explanation) | {"flips": remarks_on(explanation)},
        steps=steps_of(explanation) if explanation else [],
    )


def _box(field: Field, row: Row) -> dict[str, object]:
    column = field.column
    dated = "datetime-local" if column.hourly else "date"
    spanned = field.span and field.span[0] <= field.span[1] and not column.notation.durations
    return {
        "name": field.name,
        "key": quote(field.name),  # a browser would alter a line break in a name
        "value": row.get(field.name) or "",
        "type": {"date": dated, "text": "prose"}.get(column.kind, "text"),
        "levels": field.levels,
        "hint": " to ".join(map(figure, field.span)) if spanned else "",
        "required": field.is_required,
    }
