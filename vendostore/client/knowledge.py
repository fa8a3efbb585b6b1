import functools
import uuid
from typing import Any, get_args
from urllib.parse import urlencode

from vendostore.client.decoding import load
from vendostore.client.operations import Arguments, Remote, remote
from vendostore.client.requests import path, with_query
from vendostore.client.sessions import SESSION, SessionsClient
from vendostore.contract.errors import LimitExceeded
from vendostore.contract.fields import MAX_INTEGER, check_choice, check_int
from vendostore.contract.filters import Filter
from vendostore.contract.knowledge import Entry, Folder, Knowledge, ScanOrder, check_prefix
from vendostore.contract.limits import Limits
from vendostore.contract.values import UNSET

_ENTRIES = SESSION + "/entries"
_ENTRY = _ENTRIES + "/{entry_id}"
_UNSET_FIELDS = {"metadata": None, "embedding": None, "index": True, "payload": None, "ttl_seconds": None}


def _plain_vector(given: Arguments, headers: object = None) -> None:
    """Models give NumPy arrays, or lists of NumPy's numbers."""
    embedding: Any = given.get("embedding")
    if hasattr(embedding, "tolist"):
        given["embedding"] = embedding.tolist()
    elif isinstance(embedding, list | tuple):
        given["embedding"] = [number.item() if hasattr(number, "item") else number for number in embedding]


def _plain_entries(given: Arguments, headers: dict[str, str]) -> None:
    if isinstance(given["entries"], list | tuple):
        given["entries"] = [
            _plain_entry(each) if isinstance(each, dict) else each for each in given["entries"]
        ]


def _plain_entry(entry: Arguments) -> Arguments:
    sent = {name: value for name, value in entry.items() if value is not _UNSET_FIELDS.get(name, UNSET)}
    _plain_vector(sent)
    # With an id minted here, not even an older server doubles a repeated write.
    return {**sent, "id": str(uuid.uuid4())} if sent.get("id") is None else sent


def _plain_ids(given: Arguments, headers: object) -> None:
    if isinstance(given["ids"], tuple):
        given["ids"] = list(given["ids"])


class KnowledgeClient(Remote, Knowledge):
    put_many = remote(
        Knowledge.put_many, "POST", _ENTRIES, repeatable=True, once=True, prepare=_plain_entries
    )
    update = remote(Knowledge.update, "PUT", _ENTRY, prepare=_plain_vector)
    delete = remote(Knowledge.delete, "DELETE", _ENTRY)
    delete_session = remote(Knowledge.delete_session, "DELETE", _ENTRIES)
    semantic_query = remote(
        Knowledge.semantic_query, "POST", SESSION + "/search", repeatable=True, prepare=_plain_vector
    )
    warm = remote(Knowledge.warm, "POST", SESSION + "/warm", repeatable=True)
    get = remote(Knowledge.get, "GET", _ENTRY)
    refresh = remote(Knowledge.refresh, "POST", SESSION + "/refresh", repeatable=True, prepare=_plain_ids)
    get_artifact = remote(Knowledge.get_artifact, "GET", SESSION + "/artifacts/latest")
    list_artifacts = remote(Knowledge.list_artifacts, "GET", SESSION + "/artifacts")

    def scan(
        self,
        session_id: str,
        filter: Filter | None = None,
        *,
        prefix: str = "",
        order: ScanOrder = "oldest",
        limit: int | None = None,
    ) -> list[Entry]:
        texts = {"prefix": check_prefix(prefix)}
        if check_choice(order, "order", get_args(ScanOrder)) != "oldest":
            texts["order"] = order
        target = path(_ENTRIES, session_id=session_id)
        return load(
            list[Entry], self._items(target, texts, {} if filter is None else {"filter": filter}, limit)
        )

    def list_folders(self, session_id: str, *, prefix: str = "") -> list[Folder]:
        target = path(SESSION + "/folders", session_id=session_id)
        return load(list[Folder], self._items(target, {"prefix": check_prefix(prefix)}, {}, None))

    @functools.cached_property
    def semantic_recall_capable(self) -> bool:
        return bool(self._http.send("GET", "/subject", repeatable=True)["semantic_recall_capable"])

    def fingerprint(self, session_id: str) -> str:
        session = SessionsClient(self._http).get(session_id)
        return "" if session is None else session.fingerprint

    def _items(self, target: str, texts: dict[str, str], query: Arguments, limit: int | None) -> list[Any]:
        """The first `limit` items of a list, from no more pages than that takes."""
        if given := {name: text for name, text in texts.items() if text}:
            target += "?" + urlencode(given)
        wanted = MAX_INTEGER if limit is None else check_int(limit, "limit", 1)
        items: list[Any] = []
        page_size = Limits().max_page_items
        while (left := wanted - len(items)) > 0:
            size = {"limit": left} if left < page_size else {}
            try:
                page = self._http.send("GET", with_query(target, query | size), repeatable=True)
            except LimitExceeded as error:
                if not size or error.details.get("limit") != "max_page_items":
                    raise
                # This server's pages are smaller than usual, so it chooses their size.
                page_size = 0
                continue
            items += page["items"][:left]
            if page["next_cursor"] is None:
                break
            query = query | {"cursor": page["next_cursor"]}
        return items
