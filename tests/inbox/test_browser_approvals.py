import json
import re

import pytest
from django.contrib.auth.models import User
from playwright.async_api import expect

from elicitation.answers import check_answer
from tests.inbox.pages import address, form_of, park
from tests.inbox.test_browser import NOTE, accept, card, log_in, open_inbox
from vendostore.contract.errors import Invalid

pytestmark = pytest.mark.asyncio(loop_scope="module")

TEXT, NUMBER = {"type": "string"}, {"type": "number"}
CHOICES = {"type": "array", "items": {"enum": ["a", "b"]}}
AWKWARD = [
    (NUMBER, [40.0, 0.1 + 0.2, 1e22, -0.0, 12345678901234567890123, "40", None]),
    (TEXT, ["", " ", " padded ", "\nlines\n", "a\r\nb", "a\u202eb\0\t", "\ud83d", "😀", 7]),
    ({**TEXT, "format": "date-time"}, ["2030-10-27T02:30:00.123456+02:00"]),
    ({**TEXT, "format": "date"}, ["2030-02-28", "20300228", "0027-03-05", "soon"]),
    ({**TEXT, "format": "uri"}, [" https://example.com ", "https://bücher.example"]),
    ({"type": ["string", "null"], "default": "x"}, [None, ""]),
    ({"type": "boolean", "default": True}, [False, True, 0]),
    ({"enum": ["a", "b"], "default": "a"}, ["b", "c"]),
    (CHOICES, [[], ["b"], ["b", "a"], ["a", "a"]]),
]


async def test_awkward_values_survive_the_browser_untouched_and_beside_an_edit(page, customer, subject):
    pairs = [(schema, value) for schema, values in AWKWARD for value in values]
    asked = {"amount": 40, "un\nlisted": {"a": 1.0}} | {f"k{n}": value for n, (_, value) in enumerate(pairs)}
    fields = {f"k{n}": schema for n, (schema, _) in enumerate(pairs)}
    absent = {f"absent{n}": schema for n, (schema, _) in enumerate(AWKWARD)}
    untouched = park(
        customer, asked, approver=subject, input_schema=form_of(amount=NUMBER, **fields, **absent)
    )
    await page.goto(address(untouched))
    await accept(page).click()
    assert not (await customer.elicitation.await_result(untouched.id, 20)).edited

    # An edit must fit the schema, so this one takes anything for the values that do not.
    lenient = {key: {"anyOf": [{}]} if is_misfit(asked[key], each) else each for key, each in fields.items()}
    edited = park(customer, asked, approver=subject, input_schema=form_of(amount=NUMBER, **lenient, **absent))
    await page.goto(address(edited))
    await page.get_by_label("amount").fill("10")
    await accept(page).click()
    await expect(page.locator(".badge")).to_have_text("Accepted, not yet run")
    outcome = customer.elicitation.resume(edited.id, lambda tool_input, _: json.dumps(tool_input))
    assert outcome.result == json.dumps({**asked, "amount": 10})
    await expect(page.locator(".badge")).to_have_text("Accepted, succeeded")


def is_misfit(value, schema):
    try:
        check_answer(value, schema)
    except Invalid:
        return True
    return False


async def test_a_notifications_link_leads_through_the_login_to_a_reasoned_decline(
    password, page, customer, subject
):
    call = park(customer, {}, approver=subject)
    await page.context.clear_cookies()
    await page.goto(address(call))
    await page.get_by_label("Username").fill(subject)
    await page.get_by_label("Password").fill(password)
    await page.keyboard.press("Enter")
    await expect(accept(page)).to_be_enabled()
    await page.get_by_label("Reason").press_sequentially("No.\nSorry.")
    await page.get_by_role("button", name="Decline").click()
    closed = await customer.elicitation.await_result(call.id, 20)
    assert (closed.status, closed.reason) == ("decline", "No.\nSorry.")


