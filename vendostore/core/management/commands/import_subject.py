import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from vendostore.core.management.base import StoreCommand
from vendostore.core.transfer.importing import import_subject


class Command(StoreCommand):
    help = "Restore what export_subject wrote, whole or not at all. The subject must have no data here."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", help="or - for standard input")
        parser.add_argument(
            "--resume-approved",
            action="store_true",
            help="let approved calls that had not run at the export run here. "
            "Only if the exporting deployment has not run them since, and never will",
        )

    def handle(self, *, file: str, resume_approved: bool, **_: Any) -> str:
        try:
            with nullcontext(sys.stdin.buffer) if file == "-" else Path(file).open("rb") as source:
                report = import_subject(source, resume_approved=resume_approved)
        except OSError as error:
            raise CommandError(f"Cannot read {file}: {error.strerror}. Nothing was imported.") from None
        counts = [f"  {what}: {count:,}" for what, count in (report.records + report.changes).items()]
        return "\n".join([f"Imported {report.records.total():,} records of {report.subject!r}.", *counts])
