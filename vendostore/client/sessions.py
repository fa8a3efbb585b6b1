from vendostore.client.decoding import load, load_optional, load_page
from vendostore.client.requests import given_to, path
from vendostore.client.transport import Transport
from vendostore.contract.sessions import Session, Sessions
from vendostore.contract.values import UNSET, Page, Unset


class SessionsClient(Sessions):
    def __init__(self, http: Transport) -> None:
        self._http = http

    def get(self, session_id: str) -> Session | None:
        return load_optional(Session, self._http.find(session_path(session_id)))

    def put(
        self,
        session_id: str,
        *,
        ttl_seconds: float | Unset | None = UNSET,
        expected_revision: int | None = None,
    ) -> Session:
        body = given_to(Sessions.put, ttl_seconds=ttl_seconds, expected_revision=expected_revision)
        return load(Session, self._http.send("PUT", session_path(session_id), body))

    def delete(self, session_id: str) -> None:
        self._http.send("DELETE", session_path(session_id))

    def list(self, *, limit: int | None = None, cursor: str | None = None) -> Page[Session]:
        return load_page(Session, self._http.get("/sessions", limit=limit, cursor=cursor))


def session_path(session_id: str, rest: str = "") -> str:
    return path("/sessions/{session_id}", session_id=session_id) + rest
