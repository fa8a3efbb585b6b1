"""Transcripts, a blackboard and questions to people: AI agents' state in PostgreSQL."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from vendostore.contract import errors
from vendostore.contract.filters import matches
from vendostore.contract.store import Vendostore
from vendostore.contract.version import VERSION

if TYPE_CHECKING:
    from vendostore.client.store import RemoteVendostore

__version__ = VERSION
__all__ = ["Vendostore", "connect", "errors", "matches", "open"]


def open(*, subject: str) -> Vendostore:
    """A store in this process, holding `subject`'s data, with every scope.

    It uses the Django project that this process runs in; otherwise `DATABASE_URL`; otherwise the embedded
    servers. The `vendostore` logger says which.
    """
    if find_spec("vendostore.standalone") is None:
        raise ModuleNotFoundError(
            "open() runs the store in this process, and vendostore-client is only the HTTP client. "
            "Use connect(url, key), or uninstall vendostore-client and install vendostore."
        )
    from vendostore.standalone.library import open_store

    return open_store(subject)


def connect(url: str, key: str, *, subject: str | None = None, timeout: float = 300) -> "RemoteVendostore":
    """The same store over HTTP. A service key needs a `subject`, here or through `as_subject`.

    `timeout` is the longest wait for one reply, in seconds.
    """
    from vendostore.client.store import RemoteVendostore
    from vendostore.client.transport import Connections, Transport

    http = Transport(Connections(url, timeout), key)
    return RemoteVendostore(http if subject is None else http.as_subject(subject))
