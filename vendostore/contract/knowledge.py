"""Knowledge: a session's blackboard of entries, found by meaning, keyword, metadata or identity."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NotRequired, TypedDict

from vendostore.contract import codec
from vendostore.contract.codec import JsonObject
from vendostore.contract.fields import check_name
from vendostore.contract.filters import Filter
from vendostore.contract.limits import Limits
from vendostore.contract.twins import twin

SearchMode = Literal["hybrid", "vector", "keyword"]
ScanOrder = Literal["oldest", "latest"]


class EntryMetadata(TypedDict, total=False):
    """The metadata keys that have a type. None is required, null passes, and other keys are welcome."""

    trace_id: str | int
    turn_id: str | int
    stepper_id: str | int
    parent_stepper_id: str | int
    task: str
    artifact_type: str
    tool_name: str
    identity_key: str
    run_id: str | int
    seq: int
    attempt: int
    status: str
    step_id: str | int
    decision_id: str | int
    slot_id: str | int
    kind: str


Metadata = JsonObject | EntryMetadata


class NewEntry(TypedDict):
    """One item of `put_many`. The keys mean what the arguments of `put` do."""

    id: NotRequired[str | None]
    content: str
    metadata: NotRequired[Metadata | None]
    embedding: NotRequired[Sequence[float] | None]
    index: NotRequired[bool]
    payload: NotRequired[JsonObject | None]
    ttl_seconds: NotRequired[float | None]


@dataclass(frozen=True, kw_only=True, slots=True)
class WrittenEntry:
    """The receipt for one entry."""

    id: str
    revision: int


@dataclass(frozen=True, kw_only=True, slots=True)
class Entry:
    """A piece of text on a blackboard. `updated_at` is None only from a backend that does not record it."""

    id: str
    content: str
    metadata: JsonObject
    revision: int
    created_at: datetime
    updated_at: datetime | None = None
    ttl_seconds: float | None = None
    payload: JsonObject | None = None


@dataclass(frozen=True, kw_only=True, slots=True)
class Hit(Entry):
    """An entry that a search found. A higher `score` is better; `passage` is the part that earned it."""

    score: float
    passage: str


@dataclass(frozen=True, kw_only=True, slots=True)
class Artifact:
    """An `identity_key` in use, with the tool name and creation time of its earliest entry."""

    identity_key: str
    tool_name: str | None
    created_at: datetime


@dataclass(frozen=True, kw_only=True, slots=True)
class Folder:
    """What some ids have before their first colon, with the metadata of the one that sorts first."""

    name: str
    metadata: JsonObject


@dataclass(frozen=True, kw_only=True, slots=True)
class Usage:
    """What one call spent on embedding. A reply's `usage` is null if nothing was embedded."""

    model: str
    texts: int
    tokens: int
    seconds: float


@dataclass(frozen=True, kw_only=True, slots=True)
class CallOptions:
    """`request_logger` is called with the `Usage` of each call that embeds, before that call returns."""

    request_logger: Callable[[Usage], object] | None = None


def check_prefix(prefix: object) -> str:
    return "" if prefix == "" else check_name(prefix, "prefix")


def identity_key(tool_name: str, arguments: Mapping[str, Any]) -> str:
    """A key for one call of a tool. The order of object keys makes no difference, at any depth."""
    check_name(tool_name, "tool_name")
    given = dict(arguments) if isinstance(arguments, Mapping) else arguments
    text = codec.encode(given, "arguments", Limits())
    canonical = json.dumps(codec.decode(text), sort_keys=True, separators=(",", ":"))
    return f"{tool_name}:{hashlib.sha256(canonical.encode()).hexdigest()}"


