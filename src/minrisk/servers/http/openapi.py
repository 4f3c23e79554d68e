"""The service as an OpenAPI 3.1 document, made from the model's columns and classes."""

from contextlib import suppress
from typing import Any

from minrisk.servers.http.decider import Decider, Wanted
from minrisk.servers.http.reading import LARGEST_BODY, MOST_ROWS
from minrisk.servers.http.refusal import Refusal
from minrisk.table.api import AMOUNT, Field
from minrisk.table.settings import MOST_REASONS

_TYPES = {"number": ["number", "string"], "category": ["string", "number", "boolean"]}
_NOTES = {
    "number": "A number.",
    "category": "A level, in any letter case. One that the model has not seen is accepted.",
    "date": "A date or a timestamp, best in ISO 8601.",
    "text": "Free text.",
}
_REFUSALS = {
    "400": "The body is not JSON.",
    "401": "The token is missing or wrong.",
    "403": "The request came from another site's page, or under a name that needs a token.",
    "413": f"The body is past {LARGEST_BODY:,} bytes or {MOST_ROWS:,} rows.",
    "422": "A row or an option is bad, and no row was decided.",
    "503": "The log cannot be written.",
}
_OPTIONS = {
    "reasons": (
        {"type": "integer", "minimum": 0, "maximum": MOST_REASONS},
        "How many reasons to add, as reason_1 and so on.",
    ),
    "reasons_for": (
        {"type": "string"},
        "A class, or a treatment's action: give only the reasons towards it.",
    ),
    "risks": ({"type": "boolean"}, "Whether to add the expected cost of every action."),
    "interval": (
        {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
        "A level, such as 0.9: add each probability's interval, and the decision's agreement.",
    ),
}
_REFUSAL = {
    "error": {"type": "string"},
    "field": {"type": ["string", "null"]},
    "row": {"type": ["integer", "null"], "description": "Its place in the list, from 0."},
}
_WARNINGS = {
    "type": "array",
    "items": {"type": "string"},
    "description": "Only if a field has an unseen level, is far out of range or counts as missing.",
}
_HEALTH = {
    "status": {"type": "string", "description": "ok, or else what is wrong."},
    "model": {"type": "string", "description": "The start of the SHA-256 of the model in service."},
    "stale": {"type": "boolean", "description": "Whether its file was replaced by a bad one."},
}


def openapi(decider: Decider, needs_token: bool) -> dict[str, Any]:
    decide = {
        "operationId": "decide",
        "summary": "Decide one row, or a list of rows, at the least expected cost.",
        "security": [{"token": []}] if needs_token else [],
        "parameters": [
            {"name": name, "in": "query", "schema": schema, "description": note}
            for name, (schema, note) in _OPTIONS.items()
            if name == "reasons" or decider.model.kind != AMOUNT
            if name != "interval" or decider.model.bags
        ],
        "requestBody": {"required": True, **_json("A row, or a list.", _one_or_many("Row"))},
        "responses": {
            "200": _json("A decision, or a list in the rows' order.", _one_or_many("Decision")),
            **{status: _json(note, _reference("Refusal")) for status, note in _REFUSALS.items()},
        },
    }
    health = {
        "operationId": "health",
        "responses": {
            "200": _json("The server is up.", _object(_HEALTH)),
            "503": _json(_REFUSALS["503"], _object(_HEALTH)),
        },
    }
    return {
        "openapi": "3.1.0",
        "info": {
            "title": f"minrisk: {decider.model.target or 'decisions'}",
            "version": decider.fingerprint,
        },
        "paths": {"/decide": {"post": decide}, "/health": {"get": health}},
        "components": {
            "schemas": {
                "Row": _object({field.name: _cell(field) for field in decider.fields}),
                "Decision": _decision(decider),
                "Refusal": _object(_REFUSAL),
            },
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _cell(field: Field) -> dict[str, Any]:
    kind = field.column.kind
    types, note = _TYPES.get(kind, ["string"]), _NOTES[kind]
    return {
        "type": types if field.is_required else [*types, "null"],
        "description": f"{note} The costs depend on it." if field.is_cost else note,
        **({"examples": field.levels} if field.levels else {}),
    }


def _decision(decider: Decider) -> dict[str, Any]:
    plain, has_actions = decider.annotator(Wanted()), decider.model.kind != AMOUNT
    with_risks = decider.annotator(Wanted(risks=has_actions))
    properties: dict[str, Any] = {name: {"type": "number"} for name in with_risks.names}
    if decider.model.bags:
        with suppress(Refusal):  # a class may have the name of another's interval
            sure = decider.annotator(Wanted(interval=0.9))
            properties |= {name: {"type": "number"} for name in sure.names}
    return {
        **_object(properties | ({"decision": {"enum": plain.actions}} if has_actions else {})),
        "required": plain.names,
        "patternProperties": {
            "^reason_[0-9]+$": {"type": ["string", "null"]},
            "^warnings$": _WARNINGS,
        },
    }


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _reference(schema: str) -> dict[str, Any]:
    return {"$ref": f"#/components/schemas/{schema}"}


def _one_or_many(schema: str) -> dict[str, Any]:
    many = {"type": "array", "items": _reference(schema), "maxItems": MOST_ROWS}
    return {"oneOf": [_reference(schema), many]}


def _json(description: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"description": description, "content": {"application/json": {"schema": schema}}}
