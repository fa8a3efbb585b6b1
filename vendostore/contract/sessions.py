"""Sessions: each groups a blackboard and questions, and can expire."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import datetime

from vendostore.contract.twins import twin
from vendostore.contract.values import UNSET, Page, Unset


@dataclass(frozen=True, kw_only=True, slots=True)
class Session:
    """`revision` guards `ttl_seconds`; `fingerprint` follows the entries."""

    id: str
    revision: int
    fingerprint: str
    ttl_seconds: float | None
    created_at: datetime
    expires_at: datetime | None


class Sessions(ABC):
    """A subject's sessions. The first write to an id creates one, so most programs never call these."""

    @abstractmethod
    def get(self, session_id: str) -> Session | None:
        """The session, or None if it is absent or expired."""

    @abstractmethod
    def put(
        self,
        session_id: str,
        *,
        ttl_seconds: float | Unset | None = UNSET,
        expected_revision: int | None = None,
    ) -> Session:
        """Create or change a session. It expires `ttl_seconds` after its last write; None means never."""

    @abstractmethod
    def delete(self, session_id: str) -> None:
        """Remove the session with its entries and questions, and wake its waiters."""

    @abstractmethod
    def list(self, *, limit: int | None = None, cursor: str | None = None) -> Page[Session]:
        """Sessions in order of id."""

    aget = twin(get)
    aput = twin(put)
    adelete = twin(delete)
    alist = twin(list)
