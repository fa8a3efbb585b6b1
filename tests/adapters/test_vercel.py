"""Replays what examples/vercel_ai_chat.ts sent under the real SDK (ai 7.1.21). See vercel/record.ts."""

import json
from pathlib import Path
from urllib.parse import quote

import httpx
import pytest

from tests.support.servers import bearer, make_key

STEPS = json.loads((Path(__file__).parent / "vercel" / "recording.json").read_text())


class Route:
    """The recipe's requests: a service key that names the user."""

    def __init__(self, client, thread_id):
        self.client, self.path = client, f"/v1/threads/{thread_id}/messages"

    def replay(self, *steps):
        for step in steps:
            for body in STEPS[step]["saves"]:
                self.client.put(self.path, json=body).raise_for_status()
        return self.load()

    def load(self, **query):
        page = self.client.get(self.path, params={"limit": 3, **query}).raise_for_status().json()
        return page["items"] + (self.load(cursor=page["next_cursor"]) if page["next_cursor"] else [])


@pytest.fixture
def route(server, subject, thread_id):
    headers = {**bearer(make_key(None, ["read", "write"])), "Vendostore-Subject": quote(subject, safe="")}
    with httpx.Client(base_url=server.url, headers=headers, verify=False) as client:
        yield Route(client, thread_id)


def test_after_every_step_a_reload_shows_what_the_browser_showed(route):
    assert list(STEPS) == ["ask", "approve", "follow up", "regenerate", "edit"]
    for name, step in STEPS.items():
        assert [item["message"] for item in route.replay(name)] == step["shown"], name


def test_an_approval_edits_the_assistants_message_in_place(route):
    question, asking = route.replay("ask")
    unchanged, answered = route.replay("approve")
    assert unchanged == question
    assert (answered["id"], answered["seq"], answered["revision"]) == (asking["id"], 1, 3)
    before, after = (item["message"]["parts"][1] for item in (asking, answered))
    assert (before["state"], after["state"]) == ("approval-requested", "output-available")
    assert after["approval"]["approved"] is True
    assert list(after["input"]) == ["order", "euros"]


def test_regenerate_replaces_only_the_last_reply(route):
    *earlier, first_reply = route.replay("ask", "approve", "follow up")
    *kept, second_reply = route.replay("regenerate")
    assert [item["message"] for item in kept] == [item["message"] for item in earlier]
    assert second_reply["id"] != first_reply["id"]
    assert second_reply["message"]["parts"][-1]["text"] == "Within three working days."


def test_a_turn_from_a_stale_tab_deletes_nothing(route):
    saved = route.replay("ask", "approve", "follow up")
    assert [item["id"] for item in route.replay("ask")] == [item["id"] for item in saved]


def test_a_reply_made_without_generate_message_id_is_refused_by_name(route):
    (reply,) = STEPS["ask"]["saves"][-1]["messages"]
    refusal = route.client.put(route.path, json={"messages": [{**reply, "id": ""}]})
    assert (refusal.status_code, refusal.json()["error"]["details"]["field"]) == (400, "messages[0].id")
