"""One client's connection, which is closed if the client stalls."""

import asyncio
import logging

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

from minrisk.errors import warn

PATIENCE = 10  # seconds
_SLOWEST = 1_000  # bytes a second; a client that drips more slowly runs out of time too


class Connection(H11Protocol):
    """uvicorn (0.58) waits for ever for a request, and under httptools it drops the body of one
    that offers `Upgrade: h2c`. So this is its h11 protocol, with a deadline.
    """

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._due = self.loop.time() + PATIENCE
        self._timer = self.loop.call_at(self._due, self._check)

    def data_received(self, data: bytes) -> None:
        self._due = min(self._due + len(data) / _SLOWEST, self.loop.time() + PATIENCE)
        super().data_received(data)

    def on_response_complete(self) -> None:
        self._due = self.loop.time() + PATIENCE + self.transport.get_write_buffer_size() / _SLOWEST
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def _check(self) -> None:
        is_asked = self.conn.their_state not in (h11.IDLE, h11.SEND_BODY)
        if is_asked and self.conn.our_state is h11.SEND_RESPONSE:  # the wait is for us
            self._due = self.loop.time() + PATIENCE
        if self._due <= self.loop.time():
            self.transport.abort()
        else:
            self._timer = self.loop.call_at(self._due, self._check)


def quiet_logs() -> None:
    """Keep out of the log what asyncio and uvicorn would say once for each such connection."""
    for name in ("asyncio", "uvicorn.error"):
        logging.getLogger(name).addFilter(_is_news)


def _is_news(record: logging.LogRecord) -> bool:
    message = str(record.msg)
    if message.startswith("socket.accept() out of system resource"):
        warn("There are too many connections, so new ones must wait. Raise `ulimit -n`.")
        return False
    retried = "._start_serving(" in message  # the accepts that were put off, if the server stops
    return not (retried or message.startswith(("Unsupported upgrade", "No supported WebSocket")))
