"""The endpoint itself, mostly in a host project's ASGI application, which sends no lifespan events."""

import asyncio
import subprocess
import sys
import threading
import uuid
from types import SimpleNamespace
from urllib.parse import quote

import httpx2
import pytest
from django.core.handlers.asgi import ASGIHandler
from mcp import MCPError
from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS

from tests.mcp.clients import (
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
from tests.support.servers import make_key
from tests.support.waiting import wait_until
from vendostore.contract.errors import Busy
from vendostore.core.asgi import wrap
from vendostore.core.auth import credentials
from vendostore.core.auth.keys import create_key, revoke_key
from vendostore.core.http import mcp as mount

HOST = SimpleNamespace(url="https://app.example.com/agents")
READING = {"recall", "get_artifact", "search_tools", "read_thread", "wait_for_answer"}


@pytest.fixture
def host(database, settings):
    settings.ALLOWED_HOSTS = [".example.com"]
    return httpx2.ASGITransport(wrap(ASGIHandler(), prefix="agents"))


@pytest.fixture
def held(monkeypatch):
    """Awaits a count of calls that have begun to be held."""
    begun, hold = [], mount._hold
    monkeypatch.setattr(mount, "_hold", lambda *arguments: begun.append(1) or hold(*arguments))
    return lambda count: asyncio.to_thread(wait_until, lambda: len(begun) >= count)


async def test_links_carry_the_hosts_scheme_name_and_prefix(host, agent_key):
    async with connect(HOST, agent_key, transport=host) as client:
        link = (await call(client, "ask_user", **QUESTION))["inbox_url"]
    assert link.startswith("https://app.example.com/agents/inbox/question/?subject=")
    assert agent_key not in link


@pytest.mark.parametrize(
    ("app", "tools"),
    [
        ("threads", {"read_thread"}),
        ("knowledge", {"remember", "recall", "get_artifact", "search_tools"}),
        ("elicitation", {"ask_user", "wait_for_answer", "relay_answer"}),
    ],
)
async def test_only_the_tools_of_installed_apps_are_offered(host, key, settings, app, tools):
    settings.INSTALLED_APPS = ["vendostore.core", app]
    async with connect(HOST, key, transport=host) as client:
        assert await tool_names(client) == tools
        assert (await refusal(client, min(READING - tools)))["code"] == "not_found"


@pytest.mark.parametrize(
    ("scope", "tools"),
    [("read", READING), ("write", {"remember", "ask_user"}), ("answer", {"wait_for_answer", "relay_answer"})],
)
async def test_a_key_gets_only_the_tools_of_its_scopes(host, key, subject, scope, tools):
    async with connect(HOST, key, transport=host) as client:
        others = await tool_names(client) - tools
    async with connect(HOST, await asyncio.to_thread(make_key, subject, [scope]), transport=host) as client:
        assert await tool_names(client) == tools
        assert {(await refusal(client, name))["code"] for name in others} == {"forbidden"}


@pytest.mark.parametrize("version", HANDSHAKE_PROTOCOL_VERSIONS)
@pytest.mark.parametrize(
    ("capabilities", "may_relay"),
    [
        ({}, True),
        ({"elicitation": {"url": {}}}, True),
        ({"elicitation": {}}, False),
        ({"elicitation": {"form": {}, "url": {}}}, False),
        pytest.param(None, False, id="no handshake"),
    ],
    ids=str,
)
async def test_an_older_revision_gets_the_link_and_relays_only_if_it_has_no_forms(
    host, key, local, version, capabilities, may_relay
):
    async with http_client(key, transport=host) as http:
        if capabilities is not None:
            await shake_hands(http, HOST, version, capabilities)
        tools = (await post(http, HOST, "tools/list", {}, version)).json()["result"]["tools"]
        pending = await post_call(http, HOST, "ask_user", QUESTION, version)
        id = pending["question_id"]
        await post_call(http, HOST, "relay_answer", {"question_id": id, "status": "decline"}, version)
    assert id in pending["inbox_url"]
    assert ("relay_answer" in [each["name"] for each in tools]) == may_relay
    assert ("relay_answer" in pending["next_step"]) == may_relay
    assert local.elicitation.get(id).status == ("decline" if may_relay else "pending")


async def test_a_worker_that_is_busy_once_the_question_is_stored_reports_it_as_pending(
    host, key, local, monkeypatch
):
    async def busy(*_):
        raise Busy.of("calls", is_callers=True)

    async with connect(HOST, key, transport=host, elicitation_callback=Person()) as client:
        asked = await one_round(client, QUESTION)
        monkeypatch.setattr(mount.LocalVendostore, "adescribe", busy)
        # An answer that was not recorded is an error, so that it can be sent again.
        assert (await one_round(client, QUESTION, asked, accept(euros=4))).is_error
        pending = await call(client, "ask_user", **{**QUESTION, "session_id": "s2"})
    assert (pending["status"], pending["question_id"]) == ("pending", local.elicitation.get_pending("s2").id)
    assert pending["question_id"] in pending["inbox_url"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "other.example.com:8443"}, 200),
        ({"Origin": "https://chat.example.com"}, 200),
        ({"Host": "example.org"}, 421),
        ({"Origin": "https://example.org"}, 403),
        ({"Origin": "null"}, 403),
        ({"Authorization": ""}, 401),
        ({"Authorization": "Bearer vsk_unknown"}, 401),
        ({"Vendostore-Subject": "someone-else"}, 403),
    ],
)
async def test_hosts_origins_and_credentials_are_checked(host, key, headers, status):
    async with http_client(key, headers, transport=host) as http:
        reply = await post(http, HOST, "tools/list", {})
    assert (reply.status_code, "result" in reply.json()) == (status, status == 200)


