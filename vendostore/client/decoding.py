"""From replies to the contract's values and errors."""

import dataclasses
import functools
import types
import typing
from collections.abc import Callable, Hashable
from datetime import datetime
from typing import Any, TypeVar, cast

import httpx

from vendostore.contract import codec, wire
from vendostore.contract.errors import BY_CODE, Busy, TooLarge, Unavailable, VendostoreError

Value = TypeVar("Value")


def read_reply(reply: httpx.Response) -> Any:
    """The decoded body of a success, or the error that the store raised."""
    if reply.status_code == 204:
        return None
    try:
        body = codec.decode(reply.content)
        if reply.is_success:
            return body
        code, message, details = (body["error"][key] for key in ("code", "message", "details"))
        error = (Busy if "retry_after" in details else BY_CODE.get(code, VendostoreError))(message, **details)
    except (ValueError, KeyError, TypeError):
        # A proxy, or some other server.
        kind = {413: TooLarge, 429: Busy, 502: Unavailable, 503: Unavailable, 504: Unavailable}
        message = f"{reply.url.netloc.decode()} answered {reply.status_code}, but not as vendostore does."
        error = kind.get(reply.status_code, VendostoreError)(message)
    if isinstance(error, Unavailable) and (seconds := reply.headers.get("Retry-After", "")).isdecimal():
        error.details["retry_after"] = int(seconds)
    raise error


def load(kind: type[Value], data: Any) -> Value:
    """Build a value of any of the contract's types from its wire form."""
    return cast(Value, _converter(cast(Hashable, kind))(data))


@functools.cache
def _converter(kind: Any) -> Callable[[Any], Any]:
    origin, arguments = typing.get_origin(kind) or kind, typing.get_args(kind)
    if kind is datetime:
        return datetime.fromisoformat
    if dataclasses.is_dataclass(origin):
        fields = [(name, _converter(hint)) for name, hint in wire.field_types(kind).items()]
        build: Any = origin
        # A newer server's extra fields are ignored, and those that an older one lacks keep their defaults.
        return lambda data: build(**{name: convert(data[name]) for name, convert in fields if name in data})
    if origin is list:
        item = _converter(arguments[0])
        return lambda items: list(map(item, items))
    if types.NoneType in arguments:
        present = _converter(arguments[0])
        return lambda data: None if data is None else present(data)
    return lambda plain: plain
