"""Elicitation in full: questions, and tool calls that are parked until someone approves them."""

import contextlib
import dataclasses
import inspect
import threading
import time
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import (
    AlreadyClaimed,
    AlreadyResolved,
    Invalid,
    NotFound,
    Unavailable,
    VendostoreError,
    invalid,
)
from vendostore.contract.questions import Question, Questions
from vendostore.contract.results import json_form
from vendostore.contract.twins import in_thread, twin
from vendostore.contract.watches import OnError, Unsubscribe, check_blocking, finished

_RENEWALS_PER_LEASE = 4
_RETRY_SECONDS = 0.25


@dataclass(frozen=True, kw_only=True, slots=True)
class ParkedCall(Question):
    """A question that holds the tool call which it asks about.

    `tool_input` is what runs. If the approver `edited` it, `original_input` is what was asked for.
    """

    tool_name: str
    tool_input: Any
    original_input: Any = None


@dataclass(frozen=True, kw_only=True, slots=True)
class Claim:
    """The right to run a call. Renew it with `lease` within `lease_seconds`."""

    lease: str
    lease_seconds: float
    expires_at: datetime


@dataclass(frozen=True, kw_only=True, slots=True)
class Execution:
    """The outcome of a parked call.

    `error` is `decline`, `cancel` or `expired` if it never ran; `interrupted` if its runner was lost and
    `deleted` if its session was (either way it may have run); or else the runner's own text.
    `reason` is what was given with a decline or a cancel.
    """

    success: bool
    result: Any = None
    error: str | None = None
    reason: str | None = None


DELETED = Execution(success=False, error="deleted")


class CallFailed(Exception):
    """Raised by the `run` of `resume`, to have exactly this text as the outcome's `error`."""


