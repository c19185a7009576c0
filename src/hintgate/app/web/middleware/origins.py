"""Refuses what a page of another site made a browser ask for."""

from urllib.parse import SplitResult, urlsplit

from starlette.requests import Request

from hintgate.app.config.loopback import is_loopback
from hintgate.errors import Forbidden


def require_local_host(request: Request, public_url: str | None) -> None:
    """Stops DNS rebinding: a site that points its name at 127.0.0.1 is its own origin."""
    name = _parts(f"//{request.headers.get('host', '')}").hostname
    if not (is_loopback(name) or (public_url and name == _parts(public_url).hostname)):
        raise Forbidden(
            "With no access control, this service answers only to localhost.",
            "Use that name, create a key with `hintgate keys create`, or set HINTGATE_PUBLIC_URL.",
        )


def require_same_origin(request: Request, public_url: str | None) -> None:
    """Refuses cross-site requests, except a link, which changes nothing and sends no Origin."""
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    if site and (origin or request.method not in ("GET", "HEAD")):
        foreign = site not in ("same-origin", "none")
    else:
        own_hosts = (request.headers.get("host"), public_url and _parts(public_url).netloc)
        foreign = origin is not None and _parts(origin).netloc not in own_hosts
    if foreign:
        cause = "The request comes from a page of another site."
        raise Forbidden(cause, "Use the console's own pages.")


def _parts(url: str) -> SplitResult:
    try:
        return urlsplit(url)
    except ValueError:
        return urlsplit("")
