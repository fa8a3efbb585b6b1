from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from django.db.models.functions import Now
from django.urls import URLPattern

from vendostore.core import domains

if TYPE_CHECKING:
    from django.db.models import QuerySet

    from vendostore.core.principals import Principal
    from vendostore.core.transfer.records import Transfer


class ThreadsConfig(domains.Domain):
    name = "threads"
    label = "vendostore_threads"
    verbose_name = "Transcripts"

    def stores(self, principal: "Principal") -> Mapping[str, object]:
        from threads.store import ThreadStore

        return {"threads": ThreadStore(principal)}

    def routes(self) -> Sequence[URLPattern]:
        from threads.views import routes

        return routes

    def purgeable(self) -> Mapping[str, "QuerySet[Any]"]:
        from threads.models import Activity, Thread
        from vendostore.core.cursors import LIFETIME_SECONDS

        # Twice a cursor's lifetime, for writes that were in flight when it was made.
        horizon = Now() - timedelta(seconds=2 * LIFETIME_SECONDS)
        return {
            "threads": Thread.objects.expired(),
            "activity records": Activity.objects.filter(happened_at__lt=horizon),
        }

    def transfer(self) -> "Transfer":
        from threads.transfer import transfer

        return transfer

    def erase(self, subject: str) -> None:
        from threads.models import Activity, Thread

        Thread.objects.filter(subject=subject).delete()
        Activity.objects.filter(subject=subject).delete()
