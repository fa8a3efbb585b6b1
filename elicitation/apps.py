import threading
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from django.urls import URLPattern

from vendostore.core import domains

if TYPE_CHECKING:
    from vendostore.core.auth.principals import Principal
    from vendostore.core.http.routes import Route
    from vendostore.core.purge import Purgeable
    from vendostore.core.transfer.file_format import Transfer
    from vendostore.core.waiting.socket import Socket, Topic


class ElicitationConfig(domains.Domain):
    name = "elicitation"
    label = "vendostore_elicitation"
    verbose_name = "Questions"

    def ready(self) -> None:
        # They listen for events: the first to wake waiters, and the second to send signals.
        import_module("elicitation.delivery")
        import_module("elicitation.signals")

    def after_migrating(self) -> None:
        from elicitation.restores import notice_restore

        notice_restore()

    def stores(self, principal: "Principal") -> Mapping[str, object]:
        from elicitation.store import ElicitationStore

        return {"elicitation": ElicitationStore(principal)}

    def routes(self) -> Sequence["Route"]:
        from elicitation.routes import routes

        return routes

    def pages(self) -> Sequence[URLPattern]:
        from elicitation.inbox.views import urlpatterns

        return urlpatterns

    def topics(self) -> Mapping[str, "Topic"]:
        from elicitation.topics import topics

        return topics

    def sockets(self) -> Mapping[str, type["Socket"]]:
        from elicitation.inbox.socket import InboxSocket

        return {"inbox/ws": InboxSocket}

    def purgeable(self) -> Mapping[str, "Purgeable"]:
        from elicitation.retention import past_retention

        return past_retention()

    def awaited_sql(self) -> str:
        from vendostore.core.db import load_sql

        return load_sql("elicitation", "is_awaited")

    def after_erasing(self, subject: str) -> None:
        from elicitation.models import Delivery

        Delivery.objects.of(subject).delete()

    def work_until(self, stop: threading.Event) -> None:
        from elicitation.notifying.courier import Courier

        Courier().run(stop)

    def transfer(self) -> "Transfer":
        from elicitation.transfer import transfer

        return transfer
