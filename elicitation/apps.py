from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from django.core.checks import register
from django.urls import URLPattern

from vendostore.core import domains

if TYPE_CHECKING:
    from vendostore.core.principals import Principal
    from vendostore.core.purge import Purgeable
    from vendostore.core.transfer.records import Transfer


class ElicitationConfig(domains.Domain):
    name = "elicitation"
    label = "vendostore_elicitation"
    verbose_name = "Questions"

    def ready(self) -> None:
        from elicitation.checks import check_channel_layer

        register(check_channel_layer, "vendostore")
        import_module("elicitation.delivery")  # It listens for the deletion of sessions.

    def after_migrating(self) -> None:
        from elicitation.restores import notice_restore

        notice_restore()

    def stores(self, principal: "Principal") -> Mapping[str, object]:
        from elicitation.store import ElicitationStore

        return {"elicitation": ElicitationStore(principal)}

    def routes(self) -> Sequence[URLPattern]:
        from elicitation.views import routes

        return routes

    def pages(self) -> Sequence[URLPattern]:
        from elicitation.inbox.views import urlpatterns

        return urlpatterns

    def wrap_asgi(self, application: domains.AsgiApp, prefix: str) -> domains.AsgiApp:
        from elicitation.asgi import Waits

        return Waits(application, prefix)

    def purgeable(self) -> Mapping[str, "Purgeable"]:
        from elicitation.retention import past_retention

        return past_retention()

    def transfer(self) -> "Transfer":
        from elicitation.transfer import transfer

        return transfer

    def readiness(self) -> Mapping[str, str]:
        from elicitation.hub import hub

        return {"redis": hub.redis_state()}
