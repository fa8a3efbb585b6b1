"""The one error of the embedded servers."""


class EmbeddedError(RuntimeError):
    """The embedded servers cannot be installed or started. The message names the cause and the fix."""
