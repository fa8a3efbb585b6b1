from typing import Any

from django.core.management.base import CommandError, CommandParser

from vendostore.contract.limits import DAY
from vendostore.core.auth.keys import DEFAULT_SCOPES, create_key
from vendostore.core.management.base import StoreCommand


class Command(StoreCommand):
    help = "Make an API key and print it. It cannot be shown again."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        owner = parser.add_mutually_exclusive_group(required=True)
        owner.add_argument("--subject", help="bind the key to this subject")
        owner.add_argument("--service", action="store_true", help="name the subject on each request")
        parser.add_argument("--scopes", default=",".join(DEFAULT_SCOPES), help="of read, write and answer")
        parser.add_argument("--expires", type=float, metavar="DAYS")
        parser.add_argument(
            "--may-ask", action="append", metavar="SUBJECT", help="let it name this approver; can be repeated"
        )

    def handle(
        self,
        *,
        name: str,
        subject: str | None,
        scopes: str,
        expires: float | None,
        may_ask: list[str] | None,
        **_: Any,
    ) -> str:
        if expires is not None and not 0 < expires <= 36_500:
            raise CommandError("--expires must be more than 0 and at most 36,500 days.")
        return create_key(
            name,
            subject=subject,
            scopes=[scope.strip() for scope in scopes.split(",")],
            ttl_seconds=None if expires is None else expires * DAY,
            may_ask=may_ask or (),
        )
