"""Entries, toolsets and tools in an export. Vectors travel bit for bit, so an import embeds nothing."""

import base64
import struct
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from django.db.models.functions import Greatest

from knowledge import models
from knowledge.arrays import read_vectors
from knowledge.corpora import NO_VECTORS, Space
from knowledge.indexing import Index, Passage
from knowledge.search.terms import index_terms
from knowledge.toolsets import tool_as_entry
from knowledge.writing import entry_size, identity_digest, replace_passages
from vendostore.contract.codec import JsonObject
from vendostore.contract.entries import CheckedEntry, check_entry
from vendostore.contract.errors import invalid
from vendostore.contract.fields import check_id, check_int, check_keys, check_name, check_text
from vendostore.contract.vectors import Vectors
from vendostore.core.conf import conf
from vendostore.core.models import Session
from vendostore.core.transfer.exporting import each_row, live, owned
from vendostore.core.transfer.file_format import Transfer, Write, check_fields, check_time, history, lifetime
from vendostore.core.transfer.loading import Loading, Queued, Table

_ENTRY = ("id", "content", "metadata", "index")
# `version` rises with each write to a session, and so tells which of an artifact's entries is the latest.
_STORED = ("revision", "created_at", "version", "model", "passages")
# An export of format 1 has none of these.
_NEWER = ("updated_at", "payload", "ttl_seconds", "expires_at")
_PASSAGE = ("start", "stop", "vector")
_SPAN = struct.Struct(">ii")
_FLOATS = np.dtype("<f4")
_LENGTH_TOLERANCE = 1e-3

_STORED_COLUMNS = """e.revision, e.created_at, e.updated_at, e.version, c.model, ARRAY(
    SELECT int4send(p.start) || int4send(p.stop) || coalesce(vector_send(p.embedding), '')
    FROM vendostore_passages p WHERE p.shard = e.shard AND p.corpus_id = e.corpus_id AND p.entry_id = e.id
    ORDER BY p.position
) AS passages"""
_OF_SESSIONS = "vendostore_sessions s JOIN vendostore_corpora c ON c.shard = s.shard AND c.session_id = s.id"
_OF_TOOLSETS = "vendostore_toolsets t JOIN vendostore_corpora c ON c.shard = t.shard AND c.toolset_id = t.id"
_WITH_ENTRIES = "JOIN vendostore_entries e ON e.shard = c.shard AND e.corpus_id = c.id"
_EXPORT_ENTRIES = f"""SELECT s.public_id AS session, e.public_id AS id, e.content, e.metadata,
    e.indexed AS index, coalesce(e.payload, 'null') AS payload, e.ttl_seconds, e.expires_at, {_STORED_COLUMNS}
FROM {_OF_SESSIONS} {_WITH_ENTRIES} WHERE {live("s")} AND (e.expires_at IS NULL OR e.expires_at > now())
ORDER BY s.id, e.position"""
_EXPORT_TOOLSETS = f"""SELECT name, revision, created_at FROM vendostore_toolsets t
WHERE {owned("t")} ORDER BY id"""
_EXPORT_TOOLS = f"""SELECT t.name AS toolset, e.metadata AS tool, {_STORED_COLUMNS}
FROM {_OF_TOOLSETS} {_WITH_ENTRIES} WHERE {owned("t")} ORDER BY t.id, e.position"""
# The update changes nothing: it makes a corpus that is there already come back too.
_SESSION_CORPUS = f"""INSERT INTO vendostore_corpora (shard, session_id)
SELECT shard, id FROM vendostore_sessions s WHERE {owned("s")} AND public_id = %(name)s
ON CONFLICT (session_id, shard) WHERE session_id IS NOT NULL
DO UPDATE SET session_id = excluded.session_id RETURNING id"""
_TOOLSET_CORPUS = f"SELECT c.id FROM {_OF_TOOLSETS} WHERE {owned('t')} AND t.name = %(name)s"


class _Indexed(NamedTuple):
    size: int
    space: Space | None
    passages: Sequence[Passage]


def _export(subject: str, write: Write) -> None:
    def write_indexed(kind: str, row: JsonObject) -> None:
        passages = list(map(_exported_passage, row["passages"]))
        write(kind, {**row, "model": row["model"] if passages else None, "passages": passages})

    each_row(_EXPORT_ENTRIES, subject, partial(write_indexed, "entry"), "content", "metadata", "payload")
    each_row(_EXPORT_TOOLSETS, subject, partial(write, "toolset"))
    each_row(_EXPORT_TOOLS, subject, partial(write_indexed, "tool"), "tool")


def _exported_passage(packed: bytes) -> JsonObject:
    (start, stop), sent = _SPAN.unpack_from(packed), packed[_SPAN.size :]
    vector = base64.b64encode(read_vectors([sent]).astype(_FLOATS).tobytes()).decode() if sent else None
    return {"start": start, "stop": stop, "vector": vector}


def _load_entry(loading: Loading, record: JsonObject) -> None:
    check_fields(record, ("session", *_ENTRY, *_STORED), _NEWER)
    check_id(record["id"], "id")  # Or one would be minted.
    entry = check_entry({name: record.get(name) for name in (*_ENTRY, "payload")}, "", conf())
    _queue(loading, loading.parent(_SESSION_CORPUS, record["session"], "session")[0], entry, record)


