"""Who may ask: the token, and what a browser must not do on another site's behalf."""

import base64
import hmac
import ipaddress
import os
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.requests import Request

from scenetale_services.serving.options import TOKEN_VARIABLE

# A browser answers Basic with its own prompt, and then sends the token for pictures too.
CHALLENGE = {"WWW-Authenticate": 'Basic realm="scenetale", charset="UTF-8"'}


def read_token() -> str | None:
    # A secret that was saved with `echo` ends in a line break.
    return os.environ.get(TOKEN_VARIABLE, "").strip() or None


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def check_access(request: Request, token: str | None) -> None:
    if token:
        if not hmac.compare_digest(_offered(request), token.encode()):
            raise HTTPException(401, "send the token as `Authorization: Bearer TOKEN`", CHALLENGE)
    elif not _is_local(request):
        raise HTTPException(
            403, f"this server answers only on localhost, because {TOKEN_VARIABLE} is not set"
        )
    if request.method not in ("GET", "HEAD") and _is_cross_site(request):
        raise HTTPException(403, "requests from another site's page are refused")


def _offered(request: Request) -> bytes:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "basic":
        return secret.strip().encode("latin-1")
    try:
        return base64.b64decode(secret).partition(b":")[2]
    except ValueError:
        return b""


def _is_local(request: Request) -> bool:
    """The socket is checked since a Serve config chooses the address, not us, and the name
    since another site can point its own at 127.0.0.1."""
    socket, _ = request.scope["server"]
    name = _split(f"//{request.headers.get('host', 'localhost')}")[0]
    return is_loopback(socket) and is_loopback(name)


def _is_cross_site(request: Request) -> bool:
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and _split(origin)[1] != request.headers.get("host")


def _split(url: str) -> tuple[str | None, str | None]:
    """The host's name, and the name with its port."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return None, None
    return parts.hostname, parts.netloc
