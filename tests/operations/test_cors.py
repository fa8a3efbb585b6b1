import pytest
from django.core.exceptions import ImproperlyConfigured

from tests.operations.wrapped import client_of

PAGE = {"Origin": "https://app.example.com"}
PREFLIGHT = {"Access-Control-Request-Method": "PUT", "Access-Control-Request-Headers": "authorization"}


def granted(reply):
    prefix = "access-control-allow-"
    return {name.removeprefix(prefix): value for name, value in reply.headers.items() if prefix in name}


def test_it_is_off_by_default(api):
    assert granted(api.get("/subject", headers=PAGE)) == {}
    assert granted(api.options("/subject", headers=PAGE | PREFLIGHT)) == {}


@pytest.mark.parametrize("origin", ["https://app.example.com", "https://App.example.com:443/", "*"])
@pytest.mark.parametrize("path", ["/agents/v1/threads", "/agents/mcp"])
async def test_a_listed_origin_may_send_a_token_but_no_cookie(settings, origin, path):
    settings.VENDOSTORE = {"CORS_ORIGINS": [origin]}
    async with client_of("/agents") as client:
        preflight = await client.options(path, headers=PAGE | PREFLIGHT)
        reply = await client.post(path, headers=PAGE)
    allowed = "*" if origin == "*" else PAGE["Origin"]
    assert preflight.is_success
    assert granted(preflight) == {
        "origin": allowed,
        "headers": "authorization",
        "methods": "GET, HEAD, POST, PUT, PATCH, DELETE",
    }
    assert granted(reply) == {"origin": allowed}
    assert allowed == "*" or "Origin" in reply.headers["Vary"]


async def test_mcp_lets_a_listed_origin_on_to_authentication(settings):
    settings.VENDOSTORE = {"CORS_ORIGINS": [PAGE["Origin"]]}
    async with client_of() as client:
        assert (await client.post("/mcp", headers=PAGE)).status_code == 401
        assert (await client.post("/mcp", headers={"Origin": "https://other.example"})).status_code == 403


async def test_a_page_can_read_a_refusal(settings):
    settings.VENDOSTORE = {"CORS_ORIGINS": [PAGE["Origin"]]}
    async with client_of() as client:
        reply = await client.post("/mcp", headers=PAGE, content="{}")
    assert (reply.status_code, granted(reply)) == (401, {"origin": PAGE["Origin"]})


async def test_other_origins_and_the_pages_get_nothing(settings):
    settings.VENDOSTORE = {"CORS_ORIGINS": [PAGE["Origin"]]}
    async with client_of() as client:
        for origin in ("http://app.example.com", "https://app.example.com.example.org", "null"):
            preflight = await client.options("/v1/threads", headers={"Origin": origin, **PREFLIGHT})
            assert "origin" not in granted(preflight)
        for path in ("/inbox/", "/admin/", "/metrics", "/mcp-of-the-host"):
            assert granted(await client.get(path, headers=PAGE)) == {}


@pytest.mark.parametrize("origins", [["a.example"], ["https://a.example/chat"], ["https://*.example.com"]])
def test_an_origin_that_could_never_match_stops_the_start(settings, origins):
    settings.VENDOSTORE = {"CORS_ORIGINS": origins}
    with pytest.raises(ImproperlyConfigured, match="CORS_ORIGINS must list origins"):
        client_of()


async def test_without_mcp_its_path_is_the_hosts(settings):
    settings.VENDOSTORE = {"SERVE_MCP": False}
    async with client_of() as client:
        assert (await client.post("/mcp")).status_code == 200
