"""One LangGraph thread in the store: what a checkpoint is saved as, and what this process remembers of it."""

import base64
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, cast

import ormsgpack
from langgraph.checkpoint.base import (
    WRITES_IDX_MAP,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    DeltaChannelHistory,
    PendingWrite,
)
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.types import _TranscriptRef, _TranscriptWrite

from vendostore.adapters.langgraph.blobs import Blobs
from vendostore.adapters.langgraph.messages import dump, load
from vendostore.adapters.langgraph.riding import Riders
from vendostore.adapters.langgraph.transcripts import Transcripts, claim_key
from vendostore.adapters.langgraph.values import Form, Packed, Values
from vendostore.contract import checkpoints as contract
from vendostore.contract.checkpoints import Blob, SavedCheckpoint, SavedWrite, TaskWrite

_RECENT_STEPS = 64
_STEP_BYTES = 2000


class Step(NamedTuple):
    """What a checkpoint's child can take over. `replayed` channels are rebuilt from ancestors' writes."""

    versions: ChannelVersions
    values: dict[str, Packed]
    replayed: list[str]


class Encoded(NamedTuple):
    step: Step
    row: contract.Checkpoint
    claims: list[Blob]


class Decoded(NamedTuple):
    checkpoint: Checkpoint
    metadata: CheckpointMetadata
    writes: list[PendingWrite]