class Elicitation(Questions):
    """A subject's questions and parked calls. An approved call runs at most once."""

    @abstractmethod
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
        """Park a call until someone answers `message`. A session may hold any number of them.

        The same `id` and call again returns the stored one; any other use of an id raises `AlreadyExists`.
        `approver`, `thread_id` and `context` are as for `set_pending`. With an `input_schema`, it can be
        accepted with another `tool_input` that fits it.
        """

    @abstractmethod
    def get_pending_fallback(
        self, id: str, session_id: str | None = None, *, owner: str | None = None
    ) -> ParkedCall | None:
        """The parked call, or None if it is absent or deleted, or expired unanswered."""

    @abstractmethod
    def delete_pending_fallback(self, id: str, session_id: str | None = None) -> None:
        """Remove the call, cancelling it if unanswered. Its answer and outcome stay readable."""

    @abstractmethod
    def claim(self, id: str, lease: str | None = None) -> Claim:
        """Take the one claim on an accepted call or, with its `lease`, renew it. `resume` does both for you.

        Raises `AlreadyClaimed` if it was ever taken by another, `AlreadyPending` before the answer, and
        `AlreadyResolved` after any answer but `accept`.
        """

    @abstractmethod
    def publish_fallback_result(
        self,
        id: str,
        *,
        success: bool,
        result: Any = None,
        error: str | None = None,
        lease: str | None = None,
    ) -> Execution:
        """Record the outcome of an accepted call; a claimed one needs its `lease`.

        The first outcome wins: repeating it succeeds, and another raises `AlreadyResolved`.
        """

    @abstractmethod
    def get_fallback_result(self, id: str) -> Execution | None:
        """The outcome, or None if there is none yet. Raises `NotFound` if no call was parked under `id`."""

    @abstractmethod
    def _watch_execution(self, id: str) -> Future[Execution]:
        """As `_watch_result`, for the outcome.

        It gives `DELETED` if the call's session is deleted, and raises `NotFound` for a plain question.
        """

    def wait_fallback_result(self, id: str, timeout: float | None = None) -> Execution | None:
        """Wait for the call's outcome. None means that `timeout` seconds passed first."""
        self._check_wait("wait_fallback_result", timeout)
        watch = self._follow_execution(id, self._known_outcome(id))
        return self._watches.wait(watch, timeout) or self.get_fallback_result(id)

    async def await_fallback_result(self, id: str, timeout: float | None = None) -> Execution | None:
        """As `wait_fallback_result`, holding no thread."""
        self._check_wait("await_fallback_result", timeout)
        watch = self._follow_execution(id, await in_thread(self._known_outcome, id))
        return await self._watches.await_(watch, timeout) or await self.aget_fallback_result(id)

    def subscribe_fallback_result(
        self, id: str, callback: Callable[[Execution], object], *, on_error: OnError | None = None
    ) -> Unsubscribe:
        """As `subscribe_result`, for the call's outcome."""
        check_blocking(callback, "callback", "asubscribe_fallback_result")
        return self._watches.subscribe(
            self._follow_execution(id, self._known_outcome(id)), callback, on_error
        )

    async def asubscribe_fallback_result(
        self,
        id: str,
        callback: Callable[[Execution], Awaitable[object] | object],
        *,
        on_error: OnError | None = None,
    ) -> Unsubscribe:
        """As `asubscribe_result`, for the call's outcome."""
        watch = self._follow_execution(id, await in_thread(self._known_outcome, id))
        return self._watches.subscribe_on_loop(watch, callback, on_error)

    def resume(self, id: str, run: Callable[[Any, Any], Any], timeout: float | None = None) -> Execution:
        """Wait for the answer and, on `accept`, call `run(tool_input, content)`: once among all callers.

        Every caller gets the one outcome; an exception from `run` becomes its `error`. `timeout` bounds the
        waiting, not `run`, and raises `TimeoutError`.
        """
        self._check_wait("resume", timeout)
        check_blocking(run, "run", "aresume")
        remaining = countdown(timeout)
        if known := self.get_fallback_result(id):
            return known
        answered = self.wait_result(id, remaining()).status == "accept"
        if answered and (won := self._win(id)):
            call, claim = won
            with renewing(self.claim, id, claim):
                try:
                    result = run(call.tool_input, call.content)
                    if inspect.iscoroutine(result):  # A lambda round an async function, whose body never ran.
                        result.close()
                        raise invalid("run", "returned a coroutine, which was not run; aresume awaits one")
                    outcome = Execution(success=True, result=result)
                except Exception as error:
                    outcome = _failure(error)
                return self._report(id, claim, outcome)
        return _in_time(id, self.wait_fallback_result(id, remaining()))

    async def aresume(
        self, id: str, run: Callable[[Any, Any], Awaitable[Any]], timeout: float | None = None
    ) -> Execution:
        """As `resume`, with an async `run`."""
        self._check_wait("aresume", timeout)
        if not callable(run):
            raise invalid("run", "must be an async function")
        remaining = countdown(timeout)
        if known := await self.aget_fallback_result(id):
            return known
        answered = (await self.await_result(id, remaining())).status == "accept"
        if answered and (won := await in_thread(self._win, id)):
            call, claim = won
            with renewing(self.claim, id, claim):
                try:
                    returned = run(call.tool_input, call.content)
                    result = await returned if inspect.isawaitable(returned) else returned
                    outcome = Execution(success=True, result=result)
                except Exception as error:
                    outcome = _failure(error)
                return await in_thread(self._report, id, claim, outcome)
        return _in_time(id, await self.await_fallback_result(id, remaining()))

    def _known_outcome(self, id: str) -> Execution | None:
        """Read before every watch, so that a bad id or a missing scope is raised in the caller."""
        with contextlib.suppress(NotFound):
            return self.get_fallback_result(id)
        return None

    def _follow_execution(self, id: str, known: Execution | None) -> Future[Execution]:
        return finished(known) if known and not self._in_transaction() else self._watch_execution(id)

    def _win(self, id: str) -> tuple[ParkedCall, Claim] | None:
        # Read first: nothing may fail between the claim and the run. A deletion in between fails the claim.
        call = self.get_pending_fallback(id)
        try:
            claim = self.claim(id)
        except AlreadyClaimed:
            return None
        assert call is not None
        return call, claim

    def _report(self, id: str, claim: Claim, outcome: Execution) -> Execution:
        """Publish what happened, and give the outcome that every other caller gets."""
        try:
            try:
                plain = dataclasses.replace(outcome, result=json_form(outcome.result))
                return self._publish_patiently(id, claim, plain)
            except Invalid as error:
                note = f"The call ran, but its outcome could not be stored: {error}"
                return self._publish_patiently(id, claim, Execution(success=outcome.success, error=note))
        except AlreadyResolved:
            return _in_time(id, self.get_fallback_result(id))
        except NotFound:
            return outcome  # The session was deleted during the run.

    def _publish_patiently(self, id: str, claim: Claim, outcome: Execution) -> Execution:
        remaining = countdown(claim.lease_seconds)
        while True:
            try:
                return self.publish_fallback_result(
                    id, success=outcome.success, result=outcome.result, error=outcome.error, lease=claim.lease
                )
            except Unavailable:
                if not remaining():
                    raise
                time.sleep(_RETRY_SECONDS)

    aset_pending_fallback = twin(set_pending_fallback)
    aget_pending_fallback = twin(get_pending_fallback)
    adelete_pending_fallback = twin(delete_pending_fallback)
    aclaim = twin(claim)
    apublish_fallback_result = twin(publish_fallback_result)
    aget_fallback_result = twin(get_fallback_result)


@contextlib.contextmanager
def renewing(renew: Callable[[str, str], Claim], id: str, claim: Claim) -> Iterator[None]:
    """Keep a lease alive from a thread, so that work which blocks its event loop keeps it too."""
    over = threading.Event()

    def keep() -> None:
        with contextlib.suppress(VendostoreError):
            while not over.wait(claim.lease_seconds / _RENEWALS_PER_LEASE):
                with contextlib.suppress(Unavailable):
                    renew(id, claim.lease)

    threading.Thread(target=keep, name="vendostore-lease", daemon=True).start()
    try:
        yield
    finally:
        over.set()


def countdown(seconds: float | None) -> Callable[[], float | None]:
    start = time.monotonic()
    return lambda: None if seconds is None else max(0.0, seconds - (time.monotonic() - start))


def _failure(error: Exception) -> Execution:
    text = str(error) if isinstance(error, CallFailed) else f"{type(error).__name__}: {error}"
    return Execution(success=False, error=text)


def _in_time(id: str, outcome: Execution | None) -> Execution:
    if outcome is None:
        raise TimeoutError(f"The call {id!r} has no outcome yet. It stays parked; resume it again later.")
    return outcome
