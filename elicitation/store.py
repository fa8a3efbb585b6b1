"""`ElicitationStore`: the questions' store, with parked calls, their claims and their outcomes."""

import dataclasses
import secrets
from collections.abc import Callable
from concurrent.futures import Future
from datetime import datetime
from typing import Any

from elicitation import delivery
from elicitation.answers import same_json
from elicitation.prompts import check_lifetime, check_placement, encode_prompt, join_object
from elicitation.questions import QuestionStore, already_resolved
from elicitation.restores import notice_restore
from elicitation.results import Result
from elicitation.stored_question import StoredQuestion, run_state_of
from vendostore.contract import codec
from vendostore.contract.codec import JsonObject
from vendostore.contract.elicitation import Claim, Elicitation, Execution, ParkedCall
from vendostore.contract.errors import AlreadyClaimed, AlreadyPending, AlreadyResolved, NotFound
from vendostore.contract.fields import check_bool, check_name, check_text
from vendostore.contract.twins import in_thread
from vendostore.contract.watches import Unsubscribe
from vendostore.core.auth.principals import operation
from vendostore.core.conf import conf
from vendostore.core.db import atomic, rows

_HOLD_CLAIM = "SELECT vendostore_hold_claim(%(shard)s, %(subject)s, %(key)s, %(lease)s, %(seconds)s)"
_END_CALL = "SELECT vendostore_end_call(%(shard)s, %(key)s, %(state)s, %(outcome)b)"
_NOTE_CLAIM = "SELECT vendostore_note_claim(%(shard)s, %(key)s)"


