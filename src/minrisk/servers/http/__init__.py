"""A table model behind HTTP: `POST /decide`, a health route, an OpenAPI schema and a form."""

import socket
from collections.abc import Callable

from minrisk.errors import MinriskError, quoted

try:
    import httptools  # noqa: F401
    import starlette  # noqa: F401
    import uvicorn
except ImportError:
    raise MinriskError(
        "Serving needs Starlette, uvicorn and httptools. Install minrisk with its extra: "
        "pip install '.[serve]'."
    ) from None

from minrisk.servers.http.access import check_address
from minrisk.servers.http.app import application
from minrisk.servers.http.connection import Connection, quiet_logs
from minrisk.servers.http.log import DecisionLog
from minrisk.servers.http.model_file import ModelFile

_SECONDS_TO_FINISH = 10  # once told to stop; a client that has stalled must not hold the process


def serve(
    model: str,
    host: str,
    port: int,
    *,
    token: str | None = None,
    log: str | None = None,
    reason_codes: str | None = None,
    on_ready: Callable[[str], None] = print,
) -> None:
    """Answer requests until the process is told to stop. `on_ready` is given the server's URL."""
    check_address(host, token)
    app = application(ModelFile(model, reason_codes), DecisionLog(log) if log else None, token)
    with listen(host, port) as listener:
        name = f"[{host}]" if ":" in host else host
        on_ready(f"http://{name}:{listener.getsockname()[1]}/")
        server_of(app).run([listener])


def server_of(app: Callable[..., object]) -> uvicorn.Server:
    quiet_logs()
    return uvicorn.Server(
        uvicorn.Config(
            app,
            http=Connection,
            log_level="warning",
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
        )
    )


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0].rstrip(".")
        raise MinriskError(
            f"Cannot listen on port {port} of {quoted(host)}: {cause}. "
            "Give another --port or --host."
        ) from None
    # An answer's head and body are two writes, and the second would wait 40 ms for the first's ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
