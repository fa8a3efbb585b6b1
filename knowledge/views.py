import dataclasses
from collections.abc import Callable
from typing import Any, TypeVar

from knowledge import serializers
from knowledge.serializers import EditedEntry, Hits, ToolHits, WrittenEntries, WrittenToolset
from knowledge.store import KnowledgeStore
from knowledge.toolsets import ToolStore
from vendostore.contract.knowledge import Artifact, CallOptions, Entry, Usage
from vendostore.contract.tools import Tool, Toolset
from vendostore.contract.values import Page
from vendostore.core.rest.envelopes import FilterQuery, PageQuery
from vendostore.core.rest.viewsets import Endpoint, StoreViewSet, found, route

Result = TypeVar("Result")


def _metered(operation: Callable[..., Result], arguments: dict[str, Any]) -> tuple[Result, Usage | None]:
    spent: list[Usage] = []
    result = operation(**arguments, options=CallOptions(request_logger=spent.append))
    return result, spent[0] if spent else None


def _fields(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


class EntriesViewSet(StoreViewSet):
    @Endpoint(query=FilterQuery, reply=Page[Entry])
    def list(self, **arguments: Any) -> Page[Entry]:
        """Entries in write order. Empty for an absent session."""
        return KnowledgeStore(self.principal).page_of_entries(**arguments)

    @Endpoint(body=serializers.NewEntries, reply=WrittenEntries, once=True)
    def put_many(self, **arguments: Any) -> WrittenEntries:
        """Store all of the entries or none. A known id replaces that entry."""
        return WrittenEntries(*_metered(KnowledgeStore(self.principal).put_many, arguments))

    @Endpoint()
    def clear(self, session_id: str) -> None:
        """Remove every entry, and keep the session and its questions."""
        KnowledgeStore(self.principal).delete_session(session_id)

    @Endpoint(reply=Entry)
    def retrieve(self, session_id: str, entry_id: str) -> Entry:
        """One entry."""
        return found(KnowledgeStore(self.principal).get(session_id, entry_id), "entry")

    @Endpoint(body=serializers.EntryChange, reply=EditedEntry)
    def update(self, **arguments: Any) -> EditedEntry:
        """Give an entry new content. Its metadata and `index` stay unless given."""
        entry, usage = _metered(KnowledgeStore(self.principal).update, arguments)
        return EditedEntry(**_fields(entry), usage=usage)

    @Endpoint()
    def destroy(self, session_id: str, entry_id: str) -> None:
        """Remove one entry."""
        KnowledgeStore(self.principal).delete(session_id, entry_id)

    @Endpoint(body=serializers.Search, reply=Hits)
    def search(self, **arguments: Any) -> Hits:
        """The best k of the entries that pass the filter."""
        return Hits(*_metered(KnowledgeStore(self.principal).semantic_query, arguments))

    @Endpoint()
    def warm(self, session_id: str) -> None:
        """Make this worker's next search of the session fast."""
        KnowledgeStore(self.principal).warm(session_id)


class ArtifactsViewSet(StoreViewSet):
    @Endpoint(query=PageQuery, reply=Page[Artifact])
    def list(self, **arguments: Any) -> Page[Artifact]:
        """One item for each identity key, oldest first."""
        return KnowledgeStore(self.principal).page_of_artifacts(**arguments)

    @Endpoint(query=serializers.ArtifactQuery, reply=Entry)
    def latest(self, session_id: str, identity_key: str) -> Entry:
        """The entry last written with this identity key."""
        return found(KnowledgeStore(self.principal).get_artifact(session_id, identity_key), "artifact")


class ToolsetsViewSet(StoreViewSet):
    @Endpoint(body=serializers.Catalogue, reply=WrittenToolset)
    def update(self, **arguments: Any) -> WrittenToolset:
        """Replace the whole catalogue, embedding only the tools whose text changed."""
        toolset, usage = _metered(ToolStore(self.principal).put, arguments)
        return WrittenToolset(**_fields(toolset), usage=usage)

    @Endpoint(reply=Toolset)
    def retrieve(self, toolset: str) -> Toolset:
        """The whole catalogue."""
        return found(ToolStore(self.principal).get(toolset), "toolset")

    @Endpoint()
    def destroy(self, toolset: str) -> None:
        """Remove the catalogue."""
        ToolStore(self.principal).delete(toolset)

    @Endpoint(reply=Tool)
    def lookup(self, toolset: str, name: str) -> Tool:
        """The tool with exactly this name."""
        return found(ToolStore(self.principal).lookup(toolset, name), "tool")

    @Endpoint(body=serializers.ToolSearch, reply=ToolHits)
    def search(self, **arguments: Any) -> ToolHits:
        """The tools that best fit the query. Those that it names come first."""
        return ToolHits(*_metered(ToolStore(self.principal).search, arguments))


_SESSION = "sessions/<session_id>"

routes = [
    *route(f"{_SESSION}/search", EntriesViewSet, post="search"),
    *route(f"{_SESSION}/entries", EntriesViewSet, get="list", post="put_many", delete="clear"),
    *route(f"{_SESSION}/entries/<entry_id>", EntriesViewSet, get="retrieve", put="update", delete="destroy"),
    *route(f"{_SESSION}/warm", EntriesViewSet, post="warm"),
    *route(f"{_SESSION}/artifacts", ArtifactsViewSet, get="list"),
    *route(f"{_SESSION}/artifacts/latest", ArtifactsViewSet, get="latest"),
    *route("toolsets/<toolset>", ToolsetsViewSet, get="retrieve", put="update", delete="destroy"),
    *route("toolsets/<toolset>/tools/<name>", ToolsetsViewSet, get="lookup"),
    *route("toolsets/<toolset>/search", ToolsetsViewSet, post="search"),
]
