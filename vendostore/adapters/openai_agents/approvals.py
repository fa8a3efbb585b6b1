"""Pausing a run on its tool approvals, and resuming it in any process."""

import asyncio
import contextlib
import contextvars
import inspect
from collections.abc import AsyncIterator, Callable, Mapping
from typing import Any, NamedTuple, cast

from agents import Agent, Runner, RunResult, RunState, Session, ToolApprovalItem, TResponseInputItem
from agents.result import RunResultStreaming

from vendostore.adapters.inbox import Decision, ToolCall
from vendostore.adapters.openai_agents import items, thread_state
from vendostore.adapters.openai_agents.claims import Claims
from vendostore.adapters.openai_agents.hooks import Step, current_step, watching
from vendostore.adapters.openai_agents.session import Unsaved, VendostoreSession, unsaved
from vendostore.adapters.runs import LOST, Held, RunApprovals
from vendostore.contract import codec
from vendostore.contract.codec import JsonObject
from vendostore.contract.elicitation import ParkedCall
from vendostore.contract.errors import Conflict, VendostoreError
from vendostore.contract.runs import PausedRun
from vendostore.contract.store import Vendostore
from vendostore.contract.twins import in_thread
from vendostore.contract.values import UNSET, Unset

Result = RunResult | RunResultStreaming


class _Resumed(NamedTuple):
    """A run that is ready to go on, inside `scope`."""

    held: Held
    state: RunState[Any, Any]
    step: Step
    unsaved: Unsaved
    scope: contextvars.Context