async def test_one_among_many_is_found_with_the_keyboard_and_the_list_stays_live(page, local):
    calls = [park(local, {"order": f"A-{number}."}, message=f"Number {number}?") for number in range(120)]
    await open_inbox(page)
    await page.get_by_role("link", name="Compact list").press("Enter")
    await expect(page.locator(".rows article")).to_have_count(50)
    await expect(page.locator("#connection")).to_have_text("Live")
    await page.keyboard.type("/a-117.\n")
    await expect(page.locator(".rows article")).to_have_count(1)

    park(local, {}, message="No match?")
    wanted = park(local, {"order": "A-117."}, message="Again?")
    local.elicitation.delete_pending_fallback(calls[117].id)
    await expect(page.locator(".rows article")).to_have_text([re.compile("Again")])
    await expect(page).to_have_title(re.compile(r"^\(121\)"))
    await page.keyboard.press("ArrowDown")
    await page.keyboard.press("Enter")
    await accept(page).click()
    assert (await local.elicitation.await_result(wanted.id, 20)).status == "accept"


async def test_a_card_that_goes_locks_only_those_below_it(page, local):
    calls = [park(local, {}, message=f"Number {number}?") for number in range(3)]
    await page.clock.install()
    await open_inbox(page)
    await expect(accept(card(page, "Number 2?"))).to_be_enabled()
    await page.clock.pause_at(await page.evaluate("Date.now() / 1000 + 5"))
    local.elicitation.delete_pending_fallback(calls[1].id)
    while await card(page, "Number 1?").count():
        await page.clock.run_for(100)
    assert [await each.is_enabled() for each in await accept(page).all()] == [True, False]


@pytest.mark.parametrize("reply", ["comes", "is lost"])
async def test_an_accepted_card_says_who_accepted_and_drops_its_old_errors(page, local, subject, reply):
    async def lose(route):
        if route.request.method == "POST":
            await route.fetch(max_redirects=0)
            await route.abort()
        else:
            await route.fallback()

    number = {"type": "integer", "minimum": 1}
    local.elicitation.set_pending("s", "Mine?", form_of(["a", "b", "c"], a=number, b=number, c=number))
    await open_inbox(page)
    for name, mistake in zip(("f0", "f1"), ("0", "many"), strict=True):
        await page.locator(f"[name={name}]").fill(mistake)
    await accept(page).click()
    await expect(page.locator(".error")).to_have_count(3)

    for field in await page.locator("input.short").all():
        await field.fill("1")
    if reply == "is lost":
        await page.route("**/inbox/question/**", lose)
    await accept(page).click()
    await expect(page.locator(".badge")).to_have_text(f"Accepted by user:{subject}")
    await expect(page.locator(".error, [aria-invalid], .note:not(:empty)")).to_have_count(0)


async def test_a_decline_just_after_a_colleagues_accept_is_told_so(page, local):
    call = park(local, {})

    async def overtake(route):
        if route.request.method == "POST":
            await local.elicitation.apublish_result(
                call.id, None, {"status": "accept", "person": "night shift"}
            )
        await route.fallback()

    await open_inbox(page)
    await page.route("**/inbox/question/**", overtake)
    await page.get_by_role("button", name="Decline").click()
    await expect(page.locator(".note")).to_have_text(
        re.compile("Too late.*Accepted by night shift through local")
    )


@pytest.mark.parametrize("path", ["/inbox/", "/inbox/history/"])
async def test_a_tab_older_than_the_login_can_log_out(password, page, subject, path):
    await page.goto(path)
    newer = await page.context.new_page()
    await newer.goto("/login/")
    await log_in(newer, subject, password)
    await page.get_by_role("button", name="Log out").click()
    await expect(page.get_by_role("heading", name="Log in")).to_be_visible()
    await expect(newer.get_by_role("link", name="Log in again")).to_be_visible()


@pytest.fixture
def colleague(user, team):
    made = User.objects.create_user(f"colleague-{user.username}", password="a long passphrase")
    made.groups.set(user.groups.all())
    return made


async def test_a_tab_hides_itself_when_a_colleague_logs_in(colleague, page, team):
    team.elicitation.set_pending("s", "Ours?", NOTE)
    await open_inbox(page)
    newer = await page.context.new_page()
    await newer.goto("/login/")
    await log_in(newer, colleague.username, "a long passphrase")
    for hidden in (page.get_by_text("Ours?"), page.locator(".user")):
        await expect(hidden).to_be_hidden()
    await expect(page).to_have_title(re.compile("^Inbox"))
