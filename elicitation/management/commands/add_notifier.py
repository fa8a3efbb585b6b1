from typing import Any

from django.core.management.base import CommandParser

from elicitation.notifying.notifiers import add_notifier
from vendostore.core.conf import conf
from vendostore.core.management.base import StoreCommand


class Command(StoreCommand):
    help = "Send questions' events to a URL. For a webhook it prints the secret, which cannot be shown again."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        parser.add_argument("url", help="http(s) for Standard Webhooks, or any URL that Apprise takes")
        parser.add_argument(
            "--for",
            dest="for_subject",
            metavar="SUBJECT",
            help="only questions with this approver or, where there is none, this owner",
        )

    def handle(self, *, name: str, url: str, for_subject: str | None, **_: Any) -> str | None:
        secret = add_notifier(name, url, for_subject=for_subject)
        if not conf().public_url:
            self.stderr.write(
                "For links that work elsewhere, set PUBLIC_URL (for serve: VENDOSTORE_PUBLIC_URL).", str
            )
        return secret
