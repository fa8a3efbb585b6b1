"""Pausing a run on its approvals and taking it up again, whatever the framework.

A run is saved before its calls are parked, under ids that it already holds. So whoever resumes it can park
what a crash left out, and no call is ever asked twice.
"""

import asyncio
import contextlib
import uuid
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from vendostore.adapters import worker
from vendostore.adapters.inbox import (
    Decision,
    Inbox,
    NotReady,
    PerCall,
    ToolCall,
    Wording,
    ask_to_allow,
    is_open,
)
from vendostore.contract.codec import JsonObject
from vendostore.contract.elicitation import ParkedCall, countdown, renewing
from vendostore.contract.errors import (
    AlreadyClaimed,
    AlreadyExists,
    NotFound,
    RunPaused,
    Unavailable,
    VendostoreError,
    invalid,
)
from vendostore.contract.fields import check_id
from vendostore.contract.runs import PausedRun, RunSummary
from vendostore.contract.store import Vendostore
from vendostore.contract.twins import in_thread
from vendostore.contract.watches import check_timeout

_RETRY_SECONDS = 0.25

# A save raises these if the thread was deleted, or the lease lapsed and another runner took the run.
LOST = (NotFound, AlreadyClaimed)


@dataclass
class Held:
    """A paused run that this process holds."""

    run: PausedRun
    lease: str
    decisions: list[Decision] = field(default_factory=list)
    let_go: bool = False


