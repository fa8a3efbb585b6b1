"""The only door to checkpoints."""

import base64
import builtins
import json
from collections.abc import Sequence
from typing import Any

from threads import batches, thread_fields
from threads.checkpoints import fields, models
from threads.locks import lock_new, lock_thread, no_such_thread, refuse_foreign, thread_exists
from threads.models import Thread
from vendostore.contract import codec
from vendostore.contract.checkpoints import (
    Ancestor,
    Blob,
    Checkpoint,
    Checkpoints,
    Conversation,
    SavedCheckpoint,
    TaskWrite,
)
from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import AlreadyExists, Forbidden, NotFound
from vendostore.contract.fields import (
    check_batch,
    check_bool,
    check_distinct,
    check_id,
    check_keys,
    check_page_size,
    check_ttl,
    encode_metadata,
)
from vendostore.contract.values import Page
from vendostore.core.auth.principals import Store, operation
from vendostore.core.conf import conf
from vendostore.core.db import atomic, rows, texts
from vendostore.core.db.cursors import make_cursor, read_cursor
from vendostore.core.http.payloads import payload_rows

_THREAD = "%(shard)s, %(subject)s, %(thread_id)s"
_PAGE = "%(limit)s, %(max_bytes)s"
_SAVE = f"SELECT * FROM vendostore_save_checkpoint({_THREAD}, %(batch)s, %(bodies)b)"
_LIST = f"""SELECT * FROM vendostore_list_checkpoints(
    {_THREAD}, %(namespace)s, %(id)s, %(before)s, %(before_namespace)s, {_PAGE})"""
_BLOBS = f"SELECT * FROM vendostore_read_blobs({_THREAD}, %(keys)b, %(known)b, {_PAGE})"
_ANCESTORS = f"""SELECT * FROM vendostore_read_ancestors(
    {_THREAD}, %(namespace)s, %(id)s, %(channels)b, {_PAGE})"""
_COPY = "SELECT vendostore_copy_checkpoints(%(shard)s, %(source)s, %(copy)s, %(revision)s)"
_REMOVE = f"SELECT vendostore_remove_checkpoints({_THREAD}, %(run_ids)b)"


