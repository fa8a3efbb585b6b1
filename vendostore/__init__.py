"""Transcripts, a blackboard and questions to people: AI agents' state in PostgreSQL."""

from vendostore.contract import errors
from vendostore.contract.filters import matches
from vendostore.contract.store import Vendostore

__all__ = ["Vendostore", "errors", "matches", "open"]


def open(*, subject: str) -> Vendostore:
    """A store in this process, holding `subject`'s data, with every scope.

    It uses the Django project that this process runs in; otherwise `DATABASE_URL`; otherwise the embedded
    servers. The `vendostore` logger says which.
    """
    from vendostore.standalone.library import open_store

    return open_store(subject)
