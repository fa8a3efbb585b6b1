"""Asking through `/mcp`, on real servers."""

import asyncio
import enum
import json
import uuid
from urllib.parse import parse_qs, quote, urlsplit

import httpx2
import pydantic
import pytest
from mcp import MCPError
from mcp.types import ElicitationCapability, ElicitResult, FormElicitationCapability, UrlElicitationCapability

from tests.mcp.clients import (
    AMOUNT,
    LINK,
    QUESTION,
    Person,
    accept,
    call,
    connect,
    http_client,
    one_round,
    post,
    post_call,
    refusal,
    shake_hands,
    tool_names,
    value_of,
)

YES = {"status": "accept", "content": {"euros": 40}}


async def test_a_client_asked_on_one_worker_finishes_on_another_after_the_first_is_killed(
    server, start_server, key, local
):
    doomed = start_server(mcp=True)
    served_by = []

    class Balancer(httpx2.AsyncHTTPTransport):
        async def handle_async_request(self, request):
            worker = doomed if doomed.process.poll() is None else server
            request.url = request.url.copy_with(port=worker.port)
            if request.headers.get("Mcp-Method") == "tools/call":
                served_by.append(worker)
            return await super().handle_async_request(request)

    async def person(context, params):
        assert (params.message, params.requested_schema) == (QUESTION["message"], AMOUNT)
        doomed.kill()
        return accept(euros=40)

    async with connect(doomed, key, transport=Balancer(verify=False), elicitation_callback=person) as client:
        answer = await call(client, "ask_user", **QUESTION)

    assert served_by == [doomed, server]
    assert (answer["status"], answer["content"]) == ("accept", {"euros": 40})
    [stored] = local.elicitation.list().items
    assert (stored.id, stored.content) == (answer["question_id"], {"euros": 40})


@pytest.mark.parametrize("action", ["accept", "decline", "cancel"])
async def test_a_plain_question_is_an_empty_form(server, key, action):
    person = Person(ElicitResult(action=action))
    async with connect(server, key, elicitation_callback=person) as client:
        assert (await call(client, "ask_user", session_id="s1", message="Go?"))["status"] == action
    assert person.shown[0].requested_schema == {"type": "object", "properties": {}}


async def test_all_five_enum_shapes_are_shown(server, key):
    titled = [{"const": "r", "title": "Red"}]
    fields = {
        "plain": {"type": "string", "enum": ["r"]},
        "named": {"type": "string", "enum": ["r"], "enumNames": ["Red"]},
        "titled": {"type": "string", "oneOf": titled},
        "many": {"type": "array", "items": {"type": "string", "enum": ["r"]}},
        "many_titled": {"type": "array", "items": {"anyOf": titled}},
    }
    schema = {"type": "object", "properties": fields}
    content = {name: ["r"] if "many" in name else "r" for name in fields}
    person = Person(accept(**content))
    async with connect(server, key, elicitation_callback=person) as client:
        answer = await call(client, "ask_user", **{**QUESTION, "requested_schema": schema})
    assert (person.shown[0].requested_schema, answer["content"]) == (schema, content)


async def test_a_pydantic_model_with_optional_fields_and_enums_is_shown_as_a_form(server, key):
    size = enum.StrEnum("Size", ["s", "xl"])
    model = pydantic.create_model(
        "Order", size=size, spares=list[size], note=(str | None, None), token=(uuid.UUID | None, None)
    )
    person = Person(accept(size="xl", spares=["s"]))
    async with connect(server, key, elicitation_callback=person) as client:
        answer = await call(client, "ask_user", **{**QUESTION, "requested_schema": model.model_json_schema()})
    assert answer["content"] == {"size": "xl", "spares": ["s"]}
    sizes = {"type": "string", "enum": ["s", "xl"]}
    assert person.shown[0].requested_schema["properties"] == {
        "size": sizes,
        "spares": {"type": "array", "items": sizes, "title": "Spares"},
        "note": {"type": "string", "title": "Note"},
        "token": {"type": "string", "title": "Token"},
    }


