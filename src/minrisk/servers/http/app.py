"""The routes."""

import json
from collections import deque
from collections.abc import Sequence
from http import HTTPStatus
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from minrisk.servers.http import form
from minrisk.servers.http.access import Headers, admit
from minrisk.servers.http.batcher import Batcher
from minrisk.servers.http.decider import Decider, Row, Wanted
from minrisk.servers.http.log import DecisionLog
from minrisk.servers.http.model_file import ModelFile
from minrisk.servers.http.openapi import openapi
from minrisk.servers.http.reading import parse_options, parse_rows, read_body
from minrisk.servers.http.refusal import Refusal

_PLAIN = Wanted()
_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"))
_REMEMBERED_FORMS = 10_000  # a page that is reloaded after so many others is logged again
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="minrisk: the password is the token"'}
_NO_FRAMES = {"Content-Security-Policy": "frame-ancestors 'none'"}


def application(model: ModelFile, log: DecisionLog | None, token: str | None) -> Starlette:
    service = _Service(model, log, token)
    routes = [
        Route("/decide", service.decide, methods=["POST"]),
        Route("/health", service.health),
        Route("/openapi.json", service.schema),
        Route("/", service.form, methods=["GET", "POST"]),
    ]
    app = Starlette(routes=routes, exception_handlers={Refusal: _refusal_response})
    app.state.shortcuts = {b"/decide": service.decide_at_once}  # see `Connection`
    return app


class _Service:
    """A request takes the model once, and keeps it whatever then happens to the file."""

    def __init__(self, model: ModelFile, log: DecisionLog | None, token: str | None) -> None:
        self.model, self.log, self.token = model, log, token
        self._one_row = Batcher(self._decide_now)
        self._logged_forms: deque[int] = deque(maxlen=_REMEMBERED_FORMS)

    async def decide(self, request: Request) -> Response:
        admit(request.method, request.scope["headers"], self.token)
        wanted = parse_options(request.query_params) if request.scope["query_string"] else _PLAIN
        rows = parse_rows(await read_body(request))
        if not isinstance(rows, list):
            return JSONResponse(self._ordinary(rows, wanted) or await self._one_row(rows, wanted))
        decider = self.model.current()
        answers = await run_in_threadpool(decider.decide, rows, wanted)
        self._record(decider, rows, answers)
        return JSONResponse(answers)

    def decide_at_once(self, query: bytes, headers: Headers, body: bytes) -> bytes | None:
        """The body of the answer to one ordinary row. Anything else is left to `decide`."""
        try:
            admit("POST", headers, self.token)
            wanted = parse_options(QueryParams(query)) if query else _PLAIN
            answer = self._ordinary(parse_rows(body), wanted) if body.startswith(b"{") else None
            return None if answer is None else _ENCODER.encode(answer).encode()
        except Exception:  # `decide` meets the same fault, and reports it
            return None

    def _ordinary(self, row: Any, wanted: Wanted) -> Row | None:
        decider = self.model.current()
        if (answer := decider.ordinary(row, wanted)) is not None:
            self._record(decider, [row], [answer])
        return answer

    def _decide_now(self, rows: list[Any], wanted: Wanted) -> list[Row]:
        """For a few rows, which are done sooner than a thread would have woken."""
        decider = self.model.current()
        answers = decider.decide(rows, wanted)
        self._record(decider, rows, answers)
        return answers

    async def health(self, request: Request) -> Response:
        """Open to all, since a load balancer has no token."""
        about = {"model": self.model.current().fingerprint, "stale": self.model.is_stale}
        if self.log and not self.log.is_writable():
            down = {"status": "the log cannot be written", **about}
            return JSONResponse(down, HTTPStatus.SERVICE_UNAVAILABLE)
        return JSONResponse({"status": "ok", **about})

    async def schema(self, request: Request) -> Response:
        admit(request.method, request.scope["headers"], self.token)
        return JSONResponse(openapi(self.model.current(), needs_token=bool(self.token)))

    async def form(self, request: Request) -> Response:
        admit(request.method, request.scope["headers"], self.token)
        if request.method != "POST":
            return HTMLResponse(form.page(self.model.current()), headers=_NO_FRAMES)
        row, ticket = form.entries(await read_body(request))
        decider = self.model.current()
        sent = hash((ticket, decider.fingerprint, *row.items()))
        try:
            answers = decider.decide([row], _PLAIN)
            if not ticket or sent not in self._logged_forms:
                self._record(decider, [row], answers)
                self._logged_forms.append(sent)
        except Refusal as refusal:
            return HTMLResponse(form.page(decider, row, refusal), refusal.status, _NO_FRAMES)
        return HTMLResponse(form.page(decider, row, decider.explain(row)), headers=_NO_FRAMES)

    def _record(self, decider: Decider, rows: Sequence[Row], answers: Sequence[Row]) -> None:
        if self.log:
            self.log.append([*map(decider.as_read, rows)], answers, decider.fingerprint)


async def _refusal_response(request: Request, refusal: Exception) -> Response:
    assert isinstance(refusal, Refusal)
    return JSONResponse(
        {"error": refusal.error, "field": refusal.field, "row": refusal.row},
        refusal.status,
        _CHALLENGE if refusal.status == HTTPStatus.UNAUTHORIZED else None,
    )
