"""A question's row as the database functions return it, and its way back to values."""

import hashlib
from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

from elicitation.encryption import Envelope
from vendostore.contract.codec import JsonObject
from vendostore.contract.elicitation import Execution, ParkedCall
from vendostore.contract.errors import NotFound
from vendostore.contract.questions import Question, Status
from vendostore.core.db import owner, rows
from vendostore.core.http.payloads import payload_rows

# The tool input and the outcome can be large, so they are fetched only by those who need them.
COLUMNS = (
    "replace(key::text, '-', ''), subject, session_name, public_id, revision, prompt, created_at, "
    "expires_at, status, answer, answer_wiped, resolved_at, answered_by, is_call, tool_input IS NOT NULL, "
    "run_state, lease, approver, thread_name, exclusive, reason, person, edited_input IS NOT NULL"
)
_ENDS_WITHOUT_A_RUNNER = {"interrupted": "interrupted", "withdrawn": "cancel"}


def key_of(subject: str, id: str) -> str:
    """Names a question in the database and in the channel layer, without revealing whose it is."""
    return hashlib.sha256(f"{subject}\0{id}".encode()).hexdigest()[:32]


class StoredQuestion(NamedTuple):
    key: str
    subject: str
    session_id: str
    id: str
    revision: int
    prompt: bytes
    created_at: datetime
    expires_at: datetime
    status: Status = "pending"
    answer: bytes | None = None
    answer_wiped: bool = False
    resolved_at: datetime | None = None
    answered_by: str | None = None
    is_call: bool = False
    has_input: bool = False
    run_state: str = ""
    lease: str | None = None
    approver: str | None = None
    thread_id: str | None = None
    exclusive: bool = False
    reason: bytes | None = None
    person: str | None = None
    edited: bool = False

    @property
    def envelope(self) -> Envelope:
        return Envelope(self.subject, self.session_id, self.id)

    @property
    def awaits_a_runner(self) -> bool:
        return self.is_call and self.status == "accept" and not self.run_state

    @property
    def stage(self) -> str:
        """The run's state as an error's details name it."""
        return "finished" if self.run_state in ("succeeded", "failed") else self.run_state

    def question(self) -> Question:
        return Question(**self._fields_of_question())

    def parked_call(self, asked_for: Any) -> ParkedCall:
        if not self.edited:
            return ParkedCall(**self._fields_of_question(), tool_input=asked_for)
        edit = self.read("edited_input")
        return ParkedCall(**self._fields_of_question(), tool_input=edit, original_input=asked_for)

    def require_call(self) -> None:
        if not self.is_call:
            raise NotFound(f"The question {self.id!r} is not a parked call.", parked=False)

    @property
    def may_get_an_outcome(self) -> bool:
        is_open = self.status in ("pending", "accept") and self.run_state in ("", "running")
        return self.is_call and is_open

    def execution(self) -> Execution | None:
        """The call's outcome, if it has one. A runner's own outcome costs a query."""
        self.require_call()
        if self.status not in ("pending", "accept"):
            return Execution(
                success=False, error=self.status, reason=self.envelope.open("reason", self.reason)
            )
        if self.run_state in _ENDS_WITHOUT_A_RUNNER:
            return Execution(success=False, error=_ENDS_WITHOUT_A_RUNNER[self.run_state])
        if not self.may_get_an_outcome and (outcome := self.read("outcome")):
            return Execution(**outcome)
        return None

    def read(self, column: str) -> Any:
        return self.envelope.open(column, self.fetch(column))

    def fetch(self, column: str) -> bytes | None:
        sql = f"""SELECT {column} FROM vendostore_questions
            WHERE shard = %(shard)s AND key = %(key)s AND subject = %(subject)s"""
        found = payload_rows(sql, {**owner(self.subject), "key": self.key}, column)
        return found[0][0] if found else None

    def _fields_of_question(self) -> JsonObject:
        envelope = self.envelope
        return {
            **envelope.open("prompt", self.prompt),
            "id": self.id,
            "subject": self.subject,
            "session_id": self.session_id,
            "status": self.status,
            "content": envelope.open("answer", self.answer),
            "revision": self.revision,
            "created_at": self.created_at,
            "expires_at": self.expires_at,
            "resolved_at": self.resolved_at,
            "answered_by": self.answered_by,
            "approver": self.approver,
            "thread_id": self.thread_id,
            "reason": envelope.open("reason", self.reason),
            "person": self.person,
            "edited": self.edited,
            "run_status": self._run_status(),
        }

    def _run_status(self) -> str | None:
        if self.run_state == "finished":
            return run_state_of(self.read("outcome") or {})
        return self.run_state or None


def run_state_of(outcome: JsonObject) -> str:
    return "succeeded" if outcome.get("success") else "failed"


def select_one(source: str, params: Mapping[str, Any]) -> StoredQuestion | None:
    found = rows(f"SELECT {COLUMNS} FROM {source}", params, binary=True)
    return StoredQuestion(*found[0]) if found else None
