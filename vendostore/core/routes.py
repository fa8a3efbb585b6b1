from functools import partial

from vendostore.core.auth.tokens import TokenStore
from vendostore.core.http.routes import Route
from vendostore.core.sessions import SessionStore as Sessions
from vendostore.core.store import LocalVendostore

sessions = partial(Route, Sessions, "sessions")

routes = [
    Route(LocalVendostore, "", "GET", "subject", LocalVendostore.describe),
    Route(LocalVendostore, "", "DELETE", "subject", LocalVendostore.erase),
    Route(
        TokenStore,
        "",
        "POST",
        "tokens",
        TokenStore.mint_token,
        {"scopes": ["read"]},
        status=201,
        repeatable=True,
    ),
    sessions("GET", "sessions", Sessions.list),
    sessions("PUT", "sessions/<session_id>", Sessions.put),
    sessions("GET", "sessions/<session_id>", Sessions.get),
    sessions("DELETE", "sessions/<session_id>", Sessions.delete),
]
