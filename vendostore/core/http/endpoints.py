"""An endpoint: a part of `/v1/` that speaks a protocol of its own, in place of our JSON routes."""

import functools
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import NamedTuple

from django.http import HttpRequest, HttpResponse

from vendostore.contract.asgi import AsgiScope, Receive, Send
from vendostore.contract.codec import JsonObject
from vendostore.core.auth.principals import Principal
from vendostore.core.domains import domains


class Endpoint(NamedTuple):
    """It serves `/v1/<folder>/<name>`, where the name may hold slashes."""

    folder: str
    # Behind the ASGI wrapper, which has checked the key. It takes its own turns in the lanes.
    serve: Callable[[Principal, str, AsgiScope, Receive, Send], Awaitable[None]]
    # Without the wrapper, and for requests that the wrapper refused.
    view: Callable[[HttpRequest, str], HttpResponse]
    # OpenAPI's, by method, without the errors and the headers that all of the API shares.
    operations: Mapping[str, JsonObject]
    # The headers of its replies that a page of another origin may read.
    headers: Sequence[str]

    @property
    def url(self) -> str:
        """As OpenAPI and the metrics show it."""
        return f"/v1/{self.folder}/{{name}}"


@functools.cache
def endpoints() -> Mapping[str, Endpoint]:
    return {endpoint.folder: endpoint for domain in domains() for endpoint in domain.endpoints()}


def find_endpoint(path: str) -> tuple[Endpoint, str] | None:
    """With the name that `path` holds."""
    folder, _, name = path.removeprefix("/v1/").partition("/")
    return (endpoints()[folder], name) if name and folder in endpoints() else None
