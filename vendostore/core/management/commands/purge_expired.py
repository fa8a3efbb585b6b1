from typing import Any

from django.core.management.base import CommandParser

from vendostore.core.management.base import StoreCommand
from vendostore.core.purge import purge_expired


class Command(StoreCommand):
    help = "Delete expired sessions, threads and questions, in small batches."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--dry-run", action="store_true", help="count them and delete nothing")

    def handle(self, *, dry_run: bool, **_: Any) -> str:
        verb = "to delete" if dry_run else "deleted"
        return "\n".join(f"{noun}: {count} {verb}" for noun, count in purge_expired(dry_run=dry_run).items())
