"""A stream's bytes as they are stored, and its offsets."""

import json
import re
from typing import NamedTuple, NoReturn

from vendostore.contract import codec
from vendostore.contract.errors import NotFound, invalid
from vendostore.contract.stream_values import NOW, START, is_json
from vendostore.core.conf import conf

_OFFSET = re.compile(r"([0-9]{16})_([0-9]{16})")
_JSON_SPACE = b" \t\r\n"


class Place(NamedTuple):
    """What an offset says. With no generation it suits any stream, and no position means the end."""

    generation: int | None
    position: int | None


def read_offset(offset: object) -> Place:
    if offset in (START, NOW):
        return Place(None, 0 if offset == START else None)
    if not (isinstance(offset, str) and (found := _OFFSET.fullmatch(offset))):
        raise invalid("offset", f'must be "{START}", "{NOW}" or an offset that the stream gave')
    return Place(int(found[1]), int(found[2]))


def no_such_stream() -> NotFound:
    return NotFound("There is no such stream.")


def to_stored(data: bytes, content_type: str) -> bytes:
    """JSON is checked, but kept as it was written. An array's items are taken out of it."""
    conf().enforce("max_append_bytes", len(data), "data", "Send smaller appends.")
    return _stored(data, content_type)


def _stored(data: bytes, content_type: str) -> bytes:
    if not (data and is_json(content_type)):
        return data
    _check_json(data)
    data = data.strip(_JSON_SPACE)
    items = data[1:-1].strip(_JSON_SPACE) if data.startswith(b"[") else data
    return items + b"," if items else b""


def from_stored(data: bytes, content_type: str) -> bytes:
    return b"[%b]" % data[:-1] if is_json(content_type) else data


def check_stored(data: bytes, content_type: str) -> None:
    """That `data` is what some append would have stored."""
    if not data or data != _stored(from_stored(data, content_type), content_type):
        raise invalid("data", "is not a chunk of such a stream")


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"it holds {name}")


_decoder = json.JSONDecoder(parse_constant=_refuse_constant)


def _check_json(data: bytes) -> None:
    limits = conf()
    codec.check_value_count(data, limits)
    try:
        # Strictly UTF-8, since readers get these very bytes.
        value = codec.parse(data.decode(), "data", limits, cls=lambda: _decoder)
    except UnicodeError:
        raise invalid("data", "is not valid JSON: it must be UTF-8") from None
    if data.count(b"[") + data.count(b"{") >= limits.max_json_depth:
        for item in value if isinstance(value, list) else [value]:
            codec.check_json(item, "data", limits)
