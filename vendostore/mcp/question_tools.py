"""The tools that ask a person, wait for them, and pass on what they said."""

from typing import Any

from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import Busy, Forbidden, invalid
from vendostore.contract.fields import check_id, check_number
from vendostore.contract.questions import Question, no_such_question
from vendostore.mcp.asking import HOLD_SECONDS, answerer, inbox_link, store_question, take_round
from vendostore.mcp.forms import can_show, is_modern
from vendostore.mcp.tool import SESSION_ID, Call, Reply, argument, tool

_QUESTION_ID = argument("string", "The `question_id` that ask_user returned.")
_IF_GIVEN = ("approver", "reason", "person")


@tool(
    "elicitation",
    "write",
    session_id=SESSION_ID,
    message=argument("string", "The question, with all that the user needs in order to decide."),
    requested_schema=argument(
        "object",
        "A JSON Schema for the answer; leave it out for a plain yes or no. Keep it flat: "
        '{"type": "object", "properties": {"amount": {"type": "number", "title": "Amount"}}, '
        '"required": ["amount"]}, with string, number, integer, boolean or enum fields.',
    ),
    url=argument(
        "string",
        "Instead of a form: an http(s) page where the user completes a step, such as a payment. "
        "The question stays pending until the service behind that page reports the result.",
    ),
    ttl_seconds=argument("number", "How long the user has to answer. 300 unless given.", exclusiveMinimum=0),
)
async def ask_user(
    call: Call,
    session_id: str,
    message: str,
    requested_schema: JsonObject | None = None,
    url: str | None = None,
    ttl_seconds: float | None = None,
) -> Reply:
    """Ask a person for approval or for information. Never ask for passwords or keys in a form.

    Only `status` "accept" is a yes, with the answer in `content`; "decline", "cancel" and "expired" are not.
    Heed the `reason`, if there is one. If it is "pending", show the user `inbox_url`, then call
    wait_for_answer. Do not ask the same thing again: a question stays open until it is answered or expires.
    """
    question = await store_question(
        call.ctx, call.store, session_id, message, requested_schema, url, None, ttl_seconds=ttl_seconds
    )
    try:
        reply = await take_round(call.ctx, call.store, question, call.caller.wait)
    except Busy:
        if call.ctx.input_responses:
            raise
        reply = question  # It is stored, and asking again would make a second one.
    return await _report(call, reply) if isinstance(reply, Question) else reply


@tool(
    "elicitation",
    "read",
    "answer",
    question_id=_QUESTION_ID,
    wait_seconds=argument("number", "The longest wait. Use 4 if a call times out, or 0 to look.", minimum=0),
)
async def wait_for_answer(call: Call, question_id: str, wait_seconds: float = HOLD_SECONDS) -> JsonObject:
    """Wait for the answer to a pending question. Returns as soon as there is one, as ask_user does.

    If `status` is still "pending", the question stays open: call this again, and do not ask it anew.
    """
    longest = (await call.store.adescribe()).limits.max_wait_seconds
    seconds = min(check_number(wait_seconds, "wait_seconds", 0), longest)
    question = await _stored(call, question_id)
    return await _report(
        call, await call.caller.wait(question.id, seconds) if question.status == "pending" else question
    )


def _asks_directly(call: Call) -> str | None:
    """Such a client needs the `answer` scope for its forms, which must not let its model approve."""
    if is_modern(call.ctx):
        has_forms = can_show(call.ctx, "form")
        return "This client asks the user itself, so only they can answer." if has_forms else None
    if call.declared_no_forms:
        return None
    return (
        "Only the user can answer, in the inbox: this client has forms, or it did not send back the "
        "Mcp-Session-Id that initialize gives to a client without them."
    )


@tool(
    "elicitation",
    "answer",
    veto=_asks_directly,
    question_id=_QUESTION_ID,
    status=argument("string", "What the user chose.", enum=["accept", "decline", "cancel"]),
    content=argument("object", "With accept: the user's values, fitting the question's schema."),
    reason=argument("string", "Why, if the user said so."),
)
async def relay_answer(
    call: Call, question_id: str, status: str, content: Any = None, reason: str | None = None
) -> JsonObject:
    """Record the answer that the user gave you in this conversation to a pending question.

    Pass on only what they explicitly said. Never answer for them. The first answer is final.
    """
    question = await _stored(call, question_id)
    if answerer(question) != question.subject:
        raise Forbidden(
            f"This question waits for {question.approver!r}, not for the user. Call wait_for_answer.",
            approver=question.approver,
        )
    if question.mode == "url" and status == "accept":
        raise invalid("status", "cannot be accept for a link: the service behind it reports the result")
    result = {"status": status, "content": content, "reason": reason}
    return await _report(call, await call.store.elicitation.apublish_result(question.id, None, result))


async def _stored(call: Call, question_id: str) -> Question:
    question = await call.store.elicitation.aget(check_id(question_id, "question_id"))
    if question is None:
        raise no_such_question(question_id)
    return question


async def _report(call: Call, question: Question) -> JsonObject:
    """An answer is never cut: its own limit bounds it."""
    report: JsonObject = {"question_id": question.id, "status": question.status}
    report |= {name: value for name in _IF_GIVEN if (value := getattr(question, name)) is not None}
    if question.status == "pending":
        link, advice = inbox_link(call.caller.base_url, question), _next_step(call, question)
        return {**report, "inbox_url": link, "expires_at": question.expires_at, "next_step": advice}
    if question.edited:
        # Otherwise the model would take it that what it asked for was accepted.
        edited = await call.store.elicitation.aget_pending_fallback(question.id)
        report |= {"edited": True, "tool_input": edited and edited.tool_input}
    return {**report, "content": question.content, "answered_by": question.answered_by}


def _next_step(call: Call, question: Question) -> str:
    if answerer(question) != question.subject:
        return (
            "This waits for the person named in approver, who answers at inbox_url. The user cannot answer "
            "it. Tell them who is being waited for, then call wait_for_answer."
        )
    advice = "Nobody has answered yet. Show the user inbox_url, then call wait_for_answer."
    if question.mode == "form" and relay_answer.refusal(call) is None:
        advice += " If they answer you here instead, call relay_answer."
    return advice


TOOLS = (ask_user, wait_for_answer, relay_answer)
