"""Putting a graph's interrupts in the inbox, and resuming it in any process.

The checkpoints hold the run. The paused run holds only its questions, and lets one process at a time go on.
"""

import asyncio
import base64
import contextlib
import dataclasses
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import merge_configs
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.graph import END, START
from langgraph.types import Command, StateSnapshot

from vendostore.adapters import worker
from vendostore.adapters.inbox import DROPPED, Decision, ToolCall, ask_to_allow
from vendostore.adapters.langgraph import answers, interrupts
from vendostore.adapters.langgraph.gate import Gate
from vendostore.adapters.langgraph.interrupts import INTERRUPT, Asked, Graph, is_accepted
from vendostore.adapters.langgraph.places import Places
from vendostore.adapters.langgraph.saver import VendostoreSaver
from vendostore.adapters.runs import LOST, Held, RunApprovals, saved_calls
from vendostore.contract import codec, wire
from vendostore.contract.codec import JsonObject
from vendostore.contract.elicitation import ParkedCall, renewing
from vendostore.contract.errors import NotFound, VendostoreError, invalid
from vendostore.contract.runs import PausedRun, RunSummary
from vendostore.contract.store import Vendostore
from vendostore.contract.twins import in_thread

_AGAIN = "An earlier approval of this was cut off, and may have taken effect. "

_Decided = tuple[Asked | None, ToolCall, Decision]


class _Resumed(NamedTuple):
    input: Command[Any] | None
    config: RunnableConfig


