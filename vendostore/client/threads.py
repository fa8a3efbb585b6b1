from concurrent.futures import Future
from urllib.parse import quote

from vendostore.client.decoding import load
from vendostore.client.operations import Arguments, Remote, remote
from vendostore.client.polls import Poll, Polls
from vendostore.client.requests import path, with_query
from vendostore.client.transport import Transport
from vendostore.contract.fields import check_id, check_name, check_object
from vendostore.contract.thread_values import read_prefix
from vendostore.contract.threads import Changes, Threads
from vendostore.contract.watches import finished
from vendostore.contract.wire import REQUEST_HEADER

_THREAD = "/threads/{thread_id}"
_MESSAGES = _THREAD + "/messages"
_CHANGES = _THREAD + "/changes"
_MESSAGE = _MESSAGES + "/{message_id}"


def _name_the_message(given: Arguments, headers: dict[str, str]) -> None:
    if "message_id" not in given:
        given["message_id"] = check_id(check_object(given["message"], "message").get("id"), "message.id")


def _send_the_key(given: Arguments, headers: dict[str, str]) -> None:
    # An older server knows only the key. Given as the request's id too, it lasts a day.
    key = given.pop("idempotency_key", headers[REQUEST_HEADER])
    headers["Idempotency-Key"] = quote(check_name(key, "idempotency_key"), safe="")


def _drop_the_messages(given: Arguments, headers: dict[str, str]) -> None:
    given["replacing"] = [seen._asdict() for seen in read_prefix(given["replacing"])]


def _name_the_thread(given: Arguments, headers: dict[str, str]) -> None:
    if "thread_id" in given:
        given["id"] = check_id(given.pop("thread_id"), "thread_id")


def _is_unconditional(given: Arguments) -> bool:
    """An older server would fail a repeated tail check on its own write, and prune what came between."""
    return given.keys().isdisjoint(("expected_tail", "prune"))


class ThreadsClient(Remote, Threads):
    upsert = remote(Threads.upsert, "PUT", _MESSAGE, prepare=_name_the_message)
    upsert_many = remote(Threads.upsert_many, "PUT", _MESSAGES, repeatable=_is_unconditional, once=True)
    append = remote(Threads.append, "POST", _MESSAGES, repeatable=True, once=True, prepare=_send_the_key)
    list = remote(Threads.list, "GET", _MESSAGES)
    messages = remote(Threads.messages, "GET", _MESSAGES, each="message")
    pop = remote(Threads.pop, "POST", _THREAD + "/pop", under="item")
    delete_message = remote(Threads.delete_message, "DELETE", _MESSAGE)
    clear = remote(Threads.clear, "DELETE", _MESSAGES)
    compact = remote(Threads.compact, "POST", _THREAD + "/compact", prepare=_drop_the_messages)
    fork = remote(Threads.fork, "POST", _THREAD + "/fork")
    create = remote(Threads.create, "POST", "/threads", prepare=_name_the_thread)
    get = remote(Threads.get, "GET", _THREAD)
    update = remote(Threads.update, "PATCH", _THREAD)
    delete = remote(Threads.delete, "DELETE", _THREAD)
    list_threads = remote(Threads.list_threads, "GET", "/threads")
    changes = remote(Threads.changes, "GET", _CHANGES)

    def __init__(self, http: Transport) -> None:
        Remote.__init__(self, http)
        Threads.__init__(self)
        self._polls = Polls(http)

    def close(self) -> None:
        super().close()
        self._polls.join()

    def _watch_changes(self, thread_id: str, cursor: str | None) -> Future[Changes | None]:
        if cursor is None:
            return finished(None)
        # A reset is read again with the caller's own `last`, so none of it is fetched here.
        target = with_query(path(_CHANGES, thread_id=thread_id), {"cursor": cursor, "last": 0})

        async def follow(poll: Poll) -> Changes | None:
            while (found := load(Changes, await poll(target))).cursor == cursor:
                pass
            return None if found.reset else found

        return self._polls.watch(follow)
