"""From a run's config to a subject's thread. Our thread ids are global; LangGraph's are not."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from langchain_core.runnables import RunnableConfig

from vendostore.adapters.langgraph.subjects import OwnedId, SubjectFrom, subject_of
from vendostore.contract.errors import invalid
from vendostore.contract.fields import check_subject, storable
from vendostore.contract.limits import Limits
from vendostore.contract.store import Vendostore

# The key of a thread's metadata that holds LangGraph's id for it.
LABEL = "langgraph_thread_id"


@dataclass(frozen=True)
class Place:
    """`name` is LangGraph's id for the thread, and `id` is the store's."""

    subject: str
    name: str
    _base: Vendostore = field(repr=False)
    _subject_from: SubjectFrom

    @cached_property
    def id(self) -> str:
        return "langgraph-" + hashlib.sha256(json.dumps([self.subject, self.name]).encode()).hexdigest()[:32]

    @cached_property
    def store(self) -> Vendostore:
        return self._base if self._subject_from is None else self._base.as_subject(self.subject)

    def config(self, namespace: str, checkpoint_id: str) -> RunnableConfig:
        """It leads back to this subject, so a snapshot's config can be used as it is."""
        given = {"thread_id": self.name, "checkpoint_ns": namespace, "checkpoint_id": checkpoint_id}
        if self._subject_from is not None:
            given["thread_id"] = owned = OwnedId(self.name)
            owned.subject = self.subject
        if isinstance(self._subject_from, str):
            given[self._subject_from] = self.subject
        return {"configurable": given}


class Places:
    def __init__(self, store: Vendostore, subject_from: SubjectFrom) -> None:
        self.store, self.subject_from = store, subject_from
        self._subject: str | None = None
        self._limits: Limits | None = None

    def as_subject(self, subject: str) -> "Places":
        places = Places(self.store.as_subject(check_subject(subject)), None)
        places._subject, places._limits = subject, self._limits
        return places

    def of(self, config: RunnableConfig | None) -> Place:
        name = ((config or {}).get("configurable") or {}).get("thread_id")
        if name is None:
            raise invalid("configurable.thread_id", "is required")
        if storable(text := str(name)) != text:
            raise invalid("configurable.thread_id", "must not hold NUL or lone surrogates")
        return self._place(self._owner(config or {}), name)

    def config_for(self, place: Place) -> RunnableConfig:
        """The config that leads here to another `Places`' thread."""
        config = self._place(place.subject, place.name).config("", "")
        del config["configurable"]["checkpoint_ns"], config["configurable"]["checkpoint_id"]
        return config

    def named(self, name: str) -> Place:
        return self.of({"configurable": {"thread_id": name}})

    def behind(self, id: str, config: RunnableConfig | None = None) -> Place | None:
        """The place of the store's thread `id`, if that is a graph's."""
        owner = self._place(self._owner(config or {}), "")
        thread = owner.store.threads.get(id)
        place = self._place(owner.subject, thread.metadata.get(LABEL) if thread else None)
        return place if place.id == id else None

    def every(self, config: RunnableConfig | None) -> Iterator[Place]:
        owner, cursor = self._place(self._owner(config or {}), ""), None
        while True:
            page = owner.store.threads.list_threads({LABEL: {"$exists": True}}, cursor=cursor)
            for thread in page.items:
                # A fork of a thread has its metadata, and none of its checkpoints.
                if (place := self._place(owner.subject, thread.metadata[LABEL])).id == thread.id:
                    yield place
            if not (cursor := page.next_cursor):
                return

    def limits(self, place: Place) -> Limits:
        if self._limits is None:
            self._limits = place.store.describe().limits
        return self._limits

    def _place(self, subject: str, name: object) -> Place:
        # The slice is a plain string, also of an `OwnedId`.
        return Place(subject, str(name)[:], self.store, self.subject_from)

    def _owner(self, config: RunnableConfig) -> str:
        if self.subject_from is not None:
            return subject_of(self.subject_from, config)
        if self._subject is None:
            described = self.store.describe()
            self._subject, self._limits = described.subject, described.limits
        return self._subject
