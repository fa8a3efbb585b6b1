import functools
import uuid
from typing import Any

from vendostore.client.operations import Arguments, Remote, remote
from vendostore.client.sessions import SESSION, SessionsClient
from vendostore.contract.knowledge import Knowledge
from vendostore.contract.values import UNSET

_ENTRIES = SESSION + "/entries"
_ENTRY = _ENTRIES + "/{entry_id}"
_UNSET_FIELDS = {"metadata": None, "embedding": None, "index": True}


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
    scan = remote(Knowledge.scan, "GET", _ENTRIES)
    get_artifact = remote(Knowledge.get_artifact, "GET", SESSION + "/artifacts/latest")
    list_artifacts = remote(Knowledge.list_artifacts, "GET", SESSION + "/artifacts")

    @functools.cached_property
    def semantic_recall_capable(self) -> bool:
        return bool(self._http.send("GET", "/subject", repeatable=True)["semantic_recall_capable"])

    def fingerprint(self, session_id: str) -> str:
        session = SessionsClient(self._http).get(session_id)
        return "" if session is None else session.fingerprint
