"""A question through an MCP tool call. All that matters is in the store, so any worker can take any round."""

import contextlib
import functools
from collections.abc import Awaitable, Callable, Iterator
from typing import Any, NamedTuple
from urllib.parse import urlencode

from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ElicitResult, InputRequiredResult

from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import (
    AlreadyExists,
    AlreadyPending,
    AlreadyResolved,
    Invalid,
    VendostoreError,
)
from vendostore.contract.fields import storable
from vendostore.contract.questions import Question
from vendostore.contract.store import Vendostore
from vendostore.mcp.forms import ToolContext, can_show, request_for

# Waits for a question's id, for at most so many seconds.
Wait = Callable[[str, float], Awaitable[Question]]

# Clients retry within 250 ms and time a request out after about a minute.
HOLD_SECONDS = 25
# Clients give up after ten rounds. Ending before then leaves the model with the question's id.
_MAX_ROUNDS = 8


class _Round(NamedTuple):
    """The request state. An id holds no "/"."""

    question_id: str | None
    number: int

    @classmethod
    def of(cls, ctx: ToolContext) -> "_Round":
        id, _, number = (ctx.request_state or "").rpartition("/")
        return cls(id, int(number)) if id and number.isdecimal() else cls(None, 0)

    def __str__(self) -> str:
        return f"{self.question_id}/{self.number}"


async def ask(
    ctx: ToolContext,
    store: Vendostore,
    session_id: str,
    message: str,
    requested_schema: JsonObject | None = None,
    *,
    url: str | None = None,
    id: str | None = None,
    ttl_seconds: float | None = None,
    approver: str | None = None,
    thread_id: str | None = None,
    context: str | None = None,
) -> Question | InputRequiredResult:
    """Ask the user from inside an MCP tool. `url` asks them to open a page instead of filling in a form.

    Return an `InputRequiredResult` as your tool's result: the client shows the question and calls the tool
    again, on any worker. Otherwise you get the question. If it is still `pending`, give the model its id
    and `inbox_link`, and pass that id back as `id` on the next call, which then waits a while. An id that
    belongs to a different question is refused. The store's errors are raised as `ToolError`.

    `approver`, `thread_id` and `context` are as for `set_pending`. A question for another subject is not
    shown to this client: it stays `pending` until its approver answers.
    """
    with _as_tool_errors():
        returning = id is not None and ctx.request_state is None and await store.elicitation.aget(id)
        question = await store_question(
            ctx,
            store,
            session_id,
            message,
            requested_schema,
            url,
            id,
            ttl_seconds=ttl_seconds,
            approver=approver,
            thread_id=thread_id,
            context=context,
        )
        reply = await take_round(ctx, store, question, store.elicitation.await_result)
        if returning and isinstance(reply, Question):
            return await store.elicitation.await_result(reply.id, HOLD_SECONDS)
        return reply


async def present(ctx: ToolContext, store: Vendostore, question: Question) -> Question | InputRequiredResult:
    """As `ask`, for a question or a parked call that you have just stored, or read as its approver."""
    with _as_tool_errors():
        wait = functools.partial(store.elicitation.await_result, owner=question.subject)
        return await take_round(ctx, store, question, wait)


def inbox_link(base_url: str, question: Question) -> str:
    """The page where a person who is logged in answers. `base_url` is where vendostore is served."""
    query = urlencode({"subject": question.subject, "id": question.id})
    return f"{base_url.rstrip('/')}/inbox/question/?{query}"


async def store_question(
    ctx: ToolContext,
    store: Vendostore,
    session_id: str,
    message: str,
    requested_schema: JsonObject | None,
    url: str | None,
    id: str | None,
    **options: Any,
) -> Question:
    """Store it as the session's pending question or, if there is one, beside that. It cancels none.

    Every round stores it again: the store then gives the first one, and refuses it if it has changed.
    """
    set_pending = functools.partial(
        store.elicitation.aset_pending,
        session_id,
        message,
        requested_schema,
        id=_Round.of(ctx).question_id if id is None else id,
        mode="form" if url is None else "url",
        url=url,
        **options,
    )
    try:
        return await set_pending(replace=False)
    except (AlreadyPending, AlreadyExists):  # The second, if an earlier round stored it beside another.
        return await set_pending(exclusive=False)


def answerer(question: Question) -> str:
    """The subject who can accept or decline it."""
    return question.approver or question.subject


async def take_round(
    ctx: ToolContext, store: Vendostore, question: Question, wait: Wait
) -> Question | InputRequiredResult:
    if question.status != "pending" or not can_show(ctx, question.mode) or request_for(question) is None:
        return question
    info = await store.adescribe()
    if "answer" not in info.scopes or answerer(question) != info.subject:
        return question
    previous = _Round.of(ctx)
    number = previous.number if previous.question_id == question.id else 0
    again = functools.partial(_again, number=number + 1)
    if number == 0:
        return again(question, show=True)

    response = (ctx.input_responses or {}).get(question.id)
    # Accepting a link is only consent to open it. Whoever serves that page publishes the result.
    if isinstance(response, ElicitResult) and (question.mode, response.action) != ("url", "accept"):
        content = response.content if response.action == "accept" else None
        try:
            result = {"status": response.action, "content": content}
            return await store.elicitation.apublish_result(question.id, None, result, owner=question.subject)
        except Invalid as error:
            return again(question, show=True, notice=f"That answer was not accepted: {error}")
        except AlreadyResolved:
            pass  # Another answer came first, and the wait returns it at once.
    question = await wait(question.id, min(HOLD_SECONDS, info.limits.max_wait_seconds))
    return again(question, show=question.mode == "form")


def _again(
    question: Question, *, number: int, show: bool, notice: str = ""
) -> Question | InputRequiredResult:
    if question.status != "pending" or number > _MAX_ROUNDS:
        return question
    request = request_for(question, notice) if show else None
    return InputRequiredResult(
        input_requests={question.id: request} if request else None,
        request_state=str(_Round(question.id, number)),
    )


@contextlib.contextmanager
def _as_tool_errors() -> Iterator[None]:
    """The SDK hides the text of any other exception from the model."""
    try:
        yield
    except VendostoreError as error:
        raise ToolError(storable(f"{error.code}: {error}")) from error
