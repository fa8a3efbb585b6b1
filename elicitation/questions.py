"""Asking and answering, in PostgreSQL."""

import asyncio
import math
import uuid
from concurrent.futures import Future
from datetime import datetime
from typing import Any, Literal

from django.db import connections

from elicitation import delivery, models
from elicitation.answers import same_json
from elicitation.encryption import Envelope
from elicitation.listing import EVERYONES, assigned_to, list_questions, owned_by
from elicitation.prompts import Lifetime, Placement, check_lifetime, check_placement, encode_prompt
from elicitation.restores import notice_restore
from elicitation.results import Result
from elicitation.stored_question import StoredQuestion, key_of, select_one
from vendostore.contract import codec
from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import (
    AlreadyExists,
    AlreadyPending,
    AlreadyResolved,
    Forbidden,
    NotFound,
    invalid,
)
from vendostore.contract.fields import check_bool, check_id, check_subject
from vendostore.contract.questions import Mode, Question, Questions, Status, no_such_question
from vendostore.contract.values import Page
from vendostore.core.auth.principals import Principal, Store, operation
from vendostore.core.conf import conf
from vendostore.core.db import atomic, borrowing, in_transaction, release, rows
from vendostore.core.db import owner as owner_of
from vendostore.core.waiting.hub import hub

_STORE = """SELECT * FROM vendostore_store_question(
    %(shard)s, %(subject)s, %(session_id)s, %(key)s, %(id)s, %(prompt)b, %(tool_input)b,
    %(ttl_seconds)s, %(expires_at)s, %(max_seconds)s, %(replace)s, %(actor)s,
    %(exclusive)s, %(approver)s, %(thread_id)s)"""
_CLOSE = """vendostore_close_question(%(shard)s, %(subject)s, %(key)s, %(status)s, %(actor)s,
    %(person)s, %(answer)b, %(reason)b, %(edited_input)b)"""
_IS_DELETED = "SELECT vendostore_is_deleted_question(%(shard)s, %(key)s)"


