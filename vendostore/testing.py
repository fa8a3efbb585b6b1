"""For your tests: a blackboard in memory, and a pytest fixture for a real store that is thrown away.

For the fixture, put `pytest_plugins = ["vendostore.testing"]` in your top `conftest.py`.
"""

import contextlib
import copy
import itertools
import os
import tempfile
import threading
import time
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import vendostore
from vendostore.contract import codec
from vendostore.contract.embedders import Embedder
from vendostore.contract.entries import CheckedEntry, check_entries, check_search
from vendostore.contract.errors import EmbeddingModelMismatch
from vendostore.contract.fields import check_id
from vendostore.contract.filters import Condition, Filter, parse_filter, satisfies
from vendostore.contract.knowledge import (
    Artifact,
    CallOptions,
    Entry,
    Hit,
    KnowledgeBackend,
    NewEntry,
    SearchMode,
    Usage,
    WrittenEntry,
)
from vendostore.contract.limits import Limits
from vendostore.contract.vectors import Vectors, unit_vector

_LIMITS = Limits()


@dataclass(frozen=True)
class _Kept:
    entry: Entry
    ranked: bool
    vector: Vectors | None
    written: int


class InMemoryKnowledgeBackend(KnowledgeBackend):
    """A backend with no database. It checks input and filters as the real one does.

    A search gives entries in insertion order with a score of 0 or, given an embedder or vectors, by the
    cosine of their whole content. It has no passages and no keyword ranking.
    """

    def __init__(self, embedder: Embedder | None = None) -> None:
        self._embedder = embedder
        self._sessions: dict[str, dict[str, _Kept]] = {}
        self._fingerprints: dict[str, str] = {}
        self._writes = itertools.count()
        self._lock = threading.Lock()

    @property
    def semantic_recall_capable(self) -> bool:
        return self._embedder is not None

    def put_many(
        self, session_id: str, entries: Sequence[NewEntry], *, options: CallOptions | None = None
    ) -> list[WrittenEntry]:
        check_id(session_id, "session_id")
        checked = check_entries(entries, _LIMITS)
        unembedded = {each.id: each.text for each in checked if each.text and each.vector is None}
        embedded = dict(zip(unembedded, self._embed(list(unembedded.values()), options), strict=False))
        with self._lock:
            return [self._keep(session_id, each, embedded.get(each.id, each.vector)) for each in checked]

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
        request = check_search(query, k, filter, embedding, mode, min_score, _LIMITS)
        vector = request.vector
        if vector is None:
            vector = next(iter(self._embed([request.text], options, is_query=True)), None)
        candidates = self._passing(session_id, request.conditions)
        scored = [(_cosine(kept.vector, vector), kept.entry) for kept in candidates if kept.ranked]
        return [
            Hit(
                id=entry.id,
                content=entry.content,
                metadata=copy.deepcopy(entry.metadata),
                revision=entry.revision,
                created_at=entry.created_at,
                score=score,
                passage=entry.content,
            )
            for score, entry in sorted(scored, key=lambda pair: -pair[0])[:k]
            if min_score is None or score >= min_score
        ]

    def scan(self, session_id: str, filter: Filter | None = None) -> list[Entry]:
        return [
            copy.deepcopy(kept.entry) for kept in self._passing(session_id, parse_filter(filter, _LIMITS))
        ]

    def delete_session(self, session_id: str) -> None:
        with self._lock:
            if self._sessions.pop(check_id(session_id, "session_id"), None):
                self._fingerprints[session_id] = uuid.uuid4().hex

    def get_artifact(self, session_id: str, identity_key: str) -> Entry | None:
        found = self._passing(session_id, [Condition("identity_key", "$in", [identity_key])])
        return copy.deepcopy(max(found, key=lambda kept: kept.written).entry) if found else None

    def list_artifacts(self, session_id: str) -> list[Artifact]:
        artifacts: dict[str, Artifact] = {}
        for entry in self.scan(session_id):
            if (key := entry.metadata.get("identity_key")) is not None and key not in artifacts:
                tool_name = entry.metadata.get("tool_name")
                artifacts[key] = Artifact(identity_key=key, tool_name=tool_name, created_at=entry.created_at)
        return list(artifacts.values())

    def fingerprint(self, session_id: str) -> str:
        return self._fingerprints.get(check_id(session_id, "session_id"), "")

    def warm(self, session_id: str) -> None:
        check_id(session_id, "session_id")

    def _keep(self, session_id: str, new: CheckedEntry, vector: Vectors | None) -> WrittenEntry:
        session = self._sessions.setdefault(session_id, {})
        old = session.get(new.id)
        entry = Entry(
            id=new.id,
            content=codec.decode(new.content),
            metadata=codec.decode(new.metadata),
            revision=old.entry.revision + 1 if old else 1,
            created_at=old.entry.created_at if old else datetime.now(UTC),
        )
        session[new.id] = _Kept(entry, bool(new.text), vector, next(self._writes))
        self._fingerprints[session_id] = uuid.uuid4().hex
        return WrittenEntry(id=entry.id, revision=entry.revision)

    def _passing(self, session_id: str, conditions: Sequence[Condition]) -> list[_Kept]:
        with self._lock:
            session = self._sessions.get(check_id(session_id, "session_id"), {})
            return [kept for kept in session.values() if satisfies(kept.entry.metadata, conditions)]

    def _embed(self, texts: list[str], options: CallOptions | None, is_query: bool = False) -> list[Vectors]:
        if self._embedder is None or not texts:
            return []
        started = time.perf_counter()
        embeddings = self._embedder.embed_query(texts[0]) if is_query else self._embedder.embed(texts)
        if options and options.request_logger:
            seconds = time.perf_counter() - started
            options.request_logger(
                Usage(model=self._embedder.model, texts=len(texts), tokens=embeddings.tokens, seconds=seconds)
            )
        vectors: Any = embeddings.vectors
        return [unit_vector(vector, "embedding", _LIMITS) for vector in vectors]


def _cosine(stored: Vectors | None, query: Vectors | None) -> float:
    if stored is None or query is None:
        return 0.0
    if len(stored) != len(query):
        raise EmbeddingModelMismatch(f"The stored vectors are {len(stored)} wide, not {len(query)}.")
    return float(stored @ query)


with contextlib.suppress(ImportError):
    import pytest

    @pytest.fixture(scope="session")
    def vendostore_servers() -> Iterator[None]:
        """Embedded servers in a temporary folder, unless the tests run in a Django project of their own."""
        from django.conf import ENVIRONMENT_VARIABLE, settings

        if settings.configured or ENVIRONMENT_VARIABLE in os.environ:
            yield
            return

        from django.db import connection

        from vendostore.standalone.embedded.home import Home
        from vendostore.standalone.embedded.servers import detach, wait_until_stopped

        with (
            tempfile.TemporaryDirectory(prefix="vendostore-") as folder,
            pytest.MonkeyPatch.context() as patch,
        ):
            # Tests must never reach the developer's own data.
            patch.setenv("VENDOSTORE_HOME", folder)
            patch.delenv("DATABASE_URL", raising=False)
            patch.delenv("REDIS_URL", raising=False)
            home = Home.locate()
            yield
            connection.close_pool()  # type: ignore[attr-defined]
            detach(home)
            wait_until_stopped(home)

    @pytest.fixture
    def vendostore_store(vendostore_servers: None) -> Iterator[vendostore.Vendostore]:
        """A real store with a subject of its own, which is erased after the test."""
        with vendostore.open(subject=f"test-{uuid.uuid4()}") as store:
            yield store
            store.erase()