class ElicitationStore(QuestionStore, Elicitation):
    """The only door to a subject's questions and parked calls."""

    @operation("write")
    def set_pending_fallback(
        self,
        id: str,
        session_id: str,
        tool_name: str,
        tool_input: Any,
        message: str,
        requested_schema: JsonObject | None = None,
        *,
        ttl_seconds: float | None = None,
        expires_at: datetime | None = None,
        approver: str | None = None,
        thread_id: str | None = None,
        context: str | None = None,
        input_schema: JsonObject | None = None,
    ) -> ParkedCall:
        check_name(tool_name, "tool_name")
        prompt = encode_prompt(message, "form", requested_schema, None, tool_name, context, input_schema)
        input_text = codec.encode(tool_input, "tool_input", conf())
        lifetime = check_lifetime(ttl_seconds, expires_at)
        placement = check_placement(approver, thread_id, exclusive=False)
        record = self._store(id, session_id, prompt, input_text, lifetime, placement, replace=False)
        return record.parked_call(codec.decode(input_text))

    @operation("read", "answer")
    def get_pending_fallback(
        self, id: str, session_id: str | None = None, *, owner: str | None = None
    ) -> ParkedCall | None:
        call = self.get_call(id, session_id, owner=owner)
        return call if call and call.status != "expired" else None

    @operation("read", "answer")
    def get_call(
        self, id: str, session_id: str | None = None, *, owner: str | None = None
    ) -> ParkedCall | None:
        """As `get_pending_fallback`, but an expired call too, for pages that show what was asked."""
        record = self._find(id, session_id, owner)
        if record and record.has_input and (sealed := record.fetch("tool_input")):
            return record.parked_call(record.envelope.open("tool_input", sealed))
        return None

    @operation("write")
    def delete_pending_fallback(self, id: str, session_id: str | None = None) -> None:
        with atomic():
            record = self._lock(id, session_id)
            if record and record.has_input:
                self._revise(
                    self._close(record, Result("cancel")) or record, tool_input=None, edited_input=None
                )

    @operation("write")
    def claim(self, id: str, lease: str | None = None) -> Claim:
        _check_runner(lease)
        with atomic():
            record = self._lock_call(id)
            _require_approval(record)
            if record.run_state or lease is not None:
                _require_lease(record, lease)
            elif not record.has_input or record.answer_wiped:
                # Without its content, "yes, but only 10 EUR" would run as a plain yes.
                raise NotFound(f"The call {id!r} cannot be run: it or its answer was deleted.")
            lease, seconds = lease or secrets.token_hex(16), conf().lease_seconds
            params = {**self.owner, "key": record.key, "lease": lease, "seconds": seconds}
            expires_at = rows(_HOLD_CLAIM, params)[0][0]
        return Claim(lease=lease, lease_seconds=seconds, expires_at=expires_at)

    @operation("write")
    def publish_fallback_result(
        self,
        id: str,
        *,
        success: bool,
        result: Any = None,
        error: str | None = None,
        lease: str | None = None,
    ) -> Execution:
        _check_runner(lease)
        text = encode_outcome(success, result, error)
        outcome = codec.decode(text)
        with atomic():
            record = self._lock_call(id)
            if standing := record.execution():
                # A runner that reports a refused call as failed only agrees with what stands.
                agrees = (record.status != "accept" or record.run_state == "withdrawn") and not success
                if agrees or same_json(dataclasses.asdict(standing), {**outcome, "reason": None}):
                    return standing
                state = record.stage or record.status
                raise AlreadyResolved(f"The call {id!r} already has an outcome: {state}.", status=state)
            _require_approval(record)
            if record.run_state or lease is not None:
                _require_lease(record, lease)
            sealed = record.envelope.seal("outcome", text)
            rows(
                _END_CALL,
                {**self.owner, "key": record.key, "state": run_state_of(outcome), "outcome": sealed},
            )
            if not record.run_state:
                rows(_NOTE_CLAIM, {**self.owner, "key": record.key})
        return Execution(**outcome)

    @operation("read")
    def get_fallback_result(self, id: str) -> Execution | None:
        return self._require_call(id, self._find_call(id)).execution()

    def wait_end(self, id: str, timeout: float) -> None:
        """As `wait_fallback_result`, for a server's callers, who then read the outcome in their own turn."""
        if self._may_get_an_outcome(id):
            self._release_connection()
            self._watches.wait(delivery.watch_end(self.subject, id), timeout)

    async def await_end(self, id: str, timeout: float) -> None:
        if await in_thread(self._may_get_an_outcome, id):
            await self._watches.await_(delivery.watch_end(self.subject, id), timeout)

    async def asubscribe_end(self, id: str, callback: Callable[[bool], object]) -> Unsubscribe:
        await in_thread(self._may_get_an_outcome, id)  # Raises for a bad id or a missing scope.
        return self._watches.subscribe_on_loop(delivery.watch_end(self.subject, id), callback, None)

    @operation("read")
    def _may_get_an_outcome(self, id: str) -> bool:
        record = self._find_call(id)
        return record is None or record.may_get_an_outcome

    def _find_call(self, id: str) -> StoredQuestion | None:
        record = self._find(id)
        return self._find(id) if record and record.awaits_a_runner and notice_restore() else record

    def _watch_execution(self, id: str) -> Future[Execution]:
        self._release_connection()
        return delivery.watch_execution(self.subject, id)

    def _lock_call(self, id: str) -> StoredQuestion:
        record = self._require_call(id, self._lock(id))
        # A worker with the wrong secret fails here, before it uses up the claim or the outcome.
        record.envelope.open("prompt", record.prompt)
        return record

    def _require_call(self, id: str, record: StoredQuestion | None) -> StoredQuestion:
        if record is None:
            raise self._absence(id)
        record.require_call()
        return record


def _check_runner(lease: object) -> None:
    """A runner with no lease is about to use up the approval, which a restore may have brought back."""
    if lease is None:
        notice_restore()
    else:
        check_name(lease, "lease")


def encode_outcome(success: object, result: object, error: object) -> str:
    parts = {
        "success": check_bool(success, "success"),
        "result": result,
        "error": None if error is None else check_text(error, "error"),
    }
    return join_object({name: codec.encode(value, name, conf()) for name, value in parts.items()})


def _require_approval(record: StoredQuestion) -> None:
    if record.status == "pending":
        raise AlreadyPending(f"The call {record.id!r} is still waiting for its answer.")
    if record.status != "accept":
        raise already_resolved(record)


def _require_lease(record: StoredQuestion, lease: str | None) -> None:
    held = lease and record.lease and secrets.compare_digest(lease.encode(), record.lease.encode())
    if not held or record.run_state != "running":
        state = record.stage or "unclaimed"
        raise AlreadyClaimed(
            f"The call {record.id!r} is {state}, and you hold no live lease on it.", state=state
        )
