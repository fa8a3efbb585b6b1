"""An event as a notifier is told it."""

import contextlib
import uuid
from datetime import datetime
from typing import NamedTuple
from urllib.parse import urlencode

from django.urls import NoReverseMatch, reverse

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
        query = urlencode({"subject": data["subject"], "id": data["id"]})
        with contextlib.suppress(NoReverseMatch):  # A host may leave the inbox out.
            data["inbox_url"] = f"{conf().public_url.rstrip('/')}{reverse('vendostore:question')}?{query}"
        return data


class NotDelivered(Exception):
    """Its text is shown in the admin, so it holds neither the URL nor the reply."""
