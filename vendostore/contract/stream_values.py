"""What goes into a stream and what comes out, and the checks that the store and the client share."""

import codecs
import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

from vendostore.contract import codec
from vendostore.contract.errors import invalid
from vendostore.contract.fields import MAX_ID_LENGTH, MAX_TTL_SECONDS, check_int, check_name
from vendostore.contract.limits import Limits

JSON, TEXT, BINARY = "application/json", "text/plain", "application/octet-stream"
# The two offsets that no stream gives out.
START, NOW = "-1", "now"
# The protocol keeps names under this one for subscriptions.
RESERVED = "__ds"

_TOKEN = r"[\w!#$%&'*+.^`|~-]+"
_CONTENT_TYPE = re.compile(rf"({_TOKEN}/{_TOKEN}) *(;[ -~]*)?", re.ASCII)
_LABEL = re.compile(r"[!-~]([ -~]*[!-~])?")
_YEARS = range(1970, 3000)
# The store enforces its own limits. These only stop a cycle.
_LENIENT = Limits(max_json_depth=400, max_payload_bytes=2**62)


@dataclass(frozen=True, kw_only=True, slots=True)
class Stream:
    name: str
    content_type: str
    # Of its end.
    offset: str
    closed: bool
    # At most one of these is set: the one that it was created with.
    ttl_seconds: int | None
    expires_at: datetime | None


@dataclass(frozen=True, kw_only=True, slots=True)
class Chunk:
    """What one read gave: any number of appends. It is false if it holds none."""

    # Of a JSON stream, one array.
    data: bytes
    content_type: str
    # Where the next read starts.
    offset: str
    # Whether it reaches the stream's end, and whether that end is final.
    up_to_date: bool
    closed: bool

    def __bool__(self) -> bool:
        return bool(self.data) and not (self.data == b"[]" and is_json(self.content_type))

    @property
    def items(self) -> list[Any]:
        """A JSON stream's values."""
        if not is_json(self.content_type):
            raise TypeError(f"A {self.content_type} stream has no items. Use .text or .data.")
        items: list[Any] = codec.decode(self.data)
        return items

    @property
    def text(self) -> str:
        return self.data.decode()


class WholeText:
    """Keeps one reader's text from being cut inside a character, which an append of bytes can do.

    An unfinished end waits for the next chunk, and the offset steps back to where that end starts.
    """

    def __init__(self, *, joins_line_ends: bool = False) -> None:
        self._joins_line_ends, self._held = joins_line_ends, b""

    def of(self, chunk: Chunk) -> Chunk:
        if not is_text(chunk.content_type):
            return chunk
        data = self._held + chunk.data
        held = len(data[-3:]) - codecs.utf_8_decode(data[-3:], "ignore", chunk.closed)[1]
        if self._joins_line_ends and data.endswith(b"\r") and not chunk.closed:
            held = 1
        data, self._held = data[: len(data) - held], data[len(data) - held :]
        if not held:
            return replace(chunk, data=data)
        generation, position = map(int, chunk.offset.split("_"))
        return replace(chunk, data=data, offset=offset_of(generation, position - held))


class Producer(NamedTuple):
    """Makes an append take effect once. `seq` counts from 0 in each epoch, and a later epoch fences off the
    earlier ones."""

    id: str
    epoch: int
    seq: int


class Append(NamedTuple):
    data: bytes = b""
    content_type: str | None = None
    close: bool = False
    producer: Producer | None = None
    # Refused unless it sorts after the last one that the stream was given.
    seq: str | None = None


class Appended(NamedTuple):
    offset: str
    closed: bool
    # False for a producer's repeat, and for closing alone.
    added_data: bool
    # The highest that the producer has reached.
    producer_seq: int | None


def is_json(content_type: str) -> bool:
    return media_type(content_type) == JSON


def is_text(content_type: str) -> bool:
    return content_type.startswith("text/")


def offset_of(generation: int, position: int) -> str:
    return f"{generation:016d}_{position:016d}"


def media_type(content_type: str) -> str:
    return content_type.partition(";")[0]


def encode(data: object, field: str = "data") -> tuple[bytes, str]:
    """An append's body, and the content type that such a value usually has."""
    if isinstance(data, list):
        return encode_json(data, field), JSON
    if isinstance(data, bytes):
        return data, BINARY
    if not isinstance(data, str):
        raise invalid(field, "must be a list of JSON items, a string or bytes")
    try:
        return data.encode(), TEXT
    except UnicodeError:
        raise invalid(field, "holds a lone surrogate, which only a JSON stream can carry") from None


def encode_json(value: object, field: str) -> bytes:
    return codec.encode(value, field, _LENIENT).encode()


def check_stream_name(value: object) -> str:
    parts = (name := check_name(value, "name")).split("/")
    if "" in parts or "." in parts or ".." in parts:
        raise invalid("name", 'must not have an empty part, "." or ".." between its slashes')
    if parts[0] == RESERVED:
        raise invalid("name", f"must not start with {RESERVED}, which the protocol reserves")
    return name


def check_content_type(value: object) -> str:
    """With its media type in lower case."""
    if isinstance(value, str) and len(value) <= MAX_ID_LENGTH and (found := _CONTENT_TYPE.fullmatch(value)):
        return found[1].lower() + (found[2] or "").rstrip()
    raise invalid("content_type", f"must be a media type, such as {JSON}")


def check_label(value: object, field: str) -> str:
    """Text that a header carries as it stands."""
    if not (isinstance(value, str) and len(value) <= MAX_ID_LENGTH and _LABEL.fullmatch(value)):
        raise invalid(field, f"must be 1 to {MAX_ID_LENGTH} printable ASCII characters")
    return value


def check_append(append: Append) -> Append:
    data, content_type, close, producer, seq = append
    if not (data or close):
        raise invalid("data", "must not be empty, unless the append closes the stream")
    if producer is not None:
        if not isinstance(producer, Producer):
            raise invalid("producer", "must be a Producer")
        check_label(producer.id, "producer.id")
        check_int(producer.epoch, "producer.epoch")
        check_int(producer.seq, "producer.seq")
    if seq is not None:
        check_label(seq, "seq")
    return Append(data, check_content_type(content_type) if data else None, close, producer, seq)


def check_lifetime(ttl_seconds: object, expires_at: object) -> None:
    if ttl_seconds is not None:
        check_int(ttl_seconds, "ttl_seconds", 0, MAX_TTL_SECONDS)
        if expires_at is not None:
            raise invalid("expires_at", "must not be given with ttl_seconds")
    elif expires_at is not None and not (
        isinstance(expires_at, datetime)
        and expires_at.utcoffset() is not None
        and expires_at.year in _YEARS
        and expires_at.astimezone(UTC).year in _YEARS
    ):
        raise invalid("expires_at", "must be a time with its zone, from 1970 to 2999")
