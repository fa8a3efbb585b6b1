"""Sending requests: shared connections, and retries of only what is safe to repeat."""

import contextlib
import copy
import random
import re
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self, TypeVar
from urllib.parse import quote

import httpx

from vendostore.client.decoding import read_reply
from vendostore.client.requests import encode_body
from vendostore.contract.errors import Busy, Unavailable, invalid
from vendostore.contract.fields import check_number, check_subject
from vendostore.contract.forks import PerProcess
from vendostore.contract.wire import REQUEST_HEADER, SUBJECT_HEADER

Result = TypeVar("Result")

CONNECT_SECONDS = 5.0

_RETRY_PAUSES = (0.05, 0.2, 0.5, 1.0, 2.0)
# Below the five seconds after which many servers hang up, so that no write goes out on a dying connection.
_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=32, keepalive_expiry=4)
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout)


def is_passing(error: Unavailable) -> bool:
    """Whether trying again can help. It cannot after a full timeout, or where a server's set-up is wrong."""
    return not error.is_lasting and not isinstance(error.__cause__, httpx.ReadTimeout)


def new_request() -> dict[str, str]:
    """The header that makes a write take effect once, however often it is sent."""
    return {REQUEST_HEADER: uuid.uuid4().hex}


class Connections(PerProcess):
    """One server's connections, opened on demand, so a closed store can be used again."""

    def __init__(self, url: str, timeout: float) -> None:
        if not isinstance(url, str) or not re.fullmatch(r"https?://[^\s/?#@]+(/[^\s?#]*)?", url):
            raise invalid("url", "must look like https://host or http://host:8000/prefix")
        self.root = url.rstrip("/").removesuffix("/v1") + "/v1"
        self.seconds = check_number(timeout, "timeout", 0.001)
        self.timeout = httpx.Timeout(self.seconds, connect=CONNECT_SECONDS)
        # Loading the certificates takes longer than most calls do.
        self.verify = httpx.create_ssl_context() if url.startswith("https") else False
        super().__init__()

    def _start_afresh(self) -> None:
        self._client: httpx.Client | None = None
        self._lock = threading.Lock()

    @property
    def client(self) -> httpx.Client:
        with self._lock:
            if self._client is None:
                self._client = httpx.Client(verify=self.verify, timeout=self.timeout, limits=_LIMITS)
            return self._client

    @contextlib.contextmanager
    def reaching(self) -> Iterator[None]:
        """Around a request, to turn the network's errors into the store's."""
        try:
            yield
        except httpx.InvalidURL as error:
            raise invalid("url", f"cannot be requested: {error}") from None
        except httpx.RequestError as error:
            effect = "" if isinstance(error, _NEVER_SENT) else " The request may have taken effect."
            message = f"{self.root} did not answer ({type(error).__name__}: {error}).{effect}"
            raise Unavailable(message) from error

    def close(self) -> None:
        with self._lock:
            client, self._client = self._client, None
        if client is not None:
            client.close()


class Transport:
    """Requests with one credential, for one subject."""

    def __init__(self, connections: Connections, key: str) -> None:
        # A key that was pasted or read from a file often ends in a newline.
        if not isinstance(key, str) or not re.fullmatch(r"[!-~]+", key.strip()):
            raise invalid("key", "must be an API key or a token")
        self.connections = connections
        self.headers = {"Authorization": f"Bearer {key.strip()}", "Content-Type": "application/json"}

    def as_subject(self, subject: str) -> Self:
        other = copy.copy(self)
        other.headers = {**self.headers, SUBJECT_HEADER: quote(check_subject(subject), safe="")}
        return other

    def send(
        self,
        method: str,
        target: str,
        body: Mapping[str, Any] | None = None,
        *,
        repeatable: bool = False,
        headers: Mapping[str, str] | None = None,
    ) -> Any:
        """The decoded reply to a JSON body."""
        content = None if body is None else encode_body(body)
        return self.send_raw(method, target, content, read_reply, repeatable=repeatable, headers=headers)

    def send_raw(
        self,
        method: str,
        target: str,
        content: bytes | None,
        read: Callable[[httpx.Response], Result],
        *,
        repeatable: bool = False,
        headers: Mapping[str, str] | None = None,
    ) -> Result:
        """What `read` makes of the reply. It must raise the store's refusals.

        A request that may have arrived is sent again only if it is `repeatable`.
        """
        url, headers = self.connections.root + target, {**self.headers, **(headers or {})}
        pauses, deadline = iter(_RETRY_PAUSES), time.monotonic() + self.connections.seconds
        while True:
            try:
                with self.connections.reaching():
                    reply = self.connections.client.request(method, url, content=content, headers=headers)
                return read(reply)
            except Unavailable as error:
                # A busy server has done nothing, and is worth waiting for as long as for a reply.
                is_busy, asked = isinstance(error, Busy), error.details.get("retry_after", 0)
                safe = repeatable or is_busy or isinstance(error.__cause__, _NEVER_SENT)
                pause = next(pauses, _RETRY_PAUSES[-1] if is_busy else 0)
                left = deadline - time.monotonic()
                if not (safe and pause and is_passing(error)) or ((is_busy or asked) and asked >= left):
                    raise
                pause = max(pause * random.uniform(0.75, 1.25), asked * random.uniform(1, 1.25))
            time.sleep(min(pause, left) if is_busy else pause)
