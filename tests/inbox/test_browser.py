import asyncio
import re
import subprocess
import sys
import uuid

import pytest
from playwright.async_api import expect

from tests.inbox.pages import form_of, park
from tests.mcp.clients import QUESTION, call, connect
from tests.support.servers import ROOT, make_key
from vendostore.core.db import borrowing

pytestmark = pytest.mark.asyncio(loop_scope="module")
expect.set_options(timeout=20_000)

NOTE = form_of(note={"type": "string", "title": "Note"})


def card(page, message):
    return page.get_by_role("article", name=message)


def accept(scope):
    return scope.get_by_role("button", name="Accept")


async def open_inbox(page):
    await page.goto("/inbox/")
    await expect(page.locator("#connection")).to_have_text("Live")


async def test_an_mcp_client_that_cannot_ask_finishes_through_the_inbox(password, page, server, subject):
    """The user is not staff, starts logged out, and uses only the keyboard."""
    await page.context.clear_cookies()
    key = await asyncio.to_thread(borrowing(make_key), subject, ("read", "write"))
    async with connect(server, key) as client:
        asked = await call(client, "ask_user", **QUESTION)
        assert asked["status"] == "pending"
        waiting = asyncio.create_task(
            call(client, "wait_for_answer", question_id=asked["question_id"], wait_seconds=60)
        )

        await page.goto(asked["inbox_url"])
        await expect(page.get_by_label("Username")).to_be_focused()
        await page.keyboard.insert_text(subject)
        await page.keyboard.press("Tab")
        await page.keyboard.type(f"{password}\n")
        await expect(accept(card(page, QUESTION["message"]))).to_be_enabled()
        await page.get_by_label("euros").focus()
        await page.keyboard.type("40\n")
        answer = await waiting

    assert (answer["status"], answer["content"]) == ("accept", {"euros": 40})
    assert answer["answered_by"] == f"user:{subject}"
    await expect(page.locator(".answer")).to_contain_text('"euros": 40')

    await page.get_by_role("button", name="Log out").press("Enter")
    await page.wait_for_url("**/login/")
    await page.goto("/inbox/")
    await expect(page.get_by_role("heading", name="Log in")).to_be_visible()


async def test_questions_appear_count_down_and_vanish(page, local, team):
    await open_inbox(page)
    await expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    team.elicitation.set_pending("s", "Ours?", ttl_seconds=120)
    await expect(card(page, "Ours?")).to_contain_text(re.compile(r"1:\d\d left"))
    await expect(page).to_have_title(re.compile(r"^\(1\) Inbox"))

    team.elicitation.delete_pending("s")
    await expect(page.get_by_text("Nothing is waiting")).to_be_visible()


async def test_an_update_leaves_typing_and_focus_alone(page, local):
    local.elicitation.set_pending("s", "Mine?", NOTE)
    await page.clock.install()
    await open_inbox(page)
    note = page.get_by_label("Note")
    await note.focus()
    await page.keyboard.type("half a ")

    park(local, {}, message="Another?")
    await expect(card(page, "Another?")).to_be_visible()
    await page.keyboard.type("thought")
    local.elicitation.delete_pending("s")
    await expect(card(page, "Mine?")).to_contain_text("Cancelled")
    await expect(note).to_be_focused()
    await note.blur()
    await page.clock.run_for(5000)

    await expect(note).to_have_value("half a thought")
    await expect(accept(card(page, "Mine?"))).to_be_disabled()
    await page.get_by_role("button", name="Dismiss").click()
    await expect(card(page, "Mine?")).to_have_count(0)


async def test_no_other_accept_button_comes_under_the_pointer(page, local):
    first, second = park(local, {}, message="First?"), park(local, {}, message="Second?")
    await page.clock.install()
    await open_inbox(page)
    await accept(card(page, "First?")).hover()
    place = await accept(card(page, "Second?")).bounding_box()

    local.elicitation.delete_pending_fallback(first.id)
    await expect(card(page, "First?")).to_contain_text("Cancelled")
    await page.clock.run_for(5000)
    assert await accept(card(page, "Second?")).bounding_box() == place
    await page.mouse.down()
    await page.mouse.up()

    # A finger does not hover, so the gap closes. A tap that was on its way then does nothing.
    await page.clock.pause_at(await page.evaluate("Date.now() / 1000 + 5"))
    await page.evaluate("document.activeElement.blur()")
    await page.mouse.move(0, 0)
    await page.clock.run_for(300)
    await expect(card(page, "First?")).to_have_count(0)
    await accept(page).click(force=True)
    await page.clock.resume()
    await page.get_by_role("button", name="Decline").click()
    assert (await local.elicitation.await_result(second.id, 20)).status == "decline"


