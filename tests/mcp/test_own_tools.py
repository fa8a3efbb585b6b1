"""Durable questions in someone's own MCP server."""

import asyncio
import subprocess
import sys

import pytest
from mcp import Client
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.request_state import RequestStateSecurity
from mcp.types import ElicitResult, InputRequiredResult

import vendostore
from examples.mcp_refunds import refund_server
from tests.mcp.clients import AMOUNT, Person, accept, one_round
from vendostore.contract.errors import Invalid
from vendostore.mcp import ask, present


@pytest.fixture(params=["local", "remote"])
def own_store(request):
    return request.getfixturevalue(request.param)


def shop(store, **options):
    server = MCPServer("shop", request_state_security=RequestStateSecurity(keys=["k" * 32]))

    @server.tool()
    async def refund(order: int, ctx: Context, question_id: str | None = None) -> str | InputRequiredResult:
        question = await ask(ctx, store, "s1", f"Refund order {order}?", AMOUNT, id=question_id, **options)
        if isinstance(question, InputRequiredResult):
            return question
        return question.id if question.status == "pending" else f"{question.status} {question.content}"

    @server.tool()
    async def twice(ctx: Context) -> str | InputRequiredResult:
        answers = []
        for id in ("first", "second"):
            question = await ask(ctx, store, "s1", f"The {id} amount?", AMOUNT, id=id)
            if isinstance(question, InputRequiredResult):
                return question
            answers.append(question.content["euros"])
        return str(answers)

    return server


async def text(client, tool, **arguments):
    return (await client.call_tool(tool, arguments)).content[0].text


async def test_one_instance_asks_and_another_finishes(own_store):
    async with Client(shop(own_store), elicitation_callback=Person()) as client:
        asked = await one_round(client, {"order": 7}, tool="refund")
    async with Client(shop(own_store), elicitation_callback=Person()) as client:
        result = await one_round(client, {"order": 7}, asked, accept(euros=40), tool="refund")
    assert result.content[0].text == "accept {'euros': 40}"


async def test_a_tool_can_ask_several_questions(own_store):
    person = Person(accept(euros=1), accept(euros=2))
    async with Client(shop(own_store), elicitation_callback=person) as client:
        assert await text(client, "twice") == "[1, 2]"


async def test_a_call_that_brings_back_the_id_waits_and_the_id_approves_nothing_else(own_store, local):
    async with Client(shop(own_store)) as client:
        id = await text(client, "refund", order=7)
        again = asyncio.create_task(text(client, "refund", order=7, question_id=id))
        assert not (await asyncio.wait([again], timeout=0.2))[0]
        local.elicitation.publish_result(id, None, {"status": "accept", "content": {"euros": 4}})
        assert await again == "accept {'euros': 4}"
        assert "already_exists: The id" in await text(client, "refund", order=8, question_id=id)


async def test_the_example_asks_once_for_each_refund(own_store):
    person = Person(accept(), ElicitResult(action="decline"))
    async with Client(refund_server(own_store, "http://localhost"), elicitation_callback=person) as client:
        for _ in range(2):
            assert await text(client, "refund", order=7, euros=40) == "Refunded 40 EUR for order 7."
        assert await text(client, "refund", order=7, euros=400) == "Not refunded: decline."
    assert [each.message for each in person.shown] == [f"Refund {n} EUR for order 7?" for n in (40, 400)]


async def test_the_example_links_to_the_inbox_for_a_client_without_forms(own_store, local):
    async with Client(refund_server(own_store, "http://localhost/")) as client:
        assert "http://localhost/inbox/question/?subject=" in await text(client, "refund", order=7, euros=40)
        local.elicitation.publish_result("refund-7-40", None, {"status": "accept"})
        assert await text(client, "refund", order=7, euros=40) == "Refunded 40 EUR for order 7."


async def test_a_question_for_another_approver_is_not_shown_to_the_owner(server, service_key, local, subject):
    person, options = Person(accept(euros=40)), {"approver": "boss", "thread_id": "t1", "context": "Late."}
    with vendostore.connect(server.url, service_key, subject=subject) as remote:
        for store in (local, remote):
            async with Client(shop(store, **options), elicitation_callback=person) as client:
                stored = local.elicitation.get(await text(client, "refund", order=7))
            assert {name: getattr(stored, name) for name in options} == options
            assert (stored.status, person.shown) == ("pending", [])


async def test_an_owner_who_is_the_approver_gets_the_form_with_its_context(local, subject):
    person = Person(accept(euros=40))
    async with Client(shop(local, approver=subject, context="Late."), elicitation_callback=person) as client:
        assert await text(client, "refund", order=7) == "accept {'euros': 40}"
    assert person.shown[0].message == "Refund order 7?\n\nLate."


async def test_an_approvers_form_answers_the_owners_question_and_not_their_own_of_that_id(
    own_store, local, subject
):
    customer = local.as_subject(f"customer-of-{subject}").elicitation
    asked = customer.set_pending("s1", "Refund?", id="q", approver=subject)
    local.elicitation.set_pending("s1", "Something else?", id="q")
    desk = MCPServer("desk")

    @desk.tool()
    async def review(ctx: Context) -> str | InputRequiredResult:
        question = await present(ctx, own_store, await own_store.elicitation.aget("q", owner=asked.subject))
        return question if isinstance(question, InputRequiredResult) else question.status

    async with Client(desk, elicitation_callback=Person(accept())) as client:
        assert await text(client, "review") == "accept"
    assert (customer.get("q").status, local.elicitation.get("q").status) == ("accept", "pending")


async def test_the_example_waits_for_its_approver_and_passes_on_their_reason(local, subject):
    person, boss = Person(accept()), local.as_subject("boss").elicitation
    async with Client(
        refund_server(local, "http://localhost", "boss"), elicitation_callback=person
    ) as client:
        assert (await text(client, "refund", order=7, euros=40)).startswith("Waiting for boss")
        with pytest.raises(Invalid):  # It would be ignored, and 40 paid.
            boss.publish_result(
                "refund-7-40", None, {"status": "accept", "content": {"euros": 1}}, owner=subject
            )
        boss.publish_result("refund-7-40", None, {"status": "decline", "reason": "Used."}, owner=subject)
        assert await text(client, "refund", order=7, euros=40) == "Not refunded: decline. Reason: Used."
    assert person.shown == []


async def test_the_example_does_not_deny_a_refund_whose_runner_failed(local):
    async with Client(refund_server(local, "http://localhost")) as client:
        await text(client, "refund", order=7, euros=40)
        local.elicitation.publish_result("refund-7-40", None, {"status": "accept"})
        local.elicitation.publish_fallback_result("refund-7-40", success=False, error="timed out")
        assert "not known whether it was paid: timed out" in await text(client, "refund", order=7, euros=40)


async def test_a_store_whose_key_cannot_answer_shows_no_form(server, agent_key, local):
    person = Person(accept(euros=40))
    with vendostore.connect(server.url, agent_key) as store:
        async with Client(shop(store), elicitation_callback=person) as client:
            id = await text(client, "refund", order=7)
    assert (local.elicitation.get(id).status, person.shown) == ("pending", [])


def test_it_loads_no_django_over_http(server, key):
    script = (
        "import sys, vendostore, vendostore.mcp; vendostore.connect(*sys.argv[1:]).describe(); "
        "assert 'django' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, server.url, key], check=True)
