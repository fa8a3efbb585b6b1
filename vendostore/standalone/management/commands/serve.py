import os
import signal
import sys
import tempfile
from typing import Any

import uvicorn
from django.conf import settings
from django.core.management.base import CommandError, CommandParser

from vendostore.core.conf import conf
from vendostore.core.management.base import StoreCommand
from vendostore.standalone.first_start import create_first_credentials

_GRACE_SECONDS = 5
# Longer than clients and proxies keep a connection, so that they are the ones to hang up.
_KEEP_ALIVE_SECONDS = 75
_MAX_FRAME_BYTES = 64 * 1024


class Command(StoreCommand):
    help = "Migrate, then serve the API, the socket and the admin."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--workers", type=int, default=1)

    def handle(self, *, host: str, port: int, workers: int, **_: Any) -> None:
        if workers < 1 or not 0 <= port <= 65_535:
            raise CommandError("--workers must be at least 1, and --port from 0 to 65535.")
        if credentials := create_first_credentials():
            self.stdout.write(credentials)
            self.stdout.flush()
        if not conf().public_url:
            _link_to(host, port)
        # uvicorn raises the signal again once it has stopped, which would skip the clean-up.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        with tempfile.TemporaryDirectory(prefix="vendostore-metrics-") as folder:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
            uvicorn.run(
                "vendostore.standalone.asgi:application",
                host=host,
                port=port,
                workers=workers,
                lifespan="on",
                http="vendostore.standalone.connections:Connection",
                ws="vendostore.standalone.connections:SocketConnection",
                # The settings route its log through the filter that keeps data out.
                log_config=None,
                access_log=False,
                server_header=False,
                timeout_keep_alive=_KEEP_ALIVE_SECONDS,
                timeout_graceful_shutdown=_GRACE_SECONDS,
                ws_max_size=_MAX_FRAME_BYTES,
            )


def _link_to(host: str, port: int) -> None:
    """Make this server's own address the `PUBLIC_URL`, here and in the workers that it starts."""
    name = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    os.environ["VENDOSTORE_PUBLIC_URL"] = settings.VENDOSTORE["PUBLIC_URL"] = f"http://{name}:{port}"
    conf.cache_clear()
