"""The `VENDOSTORE` settings dict, typed and read lazily."""

import dataclasses
import functools
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.signals import setting_changed
from django.dispatch import receiver

from vendostore.contract.limits import DAY, MIB, Limits


@dataclasses.dataclass(frozen=True, kw_only=True, slots=True)
class Conf(Limits):
    """Each field, like each limit, is the key of the same name in capitals."""

    database: str = "default"
    purge_interval_seconds: float = 300.0
    embedder: str = "local"
    embedding_model: str = ""
    embedding_folder: str = ""
    embedding_url: str = "https://api.openai.com/v1"
    embedding_api_key: str = dataclasses.field(default="", repr=False)
    embedding_timeout_seconds: float = 30.0
    embedding_threads: int = 0
    mirror_bytes: int = 256 * MIB
    question_retention_seconds: float = 30.0 * DAY
    lease_seconds: float = 30.0
    socket_recheck_seconds: float = 10.0
    # Where people reach the server, as in https://agents.example.com. Notifications link to it.
    public_url: str = ""
    serve_mcp: bool = True
    cors_origins: Sequence[str] = ()
    # For debugging only: an error's text may quote a payload.
    log_error_text: bool = False
    # The dotted path of a function from a user to the subjects they answer for. None means "user:<pk>".
    user_subjects: str | None = None


DEFAULTS = {field.name.upper(): field.default for field in dataclasses.fields(Conf)}


@functools.cache
def conf() -> Conf:
    given = getattr(settings, "VENDOSTORE", {})
    if not isinstance(given, Mapping):
        raise ImproperlyConfigured("VENDOSTORE must be a dict.")
    if unknown := sorted(given.keys() - DEFAULTS.keys()):
        raise ImproperlyConfigured(f"VENDOSTORE has unknown keys {unknown}. Known: {', '.join(DEFAULTS)}.")
    return Conf(**{name.lower(): _checked(name, value) for name, value in given.items()})


def _checked(name: str, value: Any) -> Any:
    """The refusal leaves the value out: it may be a secret."""
    default = DEFAULTS[name]
    if isinstance(default, bool):
        fits, wanted = isinstance(value, bool), "True or False"
    elif isinstance(default, float) or name.endswith("_SECONDS"):
        fits, wanted = type(value) in (int, float) and 0 <= value < math.inf, "a number, 0 or more"
    elif isinstance(default, int):
        fits, wanted = type(value) is int and value >= 0, "an integer, 0 or more"
    elif isinstance(default, tuple):
        fits = isinstance(value, list | tuple) and all(isinstance(item, str) for item in value)
        wanted = "a list of strings"
    else:
        value = str(value) if isinstance(value, Path) else value
        fits, wanted = isinstance(value, str) or value is default, "a string"
    if not fits:
        raise ImproperlyConfigured(f"VENDOSTORE[{name!r}] must be {wanted}.")
    return value


@receiver(setting_changed)
def _forget(setting: str, **_: Any) -> None:
    if setting == "VENDOSTORE":
        conf.cache_clear()