class Approvals(RunApprovals):
    """One thread's runs, paused on their approvals. It takes the options of `RunApprovals`.

    The run's own context is saved with it, through `context_serializer` if there is one.
    """

    kind = "openai-agents"

    def __init__(
        self,
        store: Vendostore,
        thread_id: str,
        *,
        context_serializer: Callable[[Any], Mapping[str, Any]] | None = None,
        context_deserializer: Callable[[Mapping[str, Any]], Any] | None = None,
        **options: Any,
    ) -> None:
        super().__init__(store, thread_id, **options)
        self._context_serializer = context_serializer
        self._context_deserializer = context_deserializer

    async def run(
        self, agent: Agent[Any], input: str | list[TResponseInputItem], **options: Any
    ) -> RunResult:
        """Take a turn in the thread, and `pause` it if it needs approval. `options` go to `Runner.run`."""
        await self._refuse_if_paused()
        # The turn is written with its pause, so that no crash or other turn comes between the two.
        buffer, scope = Unsaved(self._thread_id), contextvars.copy_context()
        scope.run(unsaved.set, buffer)
        turn = Runner.run(agent, input, **{"session": self._session(UNSET), **options})
        try:
            result = await asyncio.create_task(turn, context=scope)
        except Exception:
            with contextlib.suppress(VendostoreError):  # Its tools may have run, so what it did is kept.
                await self._write(None, buffer, [], None)
            raise
        await self._write(None, buffer, *self._paused_on(result, {}))
        return result

    async def pause(self, result: Result) -> list[ParkedCall]:
        """Save the run and put its approvals in the inbox. Does nothing for a run that has none.

        Raises `RunPaused` if the thread has another, and `Conflict` if it has gone on since this one.
        """
        if not result.interruptions:
            return []
        await self._refuse_if_paused()
        made = cast("list[JsonObject]", result.to_input_list())
        if items.is_overtaken(made, await self._store.threads.amessages(self._thread_id)):
            raise Conflict(
                f"The thread {self._thread_id!r} has gone on since this run, which cannot be paused now."
            )
        return await self._save(None, *self._paused_on(result, {}), [])

    async def resume(
        self,
        agent: Agent[Any],
        session: Session | Unset | None = UNSET,
        *,
        timeout: float | None = None,
        **options: Any,
    ) -> RunResult | None:
        """Wait for every answer, then go on with the run, pausing it again if it needs more approvals.

        `agent` and `session` (by default the thread's) are those that the run began with, and `options` go to
        `Runner.run`. Of several callers one gets the result. The others get None, as does a caller when
        nothing is paused. After an exception, such as `TimeoutError`, the run stays paused.
        """
        options["session"] = self._session(session)
        inspect.signature(Runner.run).bind(agent, "", **options)
        async with self._restored(agent, timeout) as resumed:
            if resumed:
                result = await asyncio.create_task(
                    Runner.run(agent, resumed.state, **options), context=resumed.scope
                )
                with contextlib.suppress(*LOST):
                    await self._conclude(resumed, result)
                    return result
        return None

    @contextlib.asynccontextmanager
    async def resume_streamed(
        self,
        agent: Agent[Any],
        session: Session | Unset | None = UNSET,
        *,
        timeout: float | None = None,
        **options: Any,
    ) -> AsyncIterator[RunResultStreaming | None]:
        """As `resume`, giving what `Runner.run_streamed` does. The run ends, and is saved, with the block."""
        options["session"] = self._session(session)
        inspect.signature(Runner.run_streamed).bind(agent, "", **options)
        async with self._restored(agent, timeout) as resumed:
            if resumed is None:
                yield None
                return
            streamed = resumed.scope.run(lambda: Runner.run_streamed(agent, resumed.state, **options))
            try:
                yield streamed
                async for _ in streamed.stream_events():
                    pass
            except BaseException:
                streamed.cancel()
                raise
            # None is also an output, and only this private field says whether the run was cancelled.
            if streamed.interruptions or streamed.final_output is not None or streamed._cancel_mode == "none":
                await self._conclude(resumed, streamed)

    @contextlib.asynccontextmanager
    async def _restored(self, agent: Agent[Any], timeout: float | None) -> AsyncIterator[_Resumed | None]:
        async with self._resuming(timeout) as held, Claims(self._store.elicitation) as claims:
            if held is None:
                yield None
                return
            step, buffer = Step(self._inbox, claims), Unsaved(self._thread_id)
            state = await self._decided_state(agent, held, step)
            scope = contextvars.copy_context()
            scope.run(current_step.set, step)
            scope.run(unsaved.set, buffer)
            with watching(item.agent for item in state.get_interruptions()):
                yield _Resumed(held, state, step, buffer, scope)

    async def _decided_state(self, agent: Agent[Any], held: Held, step: Step) -> RunState[Any, Any]:
        run = held.run.state["run"]
        await in_thread(items.forget_decisions, run, agent, self._inbox.was_approved)

        async def load() -> RunState[Any, Any]:
            return await RunState.from_json(agent, run, context_deserializer=self._context_deserializer)

        state = await load()
        asked = state.get_interruptions()
        # Release 0.1 parked hosted calls without their server's name, and had no approvers.
        with_server = not held.run.state.get("moved") or self._inbox.approver is not None
        decisions = await self._decide(
            held, [items.tool_call(each, with_server=with_server) for each in asked]
        )
        if edits := [
            (item, each.edit) for item, each in zip(asked, decisions, strict=True) if each.edit is not None
        ]:
            for item, tool_input in edits:
                items.edit_call(run, item, tool_input)
            state = await load()
        for item, decision in zip(state.get_interruptions(), decisions, strict=True):
            if decision.outcome is None:
                state.approve(item)
                step.expect(decision, item)
            else:
                state.reject(item, rejection_message=_told(item, decision))
        return state

    async def _conclude(self, resumed: _Resumed, result: Result) -> None:
        step, messages = resumed.step, resumed.unsaved.items
        if result.interruptions:
            for id in [id for id, item in step.running.items() if items.raw(item)["type"] == "function_call"]:
                await step.end(id, "The agent has begun, and waits for an approval of its own.")
        items.add_notes(messages, step.notes)
        if messages and not resumed.unsaved.cleared:
            items.drop_orphans(messages, await self._store.threads.amessages(self._thread_id))
        await self._write(resumed.held, resumed.unsaved, *self._paused_on(result, step.notes))

    def _paused_on(self, result: Result, notes: Mapping[str, str]) -> tuple[list[ToolCall], Any]:
        """The calls that need approval, and the run as it is saved."""
        if not result.interruptions:
            return [], None
        state = result.to_state()
        run = codec.decode(state.to_string(context_serializer=self._context_serializer))
        items.add_notes_to_run(run, notes)
        return list(map(items.tool_call, state.get_interruptions())), run

    async def _write(self, held: Held | None, buffer: Unsaved, calls: list[ToolCall], run: Any) -> None:
        if buffer.cleared:
            # Nothing is cleared that the save would then be refused to replace.
            if held:
                await self._store.runs.aclaim(self._thread_id, held.lease)
            else:
                await self._refuse_if_paused()
            await self._store.threads.aclear(self._thread_id)
        if held or calls or buffer.items:
            await self._save(held, calls, run, buffer.items)

    async def _closing_messages(self, decisions: Mapping[str, Decision]) -> list[JsonObject]:
        return items.missing_results(await self._store.threads.amessages(self._thread_id), decisions)

    async def _find(self) -> PausedRun | None:
        await in_thread(thread_state.move_to_runs, self._store, self._thread_id, self.kind)
        return await super()._find()

    @contextlib.asynccontextmanager
    async def _holding(self) -> AsyncIterator[Held | None]:
        async with super()._holding() as held:
            if held and isinstance(held.run.state, dict) and held.run.state.get("moved"):
                await in_thread(thread_state.clear, self._store, self._thread_id)  # Its mover may have died.
            yield held

    def _session(self, given: Session | Unset | None) -> Session | None:
        return VendostoreSession(self._store, self._thread_id) if isinstance(given, Unset) else given


def _told(item: ToolApprovalItem, decision: Decision) -> str:
    """The SDK takes a stored result only as a refusal's text, which for a function is its whole output."""
    result = decision.outcome.result if decision.outcome and decision.outcome.success else None
    if isinstance(result, str) and items.raw(item)["type"] == "function_call":
        return "\n\n".join(filter(None, [result, decision.note]))
    return decision.explain()
