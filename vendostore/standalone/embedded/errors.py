"""The one error of the embedded servers."""

from typing import Any

from vendostore.contract.errors import Unavailable


class EmbeddedError(Unavailable):
    """The embedded servers cannot be installed or started. The message names the cause and the fix."""

    def to_wire(self) -> dict[str, Any]:
        # The cause names the server's folders, which are not for its callers.
        return Unavailable("The database cannot be started.").to_wire()
