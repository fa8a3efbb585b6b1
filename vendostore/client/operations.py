"""A method of the contract, as a request. Its arguments and its result follow from its signature."""

import functools
import inspect
import string
import types
import typing
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

from vendostore.client.decoding import load
from vendostore.client.requests import path, with_query
from vendostore.client.transport import Transport, new_request
from vendostore.contract.errors import NotFound
from vendostore.contract.knowledge import Usage

Method = TypeVar("Method", bound=Callable[..., Any])
Arguments = dict[str, Any]


class Remote:
    def __init__(self, http: Transport) -> None:
        self._http = http


def remote(
    method: Method,
    verb: str,
    template: str,
    *,
    repeatable: bool | Callable[[Arguments], bool] = False,
    once: bool = False,
    under: str | None = None,
    each: str | None = None,
    in_query: tuple[str, ...] = (),
    prepare: Callable[[Arguments, dict[str, str]], object] | None = None,
) -> Method:
    """Implement `method` with one route. A GET is always `repeatable`, and gives None for a 404.

    A write that is sent `once` carries a request id. `under` is the reply's key that holds the result,
    and `each` the key to take of each item. `prepare` may change the arguments and the headers.
    A write's arguments go in its body, but for those `in_query`.
    """
    signature, kind = inspect.signature(method), typing.get_type_hints(method)["return"]
    ids = [name for _, name, _, _ in string.Formatter().parse(template) if name]
    is_list, is_optional = typing.get_origin(kind) is list, types.NoneType in typing.get_args(kind)

    @functools.wraps(method, updated=())
    def call(self: Remote, /, *args: Any, **kwargs: Any) -> Any:
        given = _set_arguments(signature, signature.bind(self, *args, **kwargs).arguments)
        options, headers = given.pop("options", None), new_request() if once else {}
        if prepare:
            prepare(given, headers)
        target = path(template, **{name: given.pop(name) for name in ids})
        if verb == "GET":
            reply = _read(self._http, target, given, is_list, is_optional and not under)
        elif verb == "DELETE":
            reply = self._http.send(verb, with_query(target, given))
        else:
            target = with_query(target, {name: given.pop(name) for name in in_query if name in given})
            safe = repeatable(given) if callable(repeatable) else repeatable
            reply = self._http.send(verb, target, given, repeatable=safe, headers=headers)
        if options and options.request_logger and reply["usage"]:
            options.request_logger(load(Usage, reply["usage"]))
        if each:
            return [item[each] for item in reply["items"]]
        return load(kind, reply[under or "items"] if under or is_list else reply)

    return cast(Method, call)


def _set_arguments(signature: inspect.Signature, arguments: Mapping[str, Any]) -> Arguments:
    """Those that are not at their default. An older server refuses one that it does not know."""
    return {
        name: value
        for name, value in list(arguments.items())[1:]
        if type(value) is not type(default := signature.parameters[name].default) or value != default
    }


def _read(http: Transport, target: str, query: Arguments, every_page: bool, may_be_absent: bool) -> Any:
    try:
        reply = page = http.send("GET", with_query(target, query), repeatable=True)
    except NotFound as error:
        # A mistyped URL must not read as an empty store.
        if may_be_absent and "route" not in error.details:
            return None
        raise
    while every_page and page["next_cursor"] is not None:
        page = http.send("GET", with_query(target, {**query, "cursor": page["next_cursor"]}), repeatable=True)
        reply["items"] += page["items"]
    return reply
