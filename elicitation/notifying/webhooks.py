"""Sending an event to an http(s) URL, signed as Standard Webhooks specifies."""

import asyncio
import base64
import functools
import hmac
import secrets
import ssl
import time

import httpx

from elicitation.notifying.events import Event, NotDelivered
from vendostore.contract import wire
from vendostore.contract.errors import invalid
from vendostore.contract.version import VERSION

_TIMEOUT_SECONDS = 10
_SECRET_PREFIX = "whsec_"


def is_webhook(url: str) -> bool:
    return url.lower().startswith(("http:", "https:"))


def destination_of(url: str) -> str:
    """The URL's origin, which holds no password."""
    try:
        parsed = httpx.URL(url)
        if parsed.host and " " not in url and 0 < (parsed.port or 1) < 65_536:
            return f"{parsed.scheme}://{parsed.netloc.decode()}"
    except (httpx.InvalidURL, UnicodeError):
        pass
    raise invalid("url", "must be an http or https URL with a host, and no spaces")


def new_secret() -> str:
    return _SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def send(url: str, secret: str, event: Event) -> None:
    body = wire.dumps({"type": event.type, "timestamp": event.happened_at, "data": event.data})
    id, now = str(event.id), int(time.time())
    key = base64.b64decode(secret.removeprefix(_SECRET_PREFIX))
    signature = base64.b64encode(hmac.digest(key, f"{id}.{now}.".encode() + body, "sha256")).decode()
    headers = {
        "Content-Type": "application/json",
        "User-Agent": f"vendostore/{VERSION}",
        "Webhook-Id": id,
        "Webhook-Timestamp": str(now),
        "Webhook-Signature": f"v1,{signature}",
    }
    if not 200 <= (status := asyncio.run(_post(url, body, headers))) < 300:
        raise NotDelivered(f"It answered {status}.")


async def _post(url: str, body: bytes, headers: dict[str, str]) -> int:
    """Async, because only then can the whole exchange be timed. httpx follows no redirect unless told to."""
    async with (
        asyncio.timeout(_TIMEOUT_SECONDS),
        httpx.AsyncClient(timeout=None, verify=_certificates()) as client,
        # Streamed, so that the reply's body is never read.
        client.stream("POST", url, content=body, headers=headers) as reply,
    ):
        return reply.status_code


@functools.cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()
