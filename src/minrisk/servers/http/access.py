"""Who may ask: this machine's programs, or else whoever has the token."""

import hmac
from base64 import b64decode
from functools import lru_cache
from http import HTTPStatus
from ipaddress import ip_address
from typing import TypeAlias
from urllib.parse import urlsplit

from minrisk.errors import MinriskError, quoted
from minrisk.servers.http.refusal import Refusal

Headers: TypeAlias = list[tuple[bytes, bytes]]  # with their names in lower case

TOKEN_VARIABLE = "MINRISK_TOKEN"


def check_address(host: str, token: str | None) -> None:
    """Refuse to listen beyond this machine without a token."""
    if not (token or _is_loopback(host)):
        raise MinriskError(
            f"Other machines could reach {quoted(host)}, so it needs a token. Put a long random "
            f"one in the environment variable {TOKEN_VARIABLE}."
        )


def admit(method: str, headers: Headers, token: str | None) -> None:
    """Refuse a request without the token, and one that another site's page made a browser send."""
    first = dict(reversed(headers))
    if method == "POST" and first.get(b"sec-fetch-site") in (b"cross-site", b"same-site"):
        raise Refusal("Pages of other sites may not ask.", status=HTTPStatus.FORBIDDEN)
    if token:
        secret = _secret(first.get(b"authorization", b"").decode("latin-1"))
        if not hmac.compare_digest(secret, token.encode()):
            raise Refusal(
                "Send the server's token, in the header 'Authorization: Bearer TOKEN'.",
                status=HTTPStatus.UNAUTHORIZED,
            )
    # A site can point its own name at 127.0.0.1, and its pages then count as the server's.
    elif not _names_this_machine(first.get(b"host", b"localhost").decode("latin-1")):
        raise Refusal(
            f"Ask for localhost or 127.0.0.1. Any other name needs {TOKEN_VARIABLE} to be set.",
            status=HTTPStatus.FORBIDDEN,
        )


def _secret(authorization: str) -> bytes:
    """A bearer token, or the password that a browser asked its user for."""
    scheme, _, secret = authorization.partition(" ")
    if scheme.lower() == "bearer":
        return secret.strip().encode("latin-1")
    try:
        return b64decode(secret).partition(b":")[2]
    except ValueError:
        return b""


@lru_cache(16)
def _names_this_machine(host_and_port: str) -> bool:
    try:
        return _is_loopback(urlsplit(f"//{host_and_port}").hostname or "")
    except ValueError:
        return False


def _is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False