async def test_an_answer_that_does_not_fit_is_asked_again_with_the_reason(server, key):
    person = Person(accept(euros=99), accept(euros=True), accept(euros=40))
    async with connect(server, key, elicitation_callback=person) as client:
        assert (await call(client, "ask_user", **QUESTION))["content"] == {"euros": 40}
    assert len(person.shown) == 3
    assert "content.euros does not fit" in person.shown[1].message


async def test_the_model_gets_the_id_before_its_client_gives_up(server, key, local):
    async with connect(server, key, elicitation_callback=Person(accept(euros=99))) as client:
        pending = await call(client, "ask_user", **QUESTION)
    assert (pending["status"], pending["question_id"]) == ("pending", local.elicitation.get_pending("s1").id)


FORMS_ONLY = ElicitationCapability(form=FormElicitationCapability())
LINKS_ONLY = ElicitationCapability(url=UrlElicitationCapability())
NESTED = {**QUESTION, "requested_schema": {"type": "object", "properties": {"a": {"type": "object"}}}}


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        pytest.param(QUESTION, {"elicitation_callback": None}, id="no elicitation"),
        pytest.param(QUESTION, {"mode": "legacy"}, id="older revision"),
        pytest.param(QUESTION, {"elicitation_capabilities": LINKS_ONLY}, id="no forms"),
        pytest.param(LINK, {"elicitation_capabilities": FORMS_ONLY}, id="no links"),
        pytest.param(NESTED, {}, id="schema beyond a form"),
    ],
)
async def test_what_a_client_cannot_show_goes_to_the_inbox(server, key, local, subject, arguments, options):
    person = Person(accept(euros=1))
    async with connect(server, key, **{"elicitation_callback": person, **options}) as client:
        pending = await call(client, "ask_user", **arguments)
        id = pending["question_id"]
        assert await call(client, "wait_for_answer", question_id=id, wait_seconds=0.01) == pending
        waiting = asyncio.create_task(call(client, "wait_for_answer", question_id=id))
        await local.elicitation.apublish_result(id, "s1", YES)
        assert await waiting == {"question_id": id, **YES, "answered_by": "local"}

    assert (pending["status"], person.shown) == ("pending", [])
    assert pending["inbox_url"].startswith(f"{server.url}/inbox/question/?")
    assert parse_qs(urlsplit(pending["inbox_url"]).query) == {"subject": [subject], "id": [id]}


async def test_a_key_without_the_answer_scope_cannot_approve_its_own_request(server, agent_key, local):
    person = Person(accept(euros=40))
    async with connect(server, agent_key, elicitation_callback=person) as client:
        pending = await call(client, "ask_user", **QUESTION)
    assert (pending["status"], person.shown) == ("pending", [])
    async with connect(server, agent_key) as client:
        assert "relay_answer" not in await tool_names(client)
        error = await refusal(client, "relay_answer", question_id=pending["question_id"], **YES)
    assert (error["code"], error["details"]) == ("forbidden", {"scopes": ["answer"]})
    assert local.elicitation.get_pending("s1").id == pending["question_id"]


async def test_a_model_whose_client_has_forms_cannot_answer_for_the_user(server, key, local):
    question = local.elicitation.set_pending("s1", "Go?")
    async with connect(server, key, elicitation_callback=Person(accept())) as client:
        assert "relay_answer" not in await tool_names(client)
        assert (await refusal(client, "relay_answer", question_id=question.id, **YES))["code"] == "forbidden"
    assert local.elicitation.get_pending("s1") == question


async def test_what_an_older_client_declared_holds_on_another_worker_after_the_first_is_killed(
    server, start_server, key, local
):
    doomed, old = start_server(mcp=True), "2025-11-25"
    answer = {"question_id": local.elicitation.set_pending("s1", "Go?").id, "status": "accept"}
    async with http_client(key) as with_forms, http_client(key) as without:
        await shake_hands(with_forms, doomed, old, {"elicitation": {"form": {}}})
        await shake_hands(without, doomed, old, {})
        doomed.kill()
        refused = await post_call(with_forms, server, "relay_answer", answer, old)
        assert refused["error"]["code"] == "forbidden"
        assert (await post_call(without, server, "relay_answer", answer, old))["status"] == "accept"