class KnownThread:
    def __init__(self, checkpoints: contract.Checkpoints, id: str, serde: SerializerProtocol) -> None:
        self.checkpoints, self.id, self._serde = checkpoints, id, serde
        self.blobs = Blobs(checkpoints, id)
        self.values = Values(self.blobs, serde)
        # Once it has had a checkpoint, the later steps of a run must not bring it back from a deletion.
        self.has_existed = False
        self.is_labelled = self.has_deltas = False
        self.riders = Riders()
        self._steps: dict[tuple[str, str], Step] = {}

    @property
    def size(self) -> int:
        return self.blobs.size + self.values.messages.size + _STEP_BYTES * (1 + len(self._steps))

    def transcripts(self, namespace: str) -> Transcripts:
        return Transcripts(self.blobs, self.values, namespace)

    def find(self, namespace: str, id: str | None) -> SavedCheckpoint | None:
        return next(iter(self.checkpoints.list(self.id, namespace, id=id, limit=1).items), None)

    def step(self, namespace: str, id: str | None) -> Step | None:
        if id and (namespace, id) not in self._steps and (saved := self.find(namespace, id)):
            self.decode(saved)
        return self._steps.get((namespace, id or ""))

    def remember(self, namespace: str, id: str, step: Step) -> None:
        self._steps[namespace, id], self.has_existed = step, True
        for oldest in list(self._steps)[:-_RECENT_STEPS]:
            self._steps.pop(oldest, None)

    def encode(
        self,
        namespace: str,
        parent_id: str | None,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> Encoded:
        parent = self.step(namespace, parent_id) or Step({}, {}, [])
        given, versions = checkpoint["channel_values"], dict(checkpoint["channel_versions"])
        values, claims = {}, []
        for name, version in versions.items():
            if name not in new_versions and parent.versions.get(name) == version:
                if name in parent.values:
                    values[name] = parent.values[name]
            elif isinstance(given.get(name), _TranscriptWrite | _TranscriptRef):
                before = parent.values.get(name)
                values[name], made = self.transcripts(namespace).pack(given[name], checkpoint["id"], before)
                claims += made
            elif name in given:
                values[name] = self.values.pack(given[name])

        deltas = {*(metadata.get("counters_since_delta_snapshot") or ()), *parent.replayed}
        self.has_deltas = self.has_deltas or bool(deltas)
        replayed = [name for name in versions if name in deltas and name not in values]
        needs = [key for packed in values.values() for key in packed.keys] + [each["key"] for each in claims]
        needs += [
            claim_key(namespace, *each.head) for each in values.values() if each.form == Form.TRANSCRIPT
        ]
        rest = {name: value for name, value in checkpoint.items() if name != "channel_values"}
        stored = {name: tuple(packed) for name, packed in values.items()}
        row: contract.Checkpoint = {
            "namespace": namespace,
            "id": checkpoint["id"],
            "parent_id": parent_id,
            "run_id": str(run_id) if (run_id := metadata.get("run_id")) else None,
            "channels": list(values),
            "builds_on_parent": bool(replayed),
            "data": _frame([dump(self._serde, rest), dump(self._serde, metadata), stored, replayed]),
            "needs": list(dict.fromkeys(needs)),
        }
        return Encoded(Step(versions, values, replayed), row, claims)

    def encode_writes(
        self,
        namespace: str,
        checkpoint_id: str,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str,
    ) -> list[TaskWrite]:
        packed = [(channel, self.values.pack(value)) for channel, value in writes]
        return [
            {
                "namespace": namespace,
                "checkpoint_id": checkpoint_id,
                "task_id": task_id,
                "task_path": task_path,
                "index": WRITES_IDX_MAP.get(channel, index),
                "channel": channel,
                "data": _frame(tuple(value)),
                "needs": value.keys,
            }
            for index, (channel, value) in enumerate(packed)
        ]

    def metadata(self, saved: SavedCheckpoint) -> CheckpointMetadata:
        return cast(CheckpointMetadata, load(self._serde, _unframe(saved["data"])[1]))

    def decode(self, saved: SavedCheckpoint) -> Decoded:
        rest, metadata, stored, replayed = _unframe(saved["data"])
        values = {name: Packed(*packed) for name, packed in stored.items()}
        writes = self.decode_writes(saved["writes"], values.values())
        checkpoint = load(self._serde, rest)
        checkpoint["channel_values"] = {name: self.values.unpack(packed) for name, packed in values.items()}
        self.remember(
            saved["namespace"], saved["id"], Step(dict(checkpoint["channel_versions"]), values, replayed)
        )
        return Decoded(checkpoint, load(self._serde, metadata), writes)

    def decode_writes(self, saved: Sequence[SavedWrite], also: Iterable[Packed] = ()) -> list[PendingWrite]:
        """It fetches the blobs of `also` in the same request."""
        packed = [Packed(*_unframe(write["data"])) for write in saved]
        self.blobs.fetch(key for each in itertools.chain(also, packed) for key in each.keys)
        return [
            (write["task_id"], write["channel"], self.values.unpack(value))
            for write, value in zip(saved, packed, strict=True)
        ]

    def history(self, namespace: str, id: str, channels: Sequence[str]) -> Mapping[str, DeltaChannelHistory]:
        remaining, seeds = set(channels), dict[str, Packed]()
        newest_first: list[SavedWrite] = []
        while remaining and (
            ancestors := self.checkpoints.ancestors(self.id, namespace, id, sorted(remaining))
        ):
            for ancestor in ancestors:
                newest_first += [
                    each for each in reversed(ancestor["writes"]) if each["channel"] in remaining
                ]
                stored = _unframe(ancestor["data"])[2] if ancestor["data"] else {}
                seeds |= {name: Packed(*stored[name]) for name in remaining & stored.keys()}
                remaining -= stored.keys()
            id = ancestors[-1]["id"]
        histories: dict[str, DeltaChannelHistory] = {name: {"writes": []} for name in channels}
        for write in self.decode_writes(newest_first[::-1], seeds.values()):
            histories[write[1]]["writes"].append(write)
        for name, packed in seeds.items():
            histories[name]["seed"] = self.values.unpack(packed)
        return histories


def _frame(value: Any) -> str:
    return base64.b64encode(ormsgpack.packb(value)).decode()


def _unframe(data: str) -> Any:
    return ormsgpack.unpackb(base64.b64decode(data))
