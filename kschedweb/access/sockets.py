"""The rules of HTTP, for a WebSocket's handshake."""

from collections.abc import Mapping
from typing import Any

from django.conf import settings
from django.http.request import split_domain_port, validate_host

from kschedweb.access.accounts import is_bearer, user_of_bearer


def may_connect(scope: Mapping[str, Any]) -> bool:
    headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
    # Every browser names the page's origin. Other clients need not.
    if "origin" in headers and not _is_own_origin(headers["origin"], headers.get("host", "")):
        return False
    authorization = headers.get("authorization", "")
    if is_bearer(authorization):
        return user_of_bearer(authorization) is not None
    return bool(scope["user"].is_authenticated)


def _is_own_origin(origin: str, host: str) -> bool:
    """A browser sends our cookie for a page on any port of this host, so the port must match too."""
    if origin in settings.CSRF_TRUSTED_ORIGINS:
        return True
    known_host = validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS)
    return known_host and origin in (f"http://{host}", f"https://{host}")
