"""Where the cluster is, and how connections to it are made."""

import functools
import os
import re
import ssl
from typing import Any

import httpx

from kilnbox.errors import NotConfiguredError

# A call that stays quiet for longer, such as a long command, is made again with its Idempotency-Key.
TIMEOUT = httpx.Timeout(300, connect=10)
# The gateway closes a connection after two idle minutes, and many proxies after one.
LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=None, keepalive_expiry=50)
CLEANUP_SECONDS = 30


@functools.cache
def _tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def client_options() -> dict[str, Any]:
    return {"timeout": TIMEOUT, "limits": LIMITS, "verify": _tls()}


def _setting(given: str | None, argument: str, variable: str) -> str:
    if value := (os.environ.get(variable, "") if given is None else given).strip():
        return value
    detail = f'Pass `{argument}`, or set {variable}. For a local cluster: eval "$(kilnbox env)"'
    raise NotConfiguredError(detail, "not_configured")


def base_url(given: str | None) -> str:
    url = _setting(given, "url", "KILNBOX_URL")
    if re.match(r"https?://.", url):
        return url.rstrip("/")
    raise NotConfiguredError("The URL must start with http:// or https://.", "not_configured")


def bearer(given: str | None, variable: str) -> str:
    key = _setting(given, "api_key", variable)
    # httpx would refuse it too, but with the key in its message.
    if re.fullmatch(r"[!-~]+", key):
        return f"Bearer {key}"
    raise NotConfiguredError(f"The key has spaces or other stray characters. Check {variable}.", "not_configured")
