"""The only door to paused runs."""

import secrets
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import QuerySet

from threads import batches
from threads.locks import Lock, lock_thread, refuse_foreign, run_paused
from threads.models import Message, Run
from threads.writing import write_turn
from vendostore.contract import codec
from vendostore.contract.codec import JsonObject
from vendostore.contract.elicitation import Claim
from vendostore.contract.errors import AlreadyClaimed, NotFound
from vendostore.contract.fields import (
    check_batch,
    check_bool,
    check_distinct,
    check_id,
    check_name,
    check_page_size,
)
from vendostore.contract.runs import PausedRun, Runs, RunSummary
from vendostore.contract.values import Page
from vendostore.core.auth.principals import Store, operation
from vendostore.core.conf import conf
from vendostore.core.db import atomic, load_sql, rows
from vendostore.core.db.columns import Clock, span
from vendostore.core.db.cursors import make_cursor, read_cursor
from vendostore.core.domains import domains
from vendostore.core.http.payloads import payload_rows

_MAX_PAUSE_SECONDS = 3600

_COLUMNS = "run.subject, run.thread_name, run.kind, run.waits_for, run.failures, run.paused_at"
_FIND = f"""SELECT run.state, {_COLUMNS}
    FROM vendostore_threads t JOIN vendostore_runs run ON run.shard = t.shard AND run.thread_id = t.id
    WHERE t.shard = %(shard)s AND t.public_id = %(thread_id)s AND t.subject || '' = %(subject)s
        AND (t.expires_at IS NULL OR t.expires_at > clock_timestamp())"""
_BEGIN = "SELECT seed, result IS NOT NULL FROM vendostore_begin_request(%(shard)s, %(request)s, %(seed)s)"
_END = "SELECT vendostore_end_request(%(shard)s, %(request)s, '{}')"


class _Edit(NamedTuple):
    """What a write of a run does to the transcript."""

    ids: list[str]
    bodies: list[str]
    batch_id: str | None
    remove: list[str]


