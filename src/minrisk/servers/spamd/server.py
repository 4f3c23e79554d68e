"""Listening on a socket, with a thread for each request."""

import errno
import io
import os
import signal
import socket
import socketserver
import stat
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from minrisk.errors import MinriskError
from minrisk.servers.spamd.answers import Answers
from minrisk.servers.spamd.protocol import Code, RequestError, read_request

HOST = "127.0.0.1"  # the protocol has no passwords
MAX_CLIENTS = 200  # later ones wait to be accepted; with their stores, under 1,024 open files

_STOPPING_SIGNALS = (signal.SIGTERM, signal.SIGINT)
_POLL_SECONDS = 0.1  # how soon a stop is noticed


class Limits(NamedTuple):
    """How large a message may be, and how long a client may take to send it, or to take a reply."""

    bytes: int
    seconds: float


def serve(address: str | int, answers: Answers, limits: Limits, log: Callable[[str], None]) -> None:
    """Answer on a Unix socket's path or a port until SIGTERM or SIGINT, then finish up."""
    try:
        server = _Server(address, answers, limits, log)
    except OSError as error:
        where = address if isinstance(address, str) else f"{HOST}:{address}"
        raise MinriskError(f"Cannot listen on {where}: {error.strerror or error}.") from None

    def stop(*_: object) -> None:
        threading.Thread(target=server.shutdown).start()  # it waits for the loop on this thread

    handlers = {number: signal.signal(number, stop) for number in _STOPPING_SIGNALS}
    try:
        with server:
            bound = server.socket.getsockname()
            log(f"Listening on {bound if isinstance(bound, str) else f'{HOST}:{bound[1]}'}")
            server.serve_forever(_POLL_SECONDS)
            if isinstance(address, str):
                with suppress(OSError):
                    os.unlink(address)
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    request_queue_size = 4_096  # `socket.SOMAXCONN` is only 128 in some builds of Python

    def __init__(
        self, address: str | int, answers: Answers, limits: Limits, log: Callable[[str], None]
    ) -> None:
        self._answers, self._limits, self._log = answers, limits, log
        self._places = threading.Semaphore(MAX_CLIENTS)
        where: Any = (HOST, address)
        if isinstance(address, str):
            self.address_family, where = socket.AF_UNIX, address
            _remove_if_abandoned(address)
        super().__init__(where, socketserver.BaseRequestHandler)
        if isinstance(address, str):
            os.chmod(address, 0o666)  # as open as a port is; its folder's mode can narrow that

    def process_request(self, request: Any, client_address: Any) -> None:
        self._places.acquire()
        try:
            super().process_request(request, client_address)
        except RuntimeError:  # the system has no thread to spare
            self._places.release()
            raise

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            with suppress(OSError):  # the client has gone, or takes no reply
                self._converse(request)
        finally:
            self._places.release()

    def _converse(self, connection: socket.socket) -> None:
        incoming = io.BufferedReader(_Incoming(connection, self._limits.seconds))
        if not (reply := self._reply(incoming)):
            return
        connection.settimeout(self._limits.seconds)
        connection.sendall(reply)
        connection.shutdown(socket.SHUT_WR)
        while incoming.read1():  # to close on unread bytes would reset the reply away
            pass

    def _reply(self, incoming: "io.BufferedReader[_Incoming]") -> bytes:
        try:
            if not incoming.peek(1):  # only a check that the server is there
                return b""
            return self._answers.reply(read_request(incoming, self._limits.bytes))
        except RequestError as error:
            refusal = error
        except TimeoutError:
            late = f"The request took over {self._limits.seconds:g} seconds (--timeout)."
            refusal = RequestError(Code.EX_TIMEOUT, late)
        except ConnectionError:
            raise
        except Exception as error:  # one message must not take the others' server with it
            refusal = RequestError(Code.EX_SOFTWARE, repr(error))
        with suppress(OSError):  # a full log must not cost the client its reply
            self._log(f"{refusal.code.name}: {refusal}")
        return refusal.reply()


class _Incoming(io.RawIOBase):
    """A client's bytes up to a deadline, which sending them one at a time does not put off."""

    def __init__(self, connection: socket.socket, seconds: float) -> None:
        self._connection, self._deadline = connection, time.monotonic() + seconds

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise TimeoutError
        self._connection.settimeout(left)
        return self._connection.recv_into(buffer)


def _remove_if_abandoned(path: str) -> None:
    """A server that was killed leaves its socket behind. Any other file stays."""
    with suppress(FileNotFoundError), socket.socket(socket.AF_UNIX) as probe:
        if not stat.S_ISSOCK(os.lstat(path).st_mode):
            raise OSError(errno.EEXIST, "A file that is not a socket has that name")
        probe.setblocking(False)
        if probe.connect_ex(path) == errno.ECONNREFUSED:
            os.unlink(path)