class Approvals(RunApprovals):
    """The runs of LangGraph's thread `thread_id`, paused on their interrupts.

    It takes the options of `RunApprovals`. The graph's checkpointer must be a `VendostoreSaver`.
    """

    kind = "langgraph"

    def __init__(self, store: Vendostore, thread_id: str, **options: Any) -> None:
        self._place = Places(store, None).named(thread_id)
        self._wording, self._asked_again = options.pop("message", None), list[Any]()
        super().__init__(store, self._place.id, message=self._word, **options)

    @classmethod
    async def ready(cls, store: Vendostore, *, all_subjects: bool = False) -> list[RunSummary]:
        """The runs that can go on, oldest first, each with LangGraph's id for its thread."""
        found = []
        for run in await super().ready(store, all_subjects=all_subjects):
            with contextlib.suppress(NotFound):
                name = await _name_of(store.as_subject(run.subject), run.thread_id)
                found.append(dataclasses.replace(run, thread_id=name))
        return found

    @classmethod
    async def work(
        cls, store: Vendostore, resume: worker.Resume, *, all_subjects: bool = False, concurrency: int = 16
    ) -> None:
        """Until cancelled, await `resume(owners_store, thread_id)` for each run that becomes ready."""

        async def by_name(owners_store: Vendostore, id: str) -> object:
            return await resume(owners_store, await _name_of(owners_store, id))

        await super().work(store, by_name, all_subjects=all_subjects, concurrency=concurrency)

    async def run(
        self, graph: Graph, input: Any, config: RunnableConfig | None = None, **options: Any
    ) -> Any:
        """Take a turn, and `pause` it if it is interrupted. `options` go to `graph.ainvoke`."""
        self._use(graph, config)
        # Checkpoints are saved as it goes. So it is held from the start, and a worker goes on after a crash.
        runs, state = self._store.runs, self._stored({"calls": [], "run": {"interrupts": [], "answers": {}}})
        claim = await runs.apause(self._thread_id, self.kind, state)
        try:
            with renewing(runs.claim, self._thread_id, claim):
                if not (run := await self._find()):
                    raise NotFound(f"The thread {self._place.name!r} was deleted.")
                await self._close_calls({})
                result = await graph.ainvoke(input, self._config, **options)
                await self._pause_if_interrupted(Held(run, claim.lease))
                return result
        except BaseException:
            with contextlib.suppress(VendostoreError):
                await asyncio.shield(self._give_up(claim.lease))
            raise

    async def pause(self, graph: Graph, config: RunnableConfig | None = None) -> list[ParkedCall]:
        """Put the thread's open interrupts, if it has any, in the inbox. Raises `RunPaused` if they are."""
        self._use(graph, config)
        await self._refuse_if_paused()
        return await self._pause_if_interrupted(None)

    async def resume(
        self,
        graph: Graph,
        config: RunnableConfig | None = None,
        *,
        timeout: float | None = None,
        **options: Any,
    ) -> Any:
        """Wait for every answer, then go on with the run, pausing it again if it is interrupted again.

        `options` go to `graph.ainvoke`. Of several callers one gets the result. The others get None, as does
        a caller when nothing is paused. After an exception, such as `TimeoutError`, the run stays paused.
        """
        self._use(graph, config)
        try:
            async with self._restored(timeout) as resumed:
                return await graph.ainvoke(*resumed, **options) if resumed else None
        except _Lost:
            return None

    @contextlib.asynccontextmanager
    async def resume_streamed(
        self,
        graph: Graph,
        config: RunnableConfig | None = None,
        *,
        timeout: float | None = None,
        **options: Any,
    ) -> AsyncIterator[AsyncIterator[Any] | None]:
        """As `resume`, giving what `graph.astream` does. The run ends, and is saved, with the block."""
        self._use(graph, config)
        async with self._restored(timeout) as resumed:
            if resumed is None:
                yield None
                return
            stream: Any = graph.astream(*resumed, **options)
            async with contextlib.aclosing(stream):
                yield stream
                async for _ in stream:
                    pass

    async def discard(self, graph: Graph, config: RunnableConfig | None = None) -> None:  # type: ignore[override]
        """Drop the paused run, if there is one, withdraw its questions, and give each open call a result."""
        self._use(graph, config)
        await super().discard()

    async def _give_up(self, lease: str) -> None:
        """End a turn that failed, unless it has been paused after all."""
        if (run := await self._find()) and not run.waits_for:
            await self._store.runs.aclaim(self._thread_id, lease)
            await self._drop(lease, [], [])

    @contextlib.asynccontextmanager
    async def _restored(self, timeout: float | None) -> AsyncIterator[_Resumed | None]:
        async with self._resuming(timeout) as held:
            if held is None:
                yield None
                return
            state = await self._graph.aget_state(self._config)
            decided = await self._decide_live(held, self._questions(state))
            # No value can tell the graph that its form was not filled in.
            is_stuck = any(
                asked and call.answer_schema and not is_accepted(each) for asked, call, each in decided
            )
            if is_stuck or state.created_at is None:
                await self._drop(held.lease, held.run.waits_for, saved_calls(held.run))
                held.let_go = True
                yield None
                return
            await answers.take_back(self._saver, state, **held.run.state["run"])
            gate = Gate(self._inbox, [(call, each) for _, call, each in decided], self._saver.shows_messages)
            try:
                values = interrupts.resume_values(await self._answers(decided, gate))
                config = merge_configs(self._config, {"callbacks": [gate]})
                yield _Resumed(Command(resume=values) if values else None, config)
                for decision in held.decisions:
                    await in_thread(gate.report, decision.id)
            except Exception as error:
                await in_thread(gate.fail, error)
                if isinstance(error, NotFound) and not await self._store.threads.aget(self._thread_id):
                    raise _Lost(str(error)) from error
                raise
            finally:
                gate.cut_off()
            try:
                await self._pause_if_interrupted(held)
            except LOST as error:
                raise _Lost(str(error)) from error

    async def _decide_live(self, held: Held, live: list[Asked]) -> list[_Decided]:
        """Each parked call, with the graph's question if it is still open. A retry may be past it."""
        calls, asked = saved_calls(held.run), list[Asked | None]()
        for at, id in enumerate(held.run.state["run"]["interrupts"]):
            asked.append(found := next((each for each in live if each.interrupt.id == id), None))
            if found:
                if (found.call.tool_name, found.call.tool_input) != (
                    calls[at].tool_name,
                    calls[at].tool_input,
                ):
                    raise invalid("state", "holds another call than the graph asks about; discard this run")
                calls[at] = live.pop(live.index(found)).call
        return list(zip(asked, calls, await self._decide(held, calls), strict=True))

    async def _answers(self, decided: Sequence[_Decided], gate: Gate) -> list[tuple[Asked, Decision]]:
        """A yes to a plain `interrupt()` is used once: its node starts again only with a new one."""
        given = []
        for asked, call, decision in decided:
            is_plain_yes = asked and not asked.allowed and is_accepted(decision)
            if (
                is_plain_yes
                and not await in_thread(gate.take, decision.id, decision)
                and not call.answer_schema
            ):
                self._asked_again.append(call.tool_input)
            elif asked:
                given.append((asked, decision))
        return given

    async def _pause_if_interrupted(self, held: Held | None) -> list[ParkedCall]:
        state = await self._graph.aget_state(self._config)
        if not ((asked := self._questions(state)) or held):
            return []
        interrupts.check_refusable(asked)
        ids = [each.interrupt.id for each in asked]
        snapshot = {"interrupts": ids, "answers": await answers.count(self._saver, state, ids)}
        return await self._save(held, [each.call for each in asked], snapshot, [])

    async def _closing_messages(self, decisions: Mapping[str, Decision]) -> list[JsonObject]:
        await self._close_calls(decisions)
        return []  # The saver has shown them.

    async def _close_calls(self, decisions: Mapping[str, Decision]) -> None:
        """End an unfinished run, and give its open calls results, without which models refuse to go on."""
        state = await self._graph.aget_state(self._config)
        if not state.tasks:
            return
        messages = self._messages(state)
        answered = {each.tool_call_id for each in messages if isinstance(each, ToolMessage)}
        last = next((each for each in reversed(messages) if isinstance(each, AIMessage)), None)
        results = [
            ToolMessage(
                decisions[id].explain() if id in decisions else DROPPED,
                tool_call_id=id,
                name=call["name"],
                status="error",
            )
            for call in (last.tool_calls if last else ())
            if (id := call["id"]) and id not in answered
        ]
        await self._graph.aupdate_state(self._config, None, as_node=END)
        if results:
            await self._graph.aupdate_state(self._config, {self._saver.messages_key: results}, as_node=START)
            await self._graph.aupdate_state(self._config, None, as_node=END)

    async def _find(self) -> PausedRun | None:
        run = await super()._find()
        if run and isinstance(run.state, dict) and "sealed" in run.state:
            return dataclasses.replace(run, state=codec.decode(self._unseal(run.state["sealed"])))
        return run

    def _stored(self, state: JsonObject) -> JsonObject:
        if isinstance(serde := self._saver.serde, EncryptedSerializer):
            cipher_name, data = serde.cipher.encrypt(wire.dumps(state))
            state = {"sealed": [cipher_name, base64.b64encode(data).decode()]}
        return {**state, "thread_id": self._place.name}

    def _unseal(self, sealed: Sequence[str]) -> bytes:
        """Only the cipher reads it. A token can write a run's state, which must not reach a serializer."""
        if not isinstance(serde := self._saver.serde, EncryptedSerializer):
            raise invalid("graph", "must have the encrypting serializer that its run was paused with")
        return serde.cipher.decrypt(sealed[0], base64.b64decode(sealed[1]))

    def _use(self, graph: Graph, config: RunnableConfig | None) -> None:
        if not isinstance(saver := graph.checkpointer, VendostoreSaver):
            raise invalid("graph", "must be compiled with a VendostoreSaver as its checkpointer")
        if ((config or {}).get("configurable") or {}).get("checkpoint_id"):
            # Its interrupts would be looked for in the past, and the calls made since would run again.
            raise invalid(
                "configurable.checkpoint_id",
                "must be left out. To go back in time, invoke the graph yourself and then call `pause`",
            )
        self._graph, self._saver = graph, saver
        self._config = merge_configs(config, saver.places.config_for(self._place))
        if saver.thread_id_of(self._config) != self._thread_id:
            raise invalid("graph", "saves for another subject. Give its VendostoreSaver `subject_from`")

    def _questions(self, state: StateSnapshot) -> list[Asked]:
        return interrupts.questions_of(self._graph, state.interrupts, self._messages(state))

    def _messages(self, state: StateSnapshot) -> Sequence[Any]:
        return state.values.get(self._saver.messages_key) or () if isinstance(state.values, dict) else ()

    def _word(self, tool_name: str, tool_input: Any) -> str:
        if self._wording or tool_name != INTERRUPT:
            text = (self._wording or ask_to_allow)(tool_name, tool_input)
        else:
            text = interrupts.wording(tool_input)
        return _AGAIN + text if tool_name == INTERRUPT and tool_input in self._asked_again else text


class _Lost(NotFound):
    """The thread was deleted, or another runner has taken the run."""


async def _name_of(store: Vendostore, id: str) -> str:
    run = await store.runs.aget(id)
    if not (run and isinstance(run.state, dict) and "thread_id" in run.state):
        raise NotFound(f"The thread {id!r} has no paused run of a graph.")
    return str(run.state["thread_id"])
