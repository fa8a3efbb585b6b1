"""A graph's messages as those of an ordinary thread. They are a view: no checkpoint is read from them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import RemoveMessage
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Overwrite
from pydantic_core import to_jsonable_python

from vendostore.adapters.langgraph.blobs import digest, shared_length
from vendostore.adapters.langgraph.messages import Messages, id_of, is_message
from vendostore.contract import codec
from vendostore.contract.checkpoints import Conversation
from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import Invalid
from vendostore.contract.fields import check_id
from vendostore.contract.limits import Limits


@dataclass
class Changes:
    """Messages by their id in the thread. If they are the `whole` conversation, the others go."""

    messages: dict[str, Any] = field(default_factory=dict)
    removed: list[str] = field(default_factory=list)
    whole: bool = False

    @classmethod
    def to_be(cls, messages: Sequence[Any]) -> "Changes":
        return cls({_row_id(id_of(message), at): message for at, message in enumerate(messages)}, whole=True)

    @classmethod
    def between(cls, old: list[str], new: list[str], known: Messages) -> "Changes":
        """From one list of messages' keys to another."""
        start = shared_length(old, new)
        before, after = (
            {
                _row_id(id, at): key
                for at, (id, key) in enumerate(zip(known.ids_of(keys), keys, strict=True), start)
            }
            for keys in (old[start:], new[start:])
        )
        kept = [id for id in before if id in after]
        if list(after)[: len(kept)] != kept:
            return cls.to_be(known.copies_of(new))
        changed = {id: known.copies_of([key])[0] for id, key in after.items() if before.get(id) != key}
        return cls(changed, [id for id in before if id not in after])

    def apply(self, writes: Iterable[Any]) -> "Changes":
        """A `DeltaChannel` stores only writes, and its reducer is taken to work as `add_messages` does."""
        for write in writes:
            if isinstance(write, Overwrite):
                write, self.messages, self.whole = write.value, {}, True
            for message in filter(is_message, write if isinstance(write, list) else [write]):
                id = _row_id(id_of(message), digest(repr(message).encode()))
                if not isinstance(message, RemoveMessage):
                    self.messages[id] = message
                elif id == REMOVE_ALL_MESSAGES:
                    self.messages, self.whole = {}, True
                else:
                    self.messages.pop(id, None)
                    self.removed.append(id)
        return self

    def as_of(self, checkpoint_id: str, parent_id: str | None, limits: Limits) -> Conversation:
        return {
            "at": checkpoint_id,
            "after": parent_id,
            "whole": self.whole,
            "messages": [_as_json(id, message, limits) for id, message in self.messages.items()],
            "removed": [] if self.whole else self.removed,
        }


def _row_id(id: object, place: object) -> str:
    try:
        return check_id(id, "id")
    except Invalid:
        return f"message-{place if id is None else digest(repr(id).encode())}"


def _as_json(id: str, message: Any, limits: Limits) -> JsonObject:
    """The fields that are set, as `convert_to_messages` reads them. No message fails a run here."""
    if not is_message(message):
        return {"id": id, "content": ascii(message)}
    # An artifact is for the program, and whoever may read the thread is not meant to see it.
    view = {
        name: value for name, value in dict(message).items() if name != "artifact" and _is_set(name, value)
    }
    view["id"] = id
    try:
        codec.encode(view, "message", limits)
    except Invalid:
        view = {str(name): _readable(value, limits) for name, value in view.items()}
    return view


def _is_set(name: str, value: Any) -> bool:
    return name == "content" or not (value is None or (type(value) in (list, dict) and not value))


def _readable(value: Any, limits: Limits) -> Any:
    try:
        plain = to_jsonable_python(value, bytes_mode="base64", inf_nan_mode="null", fallback=repr)
        codec.encode([plain], "message", limits)
    except (ValueError, Invalid):
        return value if isinstance(value, str) else "(This cannot be shown as JSON.)"
    return plain
