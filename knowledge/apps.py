from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from vendostore.core import domains
from vendostore.core.signals import sessions_deleting

if TYPE_CHECKING:
    from vendostore.core.auth.principals import Principal
    from vendostore.core.http.routes import Route
    from vendostore.core.purge import Purgeable
    from vendostore.core.transfer.file_format import Transfer


class KnowledgeConfig(domains.Domain):
    name = "knowledge"
    label = "vendostore_knowledge"
    verbose_name = "Blackboards and toolsets"
    extensions = {"vector": "0.7"}  # Older ones cannot analyse a column of mixed widths.

    def ready(self) -> None:
        sessions_deleting.connect(_forget_sessions)

    def stores(self, principal: "Principal") -> Mapping[str, object]:
        from knowledge.store import KnowledgeStore
        from knowledge.toolsets import ToolStore

        return {"knowledge": KnowledgeStore(principal), "tools": ToolStore(principal)}

    def routes(self) -> Sequence["Route"]:
        from knowledge.routes import routes

        return routes

    def purgeable(self) -> Mapping[str, "Purgeable"]:
        from knowledge.expiry import purgeable

        return {"batches of entries": purgeable()}

    def transfer(self) -> "Transfer":
        from knowledge.transfer import transfer

        return transfer

    def erase(self, subject: str) -> None:
        from knowledge.search.mirror.cache import forget_on_commit
        from knowledge.toolsets import remove_toolsets

        remove_toolsets(subject, None)
        forget_on_commit(lambda place: place.subject == subject)

    def readiness(self) -> Mapping[str, str]:
        from knowledge.embedders.pool import embedding_pool

        pool = embedding_pool()
        return {"embedder": "none" if pool is None else pool.state}


def _forget_sessions(subject: str, session_keys: Sequence[int], **_: Any) -> None:
    from knowledge.search.mirror.cache import forget_on_commit
    from vendostore.core.models import Session

    names = set(Session.objects.of(subject).filter(pk__in=session_keys).values_list("public_id", flat=True))
    forget_on_commit(
        lambda place: place.name in names and (place.subject, place.kind) == (subject, "session")
    )
