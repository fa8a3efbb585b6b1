"""What the frameworks' approvals share: parking tool calls, reading their answers, and telling the model."""

import contextlib
import json
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from vendostore.contract.codec import JsonObject
from vendostore.contract.elicitation import DELETED, Execution, ParkedCall, countdown
from vendostore.contract.errors import (
    AlreadyClaimed,
    AlreadyResolved,
    Invalid,
    LimitExceeded,
    NotFound,
    invalid,
)
from vendostore.contract.fields import check_subject, check_ttl
from vendostore.contract.limits import DAY
from vendostore.contract.questions import NO_CONTENT, Question
from vendostore.contract.store import Vendostore

Wording = Callable[[str, Any], str]
PerCall = str | Callable[[str, Any], str | None] | None

# Someone who is not in the conversation may be away for a weekend, or longer.
_APPROVERS_SECONDS = 7 * DAY

_REFUSALS = {
    "decline": "This call was declined, so it did not run.",
    "cancel": "The request to approve this call was withdrawn, so it did not run.",
    "expired": "Nobody approved this call in time, so it did not run.",
    "interrupted": "This call was approved, but its runner was lost. It may have run; it was not run again.",
    "deleted": "This call was withdrawn and its record deleted. It was not run now, but may have run before.",
}

DROPPED = "The run was discarded before this call had a result."
WITHDRAWN = Execution(success=False, error="cancel")


class NotReady(TimeoutError):
    """The run still waits for someone. Unlike a model's timeout, this is no failure."""


class ToolCall(NamedTuple):
    """A call as a person should see it. `call_id` is the model's name for it.

    With an `answer_schema`, accepting it means filling in that form.
    """

    call_id: str
    tool_name: str
    tool_input: Any
    input_schema: JsonObject | None = None
    answer_schema: JsonObject | None = None


class Decision(NamedTuple):
    """What became of the call parked as `id`. With no `outcome` it is approved, and has yet to run."""

    id: str
    parked: ParkedCall | None
    outcome: Execution | None

    @property
    def edit(self) -> Any:
        return self.parked.tool_input if self.parked and self.parked.edited else None

    @property
    def note(self) -> str:
        """What the model must know beside the result of an accepted call, if anything."""
        if self.parked is None or self.parked.status != "accept":
            return ""
        changed = (
            f"The approver changed this call's input to {_quote(self.edit)}." if self.edit is not None else ""
        )
        return _sentences(changed, _reason(self.parked.reason))

    def explain(self) -> str:
        """What the model is told in place of a result, when the call does not run now."""
        outcome = self.outcome or WITHDRAWN
        if outcome.success and outcome.error:
            told = outcome.error  # It says that the call ran, and why its result was not stored.
        elif outcome.success:
            told = f"This call has already run. Its result: {_quote(outcome.result)}"
        else:
            told = _REFUSALS.get(outcome.error or "") or f"This call ended with: {outcome.error}"
        return _sentences(told, _reason(outcome.reason), self.note)


def ask_to_allow(tool_name: str, tool_input: Any) -> str:
    """The default question. The inbox shows the input beside it."""
    return f"Allow the agent to call {tool_name}?"


