from collections.abc import Sequence
from typing import Self

from vendostore.client.checkpoints import CheckpointsClient
from vendostore.client.decoding import load
from vendostore.client.elicitation import ElicitationClient
from vendostore.client.knowledge import KnowledgeClient
from vendostore.client.operations import Remote, remote
from vendostore.client.runs import RunsClient
from vendostore.client.sessions import SessionsClient
from vendostore.client.streams import StreamsClient
from vendostore.client.threads import ThreadsClient
from vendostore.client.tools import ToolsClient
from vendostore.client.transport import Transport
from vendostore.contract.store import Scope, Token, Vendostore
from vendostore.contract.twins import twin


class RemoteVendostore(Remote, Vendostore):
    """What `vendostore.connect()` returns."""

    def __init__(self, http: Transport, *, owns_connections: bool = True) -> None:
        super().__init__(http)
        self._owns_connections = owns_connections
        self.threads = ThreadsClient(http)
        self.runs = RunsClient(http)
        self.streams = StreamsClient(http)
        self.checkpoints = CheckpointsClient(http)
        self.knowledge = KnowledgeClient(http)
        self.tools = ToolsClient(http)
        self.sessions = SessionsClient(http)
        self.elicitation = ElicitationClient(http)

    def as_subject(self, subject: str) -> Self:
        return type(self)(self._http.as_subject(subject), owns_connections=False)

    describe = remote(Vendostore.describe, "GET", "/subject")
    erase = remote(Vendostore.erase, "DELETE", "/subject")

    def mint_token(
        self,
        scopes: Sequence[Scope],
        ttl_seconds: float | None = None,
        *,
        threads: Sequence[str] | None = None,
        streams: Sequence[str] | None = None,
    ) -> Token:
        """A credential for a browser: this subject, no wider than the key, for 900 seconds unless given.

        Given `threads` or `streams`, it opens those and nothing else.
        """
        given = {"scopes": list(scopes), "ttl_seconds": ttl_seconds, "threads": threads, "streams": streams}
        body = {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in given.items()
            if value is not None
        }
        return load(Token, self._http.send("POST", "/tokens", body, repeatable=True))

    def close(self) -> None:
        self.threads.close()
        self.elicitation.close()
        if self._owns_connections:
            self._http.connections.close()

    amint_token = twin(mint_token)
