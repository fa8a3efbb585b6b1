"""A route line: one method of a store, served over REST. The rest follows from that method's signature."""

import functools
import inspect
import re
import types
import typing
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from vendostore.contract import codec
from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import invalid
from vendostore.contract.fields import check_keys, check_number
from vendostore.core.auth.principals import Principal
from vendostore.core.conf import conf

# The server fills these in: `options` meters embedding, and `request_key` makes a write take effect once.
_NOT_KEYS = ("options", "request_key")
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_NUMBER = re.compile(r"-?[0-9]{1,30}(\.[0-9]{1,30})?([eE][+-]?[0-9]{1,3})?")
_MAX_PARAMETERS = 100


class Key(NamedTuple):
    """A field of a query or a body. Its default is `inspect.Parameter.empty` if it is required."""

    argument: str
    kind: Any
    default: Any


@dataclass(frozen=True, eq=False)
class Route:
    """`call` takes a store, and then the path's ids and the keys of the query (GET, DELETE) or the body.

    A list that it returns is sent as `items`, and None from a GET as a 404.
    """

    store: Callable[[Principal], Any]
    # The store's attribute in Python, such as "threads".
    group: str
    method: str
    path: str
    call: Callable[..., Any]
    # A harmless request for `/docs/`, with any ids of its own.
    example: JsonObject = field(default_factory=dict)
    _: KW_ONLY
    # The Python method that it serves, where `call` is a stand-in for that.
    like: Callable[..., Any] | None = None
    status: int = 200
    # Whether a write can be sent again with no further effect. A GET always can.
    # Text such as "with id" names the key that makes it so.
    repeatable: bool | str = False
    # The key under which the result is sent, None included.
    under: str | None = None
    # What a 404 says that there is none of, where the result's type would mislead.
    noun: str | None = None
    # From an argument to the key, or the header, that carries it.
    renamed: Mapping[str, str] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    # The keys of a write that stand in its query, because they are part of its target's address.
    in_query: tuple[str, ...] = ()
    # The store's method, with an async twin, that holds the reply for up to `wait` seconds.
    waits: str | None = None

    @functools.cached_property
    def name(self) -> str:
        return f"{self.group}.{(self.like or self.call).__name__}".lstrip(".")

    @functools.cached_property
    def url(self) -> str:
        """As OpenAPI and the metrics show it."""
        return f"/v1/{self.path}".replace("<", "{").replace(">", "}")

    @functools.cached_property
    def ids(self) -> list[str]:
        return [part[1:-1] for part in self.path.split("/") if part.startswith("<")]

    @functools.cached_property
    def hints(self) -> dict[str, Any]:
        return typing.get_type_hints(self.call)

    @functools.cached_property
    def keys(self) -> dict[str, Key]:
        _, *parameters = inspect.signature(self.call).parameters.values()
        keys = {
            self.renamed.get(each.name, each.name): Key(each.name, self.hints[each.name], each.default)
            for each in parameters
            if each.name not in (*self.ids, *self.headers, *_NOT_KEYS)
        }
        return {**keys, "wait": Key("wait", float, 0)} if self.waits else keys

    @property
    def has_body(self) -> bool:
        return self.method not in ("GET", "DELETE")

    def read(self, query: str, body: bytes) -> dict[str, Any]:
        """The call's arguments. Only their keys are checked here: the values are the store's business."""
        codec.check_value_count(body, conf())
        in_body = codec.parse(body, "body", conf()) if body else {}
        given, elsewhere = (in_body, parse_query(query)) if self.has_body else (parse_query(query), in_body)
        check_keys(elsewhere, "", self.in_query, ())
        given = check_keys(given, "", self.keys, self.required) | elsewhere
        if not self.has_body:
            given = {name: _from_query(name, text, self.keys[name].kind) for name, text in given.items()}
        if "wait" in given:
            conf().enforce("max_wait_seconds", check_number(given["wait"], "wait", 0), "wait")
        return {self.keys[name].argument: value for name, value in given.items()}

    @functools.cached_property
    def required(self) -> list[str]:
        return [name for name, key in self.keys.items() if key.default is inspect.Parameter.empty]


def alternatives(kind: Any) -> tuple[Any, ...]:
    return typing.get_args(kind) if typing.get_origin(kind) in (typing.Union, types.UnionType) else (kind,)


def parse_query(query: str) -> dict[str, str]:
    if query.count("&") >= _MAX_PARAMETERS:
        raise invalid("query", "has too many parameters")
    given: dict[str, str] = {}
    for name, text in parse_qsl(query, keep_blank_values=True) if query else ():
        if name in given:
            raise invalid(name, "must be given once")
        given[name] = text
    return given


def _from_query(name: str, text: str, kind: Any) -> Any:
    """Text that does not fit its type passes through, so the store's refusal is the only one."""
    first = alternatives(kind)[0]
    if first is bool:
        return _BOOLEANS.get(text.lower(), text)
    if first in (int, float) and _NUMBER.fullmatch(text):
        return int(text) if text.lstrip("-").isdigit() else float(text)
    return codec.parse(text, name, conf()) if typing.get_origin(first) in (dict, Mapping) else text