class QuestionStore(Store, Questions):
    """The questions half of `ElicitationStore`."""

    def __init__(self, principal: Principal) -> None:
        Store.__init__(self, principal)
        Questions.__init__(self)

    @operation("write")
    def set_pending(
        self,
        session_id: str,
        message: str,
        requested_schema: JsonObject | None = None,
        *,
        id: str | None = None,
        mode: Mode = "form",
        url: str | None = None,
        ttl_seconds: float | None = None,
        expires_at: datetime | None = None,
        replace: bool = True,
        exclusive: bool = True,
        approver: str | None = None,
        thread_id: str | None = None,
        context: str | None = None,
    ) -> Question:
        return self._store(
            str(uuid.uuid4()) if id is None else id,
            session_id,
            encode_prompt(message, mode, requested_schema, url, None, context),
            None,
            check_lifetime(ttl_seconds, expires_at),
            check_placement(approver, thread_id, exclusive),
            replace=check_bool(replace, "replace"),
        ).question()

    @operation("read", "answer")
    def get_pending(self, session_id: str) -> Question | None:
        record = self._slot_holder(session_id)
        return None if record is None else record.question()

    @operation("read", "answer")
    def get(self, id: str, session_id: str | None = None, *, owner: str | None = None) -> Question | None:
        record = self._find(id, session_id, owner)
        return None if record is None else record.question()

    @operation("read", "answer")
    def require(self, id: str, session_id: str | None = None, *, owner: str | None = None) -> Question:
        """As `get`, but raises `NotFound`, whose details say `deleted` if waiting for the id is in vain."""
        if record := self._find(id, session_id, owner):
            return record.question()
        raise self._absence(id) if owner in (None, self.subject) else no_such_question(id)

    @operation("read", "answer")
    def list(
        self,
        *,
        status: Status | Literal["closed"] | None = None,
        session_id: str | None = None,
        assigned: bool = False,
        resumable: bool = False,
        newest_first: bool = False,
        all_subjects: bool = False,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Page[Question]:
        # A worker whose service key names no subject resumes everyone's calls.
        everyone = check_bool(all_subjects, "all_subjects") or (resumable and self.principal.subject is None)
        if everyone:
            self.principal.require_across_subjects()
        if check_bool(assigned, "assigned") and (everyone or resumable):
            raise invalid("assigned", "cannot be given with all_subjects or resumable")
        if resumable:
            notice_restore()
        return list_questions(
            EVERYONES if everyone else (assigned_to if assigned else owned_by)(self.subject),
            status=status,
            session_id=session_id,
            resumable=resumable,
            newest_first=newest_first,
            limit=limit,
            cursor=cursor,
        )

    @operation("write", "answer")
    def delete_pending(self, session_id: str) -> None:
        if record := self._slot_holder(session_id):
            self._close(record, Result("cancel"))

    @operation("write", "answer")
    def publish_result(
        self, id: str, session_id: str | None, result: JsonObject, *, owner: str | None = None
    ) -> Question:
        answer = Result.checked(result, self.principal)
        if answer.status != "cancel" or owner not in (None, self.subject):
            self.principal.require("answer")
        if (record := self._find(id, session_id, owner)) is None:
            raise no_such_question(id)
        if answer.status != "cancel" and record.approver not in (None, self.subject):
            raise Forbidden(f"Only its approver, {record.approver!r}, can accept or decline this question.")
        answer = answer.without_idle_edit(record)
        if record.status == "pending":
            # Read without a lock: the schemas never change, and an id never goes to another question.
            answer.check_against(record.question())
            if answer.status == "accept" and record.is_call:
                notice_restore()  # Or this approval would later pass for one from before a restore.
            if closed := self._close(record, answer):
                return closed.question()
            if (record := self._find(id, None, owner)) is None:
                raise no_such_question(id)
        if not answer.repeats(record, question := record.question()):
            raise already_resolved(record)
        return question

    @operation("write")
    def delete_resolved_result(self, id: str, session_id: str | None = None) -> None:
        with atomic():
            record = self._lock(id, session_id)
            if record and (record.answer or record.reason or record.edited):
                # Left by itself, the input from before an edit would read as the one that was approved.
                inputs = {"edited_input": None, "tool_input": None} if record.edited else {}
                self._revise(record, answer=None, reason=None, answer_wiped=True, **inputs)

    def close(self) -> None:
        super().close()
        hub.rest()

    def _watch_result(self, id: str, seen: Question | None) -> Future[Question]:
        self.principal.require("read", "answer")
        self._release_connection()
        return delivery.watch_result(seen.subject if seen else self.subject, id, seen)

    def _in_transaction(self) -> bool:
        return in_transaction()

    def _after_callback(self) -> None:
        connections.close_all()

    def _release_connection(self) -> None:
        """A request keeps its connection between calls, but must not sleep on it."""
        if asyncio._get_running_loop() is None:
            borrowing(release)()

    def _store(
        self,
        id: str,
        session_id: str,
        prompt: str,
        tool_input: str | None,
        lifetime: Lifetime,
        placement: Placement,
        *,
        replace: bool,
    ) -> StoredQuestion:
        if placement.approver is not None:
            self.principal.require_may_ask(placement.approver)
        envelope = Envelope(self.subject, check_id(session_id, "session_id"), check_id(id, "id"))
        key, sealed = key_of(self.subject, id), envelope.seal("prompt", prompt)
        params = {
            **self.owner,
            **envelope._asdict(),
            **lifetime._asdict(),
            **placement._asdict(),
            "key": key,
            "prompt": sealed,
            "tool_input": None if tool_input is None else envelope.seal("tool_input", tool_input),
            "max_seconds": conf().max_question_seconds,
            "replace": replace,
            "actor": self.principal.actor,
        }
        verdict, created_at, expires_at = rows(_STORE, params)[0]
        if verdict == "used":
            return self._repeated(id, session_id, prompt, tool_input, placement)
        if verdict == "occupied":
            raise AlreadyPending(f"The session {session_id!r} already has a pending question.")
        if verdict == "past":
            raise invalid("expires_at", "must be in the future")
        if verdict == "too_far":
            conf().enforce("max_question_seconds", math.inf, "expires_at")
        return StoredQuestion(key, *envelope, 1, sealed, created_at, expires_at, **placement._asdict())

    def _repeated(
        self, id: str, session_id: str, prompt: str, tool_input: str | None, placement: Placement
    ) -> StoredQuestion:
        """The stored question, if the caller has asked exactly that again."""
        record = self._find(id, session_id)
        if (
            record
            and placement == (record.approver, record.thread_id, record.exclusive)
            and same_json(record.envelope.open("prompt", record.prompt), codec.decode(prompt))
        ):
            if tool_input is None:
                return record
            stored = record.fetch("tool_input")
            if stored and same_json(record.envelope.open("tool_input", stored), codec.decode(tool_input)):
                return record
        raise AlreadyExists(
            f"The id {id!r} was used for another question, or for one that is deleted. Use a new id, "
            "so that an answer to the old question cannot reach the new one."
        )

    def _find(
        self, id: str, session_id: str | None = None, owner: str | None = None
    ) -> StoredQuestion | None:
        """Another subject's question is found only by its approver."""
        whose = self.subject if owner is None else check_subject(owner, "owner")
        record = self._by_id("vendostore_find_question", whose, id, session_id)
        return record if record and self.subject in (record.subject, record.approver) else None

    def _lock(self, id: str, session_id: str | None = None) -> StoredQuestion | None:
        return self._by_id("vendostore_lock_question", self.subject, id, session_id)

    def _by_id(self, function: str, whose: str, id: str, session_id: str | None) -> StoredQuestion | None:
        if session_id is not None:
            check_id(session_id, "session_id")
        params = {**owner_of(whose), "key": key_of(whose, check_id(id, "id"))}
        record = select_one(f"{function}(%(shard)s, %(subject)s, %(key)s)", params)
        return record if record and session_id in (None, record.session_id) else None

    def _slot_holder(self, session_id: str) -> StoredQuestion | None:
        params = {**self.owner, "session_id": check_id(session_id, "session_id")}
        return select_one("vendostore_find_pending(%(shard)s, %(subject)s, %(session_id)s)", params)

    def _absence(self, id: str) -> NotFound:
        deleted = rows(_IS_DELETED, {**self.owner, "key": key_of(self.subject, id)})[0][0]
        return no_such_question(id, deleted=True) if deleted else no_such_question(id)

    def _close(self, record: StoredQuestion, result: Result) -> StoredQuestion | None:
        """The closed question, or None if something else closed it first."""
        who = {"actor": self.principal.actor, "person": result.person}
        target = {**owner_of(record.subject), "key": record.key}
        return select_one(
            _CLOSE, {**target, **who, "status": result.status, **result.sealed(record.envelope)}
        )

    def _revise(self, record: StoredQuestion, **values: Any) -> None:
        """Write to a question that the caller has locked."""
        row = models.Question.objects.of(self.subject).filter(key=record.key)
        row.update(revision=record.revision + 1, **values)


def already_resolved(record: StoredQuestion) -> AlreadyResolved:
    return AlreadyResolved(f"The question {record.id!r} is closed: {record.status}.", status=record.status)
