"""Request serializers. They describe a request and check its keys; the store checks the values."""

import functools
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from django.http import QueryDict
from rest_framework import serializers

from vendostore.contract import codec
from vendostore.contract.errors import invalid
from vendostore.contract.fields import MAX_ID_LENGTH, MAX_INTEGER, check_keys
from vendostore.core.conf import conf

_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_NUMBER = re.compile(r"-?[0-9]{1,30}(\.[0-9]{1,30})?([eE][+-]?[0-9]{1,3})?")


class _Shape(NamedTuple):
    fields: dict[str, Any]
    required: list[str]
    batches: dict[str, type["Envelope"]]


class Envelope(serializers.Serializer[Any]):
    # DRF's own parsing would trim, coerce and drop values, so it is never run.

    @classmethod
    def read_body(cls, body: object, path: str = "") -> dict[str, Any]:
        fields, required, batches = cls._shape()
        given = check_keys(body, path, fields, required)
        for name, item_type in batches.items():
            if isinstance(items := given.get(name), list):
                conf().enforce("max_batch_items", len(items), name, "Send smaller batches.")
                for number, item in enumerate(items):
                    item_type.read_body(item, f"{name}[{number}]")
        return given

    @classmethod
    def read_query(cls, query: QueryDict) -> dict[str, Any]:
        fields, required, _ = cls._shape()
        given = check_keys(dict(query.lists()), "", fields, required)
        return {name: _from_query(name, texts, fields[name]) for name, texts in given.items()}

    @classmethod
    @functools.cache
    def _shape(cls) -> _Shape:
        fields = dict(cls().fields)
        return _Shape(
            fields,
            [name for name, field in fields.items() if field.required],
            {
                name: type(field.child)
                for name, field in fields.items()
                if isinstance(field, serializers.ListSerializer) and isinstance(field.child, Envelope)
            },
        )


def _from_query(name: str, texts: list[str], field: object) -> Any:
    """Text that does not fit its type passes through, so the store's refusal is the only one."""
    if len(texts) > 1:
        raise invalid(name, "must be given once")
    text = texts[0]
    if isinstance(field, serializers.BooleanField):
        return _BOOLEANS.get(text.lower(), text)
    if isinstance(field, serializers.IntegerField | serializers.FloatField) and _NUMBER.fullmatch(text):
        return int(text) if text.lstrip("-").isdigit() else float(text)
    if isinstance(field, serializers.JSONField | serializers.DictField):
        return codec.parse(text, name, conf())
    return text


def optional(field_type: Callable[..., Any], **options: Any) -> Any:
    """A field that may be left out or null."""
    return field_type(required=False, allow_null=True, **options)


def id_field(**options: Any) -> serializers.CharField:
    return serializers.CharField(min_length=1, max_length=MAX_ID_LENGTH, **options)


def revision_field(**options: Any) -> serializers.IntegerField:
    return serializers.IntegerField(min_value=1, max_value=MAX_INTEGER, **options)


class PageQuery(Envelope):
    limit = serializers.IntegerField(required=False, min_value=1, help_text="1,000 unless given.")
    cursor = serializers.CharField(required=False, help_text="The previous page's next_cursor.")


class FilterQuery(PageQuery):
    filter = serializers.JSONField(required=False, help_text="A metadata filter, as JSON.")