@pytest.mark.parametrize(
    ("body", "content_type"),
    [
        (b"", "application/json"),
        (b"\xff", "application/json"),
        (b'["\\ud83d"]', "application/json"),
        (b'{"params": "arguments \\ud83d"}', "application/json"),
        (b'{"\\ud83d":' + b"[" * 100_000, "application/json"),
        (b"{}", "text/plain; charset*=bogus''%41"),
    ],
    ids=range(6),
)
async def test_a_malformed_request_is_a_400(host, key, body, content_type):
    async with http_client(key, {"Content-Type": content_type}, transport=host) as http:
        assert (await http.post(f"{HOST.url}/mcp/", content=body)).status_code == 400


async def test_a_byte_order_mark_makes_no_difference(host, key):
    body = '{"jsonrpc": "2.0", "id": 1, "method": "ping"}\r\n'.encode("utf-8-sig")
    async with http_client(key, {"Content-Type": "application/json"}, transport=host) as http:
        assert (await http.post(f"{HOST.url}/mcp", content=body)).json()["result"] == {}


async def test_a_service_key_must_name_the_subject(host, service_key, local, subject):
    async with connect(HOST, service_key, transport=host) as client:
        assert "Vendostore-Subject" in (await refusal(client, "ask_user", **QUESTION))["message"]
    named = {"Vendostore-Subject": quote(subject)}
    async with connect(HOST, service_key, headers=named, transport=host) as client:
        pending = await call(client, "ask_user", **QUESTION)
    assert pending["question_id"] == local.elicitation.get_pending("s1").id


async def test_the_body_limit_is_ours_and_names_itself(host, key, settings):
    arguments = {"thread_id": "t", "padding": "x" * 5_000_000}  # Past the SDK's own default.
    async with connect(HOST, key, transport=host) as client:
        assert (await refusal(client, "read_thread", **arguments))["details"] == {"field": "padding"}
        settings.VENDOSTORE = {**settings.VENDOSTORE, "MAX_BODY_BYTES": 5_000_000}
        with pytest.raises(MCPError, match="MAX_BODY_BYTES of 5,000,000"):
            await client.call_tool("read_thread", arguments)


