"""The SDK's `Session` protocol over a thread: one store call for each operation."""

from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, cast

from agents import TResponseInputItem
from agents.memory import (
    SessionSettings,
    await_session_mutation,
    coerce_session_settings,
    resolve_session_limit,
)

from vendostore.contract.codec import JsonObject
from vendostore.contract.fields import check_id
from vendostore.contract.store import Vendostore


@dataclass
class Unsaved:
    """What a run has done to its thread. It is written at the end, so a retry repeats nothing."""

    thread_id: str
    items: list[JsonObject] = field(default_factory=list)
    cleared: bool = False


# Not a session of its own, because the caller's may be wrapped, as for encryption.
unsaved: ContextVar[Unsaved | None] = ContextVar("vendostore_unsaved", default=None)


class VendostoreSession:
    """A conversation's history, kept in the thread `thread_id`. Pass it to `Runner.run` as `session`.

    Items come back exactly as they were added. Thread ids are global, so mint them. A write that has begun
    ends before a cancellation goes on, so that it cannot land after the run's clean-up.
    """

    def __init__(
        self,
        store: Vendostore,
        thread_id: str,
        session_settings: SessionSettings | dict[str, Any] | None = None,
    ) -> None:
        self.session_id = check_id(thread_id, "thread_id")
        self.session_settings: SessionSettings | None = coerce_session_settings(session_settings or {})
        self._threads = store.threads

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        """The last `limit` items (by default the settings' limit, or all), oldest first."""
        last = resolve_session_limit(limit, self.session_settings)
        last = None if last is None else max(last, 0)
        items = await self._threads.amessages(self.session_id, last)
        if held := self._unsaved():
            items = ([] if held.cleared else items) + held.items
            items = items if last is None else items[max(len(items) - last, 0) :]
        return cast("list[TResponseInputItem]", items)

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        """Add all of the items or none."""
        if held := self._unsaved():
            held.items += cast("list[JsonObject]", items)
            return
        # Not `upsert_many`: items often lack an id, or share one.
        await await_session_mutation(self._threads.aappend(self.session_id, cast("list[JsonObject]", items)))

    async def pop_item(self) -> TResponseInputItem | None:
        """Remove and return the last item."""
        if (held := self._unsaved()) and (held.items or held.cleared):
            return cast("TResponseInputItem", held.items.pop()) if held.items else None
        stored = await await_session_mutation(self._threads.apop(self.session_id))
        return None if stored is None else cast("TResponseInputItem", stored.message)

    async def clear_session(self) -> None:
        """Remove every item. The thread keeps its title, metadata and state."""
        if held := self._unsaved():
            held.items, held.cleared = [], True
            return
        await await_session_mutation(self._threads.aclear(self.session_id))

    def _unsaved(self) -> Unsaved | None:
        held = unsaved.get()
        return held if held and held.thread_id == self.session_id else None