class CheckpointStore(Store, Checkpoints):
    @property
    def subject(self) -> str:
        # Every operation asks for this first. A serializer may build whatever object the data names.
        if self.principal.is_token:
            raise Forbidden("A token cannot open checkpoints. Use a key.")
        return super().subject

    @operation("write")
    def save(
        self,
        thread_id: str,
        *,
        blobs: Sequence[Blob] = (),
        writes: Sequence[TaskWrite] = (),
        checkpoint: Checkpoint | None = None,
        conversation: Conversation | None = None,
        labels: JsonObject | None = None,
        ttl_seconds: float | None = None,
        must_exist: bool = False,
    ) -> bool:
        thread = self._thread(thread_id)
        new_blobs = [fields.blob_row(each, "blobs") for each in check_batch(blobs, "blobs", conf())]
        new_writes = [fields.write_row(each, "writes") for each in check_batch(writes, "writes", conf())]
        new_checkpoints = [] if checkpoint is None else [fields.checkpoint_row(checkpoint, "checkpoint")]
        check_distinct(keys := [row["key"] for row in new_blobs], "blobs")
        needs = {key for row in (*new_blobs, *new_writes, *new_checkpoints) for key in row["needs"].split()}
        shown, bodies = ({}, []) if conversation is None else _encode_conversation(conversation)
        batch = {
            "blobs": new_blobs,
            "writes": new_writes,
            "checkpoints": new_checkpoints,
            "needs": builtins.list(needs.difference(keys)),
            "labels": encode_metadata(labels, "labels", conf()) if labels is not None else "{}",
            "ttl_seconds": None if ttl_seconds is None else check_ttl(ttl_seconds),
            "must_exist": check_bool(must_exist, "must_exist"),
            **shown,
        }
        outcome, key = rows(_SAVE, {**thread, "batch": json.dumps(batch), "bodies": texts(bodies)})[0]
        refuse_foreign(outcome, thread_id)
        if outcome == "absent":
            raise no_such_thread(thread_id)
        if outcome == "missing":
            raise NotFound(f"The blob {key!r} is needed, and the thread does not hold it.", key=key)
        if outcome == "taken":
            raise AlreadyExists(f"The blob {key!r} already holds other data.", key=key)
        return bool(outcome == "behind")

    @operation("read")
    def list(
        self,
        thread_id: str,
        namespace: str | None = None,
        *,
        id: str | None = None,
        before: str | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Page[SavedCheckpoint]:
        params = {
            **self._paged(thread_id, limit),
            "namespace": None if namespace is None else fields.check_path(namespace, "namespace"),
            "id": fields.check_optional(id, "id"),
            "before": fields.check_optional(before, "before"),
            "before_namespace": "",
        }
        if position := read_cursor(f"checkpoints/{thread_id}", cursor):
            params["before"], params["before_namespace"] = position
        found = payload_rows(_LIST, params, "saved")
        items = [codec.decode(saved) for (saved,) in found if saved]
        if len(items) == len(found):
            return Page(items=items)
        position = [items[-1]["id"], items[-1]["namespace"]]
        return Page(items=items, next_cursor=make_cursor(f"checkpoints/{thread_id}", position))

    @operation("read")
    def read_blobs(
        self, thread_id: str, keys: Sequence[str], known: Sequence[str] = ()
    ) -> builtins.list[Blob]:
        params = {
            **self._paged(thread_id),
            "keys": texts(fields.check_blob_keys(keys, "keys")),
            "known": texts(fields.check_blob_keys(known, "known")),
        }
        return [
            {"key": key, "data": base64.b64encode(data).decode(), "needs": needs.split()}
            for key, data, needs in payload_rows(_BLOBS, params, "data", "needs")
        ]

    @operation("read")
    def ancestors(
        self, thread_id: str, namespace: str, id: str, channels: Sequence[str]
    ) -> builtins.list[Ancestor]:
        params = {
            **self._paged(thread_id),
            "namespace": fields.check_path(namespace, "namespace"),
            "id": fields.check_label(id, "id"),
            "channels": texts(fields.check_names(channels, "channels")),
        }
        return codec.decode_all([saved for (saved,) in payload_rows(_ANCESTORS, params, "saved")])

    @operation("write")
    def copy(self, thread_id: str, new_id: str, labels: JsonObject | None = None) -> None:
        self.principal.require("read")
        metadata = encode_metadata(labels, "labels", conf())
        if thread_fields.find(self.subject, check_id(new_id, "new_id")):
            # Said before any lock, or two copies onto each other's source would deadlock.
            raise thread_exists(new_id)
        with atomic():
            source = lock_thread(self.subject, thread_id)
            if source.outcome != "locked":
                raise no_such_thread(thread_id)
            kept = Thread.objects.values("title", "ttl_seconds").get(shard=source.shard, pk=source.key)
            copy = lock_new(self.subject, new_id)
            keys = {"shard": source.shard, "source": source.key, "copy": copy.key}
            rows(_COPY, {**keys, "revision": copy.revision_floor + 1})
            thread_fields.fill(copy, metadata=metadata, **kept)

    @operation("write")
    def prune(self, thread_id: str) -> None:
        refuse_foreign(rows(_REMOVE, {**self._thread(thread_id), "run_ids": None})[0][0], thread_id)

    @operation("write")
    def delete_runs(self, run_ids: Sequence[str]) -> builtins.list[str]:
        owner, ids = self.owner, fields.check_names(run_ids, "run_ids")
        of_runs = models.Checkpoint.objects.filter(shard=owner["shard"], run_id__in=ids, is_hidden=False)
        threads = Thread.objects.of(self.subject).live().filter(pk__in=of_runs.values("thread_id"))
        thread_ids = builtins.list(threads.order_by("pk").values_list("public_id", flat=True))
        for thread_id in thread_ids:
            rows(_REMOVE, {**owner, "thread_id": thread_id, "run_ids": texts(ids)})
        return thread_ids

    def _thread(self, thread_id: object) -> dict[str, Any]:
        return {**self.owner, "thread_id": check_id(thread_id, "thread_id")}

    def _paged(self, thread_id: object, limit: object = None) -> dict[str, Any]:
        page = {"limit": check_page_size(limit, "limit", conf()), "max_bytes": conf().max_page_bytes}
        return {**self._thread(thread_id), **page}


def _encode_conversation(value: object) -> tuple[JsonObject, list[str]]:
    given = check_keys(value, "conversation", Conversation.__annotations__, Conversation.__annotations__)
    bodies = batches.encode_messages(given["messages"])
    check_distinct(ids := batches.own_ids(given["messages"]), "messages")
    removed = check_batch(given["removed"], "conversation.removed", conf())
    shown = {
        "at": fields.check_label(given["at"], "conversation.at"),
        "after": fields.check_optional(given["after"], "conversation.after"),
        "whole": check_bool(given["whole"], "conversation.whole"),
        "removed": [check_id(each, "conversation.removed") for each in removed],
        "ids": ids,
    }
    return shown, bodies