async def test_a_revoked_key_gets_nothing_more_even_from_a_held_wait(host, held, local, subject, monkeypatch):
    monkeypatch.setattr(credentials, "_TRUST_SECONDS", 0)
    name, question = uuid.uuid4().hex, local.elicitation.set_pending("s1", "Go?")
    key = await asyncio.to_thread(create_key, name, subject=subject)
    async with connect(HOST, key, transport=host) as client:
        waiting = asyncio.create_task(refusal(client, "wait_for_answer", question_id=question.id))
        await held(1)
        await asyncio.to_thread(revoke_key, name)
        local.elicitation.publish_result(question.id, None, {"status": "accept"})
        assert (await waiting)["code"] == "unauthenticated"
        with pytest.raises(MCPError, match="revoked"):
            await client.call_tool("read_thread", {"thread_id": "t"})


async def test_a_state_outlives_a_rotation_of_the_secret_key(host, key, settings):
    async with connect(HOST, key, transport=host, elicitation_callback=Person()) as client:
        asked = await one_round(client, QUESTION)
        old, settings.SECRET_KEY = settings.SECRET_KEY, "short"
        with pytest.raises(MCPError, match="requestState"):
            await one_round(client, QUESTION, asked, accept(euros=4))
        settings.SECRET_KEY_FALLBACKS = ["short", old]
        assert value_of(await one_round(client, QUESTION, asked, accept(euros=4)))["content"] == {"euros": 4}


async def test_empty_retries_are_each_held_and_end_with_the_id(host, held, key, settings):
    settings.VENDOSTORE = {**settings.VENDOSTORE, "MAX_WAIT_SECONDS": 0.01}
    person = Person(accept())
    async with connect(HOST, key, transport=host, elicitation_callback=person) as client:
        assert (await call(client, "ask_user", **LINK))["status"] == "pending"
    await held(8)
    assert len(person.shown) == 1


async def test_held_calls_take_no_thread(host, held, key, local):
    question, count = local.elicitation.set_pending("s1", "Go?"), 100
    before = threading.active_count()
    async with http_client(key, transport=host) as http:
        waits = asyncio.gather(
            *(post_call(http, HOST, "wait_for_answer", {"question_id": question.id}) for _ in range(count))
        )
        await held(count)
        assert threading.active_count() - before < count / 2
        await post_call(http, HOST, "relay_answer", {"question_id": question.id, "status": "accept"})
        assert {each["status"] for each in await waits} == {"accept"}


async def test_a_stopping_server_ends_held_calls_and_another_carries_on(server, start_server, key, local):
    stopping = start_server(mcp=True)
    async with connect(stopping, key, elicitation_callback=Person()) as client:
        asked = await one_round(client, LINK)
        [id] = asked.input_requests
        await client.list_tools()  # The client would otherwise ask for them after the stop.
        calls = asyncio.gather(
            one_round(client, LINK, asked, accept()), call(client, "wait_for_answer", question_id=id)
        )
        # Once a later call has been held and answered, the server is holding those two.
        await asyncio.create_task(call(client, "wait_for_answer", question_id=id, wait_seconds=0.2))
        assert not calls.done()
        stopping.process.terminate()
        retry, waited = await asyncio.wait_for(calls, 10)
    assert (retry.input_requests, waited["status"]) == (None, "pending")

    local.elicitation.publish_result(id, None, {"status": "accept"})
    async with connect(server, key, elicitation_callback=Person()) as client:
        assert value_of(await one_round(client, LINK, retry))["status"] == "accept"


def test_the_sdk_is_loaded_before_the_first_request(database):
    script = "import sys, vendostore.standalone.asgi; assert 'vendostore.mcp.server' in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_commands_and_scripts_do_not_load_the_sdk(database):
    script = (
        "import sys, vendostore; vendostore.open(subject='a').describe(); "
        "from django.core.management import call_command; call_command('check'); "
        "assert 'mcp' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
