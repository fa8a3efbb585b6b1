"""Django signals for the changes of a question. Their sender is the `Question` model.

Each is sent after the commit, in the process that wrote the change, with `subject`, `id`, `approver`,
`session_id`, `thread_id` and `status`. A receiver's error is logged and goes no further.
"""

import functools
from collections.abc import Callable
from typing import Any

from django.db import connections
from django.dispatch import Signal, receiver

from elicitation.models import Question
from vendostore.contract.codec import JsonObject
from vendostore.contract.twins import executor
from vendostore.core.signals import sql_reported
from vendostore.core.waiting.hub import hub

question_asked = Signal()
question_closed = Signal()
call_finished = Signal()

_BY_TYPE = {
    "question.asked": question_asked,
    "question.closed": question_closed,
    "call.finished": call_finished,
}


def has_receivers() -> bool:
    return any(signal.has_listeners(Question) for signal in _BY_TYPE.values())


@receiver(sql_reported)
def _send(report: JsonObject, **_: Any) -> None:
    if (signal := _BY_TYPE.get(report["type"])) and signal.has_listeners(Question):
        send = functools.partial(signal.send_robust, Question, **report["data"])
        if hub.is_own_thread():
            # A slow receiver would hold up every waiter of this process.
            executor("plain").submit(_then_disconnect, send)
        else:
            send()


def _then_disconnect(send: Callable[[], object]) -> None:
    send()
    connections.close_all()
