import httpx

from vendostore.core.asgi import wrap


async def _host(scope, receive, send):
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body"})


def client_of(prefix=""):
    """A client for our ASGI wrapper, around a host that answers everything with 200."""
    return httpx.AsyncClient(transport=httpx.ASGITransport(wrap(_host, prefix)), base_url="http://localhost")
