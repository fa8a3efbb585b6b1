from typing import Any

from django.core.management.base import CommandParser

from vendostore.core.auth.keys import revoke_key
from vendostore.core.management.base import StoreCommand


class Command(StoreCommand):
    help = "End an API key and the tokens that it minted."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")

    def handle(self, *, name: str, **_: Any) -> str:
        revoke_key(name)
        return f"Revoked {name!r}."