@dataclass(frozen=True, kw_only=True, slots=True)
class Inbox:
    """Where one conversation's approvals go, and how they are put."""

    store: Vendostore
    session_id: str
    thread_id: str | None
    approver: PerCall
    context: PerCall
    message: Wording
    ttl_seconds: float | None
    editable: bool | Collection[str]

    def __post_init__(self) -> None:
        if self.approver is not None and not callable(self.approver):
            check_subject(self.approver, "approver")
        if self.ttl_seconds is not None:
            check_ttl(self.ttl_seconds)
        if isinstance(self.editable, str):
            raise invalid("editable", "must be true, false or a list of tools' names")

    def approver_of(self, call: ToolCall) -> str | None:
        return _for_call(self.approver, call)

    def park(self, id: str, call: ToolCall) -> ParkedCall:
        approver, seconds = self.approver_of(call), self.ttl_seconds
        if seconds is None and approver is not None:
            seconds = min(_APPROVERS_SECONDS, self.store.describe().limits.max_question_seconds)

        def park(input_schema: JsonObject | None) -> ParkedCall:
            return self.store.elicitation.set_pending_fallback(
                id,
                self.session_id,
                call.tool_name,
                call.tool_input,
                self.message(call.tool_name, call.tool_input),
                call.answer_schema or NO_CONTENT,
                ttl_seconds=seconds,
                approver=approver,
                thread_id=self.thread_id,
                context=_for_call(self.context, call),
                input_schema=input_schema,
            )

        editable = self.editable if isinstance(self.editable, bool) else call.tool_name in self.editable
        if editable and call.input_schema and isinstance(call.tool_input, dict):
            # A tool whose schema the store cannot enforce can still be approved as it stands.
            with contextlib.suppress(Invalid, LimitExceeded):
                return park(call.input_schema)
        return park(None)

    def covers(self, parked: ParkedCall, call: ToolCall) -> bool:
        """Whether this is the question that `park` would ask: the same call, put to the same approver."""
        asked = _as_asked(parked)
        return _quote([parked.session_id, parked.approver, parked.tool_name, asked]) == _quote(
            [self.session_id, self.approver_of(call), call.tool_name, call.tool_input]
        )

    def was_approved(self, call: ToolCall) -> bool:
        """Whether one of the session's latest accepted calls is this one, as it was to run."""
        elicitation = self.store.elicitation
        for question in elicitation.list(
            session_id=self.session_id, status="accept", newest_first=True
        ).items:
            parked = question.tool_name == call.tool_name and elicitation.get_pending_fallback(question.id)
            if (
                parked
                and _quote(parked.tool_input) == _quote(call.tool_input)
                and self.covers(parked, call._replace(tool_input=_as_asked(parked)))
                and not self._objection(parked, call)
            ):
                return True
        return False

    async def wait(self, ids: Sequence[str], timeout: float | None = None) -> None:
        """Wait until none of the calls is pending or running."""
        remaining, elicitation = countdown(timeout), self.store.elicitation
        for id in ids:
            with contextlib.suppress(NotFound):
                # A wait would take a call that was purged for one that is yet to be parked.
                question = await elicitation.aget(id)
                if question and question.status == "pending":
                    question = await elicitation.await_result(id, remaining())
                if question is None or not is_open(question):
                    continue
                if question.status == "pending" or not await elicitation.await_fallback_result(
                    id, remaining()
                ):
                    raise NotReady(f"The call to {question.tool_name} is still open. Resume again later.")

    def decide(self, id: str, call: ToolCall) -> Decision:
        """The owner can write whatever points to an approval, so only the parked call says what it covers."""
        decision = self.look_up(id)
        if decision.parked and not self.covers(decision.parked, call):
            raise invalid(
                "state",
                f"holds another call than the one parked as {id!r}, or that was put to another approver. "
                "Resume with the approver that the run was paused with, or discard it",
            )
        if decision.parked and decision.outcome is None and (why := self._objection(decision.parked, call)):
            self.close_unrun(id, why)
            return self.look_up(id)
        return decision

    def _objection(self, accepted: ParkedCall, call: ToolCall) -> str | None:
        """Why a call must not run, although it was accepted."""
        if accepted.content and not call.answer_schema:
            # Earlier releases took such answers. "Yes, but only 10 EUR" must not run as a plain yes.
            return "It was accepted with changes that cannot be applied, so it did not run."
        if self.approver_of(call._replace(tool_input=accepted.tool_input)) != accepted.approver:
            # Or whoever may approve 5 EUR could make it 5,000.
            return (
                "Its changed input needs another approver, so it did not run. Call it with that input to ask."
            )
        return None

    def look_up(self, id: str) -> Decision:
        parked = self.store.elicitation.get_pending_fallback(id)
        try:
            outcome = self.store.elicitation.get_fallback_result(id)
        except NotFound:
            outcome = DELETED
        return Decision(id, parked, outcome or (None if parked else WITHDRAWN))

    def close_unrun(self, id: str, why: str = "The agent refused its input, so it did not run.") -> None:
        """Use up an approval that nothing has claimed, so that nothing runs it later."""
        with contextlib.suppress(AlreadyClaimed, AlreadyResolved, NotFound):
            self.store.elicitation.publish_fallback_result(id, success=False, error=why)

    def withdraw(self, ids: Iterable[str]) -> None:
        """Calls that have run, or were refused, stay as the record of that."""
        for id in ids:
            question = self.store.elicitation.get(id)
            if question and is_unused(question):
                self.store.elicitation.delete_pending_fallback(id)


def is_open(question: Question) -> bool:
    return question.status == "pending" or question.run_status == "running"


def is_unused(question: Question) -> bool:
    return question.status in ("pending", "accept") and question.run_status is None


def _as_asked(parked: ParkedCall) -> Any:
    return parked.original_input if parked.edited else parked.tool_input


def _for_call(option: PerCall, call: ToolCall) -> str | None:
    return option(call.tool_name, call.tool_input) if callable(option) else option


def _reason(reason: str | None) -> str:
    return f"The reason given: {_quote(reason)}" if reason else ""


def _quote(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True)


def _sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))
