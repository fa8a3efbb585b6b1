from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from django.core.checks import Tags, register
from django.urls import URLPattern

from vendostore.core import domains
from vendostore.core.logs import guard_loggers

if TYPE_CHECKING:
    from django.db.models import QuerySet

    from vendostore.core.principals import Principal
    from vendostore.core.transfer.records import Transfer


class CoreConfig(domains.Domain):
    name = "vendostore.core"
    label = "vendostore"
    verbose_name = "Keys and sessions"

    def ready(self) -> None:
        from vendostore.core import checks

        register(checks.check_packages, "vendostore")
        register(checks.check_settings, "vendostore")
        register(checks.check_server, Tags.database)
        guard_loggers()

    def stores(self, principal: "Principal") -> Mapping[str, object]:
        from vendostore.core.sessions import SessionStore

        return {"sessions": SessionStore(principal)}

    def routes(self) -> Sequence[URLPattern]:
        from vendostore.core.views import routes

        return routes

    def wrap_asgi(self, application: domains.AsgiApp, prefix: str) -> domains.AsgiApp:
        from vendostore.core.mcp import McpMount

        return McpMount(application, prefix)

    def purgeable(self) -> Mapping[str, "QuerySet[Any]"]:
        from vendostore.core.models import Session

        return {"sessions": Session.objects.expired()}

    def transfer(self) -> "Transfer":
        from vendostore.core.transfer.sessions import transfer

        return transfer

    def erase(self, subject: str) -> None:
        from vendostore.core.sessions import delete_sessions

        delete_sessions(subject)
