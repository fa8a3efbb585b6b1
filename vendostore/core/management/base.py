import io
import sys
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from vendostore.contract.errors import VendostoreError


class StoreCommand(BaseCommand):
    """A command that reports the store's refusals as one line, not a traceback."""

    def execute(self, *args: Any, **options: Any) -> str | None:
        # A name that the terminal cannot show must not fail a command whose work is done.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().execute(*args, **options)
        except VendostoreError as error:
            raise CommandError(error.message) from error
