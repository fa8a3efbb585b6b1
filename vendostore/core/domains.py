"""How work that spans the apps finds them, without importing any."""

import threading
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from django.apps import AppConfig, apps
from django.core.exceptions import ImproperlyConfigured
from django.urls import URLPattern, URLResolver

if TYPE_CHECKING:
    from vendostore.core.auth.principals import Principal
    from vendostore.core.http.endpoints import Endpoint
    from vendostore.core.http.routes import Route
    from vendostore.core.purge import Purgeable
    from vendostore.core.transfer.file_format import Transfer
    from vendostore.core.waiting.socket import Socket, Topic


class Domain(AppConfig):
    """The config of a vendostore app. It loads before the models do, so its methods import lazily."""

    default_auto_field = "django.db.models.BigAutoField"
    # The PostgreSQL extensions that its migrations create, each with its oldest usable version.
    extensions: Mapping[str, str] = {}

    def import_models(self) -> None:
        # Without the core Django cannot load the models, and so never gets as far as its system checks.
        if not apps.is_installed("vendostore.core"):
            raise ImproperlyConfigured(
                f"(vendostore.E001) The app {self.name!r} needs 'vendostore.core'. Add it to INSTALLED_APPS."
            )
        super().import_models()

    def after_migrating(self) -> None:
        """Runs at the end of each `migrate` that leaves this app's tables and functions current."""

    def stores(self, principal: "Principal") -> Mapping[str, object]:
        """This app's stores, by their attribute on `Vendostore`."""
        return {}

    def routes(self) -> Sequence["Route"]:
        """REST routes, relative to `/v1/`."""
        return []

    def endpoints(self) -> Sequence["Endpoint"]:
        """Parts of `/v1/` with a protocol of their own."""
        return []

    def pages(self) -> Sequence[URLPattern | URLResolver]:
        """URLs outside `/v1/`."""
        return []

    def topics(self) -> Mapping[str, "Topic"]:
        """What a socket can subscribe to, by name."""
        return {}

    def sockets(self) -> Mapping[str, type["Socket"]]:
        """WebSockets, by their path."""
        return {}

    def purgeable(self) -> Mapping[str, "Purgeable"]:
        """Rows that nobody can read any more, by a plural noun for the report."""
        return {}

    def erase(self, subject: str) -> None:
        """Delete what the subject has outside its sessions. Runs in one transaction with the other apps."""

    def after_erasing(self, subject: str) -> None:
        """Delete what erasing the subject has itself written, in the same transaction."""

    def awaited_sql(self) -> str:
        """A condition on the paused run `run`: something of this app's that it waits for is still open."""
        return "false"

    def transfer(self) -> "Transfer | None":
        """How this app's rows are exported and imported."""
        return None

    def work_until(self, stop: threading.Event) -> None:
        """Background work, which each worker of `serve` runs on a thread."""

    def readiness(self) -> Mapping[str, str]:
        """The state of services that this app can do without, for `/readyz`. Must not block for long."""
        return {}


def domains() -> list[Domain]:
    return [config for config in apps.get_app_configs() if isinstance(config, Domain)]


def has_waiters() -> bool:
    """Whether any app needs the hub, and so has a use for Redis."""
    return any(domain.topics() or domain.endpoints() for domain in domains())


def transfers() -> list["Transfer"]:
    """The core's comes first, wherever a host lists it: the other apps' records belong to its sessions."""
    ordered = sorted(domains(), key=lambda domain: domain.name != "vendostore.core")
    return [transfer for domain in ordered if (transfer := domain.transfer())]