@pytest.mark.parametrize("person", [None, Person()], ids=["no forms", "forms"])
async def test_the_official_client_on_an_older_revision_relays_only_without_forms(server, key, person):
    async with connect(server, key, mode="legacy", elicitation_callback=person) as client:
        assert ("relay_answer" in await tool_names(client)) == (person is None)


async def test_questions_asked_at_once_in_one_session_each_get_their_answer(server, key):
    amounts = range(4)
    all_shown = asyncio.Barrier(len(amounts))

    async def person(context, params):
        await all_shown.wait()
        return accept(euros=int(params.message))

    async with connect(server, key, elicitation_callback=person) as client:
        answers = await asyncio.gather(
            *(call(client, "ask_user", **{**QUESTION, "message": str(each)}) for each in amounts)
        )
    assert [(each["status"], each["content"]) for each in answers] == [
        ("accept", {"euros": each}) for each in amounts
    ]


async def test_asking_cancels_nothing_and_takes_the_sessions_slot_when_it_is_free(server, agent_key, local):
    programs = local.elicitation.set_pending("s1", "From the program.")
    async with connect(server, agent_key) as client:
        beside = (await call(client, "ask_user", **QUESTION))["question_id"]
        assert local.elicitation.get_pending("s1") == programs
        local.elicitation.delete_pending("s1")
        later = (await call(client, "ask_user", **QUESTION))["question_id"]
    assert local.elicitation.get_pending("s1").id == later
    assert [each.id for each in local.elicitation.list(status="pending").items] == [beside, later]


async def test_a_reason_is_relayed_and_heard(server, key, local):
    async with connect(server, key) as client:
        id = (await call(client, "ask_user", **QUESTION))["question_id"]
        relayed = await call(client, "relay_answer", question_id=id, status="decline", reason="Too much.")
        assert await call(client, "wait_for_answer", question_id=id) == relayed
    assert relayed["reason"] == local.elicitation.get(id).reason == "Too much."


async def test_a_question_for_another_approver_is_not_relayed_and_names_them(server, key, local, subject):
    boss = f"boss-of-{subject}"
    parked = local.elicitation.set_pending_fallback(
        "c1", "s1", "refund", {"euros": 40}, "Refund?", approver=boss, input_schema=AMOUNT
    )
    async with connect(server, key) as client:
        for status in ("accept", "decline", "cancel"):
            error = await refusal(client, "relay_answer", question_id="c1", status=status)
            assert (error["code"], error["details"]) == ("forbidden", {"approver": boss})
        pending = await call(client, "wait_for_answer", question_id="c1", wait_seconds=0)
        assert (pending["status"], pending["approver"]) == ("pending", boss)
        assert "relay_answer" not in pending["next_step"]

        changed = {"status": "accept", "tool_input": {"euros": 10}, "reason": "Used.", "person": "p-7"}
        local.as_subject(boss).elicitation.publish_result("c1", None, changed, owner=parked.subject)
        answer = await call(client, "wait_for_answer", question_id="c1")
    assert answer.items() >= {**changed, "edited": True}.items()


async def test_a_relayed_answer_is_checked_and_the_first_wins(server, key):
    async with connect(server, key) as client:
        pending = await call(client, "ask_user", **QUESTION)
        id = pending["question_id"]
        assert "relay_answer" in pending["next_step"]
        misfit = await refusal(client, "relay_answer", question_id=id, status="accept", content={})
        assert misfit["details"]["field"] == "content.euros"
        assert (await call(client, "relay_answer", question_id=id, **YES))["content"] == YES["content"]
        late = await refusal(client, "relay_answer", question_id=id, status="decline")
        assert (late["code"], late["details"]) == ("already_resolved", {"status": "accept"})


async def test_a_response_without_a_state_is_no_answer(server, key, local):
    async with connect(server, key, elicitation_callback=Person()) as client:
        asked = await one_round(client, QUESTION)
        await one_round(client, QUESTION, asked.model_copy(update={"request_state": None}), accept(euros=1))
    assert [each.status for each in local.elicitation.list().items] == ["pending", "pending"]


