"""One client's connection, which is closed if the client stalls."""

import asyncio
import logging

from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from minrisk.errors import warn

PATIENCE = 10  # seconds
_SLOWEST = 1_000  # bytes a second; a client that drips more slowly runs out of time too
_LARGEST_HEAD = 2**16  # bytes
_ANSWER = b"HTTP/1.1 200 OK\r\n%scontent-length: %d\r\ncontent-type: application/json\r\n\r\n%s"
_MOST_PIPELINED = 1_000  # requests that a client may send ahead of their answers


class Connection(HttpToolsProtocol):
    """uvicorn's quickest protocol, with what it lacks (0.58): a deadline, bounds on what a client
    may make it hold, and the body of a request that offers `Upgrade: h2c`, as Java's does.

    A task and its messages take longer than a decision does. So a POST that arrives in one piece
    is first offered to any function that the application's `state.shortcuts` has for its path.
    """

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._due = self.loop.time() + PATIENCE
        self._timer = self.loop.call_at(self._due, self._check)
        self._head = 0  # bytes since a body last grew, or a request ended
        self._shortcuts = getattr(self.config.app.state, "shortcuts", {})  # type: ignore[union-attr]
        self._held: list[bytes] | None = None  # the body of a request that uvicorn has not seen

    def data_received(self, data: bytes) -> None:
        self._due = min(self._due + len(data) / _SLOWEST, self.loop.time() + PATIENCE)
        self._head += len(data)
        self._unset_keepalive_if_required()
        try:
            while data:
                data = self._parse(data)
            self._release()
        except HttpParserError:
            self.send_400_response("Invalid HTTP request received.")
        else:
            if self._head > _LARGEST_HEAD or len(self.pipeline) > _MOST_PIPELINED:
                self.send_400_response("The request's head is too large, or too many are waiting.")

    def _parse(self, data: bytes) -> bytes:
        """What is left to parse: nothing, or a request again without its offer of an upgrade."""
        try:
            self.parser.feed_data(data)
        except HttpParserUpgrade as upgrade:
            method, version = self.parser.get_method(), self.parser.get_http_version()
            kept = [b"%s: %s\r\n" % header for header in self.headers if header[0] != b"upgrade"]
            if len(kept) == len(self.headers):  # CONNECT
                raise HttpParserError from None
            self.parser = HttpRequestParser(self)
            line = b"%s %s HTTP/%s\r\n" % (method, self.url, version.encode())
            return b"".join([line, *kept, b"\r\n", data[upgrade.args[0] :]])
        return b""

    def _should_upgrade(self) -> bool:
        return True  # so that uvicorn leaves such a request to `_parse`

    def on_headers_complete(self) -> None:
        parser, is_idle = self.parser, self.cycle is None or self.cycle.response_complete
        is_usual = parser.should_keep_alive() and parser.get_http_version() == "1.1"
        if is_idle and is_usual and parser.get_method() == b"POST" and not parser.should_upgrade():
            self._held = []
        else:
            super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head = 0
        if self._held is None:
            super().on_body(body)
        else:
            self._held.append(body)

    def on_message_complete(self) -> None:
        self._head = 0
        if not self._answer_at_once():
            self._release()
            super().on_message_complete()

    def _answer_at_once(self) -> bool:
        path, _, query = self.url.partition(b"?")
        if self._held is None or path not in self._shortcuts or self.flow.write_paused:
            return False
        if (body := self._shortcuts[path](query, self.headers, b"".join(self._held))) is None:
            return False
        usual = b"".join(b"%s: %s\r\n" % header for header in self.server_state.default_headers)
        self.transport.write(_ANSWER % (usual, len(body), body))
        self._held, self._due = None, self.loop.time() + PATIENCE
        return True

    def _release(self) -> None:
        """Hand uvicorn any request that was held back."""
        if (held := self._held) is not None:
            self._held = None
            super().on_headers_complete()
            for part in held:
                super().on_body(part)

    def on_response_complete(self) -> None:
        self._due = self.loop.time() + PATIENCE + self.transport.get_write_buffer_size() / _SLOWEST
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def _check(self) -> None:
        cycle = self.cycle
        is_asked = cycle and not (cycle.more_body or cycle.response_started)
        if is_asked and not self.flow.write_paused:  # the wait is for us
            self._due = self.loop.time() + PATIENCE
        if self._due <= self.loop.time():
            self.transport.abort()
        else:
            self._timer = self.loop.call_at(self._due, self._check)


def quiet_logs() -> None:
    """Keep out of the log what asyncio would say once for each connection that must wait."""
    logging.getLogger("asyncio").addFilter(_is_news)


def _is_news(record: logging.LogRecord) -> bool:
    message = str(record.msg)
    if message.startswith("socket.accept() out of system resource"):
        warn("There are too many connections, so new ones must wait. Raise `ulimit -n`.")
        return False
    return "._start_serving(" not in message  # the accepts that were put off, if the server stops