class RunStore(Store, Runs):
    """A write with a `request_key` takes effect once, however often REST passes it on."""

    @operation("write")
    def pause(
        self,
        thread_id: str,
        kind: str,
        state: Any,
        waits_for: Sequence[str] = (),
        messages: Sequence[JsonObject] = (),
        lease: str | None = None,
        expected_tail: int | None = None,
        *,
        by_id: bool = False,
        remove: Sequence[str] = (),
        expected_revisions: dict[str, int | None] | None = None,
        request_key: str | None = None,
    ) -> Claim:
        saved, edit = encode_run(kind, state, waits_for), _read_edit(messages, by_id, remove)
        with atomic():
            held, is_repeat = self._begin(request_key, lease)
            lock = self._lock(thread_id, create=lease is None and not is_repeat)
            if is_repeat:
                return _hold(_require_lease(lock, thread_id, held), held)
            if lease is not None:
                _require_lease(lock, thread_id, held).update(**saved)
            elif _run_of(lock).exists():
                raise run_paused(thread_id)
            else:
                place = {**self.owner, "thread_id": lock.key, "thread_name": thread_id}
                Run.objects.create(**place, **saved, paused_at=Clock())
            self._write(lock, thread_id, edit, expected_revisions, expected_tail)
            return _hold(_run_of(lock), held)

    @operation("read")
    def get(self, thread_id: str) -> PausedRun | None:
        found = payload_rows(_FIND, {**self.owner, "thread_id": check_id(thread_id, "thread_id")}, "state")
        return PausedRun(state=codec.decode(found[0][0]), **_fields(*found[0][1:])) if found else None

    @operation("read")
    def list_ready(
        self,
        kind: str | None = None,
        *,
        all_subjects: bool = False,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Page[RunSummary]:
        size = check_page_size(limit, "limit", conf())
        params: dict[str, Any] = {"size": size}
        conditions = [f"NOT {domain.awaited_sql()}" for domain in domains()]
        if check_bool(all_subjects, "all_subjects") or self.principal.subject is None:
            self.principal.require_across_subjects()
        else:
            params |= self.owner
            conditions.append("run.shard = %(shard)s AND run.subject = %(subject)s")
        if kind is not None:
            params["kind"] = check_name(kind, "kind")
            conditions.append("run.kind = %(kind)s")
        if position := read_cursor("runs", cursor):
            params["paused_at"], params["id"] = position
            conditions.append("(run.paused_at, run.id) > (%(paused_at)s::timestamptz, %(id)s)")
        sql = load_sql("threads", "list_ready_runs")
        found = rows(sql.format(columns=_COLUMNS, conditions=" AND ".join(conditions)), params)
        return Page(
            items=[RunSummary(**_fields(*row[2:])) for row in found[:size]],
            next_cursor=make_cursor("runs", found[size - 1][:2]) if len(found) > size else None,
        )

    @operation("write")
    def claim(self, thread_id: str, lease: str | None = None, *, request_key: str | None = None) -> Claim:
        with atomic():
            # A renewal can be repeated as it is, and needs no receipt.
            held, is_repeat = self._begin(None if lease else request_key, lease)
            lock = self._lock(thread_id)
            if lease is not None or is_repeat:
                return _hold(_require_lease(lock, thread_id, held), held)
            if not _run_of(lock).exists():
                raise _no_run(thread_id)
            if _run_of(lock).filter(lease__isnull=False, due_at__gt=Clock()).exists():
                raise _held_by_another(thread_id)
            return _hold(_run_of(lock), held)

    @operation("write")
    def release(self, thread_id: str, lease: str, *, failed: bool = False) -> None:
        check_bool(failed, "failed")
        with atomic():
            run = _run_of(self._lock(thread_id)).filter(lease=check_name(lease, "lease"))
            if not failed:
                run.update(lease=None, due_at=None, failures=0)
            elif (failures := run.values_list("failures", flat=True).first()) is not None:
                pause = span(min(2 ** (failures + 1), _MAX_PAUSE_SECONDS))
                run.update(lease=None, due_at=Clock() + pause, failures=failures + 1)

    @operation("write")
    def finish(
        self,
        thread_id: str,
        lease: str,
        messages: Sequence[JsonObject] = (),
        *,
        by_id: bool = False,
        remove: Sequence[str] = (),
        expected_revisions: dict[str, int | None] | None = None,
        request_key: str | None = None,
    ) -> None:
        edit = _read_edit(messages, by_id, remove)
        with atomic():
            held, is_repeat = self._begin(request_key, check_name(lease, "lease"))
            if not is_repeat:
                lock = self._lock(thread_id)
                _require_lease(lock, thread_id, held).delete()
                self._write(lock, thread_id, edit, expected_revisions)

    def _begin(self, request_key: str | None, lease: str | None) -> tuple[str, bool]:
        """The lease that the caller holds or will hold, and whether this request has taken effect before."""
        lease = secrets.token_hex(16) if lease is None else check_name(lease, "lease")
        if request_key is None:
            return lease, False
        params = {**self.owner, "request": request_key, "seed": lease}
        lease, is_repeat = rows(_BEGIN, params)[0]
        rows(_END, params)  # A refusal rolls the receipt back.
        return lease, is_repeat

    def _lock(self, thread_id: str, *, create: bool = False) -> Lock:
        lock = lock_thread(self.subject, thread_id, create=create)
        if create:
            refuse_foreign(lock.outcome, thread_id)
        return lock

    def _write(self, lock: Lock, thread_id: str, edit: _Edit, revisions: object, tail: object = None) -> None:
        ids, bodies, batch_id, remove = edit
        write_turn(
            self.subject,
            thread_id,
            ids,
            bodies,
            None,
            tail,
            None,
            batch_id=batch_id,
            holds_run=True,
            expected_revisions=revisions,
        )
        if remove:
            count, _ = Message.objects.filter(
                shard=lock.shard, thread_id=lock.key, public_id__in=remove
            ).delete()
            lock.touch(revision_floor=lock.top_revision, added=-count, changed=remove)


def _read_edit(messages: Sequence[JsonObject], by_id: object, remove: object) -> _Edit:
    bodies = batches.encode_messages(messages)
    gone = [check_id(each, "remove") for each in check_batch(remove, "remove", conf())]
    if check_bool(by_id, "by_id") or not bodies:
        batch_id, ids = None, batches.own_ids(messages)
    else:
        batch_id = batches.mint_batch_id()
        ids = batches.minted_ids(batch_id, len(bodies))
    check_distinct(ids, "messages")
    check_distinct([*ids, *gone], "remove")
    return _Edit(ids, bodies, batch_id, gone)


def encode_run(kind: object, state: object, waits_for: object) -> dict[str, str]:
    ids = [check_id(each, "waits_for") for each in check_batch(waits_for, "waits_for", conf())]
    return {
        "kind": check_name(kind, "kind"),
        "state": codec.encode(state, "state", conf()),
        "waits_for": "/".join(ids),
    }


def _fields(
    subject: str, thread_id: str, kind: str, waits_for: str, failures: int, paused_at: datetime
) -> dict[str, Any]:
    return {
        "subject": subject,
        "thread_id": thread_id,
        "kind": kind,
        "waits_for": waits_for.split("/") if waits_for else [],
        "failures": failures,
        "paused_at": paused_at,
    }


def _run_of(lock: Lock) -> QuerySet[Run]:
    runs = Run.objects.filter(shard=lock.shard)
    return runs.none() if lock.key is None else runs.filter(thread_id=lock.key)


def _require_lease(lock: Lock, thread_id: str, lease: str) -> QuerySet[Run]:
    """A lease that has lapsed still counts, until someone else takes the run."""
    holders = list(_run_of(lock).values_list("lease", flat=True))
    if holders != [lease]:
        raise _held_by_another(thread_id) if holders else _no_run(thread_id)
    return _run_of(lock)


def _hold(run: QuerySet[Run], lease: str) -> Claim:
    seconds = conf().lease_seconds
    expires_at = rows("SELECT clock_timestamp() + make_interval(secs => %(s)s)", {"s": seconds})[0][0]
    run.update(lease=lease, due_at=expires_at)
    return Claim(lease=lease, lease_seconds=seconds, expires_at=expires_at)


def _no_run(thread_id: str) -> NotFound:
    return NotFound(f"The thread {thread_id!r} has no paused run.")


def _held_by_another(thread_id: str) -> AlreadyClaimed:
    return AlreadyClaimed(f"Another runner has taken the paused run of the thread {thread_id!r}.")
