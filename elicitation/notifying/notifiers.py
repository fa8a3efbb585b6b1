"""Adding and removing notifiers. Only operators do this, through commands and the admin."""

import contextlib

from django.db import IntegrityError

from elicitation.encryption import Envelope
from elicitation.models import Delivery, Notifier
from elicitation.notifying import services, webhooks
from elicitation.notifying.events import Event, NotDelivered
from elicitation.notifying.sweeping import sweep
from vendostore.contract import wire
from vendostore.contract.errors import AlreadyExists, NotFound, Unavailable
from vendostore.contract.fields import check_name, check_subject, check_text
from vendostore.core.db import atomic, borrowing


@borrowing
def add_notifier(name: str, url: str, *, for_subject: str | None = None) -> str | None:
    """Send it every event from now on, or only those of `for_subject`'s inbox. Returns a webhook's secret."""
    url = check_text(url, "url").strip()
    secret = webhooks.new_secret() if webhooks.is_webhook(url) else None
    notifier = {
        "name": check_name(name, "name"),
        "for_subject": None if for_subject is None else check_subject(for_subject),
        "destination": (webhooks if secret else services).destination_of(url),
        "address": _sealed(name, url, secret),
    }
    while sweep():
        pass  # What has expired already is no news to it.
    try:
        with atomic():
            Notifier.objects.create(**notifier)
    except IntegrityError:
        raise AlreadyExists(f"A notifier named {name!r} exists. Remove it, or choose another name.") from None
    return secret


@borrowing
def remove_notifier(name: str) -> None:
    """What it has not been sent yet is dropped."""
    with atomic():
        if (notifier := Notifier.objects.filter(name=check_name(name, "name")).first()) is None:
            raise NotFound(f"No notifier is named {name!r}.")
        Delivery.objects.filter(notifier_id=notifier.pk).delete()
        Notifier.objects.filter(pk=notifier.pk).delete()


def notify(notifier: Notifier, event: Event) -> None:
    try:
        url, secret = _opened(notifier)
    except Unavailable:
        raise NotDelivered("The notifier was added under another SECRET_KEY. Add it again.") from None
    if secret:
        webhooks.send(url, secret, event)
    else:
        services.send(url, event)


def seal_under_current_secret() -> None:
    """Notifiers outlive any retention time, so without this an old `SECRET_KEY` could never be dropped."""
    for notifier in Notifier.objects.all():
        with contextlib.suppress(Unavailable):
            Notifier.objects.filter(pk=notifier.pk).update(address=_sealed(notifier.name, *_opened(notifier)))


def _sealed(name: str, url: str, secret: str | None) -> bytes:
    return _envelope(name).seal("address", wire.dumps([url, secret]).decode())


def _opened(notifier: Notifier) -> tuple[str, str | None]:
    url, secret = _envelope(notifier.name).open("address", bytes(notifier.address))
    return url, secret


def _envelope(name: str) -> Envelope:
    return Envelope("", "notifiers", name)  # No subject is empty.
