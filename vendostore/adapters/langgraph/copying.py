"""Moving threads in from another checkpointer."""

import itertools
from collections.abc import Iterable
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.checkpoint.serde.types import _TranscriptRef, _TranscriptWrite

from vendostore.adapters.langgraph.saver import VendostoreSaver
from vendostore.contract.errors import invalid


def copy_threads(
    source: BaseCheckpointSaver[Any], target: VendostoreSaver, thread_ids: Iterable[str] | None = None
) -> int:
    """Copy threads with their history, by default all of them, and return the number of checkpoints.

    It changes nothing in `source`, and can be run again. If `target` has `subject_from`, that is applied to
    each thread's id and its checkpoints' metadata, where LangGraph keeps what `configurable` held.
    """
    if isinstance(thread_ids, str):
        raise invalid("thread_ids", "must be a list of ids, not one id")
    if thread_ids is None:
        thread_ids = dict.fromkeys(each.config["configurable"]["thread_id"] for each in source.list(None))
    return sum(_copy_thread(source, target, thread_id) for thread_id in thread_ids)


def _copy_thread(source: BaseCheckpointSaver[Any], target: VendostoreSaver, thread_id: str) -> int:
    # Only their places are kept: each checkpoint may hold the whole conversation.
    configs, named = [], dict[str, Any]()
    for each in source.list({"configurable": {"thread_id": thread_id}}):
        configs.append(each.config)
        named = {**each.metadata, **named}
    if configs:
        owner = target.places.of({"configurable": {**named, "thread_id": thread_id}}).subject
        owners_saver, heads = target.as_subject(owner), dict[tuple[str, str], int]()
        for config in sorted(configs, key=lambda config: config["configurable"]["checkpoint_id"]):
            if saved := source.get_tuple(config):
                _copy_checkpoint(source, owners_saver, saved, heads)
    return len(configs)


def _copy_checkpoint(
    source: BaseCheckpointSaver[Any],
    target: VendostoreSaver,
    saved: CheckpointTuple,
    heads: dict[tuple[str, str], int],
) -> None:
    """`heads` holds how far each transcript has been copied."""
    place, values = saved.config["configurable"], saved.checkpoint["channel_values"]
    for name, ref in values.items():
        if isinstance(ref, _TranscriptRef):
            key = place["checkpoint_ns"], ref.transcript_id
            if ref.head > (base := heads.get(key, 0)):
                entries = source.get_transcript(config=saved.config, ref=ref).entries[base:]
                values[name], heads[key] = (
                    _TranscriptWrite(ref.transcript_id, base, ref.head, entries),
                    ref.head,
                )

    parent_id = saved.parent_config["configurable"]["checkpoint_id"] if saved.parent_config else None
    parent: RunnableConfig = {"configurable": {**place, "checkpoint_id": parent_id}}
    config = target.put(parent, saved.checkpoint, saved.metadata, {})
    # A tuple gives its writes in order but without their paths, so numbers stand in for those.
    for number, (task_id, writes) in enumerate(
        itertools.groupby(saved.pending_writes or [], lambda each: each[0])
    ):
        target.put_writes(config, [write[1:] for write in writes], task_id, f"{number:08}")
