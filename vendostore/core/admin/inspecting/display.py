"""Stored values as they appear on a page: escaped, and cut to a size that a browser can show."""

import inspect
import json
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.db import models
from django.utils import timezone
from django.utils.html import format_html

from vendostore.contract import codec

# On a page of many rows, and on a row's own page.
BRIEF = 4_000
FULL = 200_000

_indented = json.JSONEncoder(ensure_ascii=False, indent=2)


class Bytes(models.Func):
    """The size of a text column. PostgreSQL knows it without reading the text."""

    function = "octet_length"
    output_field: "models.IntegerField[int, int]" = models.IntegerField()


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}… [{len(text) - limit:,} more characters]"


def pretty(value: Any, limit: int) -> str:
    """Indented JSON. Each long string is cut by itself, so that an image does not hide what follows it."""
    pieces, length = [], 0
    for piece in _indented.iterencode(value):
        if length > limit:
            pieces.append("\n… [cut here]")
            break
        pieces.append(clip(piece, limit // 4))
        length += len(pieces[-1])
    return codec.to_utf8("".join(pieces)).decode()


def as_json(value: Any, limit: int = FULL) -> str:
    return format_html('<pre class="vs-json">{}</pre>', pretty(value, limit))


def as_text(text: str, limit: int = FULL) -> str:
    return format_html('<div class="vs-text" dir="auto">{}</div>', clip(text, limit))


def badge(label: str, tone: str = "") -> str:
    """`tone` is "good", "bad", "waiting" or none."""
    return format_html('<span class="vs-badge {}">{}</span>', tone, label)


def expiry(moment: datetime | None) -> object:
    """Rows stay until a purge, so one that agents can no longer read says so."""
    if moment is None:
        return "Never"
    return format_html("{} {}", badge("expired") if moment <= timezone.now() else "", shown(moment))


def shown(value: object) -> object:
    """A column's value, for a template to escape."""
    if isinstance(value, datetime):
        local = value.astimezone(timezone.get_current_timezone())
        return format_html('<time title="{}">{}</time>', local.isoformat(), f"{local:%Y-%m-%d %H:%M:%S}")
    if isinstance(value, bool):
        return "Yes" if value else "No"
    return "–" if value is None or value == "" else value


def labels(admin: object, names: Iterable[Any]) -> list[str]:
    """Headings for columns and for the methods of `admin`."""
    plain = {name: "id" if name == "public_id" else name.removesuffix("_at") for name in names}
    return [
        getattr(getattr(admin, name, None), "short_description", label.replace("_", " "))
        for name, label in plain.items()
    ]


def cells(admin: object, names: Iterable[Any], row: models.Model) -> list[object]:
    # An admin has attributes of its own, such as `model`, that a column can be named like.
    methods = {name: getattr(admin, name, None) for name in names}
    return [
        shown(method(row) if inspect.ismethod(method) else getattr(row, name))
        for name, method in methods.items()
    ]
