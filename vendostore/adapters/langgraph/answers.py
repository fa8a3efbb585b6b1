"""The answers that LangGraph keeps for a task. It would run a task that failed again with the same ones."""

from collections.abc import AsyncIterator, Collection, Mapping
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.serde.types import INTERRUPT, RESUME
from langgraph.types import StateSnapshot


async def count(
    saver: BaseCheckpointSaver[Any], state: StateSnapshot, interrupts: Collection[str]
) -> dict[str, int]:
    """How many answers each task had when it raised one of these interrupts."""
    return {task: len(given) async for _, task, given in _asking_tasks(saver, state, interrupts)}


async def take_back(
    saver: BaseCheckpointSaver[Any],
    state: StateSnapshot,
    interrupts: Collection[str],
    answers: Mapping[str, int],
) -> None:
    """Leave each task with as many answers as were counted, so that it waits at its interrupt again."""
    async for config, task, given in _asking_tasks(saver, state, interrupts):
        if len(given) > (kept := answers.get(task, 0)):
            await saver.aput_writes(config, [(RESUME, given[:kept])], task)


async def _asking_tasks(
    saver: BaseCheckpointSaver[Any], state: StateSnapshot, interrupts: Collection[str]
) -> AsyncIterator[tuple[RunnableConfig, str, list[Any]]]:
    if not any(each.id in interrupts for each in state.interrupts):
        return
    place = state.config["configurable"]
    async for saved in saver.alist({"configurable": {"thread_id": place["thread_id"]}}):
        writes = {(task, channel): value for task, channel, value in saved.pending_writes or ()}
        for (task, channel), value in writes.items():
            if channel == INTERRUPT and any(each.id in interrupts for each in value):
                yield saved.config, task, writes.get((task, RESUME), [])
        # Subgraphs' checkpoints are newer than the one that they started from.
        if saved.checkpoint["id"] <= place["checkpoint_id"]:
            return
