"""From replies to the contract's values and errors."""

import dataclasses
import functools
import types
import typing
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any, TypeVar

import httpx

from vendostore.contract import codec
from vendostore.contract.errors import TooLarge, Unavailable, VendostoreError
from vendostore.contract.values import Page

Value = TypeVar("Value")


def read_reply(reply: httpx.Response) -> Any:
    """The decoded body of a success, or the error that the store raised."""
    if reply.status_code == 204:
        return None
    try:
        body = codec.decode(reply.content)
        if reply.is_success:
            return body
        error = body["error"]
        raise _ERRORS.get(error["code"], VendostoreError)(error["message"], **error["details"])
    except (ValueError, KeyError, TypeError):
        # A proxy, or some other server.
        kind = {413: TooLarge, 429: Unavailable, 502: Unavailable, 503: Unavailable, 504: Unavailable}
        message = f"{reply.url.netloc.decode()} answered {reply.status_code}, but not as vendostore does."
        raise kind.get(reply.status_code, VendostoreError)(message) from None


def load(value_type: type[Value], data: Any) -> Value:
    """Build a value type from its wire form. A newer server's extra fields are ignored.

    Those that an older server lacks keep their defaults.
    """
    converters = _converters(value_type)  # type: ignore[arg-type]
    return value_type(**{name: convert(data[name]) for name, convert in converters if name in data})


def load_optional(value_type: type[Value], data: Any) -> Value | None:
    return None if data is None else load(value_type, data)


def load_all(value_type: type[Value], items: Iterable[Any]) -> list[Value]:
    return [load(value_type, item) for item in items]


def load_page(value_type: type[Value], page: Any) -> Page[Value]:
    return Page(items=load_all(value_type, page["items"]), next_cursor=page["next_cursor"])


@functools.cache
def _converters(value_type: type) -> list[tuple[str, Callable[[Any], Any]]]:
    hints = typing.get_type_hints(value_type)
    return [(field.name, _converter(hints[field.name])) for field in dataclasses.fields(value_type)]


def _converter(kind: Any) -> Callable[[Any], Any]:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if kind is datetime:
        return datetime.fromisoformat
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return functools.partial(load, kind)
    if origin is list and dataclasses.is_dataclass(arguments[0]):
        return functools.partial(load_all, typing.cast(type, arguments[0]))
    if origin is types.UnionType and datetime in arguments:
        return lambda text: text and datetime.fromisoformat(text)
    return lambda plain: plain


def _family(base: type[VendostoreError]) -> Iterator[type[VendostoreError]]:
    for kind in base.__subclasses__():
        if "code" in vars(kind):
            yield kind
        yield from _family(kind)


_ERRORS = {kind.code: kind for kind in _family(VendostoreError)}
