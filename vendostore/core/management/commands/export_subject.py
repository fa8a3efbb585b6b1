from typing import Any

from django.core.management.base import CommandError, CommandParser

from vendostore.core.management.base import StoreCommand
from vendostore.core.transfer.exporting import export_subject


class Command(StoreCommand):
    help = "Write all of a subject's data to standard output as JSON Lines. Questions are decrypted."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("subject")

    def handle(self, *, subject: str, **_: Any) -> None:
        try:
            # Bytes, so that the terminal's encoding cannot change the data.
            count = export_subject(subject, self.stdout.buffer)
            self.stdout.flush()
        except OSError as error:
            raise CommandError(f"The export is incomplete: {error.strerror}.") from None
        self.stderr.write(f"Exported {count:,} records of {subject!r}.", style_func=str)
