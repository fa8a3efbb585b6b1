import functools
import uuid
from collections.abc import Sequence
from typing import Any

from vendostore.client.decoding import load, load_all, load_optional
from vendostore.client.requests import given_to, path
from vendostore.client.sessions import SessionsClient, session_path
from vendostore.client.transport import Transport, new_request
from vendostore.contract.fields import check_text
from vendostore.contract.filters import Filter
from vendostore.contract.knowledge import (
    Artifact,
    CallOptions,
    Entry,
    Hit,
    Knowledge,
    Metadata,
    NewEntry,
    SearchMode,
    Usage,
    WrittenEntry,
)
from vendostore.contract.values import UNSET

_UNSET_FIELDS = {"metadata": None, "embedding": None, "index": True}


class KnowledgeClient(Knowledge):
    def __init__(self, http: Transport) -> None:
        self._http = http

    @functools.cached_property
    def semantic_recall_capable(self) -> bool:
        return bool(self._http.get("/subject")["semantic_recall_capable"])

    def put_many(
        self, session_id: str, entries: Sequence[NewEntry], *, options: CallOptions | None = None
    ) -> list[WrittenEntry]:
        target = session_path(session_id, "/entries")
        batch = [_sendable(entry) for entry in entries] if isinstance(entries, list | tuple) else entries
        reply = self._http.send("POST", target, {"entries": batch}, repeatable=True, headers=new_request())
        return load_all(WrittenEntry, metered(reply, options)["items"])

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
        body = given_to(
            Knowledge.update,
            content=content,
            metadata=metadata,
            embedding=_as_list(embedding),
            index=index,
            expected_revision=expected_revision,
        )
        return load(Entry, metered(self._http.send("PUT", _entry(session_id, entry_id), body), options))

    def delete(self, session_id: str, entry_id: str) -> None:
        self._http.send("DELETE", _entry(session_id, entry_id))

    def delete_session(self, session_id: str) -> None:
        self._http.send("DELETE", session_path(session_id, "/entries"))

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
        body = given_to(
            Knowledge.semantic_query,
            query=query,
            k=k,
            filter=filter,
            embedding=_as_list(embedding),
            mode=mode,
            min_score=min_score,
        )
        reply = self._http.send("POST", session_path(session_id, "/search"), body, repeatable=True)
        return load_all(Hit, metered(reply, options)["items"])

    def warm(self, session_id: str) -> None:
        self._http.send("POST", session_path(session_id, "/warm"), repeatable=True)

    def get(self, session_id: str, entry_id: str) -> Entry | None:
        return load_optional(Entry, self._http.find(_entry(session_id, entry_id)))

    def scan(self, session_id: str, filter: Filter | None = None) -> list[Entry]:
        return load_all(Entry, self._http.all_items(session_path(session_id, "/entries"), filter=filter))

    def get_artifact(self, session_id: str, identity_key: str) -> Entry | None:
        target = session_path(session_id, "/artifacts/latest")
        return load_optional(
            Entry, self._http.find(target, identity_key=check_text(identity_key, "identity_key"))
        )

    def list_artifacts(self, session_id: str) -> list[Artifact]:
        return load_all(Artifact, self._http.all_items(session_path(session_id, "/artifacts")))

    def fingerprint(self, session_id: str) -> str:
        session = SessionsClient(self._http).get(session_id)
        return "" if session is None else session.fingerprint


def metered(reply: Any, options: CallOptions | None) -> Any:
    """Tell the caller's logger what the server spent on embedding."""
    if reply["usage"] and options and options.request_logger:
        options.request_logger(load(Usage, reply["usage"]))
    return reply


def _entry(session_id: str, entry_id: str) -> str:
    return session_path(session_id, path("/entries/{entry_id}", entry_id=entry_id))


def _sendable(entry: object) -> object:
    if not isinstance(entry, dict):
        return entry
    # With an id minted here, not even an older server doubles a repeated write.
    entry_id = str(uuid.uuid4()) if entry.get("id") is None else entry["id"]
    fields = {**entry, "id": entry_id, "embedding": _as_list(entry.get("embedding"))}
    return {name: value for name, value in fields.items() if value is not _UNSET_FIELDS.get(name, UNSET)}


def _as_list(embedding: Any) -> Any:
    """Models give NumPy arrays, or lists of NumPy's numbers."""
    if hasattr(embedding, "tolist"):
        return embedding.tolist()
    if isinstance(embedding, list | tuple):
        return [number.item() if hasattr(number, "item") else number for number in embedding]
    return embedding