def _load_toolset(loading: Loading, record: JsonObject) -> None:
    check_fields(record, ("name", "revision", "created_at"))
    row = {"subject": loading.subject, "name": check_id(record["name"], "name"), **history(record)}
    loading.insert(_TOOLSETS, row)


def _load_tool(loading: Loading, record: JsonObject) -> None:
    check_fields(record, ("toolset", "tool", *_STORED), ("updated_at",))
    entry = tool_as_entry(record["tool"], "tool")
    _queue(loading, loading.parent(_TOOLSET_CORPUS, record["toolset"], "toolset")[0], entry, record)


def _queue(loading: Loading, corpus: int, entry: CheckedEntry, record: JsonObject) -> None:
    passages = _passages(record["passages"], entry.text)
    width = _width(passages, record["model"])
    loading.children[corpus] += 1
    row = {
        "corpus_id": corpus,
        "position": loading.children[corpus],
        "public_id": entry.id,
        "content": entry.content,
        "metadata": entry.metadata,
        "identity_digest": None if entry.identity_key is None else identity_digest(entry.identity_key),
        "indexed": entry.index,
        "version": check_int(record["version"], "version", 1),
        "payload": entry.payload,
        **history(record),
        "updated_at": check_time(record, "updated_at" if "updated_at" in record else "created_at"),
        **lifetime({name: record.get(name) for name in ("ttl_seconds", "expires_at")}),
    }
    space = Space(record["model"], width) if passages else None
    extra = _Indexed(entry_size(entry.text, entry.metadata, entry.payload), space, passages)
    loading.insert(_ENTRIES, row, extra, len(passages) * width * _FLOATS.itemsize)


def _passages(given: object, text: str) -> list[Passage]:
    if not isinstance(given, list):
        raise invalid("passages", "must be a list")
    passages = []
    for number, each in enumerate(given):
        field = f"passages[{number}]"
        check_keys(each, field, _PASSAGE, _PASSAGE)
        start = check_int(each["start"], f"{field}.start", 0, len(text))
        stop = check_int(each["stop"], f"{field}.stop", start + 1, len(text))
        vector = None if each["vector"] is None else _vector(each["vector"], f"{field}.vector")
        passages.append(Passage(start, stop, index_terms(text[start:stop]), vector))
    covered = 0
    for start, stop in [*sorted(passage[:2] for passage in passages), (len(text), 0)]:
        if text[covered:start].strip():
            raise invalid("passages", "must cover all of the text, or search would miss some of it")
        covered = max(covered, stop)
    return passages


def _vector(given: object, field: str) -> Vectors:
    try:
        vector: Vectors = np.frombuffer(base64.b64decode(check_text(given, field), validate=True), _FLOATS)
    except ValueError:
        raise invalid(field, "must be little-endian 32-bit floats in base64") from None
    conf().enforce("max_vector_width", len(vector), field)
    # Search takes the dot product for the cosine.
    if not np.isfinite(vector).all() or abs(np.linalg.norm(vector.astype(float)) - 1) > _LENGTH_TOLERANCE:
        raise invalid(field, "must be finite and have length 1")
    return vector


def _width(passages: Sequence[Passage], model: object) -> int:
    if not passages:
        if model is not None:
            raise invalid("model", "must be null when there are no passages")
        return 0
    width, *others = {0 if each.vector is None else len(each.vector) for each in passages}
    if (check_name(model, "model") == NO_VECTORS) != (width == 0) or others:
        raise invalid("passages", f"must have vectors of one width, or none under the model {NO_VECTORS}")
    return width


def _add_passages(loading: Loading, batch: Sequence[Queued], keys: Sequence[int]) -> None:
    """A batch is of one corpus: looking up the next one ends it."""
    key = batch[0].row["corpus_id"]
    corpus = models.Corpus.objects.filter(shard=loading.shard, pk=key)
    session, model, width = corpus.values_list("session_id", "model", "width").get()
    space = Space(model, width)
    for line, _, indexed in batch:
        space = space if space.model else indexed.space or space
        if indexed.space not in (None, space):
            loading.line = line
            raise invalid(
                "model", f"and width must be those of the lines before: {space.model}, {space.width}"
            )
    index = Index(space.model, [each.extra.passages for each in batch])
    replace_passages(loading.shard, key, keys, [each.extra.size for each in batch], index)
    version, revision = (max(each.row[column] for each in batch) for column in ("version", "revision"))
    corpus.update(version=Greatest("version", version, batch[-1].row["position"]))
    sessions = Session.objects.filter(shard=loading.shard, pk=session)
    sessions.update(top_revision=Greatest("top_revision", revision))


def _add_corpora(loading: Loading, batch: Sequence[Queued], keys: Sequence[int]) -> None:
    models.Corpus.objects.bulk_create(models.Corpus(shard=loading.shard, toolset_id=key) for key in keys)


_TOOLSETS = Table(
    model=models.Toolset,
    identity=("name",),
    conflict="the toolset {name!r} is there already.",
    after=_add_corpora,
)
_ENTRIES = Table(
    model=models.Entry,
    identity=("public_id",),
    conflict="{public_id!r} is there already.",
    after=_add_passages,
)

transfer = Transfer(
    export=_export,
    loaders={"entry": _load_entry, "toolset": _load_toolset, "tool": _load_tool},
    owned=lambda subject: models.Toolset.objects.of(subject),
)