async def test_a_replayed_state_cannot_change_the_answer(server, key, local):
    async with connect(server, key, elicitation_callback=Person()) as client:
        asked = await one_round(client, QUESTION)
        first = value_of(await one_round(client, QUESTION, asked, ElicitResult(action="decline")))
        assert value_of(await one_round(client, QUESTION, asked, accept(euros=50))) == first
    assert first["status"] == "decline"
    assert len(local.elicitation.list().items) == 1


async def test_a_state_serves_only_its_key_subject_and_arguments(server, key, service_key, local, subject):
    mine = {"Vendostore-Subject": quote(subject)}
    async with connect(server, service_key, headers=mine, elicitation_callback=Person()) as client:
        asked = await one_round(client, QUESTION)
    [id] = asked.input_requests
    unsealed = asked.model_copy(update={"request_state": f"{id}/1"})

    for sender, headers, arguments, previous in [
        (service_key, {"Vendostore-Subject": "someone-else"}, QUESTION, asked),
        (key, None, QUESTION, asked),
        (service_key, mine, {**QUESTION, "message": "Something else?"}, asked),
        (service_key, mine, QUESTION, unsealed),
    ]:
        async with connect(server, sender, headers=headers, elicitation_callback=Person()) as client:
            with pytest.raises(MCPError, match="Invalid or expired requestState"):
                await one_round(client, arguments, previous, accept(euros=1))
    assert local.elicitation.get_pending("s1").id == id


async def test_another_subjects_question_reads_as_absent(server, key, local, subject):
    theirs = local.as_subject(f"not-{subject}").elicitation
    question = theirs.set_pending("s1", "Go?")
    async with connect(server, key) as client:
        assert (await refusal(client, "wait_for_answer", question_id=question.id))["code"] == "not_found"
        assert (await refusal(client, "relay_answer", question_id=question.id, **YES))["code"] == "not_found"
    assert theirs.get_pending("s1") == question


async def test_accepting_a_link_is_only_consent_and_the_retry_is_held(server, key, local):
    async with connect(server, key, elicitation_callback=Person()) as client:
        asked = await one_round(client, LINK)
        [(id, request)] = asked.input_requests.items()
        assert (request.params.mode, request.params.url) == ("url", LINK["url"])
        retry = asyncio.create_task(one_round(client, LINK, asked, accept()))
        assert not (await asyncio.wait([retry], timeout=0.3))[0]
        assert local.elicitation.get(id).status == "pending"
        await local.elicitation.apublish_result(id, None, {"status": "accept", "content": {"paid": True}})
        assert value_of(await retry)["content"] == {"paid": True}


async def test_a_link_can_be_declined_but_not_accepted_by_relay(server, key):
    async with connect(server, key, elicitation_callback=Person(ElicitResult(action="decline"))) as client:
        assert (await call(client, "ask_user", **LINK))["status"] == "decline"
    async with connect(server, key) as client:
        id = (await call(client, "ask_user", **LINK))["question_id"]
        assert (await refusal(client, "relay_answer", question_id=id, status="accept"))["code"] == "invalid"
        assert (await call(client, "wait_for_answer", question_id=id, wait_seconds=0))["status"] == "pending"


async def test_a_wait_ends_when_the_question_expires(server, agent_key):
    async with connect(server, agent_key) as client:
        id = (await call(client, "ask_user", **QUESTION, ttl_seconds=0.2))["question_id"]
        assert (await call(client, "wait_for_answer", question_id=id))["status"] == "expired"


async def test_nul_and_lone_surrogates_survive_a_question_and_its_answer(server, key, local):
    odd = "a\x00b x\ud83d"
    params = {"name": "ask_user", "arguments": {"session_id": "s1", "message": odd}}
    capabilities = {"elicitation": {}}
    async with http_client(key) as http:
        asked = (await post(http, server, "tools/call", params, capabilities=capabilities)).json()["result"]
        [(id, request)] = asked["inputRequests"].items()
        params["requestState"] = asked["requestState"]
        params["inputResponses"] = {id: {"action": "accept", "content": {"note": odd}}}
        result = (await post(http, server, "tools/call", params, capabilities=capabilities)).json()["result"]

    assert request["params"]["message"] == "a\ufffdb x\ufffd"
    assert json.loads(result["content"][0]["text"])["content"] == {"note": odd}
    assert local.elicitation.get(id).message == odd
