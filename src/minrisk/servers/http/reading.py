"""From a request's bytes to its rows and options, within the stated limits."""

import json
import re
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from starlette.requests import ClientDisconnect, Request

from minrisk.columns.numerals import number
from minrisk.errors import MinriskError, hint, quoted
from minrisk.servers.http.decider import Wanted
from minrisk.servers.http.refusal import Refusal

# A request is held in memory whole, with its answer. More than this is a file for `decide`.
LARGEST_BODY = 10_000_000  # bytes
MOST_ROWS = 10_000

_TRUTHS = {"true": True, "1": True, "": True, "false": False, "0": False}
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
# Python writes a missing number as NaN, and many clients are Python.
_DECODER = json.JSONDecoder(parse_constant=lambda word: None if word == "NaN" else word)


async def read_body(request: Request) -> bytes:
    """A body that is past the limit is refused as soon as that shows, and is not kept."""
    body, size = bytearray(), int(request.headers.get("content-length", 0))
    try:
        if size <= LARGEST_BODY:
            async for chunk in request.stream():
                body += chunk
                if len(body) > LARGEST_BODY:
                    break
    except ClientDisconnect:
        raise Refusal("The body broke off.", status=HTTPStatus.BAD_REQUEST) from None
    if max(size, len(body)) > LARGEST_BODY:
        raise _too_large(f"{LARGEST_BODY:,} bytes")
    return bytes(body)


def parse_rows(body: bytes) -> Any:
    """One row, or a list of them."""
    try:
        text = body.decode("utf-8-sig")
        rows = _DECODER.decode(text)
        if _SURROGATE.search(text):
            json.dumps(rows, ensure_ascii=False).encode()  # half a pair is not text
    except (ValueError, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise Refusal(
            f"The body is not JSON in UTF-8: {cause}. Send an object, or a list of them.",
            status=HTTPStatus.BAD_REQUEST,
        ) from None
    if isinstance(rows, list) and len(rows) > MOST_ROWS:
        raise _too_large(f"{MOST_ROWS:,} rows")
    return rows


def parse_options(query: Mapping[str, str]) -> Wanted:
    for name in query:
        if name not in Wanted._fields:
            raise Refusal(f"There is no option {quoted(name)}. {hint(name, Wanted._fields)}", name)
    reasons, risks = query.get("reasons", "0"), query.get("risks", "false")
    if not re.fullmatch("[0-9]{1,9}", reasons):
        raise Refusal(f"Give the number of reasons, not {quoted(reasons)}.", "reasons")
    if risks.lower() not in _TRUTHS:
        raise Refusal(f"Give risks as true or false, not {quoted(risks)}.", "risks")
    try:
        interval = number(query["interval"], "The interval") if "interval" in query else None
    except MinriskError as error:
        raise Refusal(str(error), "interval") from None
    return Wanted(int(reasons), query.get("reasons_for"), _TRUTHS[risks.lower()], interval)


def _too_large(limit: str) -> Refusal:
    return Refusal(
        f"The request is past the limit of {limit}. Send its rows in several.",
        status=HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    )