class KnowledgeBackend(ABC):
    """What `KnowledgeRag` needs. An absent, expired or foreign session reads as an empty one."""

    @property
    @abstractmethod
    def semantic_recall_capable(self) -> bool:
        """Whether there is an embedder, so that text can be found by its meaning."""

    @abstractmethod
    def put_many(
        self, session_id: str, entries: Sequence[NewEntry], *, options: CallOptions | None = None
    ) -> list[WrittenEntry]:
        """Store all of the entries or none, and give their receipts in order. See `put`."""

    def put(
        self,
        session_id: str,
        content: str,
        metadata: Metadata | None = None,
        *,
        id: str | None = None,
        embedding: Sequence[float] | None = None,
        index: bool = True,
        options: CallOptions | None = None,
    ) -> WrittenEntry:
        """Store an entry, searchable on every worker once this returns.

        A known `id` replaces that entry, which keeps its place and creation time. `embedding` is your
        own vector for the whole content. With `index=False` the entry is listed but never ranked.
        """
        entry = NewEntry(id=id, content=content, metadata=metadata, embedding=embedding, index=index)
        return self.put_many(session_id, [entry], options=options)[0]

    @abstractmethod
    def semantic_query(
        self,
        session_id: str,
        query: str | None = None,
        k: int = 10,
        filter: Filter | None = None,
        *,
        embedding: Sequence[float] | None = None,
        mode: SearchMode | None = None,
        min_score: float | None = None,
        options: CallOptions | None = None,
    ) -> list[Hit]:
        """The best `k` of the entries that pass `filter`, best first, ranked exactly.

        `mode` is `hybrid` unless given; `vector` for an `embedding` alone; and `keyword` for text alone
        where there are no vectors to compare. `keyword` finds only entries that share a word with the query.
        """

    @abstractmethod
    def scan(self, session_id: str, filter: Filter | None = None) -> list[Entry]:
        """Every entry that passes `filter`, in the order in which they were first written."""

    @abstractmethod
    def delete_session(self, session_id: str) -> None:
        """Remove the session's entries. Its questions and its lifetime stay."""

    @abstractmethod
    def get_artifact(self, session_id: str, identity_key: str) -> Entry | None:
        """The entry last written with this `identity_key` in its metadata, or None."""

    def has_artifact(self, session_id: str, identity_key: str) -> bool:
        """Whether an entry has this `identity_key`."""
        return self.get_artifact(session_id, identity_key) is not None

    @abstractmethod
    def list_artifacts(self, session_id: str) -> list[Artifact]:
        """One item for each `identity_key`, oldest first."""

    @abstractmethod
    def fingerprint(self, session_id: str) -> str:
        """A token that changes with every write, edit and delete of entries. Empty if there is no session."""

    @abstractmethod
    def warm(self, session_id: str) -> None:
        """Make the session's next search fast. Results are the same without it."""

    aput_many = twin(put_many, "indexing")
    aput = twin(put, "indexing")
    asemantic_query = twin(semantic_query, "searches")
    ascan = twin(scan)
    adelete_session = twin(delete_session)
    aget_artifact = twin(get_artifact)
    ahas_artifact = twin(has_artifact)
    alist_artifacts = twin(list_artifacts)
    afingerprint = twin(fingerprint)
    awarm = twin(warm)


class Knowledge(KnowledgeBackend):
    """A subject's blackboards, with entries by id."""

    def put(
        self,
        session_id: str,
        content: str,
        metadata: Metadata | None = None,
        *,
        id: str | None = None,
        embedding: Sequence[float] | None = None,
        index: bool = True,
        payload: JsonObject | None = None,
        ttl_seconds: float | None = None,
        options: CallOptions | None = None,
    ) -> WrittenEntry:
        """Store an entry, searchable on every worker once this returns.

        A known `id` replaces that entry, which keeps its place and creation time. `embedding` is your
        own vector for the whole content. With `index=False` the entry is listed but never ranked.
        `payload` comes back with the entry, and is neither ranked nor filtered. The entry expires
        `ttl_seconds` after its last write or `refresh`.
        """
        entry = NewEntry(id=id, content=content, metadata=metadata, embedding=embedding, index=index)
        entry |= {"payload": payload, "ttl_seconds": ttl_seconds}
        return self.put_many(session_id, [entry], options=options)[0]

    @abstractmethod
    def scan(
        self,
        session_id: str,
        filter: Filter | None = None,
        *,
        prefix: str = "",
        order: ScanOrder = "oldest",
        limit: int | None = None,
    ) -> list[Entry]:
        """The entries that pass `filter` and whose ids start with `prefix`: all, or the first `limit`.

        `oldest` is the order of first writing, and `latest` starts with the entry that was written last.
        """

    @abstractmethod
    def list_folders(self, session_id: str, *, prefix: str = "") -> list[Folder]:
        """One item for each start that ids share up to their first colon, if it begins with `prefix`."""

    @abstractmethod
    def refresh(self, session_id: str, ids: Sequence[str]) -> None:
        """Start the `ttl_seconds` of these entries again. One that has expired stays expired."""

    @abstractmethod
    def get(self, session_id: str, entry_id: str) -> Entry | None:
        """The entry, or None."""

    @abstractmethod
    def update(
        self,
        session_id: str,
        entry_id: str,
        content: str,
        metadata: Metadata | None = None,
        *,
        embedding: Sequence[float] | None = None,
        index: bool | None = None,
        expected_revision: int | None = None,
        options: CallOptions | None = None,
    ) -> Entry:
        """Give an entry new content. Its payload and TTL stay, as do `metadata` and `index` unless given.

        With `expected_revision` the edit lands only on that revision. Without, an absent entry is created.
        A vector of your own stays while the content does; new content needs a new `embedding`.
        """

    @abstractmethod
    def delete(self, session_id: str, entry_id: str) -> None:
        """Remove the entry, if it is there."""

    aput = twin(put, "indexing")  # type: ignore[arg-type]
    ascan = twin(scan)  # type: ignore[arg-type]
    alist_folders = twin(list_folders)
    arefresh = twin(refresh)
    aget = twin(get)
    aupdate = twin(update, "indexing")
    adelete = twin(delete)
