"""What can be waited for (an answer, an outcome, an inbox), and the nudges that announce it."""

import contextlib
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, InvalidStateError
from typing import Any, TypeVar

from django import db
from django.dispatch import receiver

from elicitation.listing import in_inboxes_of, list_questions
from elicitation.stored_question import COLUMNS, StoredQuestion, key_of
from vendostore.contract.codec import JsonObject
from vendostore.contract.elicitation import DELETED, Execution
from vendostore.contract.questions import Question, no_such_question
from vendostore.contract.values import Page
from vendostore.core.db import load_sql, rows, shard_of
from vendostore.core.signals import sql_reported
from vendostore.core.waiting.hub import hub

Value = TypeVar("Value")

# A question's shard and key.
_Name = tuple[str, str]

_GONE = -1
_CHANGED = f"""SELECT shard::text, {COLUMNS}
    FROM vendostore_changed_questions(%(shards)s, %(keys)s, %(revisions)s)"""


@receiver(sql_reported)
def _wake_waiters(report: JsonObject, **_: Any) -> None:
    data, groups = report.get("data", {}), []
    if report["type"] in ("question.closed", "call.finished"):
        groups.append(key_of(data["subject"], data["id"]))
    if report["type"] in ("question.asked", "question.closed"):
        groups.append(_inbox_group(data["approver"] or data["subject"]))
    if groups:
        hub.nudge(groups)


def watch_result(subject: str, id: str, seen: Question | None) -> Future[Question]:
    def closed(record: StoredQuestion | None) -> Question | None:
        nonlocal seen
        if record is None:
            if seen is None:
                raise no_such_question(id, deleted=True)
            return seen.withdrawn()
        if record.status != "pending":
            return record.question()
        seen = seen or record.question()
        return None

    return _watch(subject, id, closed)


def watch_execution(subject: str, id: str) -> Future[Execution]:
    return _watch(subject, id, lambda record: DELETED if record is None else record.execution())


def watch_end(subject: str, id: str) -> Future[bool]:
    """Done when reading the outcome is worth while. The hub would load a large one for each waiter."""
    return _watch(subject, id, lambda record: None if record and record.may_get_an_outcome else True)


class InboxWatch:
    """Follows the questions that some subjects have to answer. The caller has checked who may see them.

    `on_change` is called at once, and then whenever they differ from what `read` last gave. It runs on the
    hub's thread and must not block: have another thread call `read`.
    """

    def __init__(self, subjects: Iterable[str], on_change: Callable[[], None]) -> None:
        self._listeners = {
            subject: hub.listen(_inbox_group(subject), _probe_inboxes, subject, lambda _: on_change())
            for subject in set(subjects)
        }

    def read(self) -> Page[Question]:
        page = list_questions(in_inboxes_of(list(self._listeners)), status="pending")
        if page.next_cursor is None:
            # The page may hold a question that comes and goes between two of the hub's own looks.
            versions = dict.fromkeys(self._listeners, 0)
            for question in page.items:
                versions[question.approver or question.subject] += int(
                    key_of(question.subject, question.id)[-12:], 16
                )
            for subject, version in versions.items():
                self._listeners[subject].version = version
        return page

    def close(self) -> None:
        for listener in self._listeners.values():
            hub.forget(listener)


def _watch(subject: str, id: str, judge: Callable[[StoredQuestion | None], Value | None]) -> Future[Value]:
    """A future for the first value that `judge` finds in the row, which is None once it is deleted."""
    watch: Future[Value] = Future()

    def on_news(record: StoredQuestion | None) -> None:
        with contextlib.suppress(InvalidStateError):  # Cancelled meanwhile.
            try:
                if (value := judge(record)) is not None:
                    watch.set_result(value)
            except db.Error:
                raise  # The hub tries again.
            except Exception as error:
                watch.set_exception(error)

    key = key_of(subject, id)
    listener = hub.listen(key, _probe_questions, (str(shard_of(subject)), key), on_news)
    watch.add_done_callback(lambda _: hub.forget(listener))
    return watch


def _probe_questions(known: Mapping[_Name, int | None]) -> dict[_Name, tuple[int, StoredQuestion | None]]:
    # Array literals are joined here: the driver takes far longer to adapt 10,000 items.
    params = {
        "shards": "{" + ",".join([shard for shard, _ in known]) + "}",
        "keys": "{" + ",".join([key for _, key in known]) + "}",
        "revisions": "{" + ",".join([str(revision or 0) for revision in known.values()]) + "}",
    }
    changed = {(row[0], row[1]): StoredQuestion(*row[1:]) for row in rows(_CHANGED, params, binary=True)}
    return {
        name: (record.revision, record) if record.id else (_GONE, None) for name, record in changed.items()
    }


def _probe_inboxes(known: Mapping[str, int | None]) -> dict[str, tuple[int, None]]:
    whose = in_inboxes_of(list(known))
    versions = dict(
        rows(load_sql("elicitation", "inbox_versions").format(whose=whose.questions), whose.params)
    )
    return {subject: (int(versions.get(subject, 0)), None) for subject in known}


def _inbox_group(subject: str) -> str:
    return key_of(subject, "/inbox")  # No question's id holds a slash.
