import signal
import threading
from typing import Any

from django.core.management.base import CommandParser

from elicitation.notifying.courier import Courier
from vendostore.core.management.base import StoreCommand


class Command(StoreCommand):
    help = "Send notifications until stopped. `serve` does this by itself; any number can run at once."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--once", action="store_true", help="send what is due now, and exit")

    def handle(self, *, once: bool, **_: Any) -> None:
        stop = threading.Event()
        if not once:
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, lambda *_: stop.set())
        Courier().run(stop, until_idle=once)
