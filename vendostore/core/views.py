from typing import Any

from vendostore.contract.sessions import Session
from vendostore.contract.store import SubjectInfo, Token
from vendostore.contract.values import Page
from vendostore.core.rest.envelopes import PageQuery
from vendostore.core.rest.viewsets import Endpoint, StoreViewSet, found, route
from vendostore.core.serializers import NewToken, SessionChange
from vendostore.core.sessions import SessionStore
from vendostore.core.store import LocalVendostore


class SubjectViewSet(StoreViewSet):
    @Endpoint(reply=SubjectInfo)
    def describe(self) -> SubjectInfo:
        """Who this credential acts for, its scopes, and the limits in force."""
        return LocalVendostore(self.principal).describe()

    @Endpoint()
    def erase(self) -> None:
        """Remove all of the subject's data, for good."""
        LocalVendostore(self.principal).erase()

    @Endpoint(body=NewToken, reply=Token, status=201)
    def mint_token(self, **body: Any) -> Token:
        """A short-lived token for a browser. It is never wider than the key, and ends with it."""
        return self.credential.mint_token(**body)


class SessionsViewSet(StoreViewSet):
    @Endpoint(query=PageQuery, reply=Page[Session])
    def list(self, **query: Any) -> Page[Session]:
        """Sessions in order of id."""
        return SessionStore(self.principal).list(**query)

    @Endpoint(reply=Session)
    def retrieve(self, session_id: str) -> Session:
        """One session, with the fingerprint of its entries."""
        return found(SessionStore(self.principal).get(session_id), "session")

    @Endpoint(body=SessionChange, reply=Session)
    def update(self, session_id: str, **body: Any) -> Session:
        """Create a session or change its TTL."""
        return SessionStore(self.principal).put(session_id, **body)

    @Endpoint()
    def destroy(self, session_id: str) -> None:
        """Remove a session with its entries and questions."""
        SessionStore(self.principal).delete(session_id)


routes = [
    *route("subject", SubjectViewSet, get="describe", delete="erase"),
    *route("tokens", SubjectViewSet, post="mint_token"),
    *route("sessions", SessionsViewSet, get="list"),
    *route("sessions/<session_id>", SessionsViewSet, get="retrieve", put="update", delete="destroy"),
]
