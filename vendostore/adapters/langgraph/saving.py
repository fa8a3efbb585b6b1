"""Sending checkpoints and writes, with the blobs that the store lacks and the messages that changed."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from langgraph.checkpoint.base import TranscriptConflictError
from langgraph.checkpoint.serde.types import _DeltaSnapshot, _TranscriptRef

from vendostore.adapters.langgraph.conversation import Changes
from vendostore.adapters.langgraph.known_thread import Encoded, KnownThread, Step
from vendostore.adapters.langgraph.values import Form, is_conversation
from vendostore.contract import wire
from vendostore.contract.checkpoints import Blob, Conversation, TaskWrite
from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import AlreadyExists
from vendostore.contract.limits import Limits

Item = TypeVar("Item")


@dataclass(frozen=True, slots=True)
class Saving:
    """`messages_key` is the channel that the thread shows, if any."""

    thread: KnownThread
    limits: Limits
    labels: JsonObject
    ttl_seconds: float | None
    messages_key: str | None

    def save_writes(self, writes: Sequence[TaskWrite]) -> None:
        # No checkpoint follows an error or an interrupt, and one with a `DeltaChannel` waits for the writes.
        may_ride = not self.thread.has_deltas and all(write["index"] >= 0 for write in writes)
        if may_ride and self.thread.riders.ride(writes):
            return
        for batch in self._batches(writes, lambda write: len(write["data"])):
            self._send([key for write in batch for key in write["needs"]], writes=batch)

    def save_checkpoint(self, encoded: Encoded) -> None:
        row = encoded.row
        is_shown = self.messages_key is not None and row["namespace"] == ""
        changes = self._changes(encoded.step, row["parent_id"]) if is_shown else None
        parts = list(self._parts(changes, row["id"], row["parent_id"])) if changes else []
        first = parts[0] if len(parts) == 1 else None
        labels = None if self.thread.is_labelled and row["parent_id"] else self.labels
        try:
            with self.thread.riders.carrying(self.limits.max_batch_items) as writes:
                needs = [*row["needs"], *(key for write in writes for key in write["needs"])]
                is_behind = self._send(
                    needs, encoded.claims, checkpoint=row, writes=writes, conversation=first, labels=labels
                )
        except AlreadyExists as error:
            raise TranscriptConflictError("Another run has appended to this transcript.") from error
        self.thread.is_labelled = True
        self.thread.remember(row["namespace"], row["id"], encoded.step)
        if is_shown and (is_behind or not first) and self.messages_key in encoded.step.versions:
            self._show(row["id"], encoded.step)

    def show_latest(self) -> None:
        """Make the thread's messages those of its latest checkpoint, after others were deleted."""
        if self.messages_key and (latest := self.thread.find("", None)):
            self.thread.decode(latest)
            if step := self.thread.step("", latest["id"]):
                self._show(latest["id"], step)

    def _changes(self, step: Step, parent_id: str | None) -> Changes | None:
        """What the checkpoint changes in its parent's conversation, or None if only the whole can say."""
        name, thread = str(self.messages_key), self.thread
        parent = thread.step("", parent_id) or Step({}, {}, [])
        if step.versions.get(name) == parent.versions.get(name):
            return Changes()
        if name in step.replayed:
            saved = thread.find("", parent_id) if parent_id else None
            writes = [each for each in saved["writes"] if each["channel"] == name] if saved else []
            return Changes().apply(value for _, _, value in thread.decode_writes(writes))
        old, new = self._message_keys(parent), self._message_keys(step)
        return None if old is None or new is None else Changes.between(old, new, thread.values.messages)

    def _message_keys(self, step: Step) -> list[str] | None:
        if (packed := step.values.get(str(self.messages_key))) is None:
            return None if self.messages_key in step.replayed else []
        if packed.form in (Form.MESSAGES, Form.TRANSCRIPT):
            return self.thread.blobs.unfold(packed.keys)
        return [] if packed.form == Form.PLAIN else None

    def _show(self, id: str, step: Step) -> None:
        name, thread = str(self.messages_key), self.thread
        history = thread.history("", id, [name])[name] if name in step.replayed else {"writes": []}
        value = thread.values.unpack(step.values[name]) if name in step.values else history.get("seed")
        if isinstance(value, _TranscriptRef):
            value = [entry.value for entry in thread.transcripts("").read(value).entries]
        elif isinstance(value, _DeltaSnapshot):
            value = value.value
        changes = Changes.to_be(value if is_conversation(value) else [])
        changes.apply(write for _, _, write in history["writes"])
        for part in self._parts(changes, id, None):
            thread.checkpoints.save(thread.id, conversation=part, must_exist=True)

    def _parts(self, changes: Changes, id: str, parent_id: str | None) -> Iterator[Conversation]:
        if len(changes.removed) > self.limits.max_batch_items:
            return
        all_of_it = changes.as_of(id, parent_id, self.limits)
        batches = self._batches(all_of_it["messages"], lambda message: len(wire.dumps(message))) or [[]]
        for number, messages in enumerate(batches):
            yield {**all_of_it, "messages": messages, "whole": changes.whole and not number}

    def _send(self, needs: Sequence[str], claims: Sequence[Blob] = (), **rest: Any) -> bool:
        thread, row = self.thread, rest.get("checkpoint")
        is_first = bool(row and not row["namespace"] and not row["parent_id"])
        save = functools.partial(
            thread.checkpoints.save,
            ttl_seconds=self.ttl_seconds,
            must_exist=thread.has_existed and not is_first,
        )
        blobs = [*thread.blobs.unsent(needs), *claims]
        *earlier, last = self._batches(blobs, lambda blob: len(blob["data"]) + 25 * len(blob["needs"])) or [
            []
        ]
        for batch in earlier:
            save(thread.id, blobs=batch)
        is_behind = save(thread.id, blobs=last, **rest)
        thread.blobs.mark_sent(blobs)
        return is_behind

    def _batches(self, items: Sequence[Item], size_of: Callable[[Item], int]) -> list[list[Item]]:
        """A request holds blobs, a checkpoint and its messages, so a batch gets a third of its bytes."""
        batches: list[list[Item]] = []
        room = 0
        for item in items:
            if (
                (size := size_of(item)) > room
                or not batches
                or len(batches[-1]) >= self.limits.max_batch_items
            ):
                batches.append([])
                room = self.limits.max_body_bytes // 3
            batches[-1].append(item)
            room -= size
        return batches
