from typing import Any

from django.core.management.base import CommandParser

from elicitation.notifying.notifiers import remove_notifier
from vendostore.core.management.base import StoreCommand


class Command(StoreCommand):
    help = "Remove a notifier, and drop the events that it has not been sent."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")

    def handle(self, *, name: str, **_: Any) -> None:
        remove_notifier(name)
