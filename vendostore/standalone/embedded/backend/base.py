"""Django's PostgreSQL backend, attached to the embedded servers before it connects."""

from collections.abc import Iterable
from typing import Any

from django.db.backends.postgresql import base, client

from vendostore.standalone.embedded import programs
from vendostore.standalone.embedded.servers import attach


class DatabaseClient(client.DatabaseClient):
    """Lets `dbshell` use the cached psql."""

    @classmethod
    def settings_to_cmd_args_env(
        cls, settings_dict: dict[str, Any], parameters: Iterable[str]
    ) -> tuple[list[str], dict[str, str]]:
        attach(settings_dict["HOME"])
        arguments, environment = super().settings_to_cmd_args_env(settings_dict, parameters)
        return [str(programs.install() / "psql"), *arguments[1:]], {**(environment or {}), "PGHOSTADDR": ""}


class DatabaseWrapper(base.DatabaseWrapper):
    """Serves the entry that `Home.database_settings()` returns."""

    client_class = DatabaseClient

    def get_connection_params(self) -> dict[str, Any]:
        # PGHOSTADDR in the environment would otherwise send the connection to another server.
        return {**super().get_connection_params(), "hostaddr": ""}

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        # With a pool this runs on every request, so it mostly makes no system call.
        attach(self.settings_dict["HOME"], recheck_after=1.0)
        return super().get_new_connection(conn_params)