async def test_defaults_errors_and_local_time_on_a_phone(page, local):
    schema = form_of(
        ["copies"],
        copies={"type": "integer", "title": "Copies", "minimum": 1},
        at={"type": "string", "format": "date-time", "title": "When", "default": "2030-07-01T10:00:00Z"},
        size={"type": "string", "enum": ["s", "m"], "default": "m"},
        tags={"type": "array", "items": {"enum": ["a", "b"]}, "default": ["b"]},
        gift={"type": "boolean", "default": True},
        text={"type": "string", "default": "\ntwo\nlines"},
    )
    parked = park(local, {"path": "x" * 500 + " " * 500 + "end"}, schema, "y" * 300)
    await page.set_viewport_size({"width": 340, "height": 640})
    await open_inbox(page)
    overflowing = (
        "[...document.querySelectorAll('html, pre')].filter(e => e.scrollWidth > e.clientWidth).length"
    )
    assert await page.evaluate(overflowing) == 0

    await page.get_by_label("Copies").fill("0")
    await accept(page).click()
    await expect(page.get_by_label("Copies")).to_have_accessible_description(re.compile("minimum of 1"))
    await expect(page.get_by_label("Copies")).to_be_focused()
    await expect(page.get_by_label("When")).to_have_value("2030-07-01T19:00")
    await page.get_by_label("Copies").fill("2")
    await accept(page).click()

    assert (await local.elicitation.await_result(parked.id, 20)).content == {
        "copies": 2,
        "at": "2030-07-01T10:00:00Z",
        "size": "m",
        "tags": ["b"],
        "gift": True,
        "text": "\ntwo\nlines",
    }


async def test_being_logged_out_loses_no_typing_and_claims_no_success(page, local):
    question = local.elicitation.set_pending("s", "Mine?", NOTE)
    await open_inbox(page)
    await page.get_by_label("Note").fill("kept")
    await page.context.clear_cookies(name="sessionid")
    await accept(page).click()

    await expect(page.get_by_text("Mine?")).to_be_hidden()
    await expect(page.get_by_role("link", name="Log in again")).to_be_visible()
    await expect(page.get_by_label("Note")).to_have_value("kept")
    assert local.elicitation.get(question.id).status == "pending"


async def log_in(tab, subject, password):
    await tab.get_by_label("Username").fill(subject)
    await tab.get_by_label("Password").fill(password)
    await tab.get_by_role("button", name="Log in").click()
    await expect(tab.get_by_role("heading", name="Waiting for you")).to_be_visible()


async def test_tabs_follow_a_logout_and_a_login_and_their_forms_go_on_working(password, page, local, subject):
    local.elicitation.set_pending("s", "Mine?", NOTE)
    await page.context.clear_cookies()
    second = await page.context.new_page()
    for tab in (page, second):
        await tab.goto("/inbox/")
    for tab in (page, second):
        await log_in(tab, subject, password)
    await second.get_by_label("Note").fill("kept")
    history = await page.context.new_page()
    await history.goto("/inbox/history/")

    await page.get_by_role("button", name="Log out").click()
    await expect(second.get_by_text("Mine?")).to_be_hidden(timeout=5_000)
    await expect(history.get_by_role("heading", name="History", exact=True)).to_be_hidden()
    await log_in(page, subject, password)
    await expect(second.get_by_label("Note")).to_be_visible()
    await expect(second.get_by_label("Note")).to_have_value("kept")


