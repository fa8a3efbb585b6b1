"""Checks what an agent asks, and encodes the part of a question that never changes."""

import re
from datetime import UTC, datetime
from typing import NamedTuple, get_args
from urllib.parse import urlsplit

from elicitation.schemas import plain_schema
from vendostore.contract import codec
from vendostore.contract.errors import invalid
from vendostore.contract.fields import (
    check_bool,
    check_choice,
    check_id,
    check_subject,
    check_text,
    check_ttl,
)
from vendostore.contract.questions import Mode
from vendostore.core.conf import conf

DEFAULT_TTL_SECONDS = 300

# Browsers drop or reinterpret these, and would then open another host than the one shown.
_AMBIGUOUS_IN_URL = re.compile(r"[\s\\\x00-\x1f\x7f-\x9f\ud800-\udfff]")


class Lifetime(NamedTuple):
    ttl_seconds: float | None
    expires_at: datetime | None


class Placement(NamedTuple):
    """Whom a question is put to, and what it belongs with."""

    approver: str | None
    thread_id: str | None
    exclusive: bool


def check_placement(approver: object, thread_id: object, exclusive: object) -> Placement:
    return Placement(
        None if approver is None else check_subject(approver, "approver"),
        None if thread_id is None else check_id(thread_id, "thread_id"),
        check_bool(exclusive, "exclusive"),
    )


def encode_prompt(
    message: object,
    mode: object,
    schema: object,
    url: object,
    tool_name: str | None,
    context: object = None,
    input_schema: object = None,
) -> str:
    if not check_text(message, "message").strip():
        raise invalid("message", "must not be blank")
    if check_choice(mode, "mode", get_args(Mode)) == "url":
        _check_url(url)
        if schema is not None:
            raise invalid("requested_schema", 'must be left out when mode is "url"')
    elif url is not None:
        raise invalid("url", 'needs mode "url"')
    limits = conf()
    parts = {
        "message": codec.encode(message, "message", limits, "max_question_bytes"),
        "mode": codec.encode(mode, "mode", limits),
        "requested_schema": codec.encode(schema, "requested_schema", limits, "max_schema_bytes"),
        "url": codec.encode(url, "url", limits, "max_question_bytes"),
        "tool_name": codec.encode(tool_name, "tool_name", limits),
    }
    if schema is not None:
        plain_schema(schema)
    # Left out unless given, so that a question which 0.1.0 stored still equals its repetition.
    if context is not None:
        parts["context"] = codec.encode(
            check_text(context, "context"), "context", limits, "max_question_bytes"
        )
    if input_schema is not None:
        parts["input_schema"] = codec.encode(input_schema, "input_schema", limits, "max_schema_bytes")
        plain_schema(input_schema, "input_schema")
    return join_object(parts)


def join_object(encoded: dict[str, str]) -> str:
    """A JSON object from values that are JSON text already, each checked under its own name and limit."""
    return "{" + ",".join(f'"{name}":{text}' for name, text in encoded.items()) + "}"


def check_lifetime(ttl_seconds: object, expires_at: object) -> Lifetime:
    """The database judges `expires_at`, by its own clock."""
    if expires_at is None:
        if ttl_seconds is None:
            return Lifetime(min(DEFAULT_TTL_SECONDS, conf().max_question_seconds), None)
        seconds = check_ttl(ttl_seconds)
        conf().enforce("max_question_seconds", seconds, "ttl_seconds")
        return Lifetime(seconds, None)
    if ttl_seconds is not None:
        raise invalid("expires_at", "cannot be given together with ttl_seconds")
    try:
        moment = datetime.fromisoformat(expires_at.upper()) if isinstance(expires_at, str) else expires_at
        if isinstance(moment, datetime) and moment.utcoffset() is not None:
            return Lifetime(None, moment.astimezone(UTC))
    except (ValueError, OverflowError):
        pass
    raise invalid("expires_at", "must be a time with its zone, such as 2030-01-31T12:00:00Z")


def _check_url(url: object) -> None:
    try:
        parts = urlsplit(url) if isinstance(url, str) and not _AMBIGUOUS_IN_URL.search(url) else None
        sound = parts and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        parts, sound = None, False
    if not parts or not sound:
        raise invalid("url", "must be an http or https URL with a host, and no spaces or backslashes")
    if parts.username is not None:
        raise invalid("url", 'must not hold a user name or password before "@"')
