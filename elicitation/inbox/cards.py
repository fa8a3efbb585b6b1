"""One question as the templates show it."""

import hashlib
from datetime import UTC, datetime
from functools import cached_property
from urllib.parse import urlencode, urlsplit

import httpx
from django.urls import reverse
from django.utils.safestring import SafeString

from elicitation.inbox import visible
from elicitation.inbox.forms import AnswerForm
from elicitation.store import ElicitationStore
from vendostore.contract.questions import Question

_VERDICTS = {"accept": "Accepted", "decline": "Declined", "cancel": "Cancelled", "expired": "Expired"}
# A longer input is shown, and so can be accepted, only on the question's own page.
_MAX_LISTED_INPUT_LENGTH = 3_000


class Card:
    def __init__(self, question: Question, store: ElicitationStore, *, listed: bool) -> None:
        self.question, self._store, self._listed = question, store, listed
        self.is_pending = question.status == "pending"
        self.verdict = _VERDICTS.get(question.status, "")
        # With the time in it, so that a stale page cannot answer a later question under the same id.
        identity = f"{question.subject}\0{question.id}\0{question.created_at.timestamp()}"
        self.key = hashlib.sha256(identity.encode()).hexdigest()[:24]
        # With the user in it, so that a page answers only as the one whom it names.
        self.shown = hashlib.sha256(f"{self.key}{store.principal.actor}".encode()).hexdigest()[:24]

    @cached_property
    def form(self) -> AnswerForm:
        return AnswerForm(self.question.requested_schema, self.key)

    @property
    def address(self) -> str:
        query = urlencode({"subject": self.question.subject, "id": self.question.id})
        return f"{reverse('vendostore:question')}?{query}"

    @property
    def seconds_left(self) -> int:
        return max(0, round((self.question.expires_at - datetime.now(UTC)).total_seconds()))

    @cached_property
    def tool_input(self) -> SafeString | None:
        """None if there is no input, or it is too long for a list."""
        call = self._store.get_pending_fallback(self.question.id) if self.question.tool_name else None
        if call is None or (
            self._listed and len(visible.json_line(call.tool_input)) > _MAX_LISTED_INPUT_LENGTH
        ):
            return None
        return visible.json_html(call.tool_input)

    @property
    def host(self) -> str:
        """In ASCII, so that a look-alike letter cannot pass for another."""
        url = self.question.url or ""
        try:
            return httpx.URL(url).netloc.decode()
        except (httpx.InvalidURL, UnicodeError):
            return urlsplit(url).netloc.encode("ascii", "backslashreplace").decode()
