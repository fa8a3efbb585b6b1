from json.encoder import encode_basestring
from typing import Any

from django.http import HttpResponse

from threads import serializers
from threads.serializers import Popped, Written
from threads.store import ThreadStore
from vendostore.contract import wire
from vendostore.contract.threads import MessageRef, StoredMessage, Thread, ThreadSummary
from vendostore.contract.values import Page
from vendostore.core.rest.envelopes import FilterQuery
from vendostore.core.rest.replies import json_reply
from vendostore.core.rest.viewsets import Endpoint, StoreViewSet, found, route


class ThreadsViewSet(StoreViewSet):
    @Endpoint(query=FilterQuery, reply=Page[ThreadSummary])
    def list(self, **query: Any) -> Page[ThreadSummary]:
        """Threads by last activity, without their messages or state."""
        return ThreadStore(self.principal).list_threads(**query)

    @Endpoint(body=serializers.NewThread, reply=Thread, status=201)
    def create(self, id: str | None = None, **body: Any) -> Thread:
        """Make an empty thread."""
        return ThreadStore(self.principal).create(id, **body)

    @Endpoint(reply=Thread)
    def retrieve(self, thread_id: str) -> Thread:
        """A thread without its messages."""
        return found(ThreadStore(self.principal).get(thread_id), "thread")

    @Endpoint(body=serializers.ThreadChange, reply=Thread)
    def update(self, thread_id: str, **body: Any) -> Thread:
        """Replace the given fields."""
        return ThreadStore(self.principal).update(thread_id, **body)

    @Endpoint()
    def destroy(self, thread_id: str) -> None:
        """Remove a thread and its messages."""
        ThreadStore(self.principal).delete(thread_id)

    @Endpoint(body=serializers.Fork, reply=Thread, status=201)
    def fork(self, thread_id: str, **body: Any) -> Thread:
        """Make an independent copy, without the state."""
        return ThreadStore(self.principal).fork(thread_id, **body)


class MessagesViewSet(StoreViewSet):
    @Endpoint(query=serializers.WindowQuery, reply=Page[StoredMessage])
    def list(self, thread_id: str, **query: Any) -> HttpResponse:
        """Messages, oldest first. Empty for an absent thread."""
        page = ThreadStore(self.principal).page_of_text(thread_id, **query)
        # The stored text is spliced in: parsing it would be most of the request's time.
        items = ",".join(
            [
                f'{{"id":{encode_basestring(message_id)},"seq":{seq},"revision":{revision},"message":{body}}}'
                for message_id, seq, revision, body in page.items
            ]
        )
        return json_reply(b'{"items":[%b],"next_cursor":%b}' % (items.encode(), wire.dumps(page.next_cursor)))

    @Endpoint(body=serializers.Turn, reply=Written, once=True)
    def upsert_many(self, thread_id: str, **body: Any) -> Written:
        """Save a turn: known ids are edited in place, and new ones go to the end."""
        return Written(ThreadStore(self.principal).upsert_many(thread_id, **body))

    @Endpoint(
        body=serializers.Appended, headers={"idempotency_key": "Idempotency-Key"}, reply=Written, once=True
    )
    def append(self, thread_id: str, **body: Any) -> Written:
        """Add messages under minted ids. A repeated Idempotency-Key adds nothing."""
        return Written(ThreadStore(self.principal).append(thread_id, **body))

    @Endpoint(body=serializers.PlacedMessage, reply=MessageRef)
    def upsert(self, thread_id: str, **body: Any) -> MessageRef:
        """Write one message at a position."""
        return ThreadStore(self.principal).upsert(thread_id, **body)

    @Endpoint()
    def clear(self, thread_id: str) -> None:
        """Remove every message and keep the thread."""
        ThreadStore(self.principal).clear(thread_id)

    @Endpoint()
    def destroy(self, thread_id: str, message_id: str) -> None:
        """Remove one message."""
        ThreadStore(self.principal).delete_message(thread_id, message_id)

    @Endpoint(reply=Popped)
    def pop(self, thread_id: str) -> Popped:
        """Remove and return the last message."""
        return Popped(ThreadStore(self.principal).pop(thread_id))

    @Endpoint(body=serializers.Compaction, reply=Written)
    def compact(self, thread_id: str, **body: Any) -> Written:
        """Swap the first messages, as they were read, for at most as many new ones."""
        return Written(ThreadStore(self.principal).compact(thread_id, **body))


routes = [
    *route(
        "threads/<thread_id>/messages",
        MessagesViewSet,
        get="list",
        put="upsert_many",
        post="append",
        delete="clear",
    ),
    *route("threads/<thread_id>/messages/<message_id>", MessagesViewSet, put="upsert", delete="destroy"),
    *route("threads/<thread_id>/pop", MessagesViewSet, post="pop"),
    *route("threads/<thread_id>/compact", MessagesViewSet, post="compact"),
    *route("threads/<thread_id>/fork", ThreadsViewSet, post="fork"),
    *route("threads/<thread_id>", ThreadsViewSet, get="retrieve", patch="update", delete="destroy"),
    *route("threads", ThreadsViewSet, get="list", post="create"),
]