class RunApprovals(ABC):
    """The paused run of one thread. Its calls are parked in the session of the same id.

    Only the subject `approver` can accept or decline them; without one, the thread's owner does. Give the
    same one to whatever resumes the run. `context` is text for the approver. Either may be a function of the
    tool's name and input, as `message` is, which words the question. That stays open for `ttl_seconds`: by
    default a week with an approver, and 300 without. `editable` is true, false, or the names of the tools
    whose input the approver may change.
    """

    kind: ClassVar[str]

    def __init__(
        self,
        store: Vendostore,
        thread_id: str,
        *,
        approver: PerCall = None,
        context: PerCall = None,
        message: Wording = ask_to_allow,
        ttl_seconds: float | None = None,
        editable: bool | Collection[str] = True,
    ) -> None:
        self._store = store
        self._thread_id = check_id(thread_id, "thread_id")
        self._inbox = Inbox(
            store=store,
            session_id=thread_id,
            thread_id=thread_id,
            approver=approver,
            context=context,
            message=message,
            ttl_seconds=ttl_seconds,
            editable=editable,
        )

    @classmethod
    async def ready(cls, store: Vendostore, *, all_subjects: bool = False) -> list[RunSummary]:
        """This framework's runs that can go on, because every call is answered in some way. Oldest first."""
        return [run async for run in worker.ready_runs(store, cls.kind, all_subjects)]

    @classmethod
    async def work(
        cls, store: Vendostore, resume: worker.Resume, *, all_subjects: bool = False, concurrency: int = 16
    ) -> None:
        """Until cancelled, await `resume(owners_store, thread_id)` for each run that becomes ready.

        A run that fails is logged and tried again later, and delays no other.
        """
        await worker.work(store, cls.kind, resume, all_subjects, concurrency)

    async def discard(self) -> None:
        """Drop the paused run, if there is one, withdraw its questions, and give each open call a result.

        Raises `AlreadyClaimed` while the run is being resumed.
        """
        if await self._find():
            async with self._holding() as held:
                if held:
                    await self._drop(held.lease, held.run.waits_for, saved_calls(held.run))

    @abstractmethod
    async def _closing_messages(self, decisions: Mapping[str, Decision]) -> list[JsonObject]:
        """What the transcript needs so that no call lacks a result. `decisions` are by `call_id`."""

    async def _find(self) -> PausedRun | None:
        run = await self._store.runs.aget(self._thread_id)
        if run and run.kind != self.kind:
            raise invalid(
                "thread_id", f"has a run that {run.kind!r} paused, which {self.kind!r} cannot take up"
            )
        return run

    def _stored(self, state: JsonObject) -> JsonObject:
        """The state as it is saved. `_find` undoes any change."""
        return state

    async def _refuse_if_paused(self) -> None:
        if await self._find():
            raise RunPaused(f"The thread {self._thread_id!r} has a paused run. Resume or discard that first.")

    async def _save(
        self,
        held: Held | None,
        calls: Sequence[ToolCall],
        snapshot: Any,
        messages: Sequence[JsonObject],
        expected_tail: int | None = None,
    ) -> list[ParkedCall]:
        """Add the messages, and with them pause the run on `calls` or, if there are none, end it."""
        if held:
            for decision in held.decisions:
                if decision.outcome is None:
                    await in_thread(self._inbox.close_unrun, decision.id)
        parked = []
        if calls:
            # Shielded, or a cancellation would leave the run held and unasked until its lease lapses.
            parked = await asyncio.shield(self._pause(held, calls, snapshot, messages, expected_tail))
        elif held:
            await self._store.runs.afinish(self._thread_id, held.lease, messages)
        else:
            await self._store.threads.aappend(self._thread_id, messages, expected_tail=expected_tail)
        if held:
            held.let_go = True
        return parked

    @contextlib.asynccontextmanager
    async def _resuming(self, timeout: float | None) -> AsyncIterator[Held | None]:
        """Wait for the answers, holding nothing, and then hold the run. None if another has taken it on."""
        check_timeout(timeout)
        remaining = countdown(0 if timeout is None and worker.is_working.get() else timeout)
        seen = await self._find()
        while seen:
            await self._inbox.wait(seen.waits_for, remaining())
            async with contextlib.AsyncExitStack() as stack:
                try:
                    held = await stack.enter_async_context(self._holding())
                except AlreadyClaimed:
                    # Its holder may yet fail, or be dead already.
                    if remaining() == 0:
                        raise NotReady("Another runner holds this run. Resume again later.") from None
                    await asyncio.sleep(_RETRY_SECONDS)
                    continue
                if held and held.run.waits_for == seen.waits_for:
                    if await in_thread(self._ask_what_is_missing, held):
                        await self._release(held)
                        continue
                    yield held
                    return
                if held:
                    await self._release(held)
                break
        yield None

    async def _decide(self, held: Held, calls: Sequence[ToolCall]) -> list[Decision]:
        """The decision on each of the calls that the framework is about to run."""
        if len(calls) != len(held.run.waits_for):
            raise invalid("state", "holds other calls than those that were parked; discard this run")
        held.decisions = [
            await in_thread(self._inbox.decide, id, call)
            for id, call in zip(held.run.waits_for, calls, strict=True)
        ]
        return held.decisions

    @contextlib.asynccontextmanager
    async def _holding(self) -> AsyncIterator[Held | None]:
        """A block that ends without having saved or released the run has failed."""
        runs, held = self._store.runs, None
        try:
            claim = await runs.aclaim(self._thread_id)
        except NotFound:
            claim = None
        if claim is None:
            yield None
            return
        try:
            with renewing(runs.claim, self._thread_id, claim):
                run = await self._find()
                yield (held := Held(run, claim.lease) if run else None)
        finally:
            if not (held and held.let_go):
                with contextlib.suppress(VendostoreError):  # Then the lease lapses.
                    await asyncio.shield(runs.arelease(self._thread_id, claim.lease, failed=True))

    async def _release(self, held: Held) -> None:
        await self._store.runs.arelease(self._thread_id, held.lease)
        held.let_go = True

    async def _pause(
        self,
        held: Held | None,
        calls: Sequence[ToolCall],
        snapshot: Any,
        messages: Sequence[JsonObject],
        expected_tail: int | None,
    ) -> list[ParkedCall]:
        # Minted, since models reuse call ids, and an old approval must never cover a new call.
        runs, ids = self._store.runs, [str(uuid.uuid4()) for _ in calls]
        saved = [{**call._asdict(), "approver": self._inbox.approver_of(call)} for call in calls]
        state, lease = self._stored({"calls": saved, "run": snapshot}), held.lease if held else None
        claim = await runs.apause(self._thread_id, self.kind, state, ids, messages, lease, expected_tail)
        try:
            parked = await in_thread(self._park, dict(zip(ids, calls, strict=True)), claim.lease)
        except (Unavailable, *LOST):
            raise
        except Exception:
            # Nobody can be asked, so the run would block its thread for ever.
            # A call that was never parked is left out, or the model would hear that it may have run.
            asked = [id for id in ids if await self._store.elicitation.aget(id)]
            await self._drop(claim.lease, asked, calls)
            raise
        await runs.arelease(self._thread_id, claim.lease)
        return parked

    def _park(self, calls: Mapping[str, ToolCall], lease: str) -> list[ParkedCall]:
        parked = []
        for id, call in calls.items():
            with contextlib.suppress(AlreadyExists):  # It was parked, and has been deleted since.
                parked.append(self._inbox.park(id, call))
        try:
            self._store.runs.claim(self._thread_id, lease)
        except NotFound:
            self._inbox.withdraw(calls)  # The thread's deletion came too early to withdraw them.
            raise
        return parked

    def _ask_what_is_missing(self, held: Held) -> bool:
        """Park the calls that a crash left out, and say whether any call is still open."""
        get, ids = self._store.elicitation.get, held.run.waits_for
        missing = {}
        for at, (id, call) in enumerate(zip(ids, saved_calls(held.run), strict=False)):
            if get(id) is None:
                if held.run.state["calls"][at].get("approver") != self._inbox.approver_of(call):
                    raise invalid("approver", "must be the one that the run was paused with")
                missing[id] = call
        parked = self._park(missing, held.lease) if missing else []
        return bool(parked) or any(is_open(question) for question in map(get, ids) if question)

    async def _drop(self, lease: str, ids: Sequence[str], calls: Sequence[ToolCall]) -> None:
        await in_thread(self._inbox.withdraw, ids)
        decisions = {
            call.call_id: await in_thread(self._inbox.look_up, id)
            for id, call in zip(ids, calls, strict=False)
        }
        await self._store.runs.afinish(self._thread_id, lease, await self._closing_messages(decisions))


def saved_calls(run: PausedRun) -> list[ToolCall]:
    """None for a state that no adapter wrote, so that even such a run can be discarded."""
    try:
        return [
            ToolCall(**{name: saved[name] for name in ToolCall._fields if name in saved})
            for saved in run.state["calls"]
        ]
    except (KeyError, TypeError):
        return []
