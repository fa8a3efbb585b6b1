from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from django.core.checks import Tags, register
from django.db.models.signals import post_migrate, pre_migrate

from vendostore.core import domains
from vendostore.core.logs import guard_loggers

if TYPE_CHECKING:
    from vendostore.core.auth.principals import Principal
    from vendostore.core.http.routes import Route
    from vendostore.core.purge import Purgeable
    from vendostore.core.transfer.file_format import Transfer
    from vendostore.core.waiting.socket import Socket


class CoreConfig(domains.Domain):
    name = "vendostore.core"
    label = "vendostore"
    verbose_name = "Keys and sessions"

    def ready(self) -> None:
        from vendostore.core import checks
        from vendostore.core.db import migrating
        from vendostore.core.waiting.checks import check_channel_layer

        register(checks.check_packages, "vendostore")
        register(checks.check_settings, "vendostore")
        register(check_channel_layer, "vendostore")
        register(checks.check_server, Tags.database)
        pre_migrate.connect(migrating.refuse_newer_data, sender=self)
        post_migrate.connect(migrating.finish)
        guard_loggers()

    def stores(self, principal: "Principal") -> Mapping[str, object]:
        from vendostore.core.sessions import SessionStore

        return {"sessions": SessionStore(principal)}

    def routes(self) -> Sequence["Route"]:
        from vendostore.core.routes import routes

        return routes

    def sockets(self) -> Mapping[str, type["Socket"]]:
        from vendostore.core.waiting.socket import Socket

        return {"v1/ws": Socket}

    def readiness(self) -> Mapping[str, str]:
        from vendostore.core.waiting.hub import hub

        return {"redis": hub.redis_state()} if domains.has_waiters() else {}

    def purgeable(self) -> Mapping[str, "Purgeable"]:
        from vendostore.core.models import Request, Session, Tombstone
        from vendostore.core.purge import Purgeable
        from vendostore.core.sessions import remove_sessions

        return {
            "sessions": Purgeable(Session.objects.expired(), remove_sessions),
            "tombstones": Purgeable(Tombstone.objects.expired()),
            "request receipts": Purgeable(Request.objects.expired()),
        }

    def transfer(self) -> "Transfer":
        from vendostore.core.transfer.sessions import transfer

        return transfer

    def erase(self, subject: str) -> None:
        from vendostore.core.sessions import delete_sessions

        delete_sessions(subject)
