"""Questions to people: asking, answering and waiting."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import Invalid, NotFound
from vendostore.contract.twins import in_thread, twin
from vendostore.contract.values import Page
from vendostore.contract.watches import OnError, Unsubscribe, Watches, check_blocking, check_timeout, finished

Mode = Literal["form", "url"]
Status = Literal["pending", "accept", "decline", "cancel", "expired"]
RunStatus = Literal["running", "succeeded", "failed", "interrupted", "withdrawn"]

RESULT_KEYS = ("status", "content", "reason", "tool_input", "person")
# The `requested_schema` of a call whose runner ignores content. Any answer that has some is refused.
NO_CONTENT = {"type": "object", "properties": {}, "additionalProperties": False}


@dataclass(frozen=True, kw_only=True, slots=True)
class Question:
    """A question and, once `status` has left `pending`, its answer. `tool_name` marks a parked call.

    It belongs to `subject`, and is answered by `approver` if it has one. `answered_by` is the key, token or
    user that answered, and `person` whom that acted for. `run_status` follows an accepted call.
    """

    id: str
    subject: str
    session_id: str
    message: str
    mode: Mode
    requested_schema: JsonObject | None
    url: str | None
    tool_name: str | None
    status: Status
    content: Any
    revision: int
    created_at: datetime
    expires_at: datetime
    resolved_at: datetime | None
    answered_by: str | None
    approver: str | None = None
    thread_id: str | None = None
    context: str | None = None
    input_schema: JsonObject | None = None
    reason: str | None = None
    person: str | None = None
    edited: bool = False
    run_status: RunStatus | None = None

    def withdrawn(self) -> "Question":
        """What the waiters of this pending question get when its session is deleted."""
        return dataclasses.replace(
            self, status="cancel", revision=self.revision + 1, resolved_at=datetime.now(UTC)
        )


def no_such_question(id: str, **details: Any) -> NotFound:
    return NotFound(f"There is no question {id!r}.", **details)


class Questions(ABC):
    """A subject's questions. The first answer wins, and reaches every waiter on every worker."""

    def __init__(self) -> None:
        self._watches = Watches(self._after_callback)

    @abstractmethod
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
        """Store a question. It lives for `ttl_seconds` (300 unless given) or until `expires_at`.

        One that is pending in the session is cancelled or, with `replace=False`, raises `AlreadyPending`.
        With `exclusive=False` it stands beside the others. The same `id` and question again returns the
        stored one; any other use of an id raises `AlreadyExists`, also after its session was deleted.

        Only the subject `approver`, if given, can accept or decline it. `context` is text for whoever
        answers. It is withdrawn when the thread `thread_id` is deleted or expires.
        """

    @abstractmethod
    def get_pending(self, session_id: str) -> Question | None:
        """The session's pending question, or None. Only an exclusive one counts, and no parked call is."""

    @abstractmethod
    def get(self, id: str, session_id: str | None = None, *, owner: str | None = None) -> Question | None:
        """The question in any status, or None if it is absent or not in the given session.

        An approver gives the question's `subject` as `owner`.
        """

    @abstractmethod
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
        """Questions and parked calls in the order they were made. `closed` is any status but `pending`.

        `assigned` gives those that name this subject as their approver, whoever owns them. `resumable` keeps
        the accepted calls that nobody has claimed. `all_subjects` needs a service key, or in-process code.
        """

    @abstractmethod
    def delete_pending(self, session_id: str) -> None:
        """Cancel the session's pending question, if there is one, and wake its waiters."""

    @abstractmethod
    def publish_result(
        self, id: str, session_id: str | None, result: JsonObject, *, owner: str | None = None
    ) -> Question:
        """Answer with `{"status": "accept" | "decline" | "cancel", "content": ...}`.

        On `accept`, content that does not fit the schema raises `Invalid` and leaves the question pending.
        Repeating the winning answer succeeds; another raises `AlreadyResolved`. Accepting and declining
        need the `answer` scope. An approver gives the question's `subject` as `owner`.

        `result` may also hold a `reason`; a changed `tool_input`, for a call that has an `input_schema`;
        and, from a service key or in-process code, the `person` who answered.
        """

    @abstractmethod
    def delete_resolved_result(self, id: str, session_id: str | None = None) -> None:
        """Wipe the answer's content, reason and edit. It stays closed, and a claim on it stays taken."""

    @abstractmethod
    def _watch_result(self, id: str, seen: Question | None) -> Future[Question]:
        """Start, without blocking, a watch that gives the question once it is closed. `cancel()` ends it.

        It waits for a question that does not exist yet, and through outages. If the question is deleted,
        it gives `withdrawn()` of the last pending form seen, or else raises `NotFound`.
        """

    def _in_transaction(self) -> bool:
        return False

    def _after_callback(self) -> None:  # noqa: B027
        """Release what a subscriber's callback left open on its thread."""

    def get_resolved_result(self, id: str, session_id: str | None = None) -> Question | None:
        """The question with its answer and `resolved_at`, or None while it is pending or absent."""
        question = self.get(id, session_id)
        return None if question is None or question.status == "pending" else question

    def set_resolved_result(
        self, id: str, session_id: str | None, result: JsonObject, *, owner: str | None = None
    ) -> Question:
        """The same as `publish_result`."""
        return self.publish_result(id, session_id, result, owner=owner)

    def wait_result(
        self,
        id: str,
        timeout: float | None = None,
        *,
        session_id: str | None = None,
        owner: str | None = None,
    ) -> Question:
        """Wait until the question closes. After `timeout` seconds it is returned as it is, still `pending`.

        A question that does not exist yet is waited for too; `NotFound` comes only at the timeout.
        With `owner`, it must exist already.
        """
        self._check_wait("wait_result", timeout)
        seen = _unless_hidden(id, owner, self.get(id, session_id, owner=owner))
        closed = self._watches.wait(self._follow(id, seen), timeout)
        return _found(id, session_id, closed or self.get(id, owner=owner))

    async def await_result(
        self,
        id: str,
        timeout: float | None = None,
        *,
        session_id: str | None = None,
        owner: str | None = None,
    ) -> Question:
        """As `wait_result`, holding no thread."""
        self._check_wait("await_result", timeout)
        seen = _unless_hidden(id, owner, await self.aget(id, session_id, owner=owner))
        closed = await self._watches.await_(self._follow(id, seen), timeout)
        return _found(id, session_id, closed or await self.aget(id, owner=owner))

    def ask(
        self,
        session_id: str,
        message: str,
        requested_schema: JsonObject | None = None,
        *,
        timeout: float | None = None,
        **options: Any,
    ) -> Question:
        """`set_pending`, whose `options` it takes, and then `wait_result`."""
        self._check_wait("ask", timeout)
        asked = self.set_pending(session_id, message, requested_schema, **options)
        closed = self._watches.wait(self._follow(asked.id, asked), timeout)
        return closed or self.get(asked.id) or asked.withdrawn()

    async def aask(
        self,
        session_id: str,
        message: str,
        requested_schema: JsonObject | None = None,
        *,
        timeout: float | None = None,
        **options: Any,
    ) -> Question:
        """As `ask`, holding no thread."""
        self._check_wait("aask", timeout)
        asked = await self.aset_pending(session_id, message, requested_schema, **options)
        closed = await self._watches.await_(self._follow(asked.id, asked), timeout)
        return closed or await self.aget(asked.id) or asked.withdrawn()

    def subscribe_result(
        self,
        id: str,
        callback: Callable[[Question], object],
        session_id: str | None = None,
        *,
        on_error: OnError | None = None,
    ) -> Unsubscribe:
        """Have `callback` called once, on another thread, with the closed question.

        It may be closed already, or not exist yet. Call the returned function to unsubscribe. If no answer
        can ever come, as for a question that was deleted before, `on_error` is called instead.
        """
        check_blocking(callback, "callback", "asubscribe_result")
        watch = self._follow(id, self.get(id, session_id))
        return self._watches.subscribe(
            watch, lambda closed: callback(_found(id, session_id, closed)), on_error
        )

    async def asubscribe_result(
        self,
        id: str,
        callback: Callable[[Question], Awaitable[object] | object],
        session_id: str | None = None,
        *,
        on_error: OnError | None = None,
    ) -> Unsubscribe:
        """As `subscribe_result`, but `callback` runs on this event loop and may be async."""
        watch = self._follow(id, await self.aget(id, session_id))
        return self._watches.subscribe_on_loop(
            watch, lambda closed: callback(_found(id, session_id, closed)), on_error
        )

    def close(self) -> None:
        """End this store's subscriptions. Its open waits raise `Unavailable`."""
        self._watches.close()

    async def aclose(self) -> None:
        await in_thread(self.close)

    def _check_wait(self, operation: str, timeout: float | None) -> None:
        check_timeout(timeout)
        if self._in_transaction():
            raise Invalid(
                f"{operation} cannot run inside a transaction: nobody could see the question or the claim "
                "until it commits. Call it after the atomic block."
            )

    def _follow(self, id: str, seen: Question | None) -> Future[Question]:
        if seen is None or seen.status == "pending":
            return self._watch_result(id, seen)
        # An answer read inside a transaction may yet be rolled back.
        return self._watch_result(id, None) if self._in_transaction() else finished(seen)

    aset_pending = twin(set_pending)
    aget_pending = twin(get_pending)
    aget = twin(get)
    alist = twin(list)
    adelete_pending = twin(delete_pending)
    apublish_result = twin(publish_result)
    aset_resolved_result = twin(set_resolved_result)
    aget_resolved_result = twin(get_resolved_result)
    adelete_resolved_result = twin(delete_resolved_result)


def _unless_hidden(id: str, owner: str | None, seen: Question | None) -> Question | None:
    """A wait for another's question would tell when its id comes into use."""
    return seen if owner is None else _found(id, None, seen)


def _found(id: str, session_id: str | None, question: Question | None) -> Question:
    if question is None or session_id not in (None, question.session_id):
        raise no_such_question(id)
    return question
