"""A channel's value in its stored form, with its messages and anything large taken out into blobs."""

from enum import IntEnum
from typing import Any, NamedTuple, TypeGuard

from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.types import _DeltaSnapshot, _TranscriptRef
from langgraph.types import Send

from vendostore.adapters.langgraph.blobs import Blobs
from vendostore.adapters.langgraph.messages import Messages, dump, is_message, load

_INLINE_BYTES = 200
# As deep as the messages of a state that a list of `Send`s carries.
_SEARCH_DEPTH = 4


class Form(IntEnum):
    # `head` is the serialized value or, if that is large, None, and its blob is the last of `keys`.
    PLAIN = 0
    # The same, of an outline of the value, whose messages are the other `keys`.
    OUTLINE = 1
    # `keys` stand for a list of messages.
    MESSAGES = 2
    # The same, and `head` is the transcript's id and length.
    TRANSCRIPT = 3


class Packed(NamedTuple):
    form: int
    head: Any
    keys: list[str]


class Values:
    def __init__(self, blobs: Blobs, serde: SerializerProtocol) -> None:
        self._blobs, self._serde = blobs, serde
        self.messages = Messages(blobs, serde)

    def pack(self, value: Any) -> Packed:
        if is_conversation(value):
            return Packed(Form.MESSAGES, None, self._fold(value))
        keys: list[str] = []
        outline = self._outline(value, keys, _SEARCH_DEPTH)
        form, dumped = (Form.OUTLINE if keys else Form.PLAIN), dump(self._serde, outline if keys else value)
        if len(dumped) <= _INLINE_BYTES:
            return Packed(form, dumped, keys)
        return Packed(form, None, [*keys, self._blobs.add(dumped)])

    def unpack(self, packed: Packed) -> Any:
        """Its blobs must have been fetched."""
        form, head, keys = packed
        if form == Form.TRANSCRIPT:
            return _TranscriptRef(*head)
        if form == Form.MESSAGES:
            return self.unfold(keys)
        value = load(self._serde, head or self._blobs.data(keys[-1]))
        return value if form == Form.PLAIN else self._fill(value, keys)

    def unfold(self, keys: list[str]) -> list[Any]:
        return self.messages.copies_of(self._blobs.unfold(keys))

    def _fold(self, messages: list[Any]) -> list[str]:
        return self._blobs.fold(self.messages.keys_of(messages))

    def _outline(self, value: Any, keys: list[str], depth: int) -> list[Any]:
        """Adds the keys of the messages that it finds. A part that has none stays as it is."""
        start, kind = len(keys), type(value)
        outline: list[Any] = []
        if is_conversation(value):
            keys += self._fold(value)
            outline = ["messages", start, len(keys)]
        elif is_message(value):
            keys += self.messages.keys_of([value])
            outline = ["message", start]
        elif depth and kind is dict and all(type(name) is str for name in value):
            outline = ["dict", [[name, self._outline(each, keys, depth - 1)] for name, each in value.items()]]
        elif depth and kind is list and value and type(value[0]) is Send:
            outline = ["list", [self._outline(each, keys, depth - 1) for each in value]]
        elif depth and kind is Send and value.timeout is None:
            outline = ["send", value.node, self._outline(value.arg, keys, depth - 1)]
        elif depth and kind is _DeltaSnapshot:
            outline = ["snapshot", self._outline(value.value, keys, depth - 1)]
        return outline if len(keys) > start else ["value", value]

    def _fill(self, outline: list[Any], keys: list[str]) -> Any:
        match outline:
            case ["messages", start, end]:
                return self.unfold(keys[start:end])
            case ["message", at]:
                return self.messages.copies_of([keys[at]])[0]
            case ["dict", items]:
                return {name: self._fill(each, keys) for name, each in items}
            case ["list", items]:
                return [self._fill(each, keys) for each in items]
            case ["send", node, argument]:
                return Send(node, self._fill(argument, keys))
            case ["snapshot", value]:
                return _DeltaSnapshot(self._fill(value, keys))
        return outline[1]


def is_conversation(value: Any) -> TypeGuard[list[Any]]:
    return type(value) is list and bool(value) and is_message(value[0])
