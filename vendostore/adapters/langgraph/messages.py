"""Messages as blobs, each serialized once and parsed once.

Nodes may change a message in place, so one is recognized by a snapshot of its fields, never by its identity,
and every reader gets copies of its own.
"""

import marshal
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

from langchain_core.messages import BaseMessage
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer

from vendostore.adapters.langgraph.blobs import Blobs, digest

# The last version that gives equal values equal bytes. Snapshots never leave this process.
_MARSHAL_VERSION = 2
_SCALARS = frozenset({str, int, float, bool, bytes, type(None)})
_CONTAINERS = (dict, list, tuple)
_ENTRY_BYTES = 500

Snapshot = tuple[type, bytes]


class Parsed(NamedTuple):
    """With no `snapshot`, it holds objects that only the serializer can copy."""

    id: object
    snapshot: Snapshot | None
    fields_set: frozenset[str]


def is_message(value: object) -> bool:
    return isinstance(value, BaseMessage) or (type(value) is dict and "role" in value)


def id_of(message: Any) -> object:
    return message.get("id") if isinstance(message, dict) else getattr(message, "id", None)


def dump(serde: SerializerProtocol, value: Any) -> bytes:
    kind, data = serde.dumps_typed(value)
    return b"%b\0%b" % (kind.encode(), data)


def load(serde: SerializerProtocol, dumped: bytes) -> Any:
    kind, _, data = dumped.partition(b"\0")
    return serde.loads_typed((kind.decode(), data))


class Messages:
    def __init__(self, blobs: Blobs, serde: SerializerProtocol) -> None:
        self._blobs, self._serde = blobs, serde
        self._keys: dict[Hashable, str] = {}
        self._parsed: dict[str, Parsed] = {}
        self.size = 0

    def keys_of(self, messages: Iterable[Any]) -> list[str]:
        known = self._keys.get
        return [known(_snapshot(message)) or self._add(message) for message in messages]

    def copies_of(self, keys: Iterable[str]) -> list[Any]:
        known = self._parsed.get
        return [
            _restore(parsed.snapshot, parsed.fields_set)
            if (parsed := known(key)) and parsed.snapshot
            else self._parse(key)
            for key in keys
        ]

    def ids_of(self, keys: Iterable[str]) -> list[object]:
        return [self._parsed[key].id if key in self._parsed else id_of(self._parse(key)) for key in keys]

    def _add(self, message: Any) -> str:
        mark = self._mark(message)
        if key := self._keys.get(mark):
            return key
        dumped = dump(self._serde, message)
        # It is saved in the background, while the next node may be changing it.
        if mark is None or mark != self._mark(message):
            return self._blobs.add(dumped)
        self.size += _ENTRY_BYTES + len(dumped)
        return self._keys.setdefault(mark, self._blobs.add(dumped))

    def _parse(self, key: str) -> Any:
        message = load(self._serde, dumped := self._blobs.data(key))
        if key not in self._parsed:
            fields_set = frozenset(getattr(message, "__pydantic_fields_set__", ()))
            snapshot = _exact_snapshot(message)
            self._parsed[key] = Parsed(id_of(message), snapshot, fields_set)
            self.size += _ENTRY_BYTES + len(dumped)
            if mark := snapshot or self._mark(message):
                self._keys[mark] = key
        return message

    def _mark(self, message: Any) -> Hashable:
        """What equal messages share, if anything. A cipher gives other bytes each time."""
        if snapshot := _exact_snapshot(message):
            return snapshot
        return (
            digest(dump(self._serde.serde, message)) if isinstance(self._serde, EncryptedSerializer) else None
        )


def _state(message: Any) -> Any:
    if type(message) is dict:
        return message
    return message.__dict__, message.__pydantic_extra__, message.__pydantic_private__


def _snapshot(message: Any) -> Snapshot | None:
    try:
        return type(message), marshal.dumps(_state(message), _MARSHAL_VERSION)
    except (ValueError, AttributeError):
        return None


def _exact_snapshot(message: Any) -> Snapshot | None:
    """`marshal` would turn an array into bytes."""
    snapshot = _snapshot(message)
    return snapshot if snapshot and _is_plain(_state(message)) else None


def _is_plain(value: Any) -> bool:
    """Whether a container holds only what `marshal` gives back as it was."""
    for each in (*value, *value.values()) if type(value) is dict else value:
        if (kind := type(each)) not in _SCALARS and (
            kind not in _CONTAINERS or (each and not _is_plain(each))
        ):
            return False
    return True


def _restore(snapshot: Snapshot, fields_set: frozenset[str]) -> Any:
    kind, state = snapshot[0], marshal.loads(snapshot[1])
    if kind is dict:
        return state
    message: Any = object.__new__(kind)
    assign = object.__setattr__
    assign(message, "__dict__", state[0])
    assign(message, "__pydantic_extra__", state[1])
    assign(message, "__pydantic_private__", state[2])
    assign(message, "__pydantic_fields_set__", set(fields_set))
    return message
