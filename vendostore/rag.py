"""One session's blackboard and one toolset, as an agent's loop uses them."""

import builtins
from collections.abc import Sequence

from vendostore.contract.codec import JsonObject
from vendostore.contract.fields import check_id
from vendostore.contract.filters import Filter
from vendostore.contract.knowledge import (
    Artifact,
    CallOptions,
    Entry,
    Hit,
    KnowledgeBackend,
    Metadata,
    WrittenEntry,
    identity_key,
)
from vendostore.contract.tools import Tool, ToolHit, Tools, Toolset
from vendostore.contract.twins import twin

__all__ = ["CallOptions", "KnowledgeRag", "ToolsRag", "identity_key"]


class KnowledgeRag:
    """One session's blackboard, over `store.knowledge` or any other backend. It keeps no state of its own."""

    def __init__(self, backend: KnowledgeBackend, session_id: str) -> None:
        self.backend = backend
        self.session_id = check_id(session_id, "session_id")

    def init(self) -> None:
        """Prepare a resumed session, so that its first query is fast. Results are right without this."""
        self.backend.warm(self.session_id)

    def write(
        self,
        content: str,
        metadata: Metadata | None = None,
        *,
        index: bool = True,
        options: CallOptions | None = None,
    ) -> WrittenEntry:
        """Add an entry. It is stored and searchable, on every worker, once this returns."""
        return self.backend.put(self.session_id, content, metadata, index=index, options=options)

    def query(
        self, text: str, k: int = 10, filter: Filter | None = None, *, options: CallOptions | None = None
    ) -> builtins.list[Hit]:
        """The best `k` of the entries that pass `filter`, best first."""
        return self.backend.semantic_query(self.session_id, text, k, filter, options=options)

    def list(self, filter: Filter | None = None) -> builtins.list[Entry]:
        """Every entry that passes `filter`, in write order."""
        return self.backend.scan(self.session_id, filter)

    def has_artifact(self, key: str) -> bool:
        """Whether an entry has this `identity_key`."""
        return self.backend.has_artifact(self.session_id, key)

    def get_artifact(self, key: str) -> str | None:
        """The content last written with this `identity_key`, or None."""
        entry = self.backend.get_artifact(self.session_id, key)
        return None if entry is None else entry.content

    def list_artifacts(self) -> builtins.list[Artifact]:
        """One item for each `identity_key`, oldest first."""
        return self.backend.list_artifacts(self.session_id)

    def fingerprint(self) -> str:
        """A token that is equal on all workers and changes with every write, edit and delete."""
        return self.backend.fingerprint(self.session_id)

    ainit = twin(init)
    awrite = twin(write, "indexing")
    aquery = twin(query, "searches")
    alist = twin(list)
    ahas_artifact = twin(has_artifact)
    aget_artifact = twin(get_artifact)
    alist_artifacts = twin(list_artifacts)
    afingerprint = twin(fingerprint)


class ToolsRag:
    """One toolset, over `store.tools`."""

    def __init__(self, tools: Tools, toolset: str) -> None:
        self.tools = tools
        self.toolset = check_id(toolset, "toolset")

    def replace(self, tools: Sequence[Tool | JsonObject], *, options: CallOptions | None = None) -> Toolset:
        """Set the whole catalogue. Only the tools whose text changed are embedded again."""
        return self.tools.put(self.toolset, tools, options=options)

    def query(self, text: str, k: int = 5, *, options: CallOptions | None = None) -> list[ToolHit]:
        """The `k` tools that best fit the text. Tools that it names come first."""
        return self.tools.search(self.toolset, text, k, options=options)

    def lookup(self, name: str) -> Tool | None:
        """The tool with exactly this name, or None."""
        return self.tools.lookup(self.toolset, name)

    areplace = twin(replace, "indexing")
    aquery = twin(query, "searches")
    alookup = twin(lookup)
