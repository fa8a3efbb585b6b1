"""Django's PostgreSQL backend, attached to the embedded servers before it connects."""

from typing import Any

from django.db.backends.postgresql import base

from vendostore.standalone.embedded.servers import attach


class DatabaseWrapper(base.DatabaseWrapper):
    """Serves the entry that `Home.database_settings()` returns."""

    def get_connection_params(self) -> dict[str, Any]:
        # PGHOSTADDR in the environment would otherwise send the connection to another server.
        return {**super().get_connection_params(), "hostaddr": ""}

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        attach(self.settings_dict["HOME"])
        return super().get_new_connection(conn_params)
