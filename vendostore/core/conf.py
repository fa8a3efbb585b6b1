"""The `VENDOSTORE` settings dict, typed and read lazily."""

import dataclasses
import functools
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
    # The dotted path of a function from a user to the subjects they answer for. None means "user:<pk>".
    user_subjects: str | None = None


DEFAULTS = {field.name.upper(): field.default for field in dataclasses.fields(Conf)}


@functools.cache
def conf() -> Conf:
    given = getattr(settings, "VENDOSTORE", {})
    if unknown := sorted(given.keys() - DEFAULTS.keys()):
        raise ImproperlyConfigured(f"VENDOSTORE has unknown keys {unknown}. Known: {', '.join(DEFAULTS)}.")
    return Conf(**{name.lower(): value for name, value in given.items()})


@receiver(setting_changed)
def _forget(setting: str, **_: Any) -> None:
    if setting == "VENDOSTORE":
        conf.cache_clear()
