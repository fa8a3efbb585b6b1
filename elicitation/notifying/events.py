"""An event as a notifier is told it."""

import contextlib
import uuid
from datetime import datetime
from typing import NamedTuple

from django.urls import NoReverseMatch

from elicitation.inbox.addresses import question_path
from vendostore.contract import codec
from vendostore.contract.codec import JsonObject
from vendostore.core.conf import conf


class Event(NamedTuple):
    id: uuid.UUID
    type: str
    happened_at: datetime
    stored_data: str

    @property
    def data(self) -> JsonObject:
        data: JsonObject = {**codec.decode(self.stored_data), "inbox_url": None}
        with contextlib.suppress(NoReverseMatch):  # A host may leave the inbox out.
            data["inbox_url"] = conf().public_url.rstrip("/") + question_path(data["subject"], data["id"])
        return data


class NotDelivered(Exception):
    """Its text is shown in the admin, so it holds neither the URL nor the reply."""
