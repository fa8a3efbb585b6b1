from collections.abc import Mapping, Sequence
from datetime import timedelta
from importlib import import_module
from typing import TYPE_CHECKING

from django.db.models.functions import Now

from vendostore.core import domains

if TYPE_CHECKING:
    from vendostore.core.auth.principals import Principal
    from vendostore.core.http.endpoints import Endpoint
    from vendostore.core.http.routes import Route
    from vendostore.core.purge import Purgeable
    from vendostore.core.transfer.file_format import Transfer
    from vendostore.core.waiting.socket import Topic


class ThreadsConfig(domains.Domain):
    name = "threads"
    label = "vendostore_threads"
    verbose_name = "Transcripts"

    def ready(self) -> None:
        import_module("threads.following")  # It listens for writes, to wake followers.

    def stores(self, principal: "Principal") -> Mapping[str, object]:
        from threads.checkpoints.store import CheckpointStore
        from threads.runs import RunStore
        from threads.store import ThreadStore
        from threads.streams.store import StreamStore

        return {
            "threads": ThreadStore(principal),
            "runs": RunStore(principal),
            "streams": StreamStore(principal),
            "checkpoints": CheckpointStore(principal),
        }

    def routes(self) -> Sequence["Route"]:
        from threads.routes import routes

        return routes

    def endpoints(self) -> Sequence["Endpoint"]:
        from threads.streams.endpoint import endpoint

        return [endpoint]

    def topics(self) -> Mapping[str, "Topic"]:
        from threads.topics import topics

        return topics

    def purgeable(self) -> Mapping[str, "Purgeable"]:
        from threads.locks import remove_threads
        from threads.models import Activity, Thread
        from threads.streams.models import Stream
        from vendostore.core.db.cursors import LIFETIME_SECONDS
        from vendostore.core.purge import Purgeable

        # Twice a cursor's lifetime, for writes that were in flight when it was made.
        horizon = Now() - timedelta(seconds=2 * LIFETIME_SECONDS)
        return {
            "threads": Purgeable(Thread.objects.expired(), remove_threads),
            "streams": Purgeable(Stream.objects.expired()),
            "activity records": Purgeable(Activity.objects.filter(happened_at__lt=horizon)),
        }

    def transfer(self) -> "Transfer":
        from threads.transfer import transfer

        return transfer

    def erase(self, subject: str) -> None:
        from threads.locks import remove_threads
        from threads.models import Activity, Thread
        from threads.streams.models import Stream
        from vendostore.core.db import shard_of

        locked = Thread.objects.of(subject).select_for_update().order_by("pk")
        remove_threads(shard_of(subject), list(locked.values_list("pk", flat=True)), expired=False)
        Activity.objects.of(subject).delete()
        Stream.objects.of(subject).delete()
