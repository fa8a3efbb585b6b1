"""A webhook that now and then fails, and keeps the events that it took."""

from contextlib import suppress

from standardwebhooks import Webhook

from tests.faults.soak.checker import missing_events
from tests.support.endpoint import Endpoint
from tests.support.waiting import wait_until

_PATIENCE_SECONDS = 60


class Listener(Endpoint):
    def __init__(self, deployment, random):
        super().__init__(self._take)
        self._random, self._refused, self._taken = random, set(), []
        self._verifier = Webhook(deployment.add_notifier(self.url))

    def events_of(self, questions):
        """Waits for retries. What is still missing then is for the checker to report."""
        with suppress(AssertionError):
            wait_until(lambda: not any(missing_events(questions, list(self._taken))), _PATIENCE_SECONDS)
        return list(self._taken)

    def _take(self, post):
        event, id = self._verifier.verify(post.body, post.headers), post.headers["Webhook-Id"]
        if id not in self._refused and self._random.random() < 0.1:
            self._refused.add(id)
            return 500
        self._taken.append([event["data"]["id"], event["type"], event["data"]["status"], id])
        return 204
