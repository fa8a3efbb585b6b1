"""The in-process `Vendostore`: the stores of whichever apps are installed."""

import dataclasses
from typing import TYPE_CHECKING, Self

from vendostore.contract.errors import Forbidden
from vendostore.contract.fields import check_subject
from vendostore.contract.limits import Limits
from vendostore.contract.store import SubjectInfo, Vendostore
from vendostore.core.auth.principals import SCOPES, Principal, Store, operation
from vendostore.core.conf import conf
from vendostore.core.db import atomic, shard_of
from vendostore.core.db.completeness import require_every_app
from vendostore.core.domains import domains
from vendostore.core.models import Tombstone

_APP_BY_ATTRIBUTE = {
    "threads": "threads",
    "runs": "threads",
    "streams": "threads",
    "checkpoints": "threads",
    "knowledge": "knowledge",
    "tools": "knowledge",
    "elicitation": "elicitation",
}


class LocalVendostore(Store, Vendostore):
    def __init__(self, principal: Principal) -> None:
        super().__init__(principal)
        for domain in domains():
            vars(self).update(domain.stores(principal))

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            app = _APP_BY_ATTRIBUTE.get(name)
            raise AttributeError(f"Add {app!r} to INSTALLED_APPS to use .{name}" if app else name)

    def as_subject(self, subject: str) -> Self:
        return type(self)(dataclasses.replace(self.principal, subject=check_subject(subject)))

    @operation(*SCOPES)
    def describe(self) -> SubjectInfo:
        return SubjectInfo(
            subject=self.subject,
            scopes=[scope for scope in SCOPES if scope in self.principal.scopes],
            semantic_recall_capable=hasattr(self, "knowledge") and self.knowledge.semantic_recall_capable,
            limits=Limits(
                **{limit.name: getattr(conf(), limit.name) for limit in dataclasses.fields(Limits)}
            ),
        )

    @operation("write")
    def erase(self) -> None:
        if self.principal.is_token:
            raise Forbidden("A token cannot erase a subject. Use a key.")
        with atomic():
            require_every_app(self.subject, "erased")
            # Sessions go last, since whoever removes a thread locks it before any session.
            for domain in sorted(domains(), key=lambda domain: domain.name == "vendostore.core"):
                domain.erase(self.subject)
            for domain in domains():
                domain.after_erasing(self.subject)
            expired = Tombstone.objects.filter(shard=shard_of(self.subject), ttl_seconds__isnull=False)
            expired.update(ttl_seconds=None)

    def close(self) -> None:
        for name in ("threads", "elicitation"):
            if hasattr(self, name):
                getattr(self, name).close()
