"""What `vendostore.open()` returns: every domain, for one subject."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Self

from vendostore.contract.checkpoints import Checkpoints
from vendostore.contract.elicitation import Elicitation
from vendostore.contract.knowledge import Knowledge
from vendostore.contract.limits import Limits
from vendostore.contract.runs import Runs
from vendostore.contract.sessions import Sessions
from vendostore.contract.streams import Streams
from vendostore.contract.threads import Threads
from vendostore.contract.tools import Tools
from vendostore.contract.twins import twin

Scope = Literal["read", "write", "answer"]


@dataclass(frozen=True, kw_only=True, slots=True)
class SubjectInfo:
    subject: str
    scopes: list[Scope]
    semantic_recall_capable: bool
    limits: Limits


@dataclass(frozen=True, kw_only=True, slots=True)
class Token:
    token: str
    expires_at: datetime


class Vendostore(ABC):
    """One subject's data. Safe to share between threads; closes at the end of `with` or `async with`."""

    threads: Threads
    runs: Runs
    streams: Streams
    checkpoints: Checkpoints
    knowledge: Knowledge
    tools: Tools
    sessions: Sessions
    elicitation: Elicitation

    @abstractmethod
    def as_subject(self, subject: str) -> Self:
        """The same store for another subject. It shares connections, so it is cheap."""

    @abstractmethod
    def describe(self) -> SubjectInfo:
        """Who this store acts for, what it may do, and the limits in force."""

    @abstractmethod
    def erase(self) -> None:
        """Remove all of this subject's threads, streams, sessions, toolsets and questions, for good."""

    @abstractmethod
    def close(self) -> None:
        """End this store's subscriptions."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    adescribe = twin(describe)
    aerase = twin(erase)
    aclose = twin(close)