async def test_when_the_last_page_empties_the_rest_and_a_true_total_are_shown(page, local):
    calls = [park(local, {}, message=f"Number {number}?") for number in range(53)]
    await open_inbox(page)
    await page.get_by_role("link", name="Next page").first.click()
    await expect(card(page, "Number 52?")).to_be_visible()
    await expect(page).to_have_title(re.compile(r"^\(53\) Inbox"))
    for each in calls[50:]:
        local.elicitation.publish_result(each.id, None, {"status": "accept"})

    await expect(card(page, "Number 0?")).to_be_visible()
    await expect(page).to_have_title(re.compile(r"^\(50\) Inbox"))
    await expect(page).to_have_url(re.compile(r"/inbox/$"))


async def test_a_card_that_someone_else_closed_says_how_and_who(page, local):
    question = local.elicitation.set_pending("s", "Mine?", NOTE)
    await open_inbox(page)
    await page.get_by_label("Note").fill("typed, so that it stays")
    local.elicitation.publish_result(question.id, None, {"status": "accept"})
    await expect(card(page, "Mine?")).to_contain_text("Accepted by local")


async def test_a_new_card_at_the_end_locks_only_itself(page, local):
    first = park(local, {}, message="First?")
    await page.clock.install()
    await open_inbox(page)
    await expect(accept(page)).to_be_enabled()
    await page.clock.pause_at(await page.evaluate("Date.now() / 1000 + 5"))
    park(local, {}, message="Second?")
    while not await card(page, "Second?").count():
        await page.clock.run_for(100)
    await expect(accept(card(page, "Second?"))).to_be_disabled()
    await accept(card(page, "First?")).click(force=True)
    assert (await local.elicitation.await_result(first.id, 20)).status == "accept"


async def test_an_untouched_default_in_the_repeated_hour_is_sent_exactly(browser, page, server, local):
    second_half_past_two = "2030-10-27T01:30:00Z"
    field = {"type": "string", "format": "date-time", "default": second_half_past_two}
    session = "a-long-session-id-" * 5
    question = local.elicitation.set_pending(session, "When?", form_of(at=field))
    options = {"storage_state": await page.context.storage_state(), "viewport": {"width": 390, "height": 700}}
    async with await browser.new_context(timezone_id="Europe/Berlin", **options) as context:
        phone = await context.new_page()
        await phone.goto(f"{server.url}/inbox/")
        await expect(phone.locator(".place")).to_contain_text(session)
        assert await phone.locator(".place").evaluate("each => each.scrollWidth <= each.clientWidth")
        await accept(phone).click()
        assert (await local.elicitation.await_result(question.id, 20)).content == {"at": second_half_past_two}


async def test_the_inbox_works_without_javascript(browser, page, server, local):
    parked = park(local, {"amount": 40})
    state = await page.context.storage_state()
    async with await browser.new_context(java_script_enabled=False, storage_state=state) as context:
        plain = await context.new_page()
        await plain.goto(f"{server.url}/inbox/")
        await expect(plain.locator(".badge")).to_have_text(re.compile(r"4\sminutes left"))
        await accept(plain).click()
        await expect(plain.locator(".badge")).to_have_text("Accepted, not yet run")
    assert local.elicitation.get(parked.id).status == "accept"


async def test_a_host_with_its_own_users_and_no_sockets(page, local, tmp_path):
    member = uuid.uuid4()
    store = local.as_subject(f"user:{member}")
    command = [sys.executable, "-m", "tests.inbox.host", str(tmp_path / "users.db"), str(member)]
    host = await asyncio.create_subprocess_exec(*command, cwd=ROOT, stdout=subprocess.PIPE)
    try:
        port = int(await host.stdout.readline())
        await page.clock.install()
        await page.goto(f"http://127.0.0.1:{port}/agents/inbox/")
        await expect(page.locator("#connection")).to_have_text("Up to date")
        parked = park(store, {"amount": 40})
        await page.clock.run_for(3000)
        await accept(page).click()

        closed = await store.elicitation.await_result(parked.id, 20)
        assert (closed.status, closed.answered_by) == ("accept", "user:member@example.com")
        await page.get_by_role("link", name="History").click()
        await expect(page.get_by_role("listitem")).to_contain_text("Accepted")
    finally:
        host.terminate()
        await host.wait()
