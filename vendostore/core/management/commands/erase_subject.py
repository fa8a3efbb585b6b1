from typing import Any

from django.core.management.base import CommandError, CommandParser

from vendostore.core.auth.principals import Principal
from vendostore.core.management.base import StoreCommand
from vendostore.core.store import LocalVendostore


class Command(StoreCommand):
    help = "Remove all of a subject's threads, sessions, toolsets and questions, for good."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("subject")
        parser.add_argument("--no-input", "--noinput", action="store_true", help="do not ask first")

    def handle(self, *, subject: str, no_input: bool, **_: Any) -> str:
        store = LocalVendostore(Principal(subject))
        if not no_input and _ask(subject) != "yes":
            raise CommandError("Nothing was erased. In a script, pass --no-input.")
        store.erase()
        return f"Erased {subject!r}."


def _ask(subject: str) -> str:
    try:
        return input(f"Erase all data of {subject!r}, for good? Type yes: ").strip().lower()
    except EOFError:
        return ""
