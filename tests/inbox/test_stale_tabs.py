import pytest
from django.test import Client
from playwright.async_api import expect

from tests.inbox.pages import address
from tests.inbox.test_browser import log_in


@pytest.mark.asyncio(loop_scope="module")
async def test_without_scripts_old_tabs_log_in_and_out_but_do_not_answer(
    browser, server, local, subject, password
):
    question = local.elicitation.set_pending("s", "Well?")
    async with await browser.new_context(base_url=server.url, java_script_enabled=False) as context:
        answering, leaving, late = [await context.new_page() for _ in range(3)]
        for tab in (answering, late):
            await tab.goto("/login/")
        await log_in(answering, subject, password)
        await answering.goto(address(question))
        await leaving.goto("/inbox/")
        await log_in(late, subject, password)
        await expect(late.get_by_text("Well?")).to_be_visible()

        await answering.get_by_role("button", name="Accept").click()
        await expect(answering.get_by_text("Nothing was changed")).to_be_visible()
        await leaving.get_by_role("button", name="Log out").click()
        await expect(leaving.get_by_role("heading", name="Log in")).to_be_visible()
    assert local.elicitation.get(question.id).status == "pending"


@pytest.mark.parametrize("origin", [None, "null", "http://localhost:1", "https://localhost"])
@pytest.mark.parametrize("path", ["/login/", "/logout/", "/admin/login/", "/admin/logout/"])
def test_only_our_own_origin_stands_in_for_the_token(user, path, origin):
    client = Client(enforce_csrf_checks=True, SERVER_NAME="localhost")
    refused = client.post(path, headers={"Origin": origin} if origin else {})
    assert (refused.status_code, "Nothing was changed" in refused.text) == (403, True)
    assert client.post(path, headers={"Origin": "http://localhost"}).status_code in (200, 302)
