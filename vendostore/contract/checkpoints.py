"""Checkpoints: the saved steps of a graph, which share whatever did not change between them.

The store reads none of their `data`, which is base64. Each names the blobs that it `needs`, and a blob stays
for as long as something needs it.
"""

import builtins
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TypedDict

from vendostore.contract.codec import JsonObject
from vendostore.contract.twins import twin
from vendostore.contract.values import Page


class Blob(TypedDict):
    """Bytes that a thread holds once. A key is 1 to 64 letters, digits, `-` or `_`."""

    key: str
    data: str
    needs: list[str]


class Checkpoint(TypedDict):
    """Ids sort by age. `channels` names those that have a value here.

    One that `builds_on_parent` cannot be read without its parent's writes, so those outlive a deletion.
    """

    namespace: str
    id: str
    parent_id: str | None
    run_id: str | None
    channels: list[str]
    builds_on_parent: bool
    data: str
    needs: list[str]


class TaskWrite(TypedDict):
    """What a task wrote after a checkpoint. The first at an `index` stays, or the last if it is negative."""

    namespace: str
    checkpoint_id: str
    task_id: str
    task_path: str
    index: int
    channel: str
    data: str
    needs: list[str]


class SavedWrite(TypedDict):
    task_id: str
    channel: str
    data: str


class SavedCheckpoint(TypedDict):
    """`writes` are in the order of their task's path, its id and their index."""

    namespace: str
    id: str
    parent_id: str | None
    data: str
    writes: list[SavedWrite]


class Ancestor(TypedDict):
    """`data` is given only where it holds a value of one of the channels that were asked for."""

    id: str
    data: str | None
    writes: list[SavedWrite]


class Conversation(TypedDict):
    """The thread's messages as of the checkpoint `at`: the `whole` of them, or the changes since `after`."""

    at: str
    after: str | None
    whole: bool
    messages: list[JsonObject]
    removed: list[str]


class Checkpoints(ABC):
    """What the LangGraph adapter keeps its checkpoints in. They go when their thread does.

    Workers turn this data into objects, so no token opens it.
    """

    @abstractmethod
    def save(
        self,
        thread_id: str,
        *,
        blobs: Sequence[Blob] = (),
        writes: Sequence[TaskWrite] = (),
        checkpoint: Checkpoint | None = None,
        conversation: Conversation | None = None,
        labels: JsonObject | None = None,
        ttl_seconds: float | None = None,
        must_exist: bool = False,
    ) -> bool:
        """Store all of this or nothing, creating the thread if needed.

        Raises `NotFound` if it `must_exist` and does not or, with its `key`, if a blob is needed that is
        neither stored nor given. Raises `AlreadyExists` if a key holds other data. `labels` are added to the
        thread's metadata if that has none of them. Then, or if it is new, one with no TTL gets `ttl_seconds`.

        Only the latest checkpoint of the namespace "" changes the thread's messages. Returns true if it was
        given as changes to a checkpoint that the messages do not stand at: then send the whole conversation.
        """

    @abstractmethod
    def list(
        self,
        thread_id: str,
        namespace: str | None = None,
        *,
        id: str | None = None,
        before: str | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Page[SavedCheckpoint]:
        """Checkpoints with their writes, newest first, of one namespace or of all."""

    @abstractmethod
    def read_blobs(
        self, thread_id: str, keys: Sequence[str], known: Sequence[str] = ()
    ) -> builtins.list[Blob]:
        """These blobs and all that they need, short of the `known` ones. Ask again for what did not fit."""

    @abstractmethod
    def ancestors(
        self, thread_id: str, namespace: str, id: str, channels: Sequence[str]
    ) -> builtins.list[Ancestor]:
        """From a checkpoint's parent back to where each channel has a value, with the writes to them.

        Those with neither are left out, but for the last. Go on from that one until the list is empty.
        """

    @abstractmethod
    def copy(self, thread_id: str, new_id: str, labels: JsonObject | None = None) -> None:
        """Copy the checkpoints, messages and TTL to a new thread, whose metadata is `labels`."""

    @abstractmethod
    def prune(self, thread_id: str) -> None:
        """Keep only the latest checkpoint of each namespace."""

    @abstractmethod
    def delete_runs(self, run_ids: Sequence[str]) -> builtins.list[str]:
        """Remove these runs' checkpoints, and return the ids of the threads that had any."""

    asave = twin(save)
    alist = twin(list)
    aread_blobs = twin(read_blobs)
    aancestors = twin(ancestors)
    acopy = twin(copy)
    aprune = twin(prune)
    adelete_runs = twin(delete_runs)
