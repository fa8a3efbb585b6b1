"""The loop that empties the outbox. It also writes expiries, which otherwise wait until someone looks."""

import collections
import logging
import threading
import time

from django.conf import settings

from elicitation import signals
from elicitation.models import Notifier
from elicitation.notifying import outbox
from elicitation.notifying.events import NotDelivered
from elicitation.notifying.notifiers import notify, seal_under_current_secret
from elicitation.notifying.sweeping import sweep
from vendostore.contract.errors import Invalid, Unavailable
from vendostore.core.db import borrowing
from vendostore.core.logs import name_of

logger = logging.getLogger("vendostore.elicitation")

_POLL_SECONDS = 0.4
# Each notifier has threads of its own, so one that hangs delays no other.
_ATTEMPTS_AT_ONCE = 8
_THREAD_NAME = "vendostore-notify"

# httpx logs each request's whole URL, and a notifier's may hold a password.
logging.getLogger("httpx").addFilter(lambda _: threading.current_thread().name != _THREAD_NAME)


class Courier:
    """Only the thread that calls `run` uses the database."""

    def __init__(self) -> None:
        self._under_way: collections.Counter[int] = collections.Counter()
        self._ended: collections.deque[tuple[outbox.Attempt, str | None]] = collections.deque()
        self._news = threading.Event()
        self._sweep_at = 0.0
        self._is_resealed = not settings.SECRET_KEY_FALLBACKS

    def run(self, stop: threading.Event, *, until_idle: bool = False) -> None:
        while not stop.is_set():
            self._news.clear()
            try:
                self._step()
            except Exception as error:
                if until_idle:
                    raise
                if not isinstance(error, Unavailable):
                    logger.exception("Delivering notifications failed. It will be tried again.")
            if until_idle and not (self._under_way.total() or self._news.is_set()):
                return
            self._news.wait(_POLL_SECONDS)

    @borrowing
    def _step(self) -> None:
        if not self._is_resealed:
            seal_under_current_secret()
            self._is_resealed = True
        while self._ended:
            attempt, error = self._ended[0]
            outbox.record(attempt, error)
            self._under_way[attempt.notifier.pk] -= 1
            self._ended.popleft()
        notifiers = list(Notifier.objects.all())
        if (notifiers or signals.has_receivers()) and time.monotonic() >= self._sweep_at:
            if sweep():
                self._news.set()
            else:
                self._sweep_at = time.monotonic() + _POLL_SECONDS / 2
        for notifier in notifiers:
            for attempt in outbox.take(notifier, _ATTEMPTS_AT_ONCE - self._under_way[notifier.pk]):
                threading.Thread(target=self._try, args=[attempt], name=_THREAD_NAME, daemon=True).start()
                self._under_way[notifier.pk] += 1

    def _try(self, attempt: outbox.Attempt) -> None:
        failure = None
        try:
            notify(attempt.notifier, attempt.event)
        except Exception as error:
            failure = str(error) if isinstance(error, NotDelivered | Invalid) else name_of(error)
            logger.warning(
                "Attempt %d for the notifier %r failed: %s", attempt.number, attempt.notifier.name, failure
            )
        self._ended.append((attempt, failure))
        self._news.set()
