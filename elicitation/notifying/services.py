"""Sending an event to people through Apprise: Slack, Teams, e-mail and the like. Extra: `notify`."""

import re
from typing import Any

from elicitation.notifying.events import Event, NotDelivered
from vendostore.contract.errors import invalid

_TITLES = {
    "pending": "A question is waiting",
    "accept": "A question was accepted",
    "decline": "A question was declined",
    "cancel": "A question was cancelled",
    "expired": "A question expired unanswered",
    "succeeded": "An approved call succeeded",
    "failed": "An approved call failed",
    "interrupted": "An approved call was interrupted, and may have run",
    "withdrawn": "An approved call was withdrawn before it ran",
}
# Users may choose their names, and each service has its own markup for links and for calling everyone.
_NOT_PLAIN = re.compile(r"[^\w .,:+@-]|(?<![^\W_])[@_]")


def destination_of(url: str) -> str:
    _service(url)
    return f"{url.partition(':')[0].lower()}://"


def send(url: str, event: Event) -> None:
    data = event.data
    lines = [f"From: {_plain(data['subject'])}"]
    if data["approver"]:
        lines.append(f"Approver: {_plain(data['approver'])}")
    body = "\n".join([*lines, data["inbox_url"] or f"Question: {_plain(data['id'])}"])
    if not _service(url).notify(body, _TITLES[data["status"]], body_format="text"):
        raise NotDelivered("Apprise could not send it. The log says why.")


def _plain(name: str) -> str:
    return _NOT_PLAIN.sub(lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode()), name)


def _service(url: str) -> Any:
    try:
        import apprise
    except ImportError:
        raise invalid(
            "url", "is not http(s), so it needs Apprise: install vendostore's extra `notify`"
        ) from None
    service = apprise.Apprise(asset=apprise.AppriseAsset(http_redirects=False, async_mode=False))
    if not service.add(url):
        raise invalid("url", "is neither http(s) nor a URL that Apprise understands")
    return service
