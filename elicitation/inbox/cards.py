"""One question as the templates show it."""

import hashlib
from datetime import UTC, datetime
from functools import cached_property
from urllib.parse import urlsplit

import httpx
from django.http import QueryDict
from django.utils.safestring import SafeString

from elicitation.inbox import outcomes, visible
from elicitation.inbox.addresses import question_path
from elicitation.inbox.replies import Reply
from elicitation.store import ElicitationStore
from vendostore.contract.elicitation import ParkedCall
from vendostore.contract.questions import Question
from vendostore.core.conf import conf

# A longer input is shown, and so can be accepted, only on the question's own page.
_MAX_LISTED_INPUT_LENGTH = 3_000


class Card:
    def __init__(self, question: Question, store: ElicitationStore, *, listed: bool) -> None:
        self.question, self.store, self._listed = question, store, listed
        self.is_pending = question.status == "pending"
        self.verdict = outcomes.VERDICTS.get(question.status, "") + (
            " with changes" if question.edited else ""
        )
        # Otherwise the user is its owner, and it was put to someone else.
        self.may_answer = question.approver in (None, store.subject)
        # With the time in it, so that a stale page cannot answer a later question under the same id.
        identity = f"{question.subject}\0{question.id}\0{question.created_at.timestamp()}"
        self.key = hashlib.sha256(identity.encode()).hexdigest()[:24]
        # With the user in it, so that a page answers only as the one whom it names.
        self.shown = hashlib.sha256(f"{self.key}{store.principal.actor}".encode()).hexdigest()[:24]

    @property
    def actions(self) -> tuple[str, ...]:
        if not self.may_answer:
            return ("cancel",)
        # A URL question is accepted by the site behind it, once the step is really done.
        return ("decline",) if self.question.mode == "url" else ("accept", "decline")

    @cached_property
    def reply(self) -> Reply:
        return self.reply_from(None)

    def reply_from(self, data: QueryDict | None) -> Reply:
        return Reply(self.question, self.call if self.is_editable else None, self.key, data)

    @property
    def is_editable(self) -> bool:
        """An edit is stored whole, so an input that is longer than an answer may be gets no form."""
        if not (self.may_answer and self.question.input_schema is not None and self.call):
            return False
        return self._input_length <= conf().max_answer_bytes

    @cached_property
    def outcome(self) -> outcomes.Outcome:
        outcome = outcomes.outcome_of(self.question)
        return outcomes.DELETED if outcome == outcomes.NOT_YET_RUN and not self.call else outcome

    @property
    def may_change(self) -> bool:
        return self.is_pending or self.outcome in (outcomes.NOT_YET_RUN, outcomes.RUNNING)

    @property
    def address(self) -> str:
        return question_path(self.question.subject, self.question.id)

    @property
    def seconds_left(self) -> int:
        return max(0, round((self.question.expires_at - datetime.now(UTC)).total_seconds()))

    @cached_property
    def call(self) -> ParkedCall | None:
        asked = self.question
        return self.store.get_call(asked.id, owner=asked.subject) if asked.tool_name else None

    @cached_property
    def _input_length(self) -> int:
        return len(visible.json_line(self.call.tool_input)) if self.call else 0

    @cached_property
    def tool_input(self) -> SafeString | None:
        """What was asked. None if the call is deleted, or its input is too long for a list."""
        if self.call is None or (self._listed and self._input_length > _MAX_LISTED_INPUT_LENGTH):
            return None
        return visible.json_html(self.call.original_input if self.call.edited else self.call.tool_input)

    @property
    def host(self) -> str:
        """In ASCII, so that a look-alike letter cannot pass for another."""
        url = self.question.url or ""
        try:
            return httpx.URL(url).netloc.decode()
        except (httpx.InvalidURL, UnicodeError):
            return urlsplit(url).netloc.encode("ascii", "backslashreplace").decode()
