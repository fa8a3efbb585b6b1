"""What holds for every route, on a real server."""

import json
import socket
import uuid

import httpx
import pytest

from vendostore.contract.limits import Limits

MAX_BODY = Limits().max_body_bytes


@pytest.fixture
def url():
    return f"/threads/{uuid.uuid4()}/messages"


def refusal(reply):
    error = reply.json()["error"]
    return reply.status_code, error["code"], error["details"].get("field")


@pytest.mark.parametrize(
    ("body", "field"),
    [
        (b'{"messages": [{}], "expected_tial": 5}', "expected_tial"),
        (b'{"messages": [{}], "\\ud83d": 5}', "\ud83d"),
        (b'{"messages": [{}], "prune": true}', "prune"),
        (b'{"messages": [{}], "expected_tail": "5"}', "expected_tail"),
        (b'{"messages": [{}, {"n": NaN}]}', "messages[1]"),
        (b'{"messages": [{"n": 1e999}]}', "messages[0]"),
        (b'{"messages": {}}', "messages"),
        (b"", "messages"),
        (b"[]", "body"),
        (b'{"messages": [', "body"),
        (b'{"messages": [{"a": "\xff"}]}', "body"),
        (b'{"messages": [{"n": ' + b"9" * 5_000 + b"}]}", "body"),
    ],
    ids=lambda value: repr(value)[:50],
)
def test_a_bad_body_is_named_and_nothing_is_written(api, url, body, field):
    assert refusal(api.post(url, content=body)) == (400, "invalid", field)
    assert api.get(url).json() == {"items": [], "next_cursor": None}


def test_nesting_too_deep_to_parse_is_a_limit(api, url):
    assert refusal(api.post(url, content=b"[" * 200_000)) == (400, "limit_exceeded", "body")


@pytest.mark.parametrize(
    "query", ["last=x", "last=1&last=2", "lats=1", "whole_turns=maybe", "limit=0", "cursor=%00%ff"]
)
def test_a_bad_query_is_named(api, url, query):
    assert refusal(api.get(f"{url}?{query}")) == (400, "invalid", query.partition("=")[0])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_as_editors_save_it_or_chunked_gives_the_same_result(api, url, encoding, chunked):
    message = {"z": "  é 😀  ", "a": ["a\x00b", 9007199254740993, 1.0]}
    text = json.dumps({"messages": [message]}, ensure_ascii=False, indent=2).replace("\n", "\r\n\r\n")
    body = text.encode(encoding)
    assert api.post(url, content=iter([body[:7], body[7:]]) if chunked else body).status_code == 200
    assert json.dumps(api.get(f"{url}/").json()["items"][0]["message"]) == json.dumps(message)


def test_a_lone_surrogate_survives_both_ways(api, url):
    api.post(url, content=rb'{"messages": [{"a": "x\ud83d"}]}')
    assert api.get(url).json()["items"][0]["message"] == {"a": "x\ud83d"}
    assert api.post(url.replace("messages", "pop")).json()["item"]["message"] == {"a": "x\ud83d"}


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_at_the_limit_is_stored_and_one_byte_more_is_a_413(api, url, chunked):
    body = json.dumps({"messages": [{"image": "A" * 3_000_000}]}).encode().ljust(MAX_BODY)
    send = lambda content: api.post(url, content=iter([content]) if chunked else content)  # noqa: E731
    assert refusal(send(body + b" ")) == (413, "too_large", "body")
    assert send(body).status_code == 200
    assert len(api.get(url).json()["items"]) == 1


def test_unknown_routes_and_methods_get_json_errors(api):
    assert refusal(api.post("/nothing/here")) == (404, "not_found", None)
    assert refusal(api.put("/threads")) == (405, "method_not_allowed", None)
    assert api.options("/threads").json()["error"]["message"] == "This route takes GET, HEAD, POST."


def test_an_encoded_slash_cannot_reach_another_route(api, url):
    api.post(url, json={"messages": [{}]})
    assert refusal(api.delete(url.replace("/messages", "%2Fmessages"))) == (400, "invalid", "path")
    assert refusal(api.get("/threads/%ff")) == (400, "invalid", "path")
    assert len(api.get(url).json()["items"]) == 1


def test_nor_can_it_under_a_wsgi_server(api, client, url):
    api.post(url, json={"messages": [{}]})
    target = "/v1" + url.replace("/messages", "%2Fmessages")
    reply = client.delete(target, RAW_URI=target, headers={"Authorization": api.headers["Authorization"]})
    assert refusal(reply) == (400, "invalid", "path")
    assert len(api.get(url).json()["items"]) == 1


def test_paused_uploads_hold_no_thread(api, server):
    paused = [socket.create_connection(("127.0.0.1", server.port)) for _ in range(60)]
    for number, each in enumerate(paused):
        path = b"/v1/threads" if number % 2 else b"/admin/login/"
        each.sendall(b"POST %b HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{" % path)
    assert api.get("/subject", timeout=10).status_code == 200
    assert httpx.get(f"{server.url}/admin/login/", timeout=10).status_code == 200
    for each in paused:
        each.close()


def test_the_probes_and_the_api_page_need_no_key_and_no_cdn(server):
    with httpx.Client(base_url=server.url) as client:
        assert client.get("/healthz").json() == {"status": "ok"}
        assert client.get("/readyz").json()["database"] == "ok"
        assert client.get("/openapi.json").json()["openapi"] == "3.1.0"
        page = client.get("/docs/").text
        assert "//" not in page
        assert client.get(page.split('<script src="')[1].split('"')[0]).status_code == 200
