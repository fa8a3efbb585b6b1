import builtins
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from vendostore.client.decoding import load, load_all, load_optional, load_page
from vendostore.client.requests import given_to, path
from vendostore.client.transport import Transport, new_request
from vendostore.contract.codec import JsonObject
from vendostore.contract.fields import check_id, check_name, check_object
from vendostore.contract.filters import Filter
from vendostore.contract.threads import MessageRef, StoredMessage, Thread, Threads, ThreadSummary, read_prefix
from vendostore.contract.values import UNSET, Page, Unset
from vendostore.contract.wire import REQUEST_HEADER


class ThreadsClient(Threads):
    def __init__(self, http: Transport) -> None:
        self._http = http

    def upsert(
        self,
        thread_id: str,
        message: JsonObject,
        seq: int,
        expected_revision: int | None = None,
        *,
        message_id: str | None = None,
    ) -> MessageRef:
        if message_id is None:
            message_id = check_id(check_object(message, "message").get("id"), "message.id")
        body = given_to(Threads.upsert, message=message, seq=seq, expected_revision=expected_revision)
        return load(MessageRef, self._http.send("PUT", _message(thread_id, message_id), body))

    def upsert_many(
        self,
        thread_id: str,
        messages: Sequence[JsonObject],
        title: str | None = None,
        expected_tail: int | None = None,
        prune: bool = False,
    ) -> builtins.list[MessageRef]:
        body = given_to(
            Threads.upsert_many, messages=messages, title=title, expected_tail=expected_tail, prune=prune
        )
        # An older server would fail a repeated tail check on its own write, and prune what came between.
        repeatable = expected_tail is None and not prune
        reply = self._http.send(
            "PUT", _thread(thread_id, "/messages"), body, repeatable=repeatable, headers=new_request()
        )
        return load_all(MessageRef, reply["items"])

    def append(
        self,
        thread_id: str,
        messages: Sequence[JsonObject],
        idempotency_key: str | None = None,
        title: str | None = None,
        expected_tail: int | None = None,
    ) -> builtins.list[MessageRef]:
        request = new_request()
        # An older server knows only the key. Given as the request's id too, it lasts a day.
        key = (
            request[REQUEST_HEADER]
            if idempotency_key is None
            else check_name(idempotency_key, "idempotency_key")
        )
        reply = self._http.send(
            "POST",
            _thread(thread_id, "/messages"),
            given_to(Threads.append, messages=messages, title=title, expected_tail=expected_tail),
            headers={**request, "Idempotency-Key": quote(key, safe="")},
            repeatable=True,
        )
        return load_all(MessageRef, reply["items"])

    def list(
        self,
        thread_id: str,
        last: int | None = None,
        after_seq: int | None = None,
        whole_turns: bool = False,
        *,
        before_seq: int | None = None,
    ) -> builtins.list[StoredMessage]:
        window = given_to(
            Threads.list, last=last, after_seq=after_seq, before_seq=before_seq, whole_turns=whole_turns
        )
        return load_all(StoredMessage, self._http.all_items(_thread(thread_id, "/messages"), **window))

    def pop(self, thread_id: str) -> StoredMessage | None:
        return load_optional(StoredMessage, self._http.send("POST", _thread(thread_id, "/pop"))["item"])

    def delete_message(self, thread_id: str, message_id: str) -> None:
        self._http.send("DELETE", _message(thread_id, message_id))

    def clear(self, thread_id: str) -> None:
        self._http.send("DELETE", _thread(thread_id, "/messages"))

    def compact(
        self, thread_id: str, replacing: Sequence[MessageRef | JsonObject], messages: Sequence[JsonObject]
    ) -> builtins.list[MessageRef]:
        prefix = [seen._asdict() for seen in read_prefix(replacing)]
        reply = self._http.send(
            "POST", _thread(thread_id, "/compact"), {"replacing": prefix, "messages": messages}
        )
        return load_all(MessageRef, reply["items"])

    def fork(self, thread_id: str, through_seq: int | None = None, new_id: str | None = None) -> Thread:
        body = given_to(Threads.fork, through_seq=through_seq, new_id=new_id)
        return load(Thread, self._http.send("POST", _thread(thread_id, "/fork"), body))

    def create(
        self,
        thread_id: str | None = None,
        *,
        title: str | None = None,
        metadata: JsonObject | None = None,
        ttl_seconds: float | None = None,
    ) -> Thread:
        body = given_to(Threads.create, title=title, metadata=metadata, ttl_seconds=ttl_seconds)
        if thread_id is not None:
            body["id"] = check_id(thread_id, "thread_id")
        return load(Thread, self._http.send("POST", "/threads", body))

    def get(self, thread_id: str) -> Thread | None:
        return load_optional(Thread, self._http.find(_thread(thread_id)))

    def update(
        self,
        thread_id: str,
        *,
        title: str | None = None,
        metadata: JsonObject | None = None,
        state: Any = UNSET,
        ttl_seconds: float | Unset | None = UNSET,
        expected_revision: int | None = None,
    ) -> Thread:
        body = given_to(
            Threads.update,
            title=title,
            metadata=metadata,
            state=state,
            ttl_seconds=ttl_seconds,
            expected_revision=expected_revision,
        )
        return load(Thread, self._http.send("PATCH", _thread(thread_id), body))

    def delete(self, thread_id: str) -> None:
        self._http.send("DELETE", _thread(thread_id))

    def list_threads(
        self, filter: Filter | None = None, *, limit: int | None = None, cursor: str | None = None
    ) -> Page[ThreadSummary]:
        return load_page(ThreadSummary, self._http.get("/threads", filter=filter, limit=limit, cursor=cursor))


def _thread(thread_id: str, rest: str = "") -> str:
    return path("/threads/{thread_id}", thread_id=thread_id) + rest


def _message(thread_id: str, message_id: str) -> str:
    return _thread(thread_id, path("/messages/{message_id}", message_id=message_id))
