"""The settings that come from environment variables."""

from typing import Any

import environ
import psycopg
from django.core.exceptions import ImproperlyConfigured
from psycopg.conninfo import conninfo_to_dict

from vendostore.core.conf import DEFAULTS
from vendostore.standalone.embedded.home import Home

env = environ.Env()

_URL_PARTS = ("dbname", "user", "password", "host", "port")
# Without them, a connection to a machine that has vanished holds its thread for hours.
_TIMEOUTS = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}


def is_embedded() -> bool:
    return not env.str("DATABASE_URL", "")


def database() -> dict[str, Any]:
    settings = Home.locate().database_settings() if is_embedded() else _parse(env.ENVIRON["DATABASE_URL"])
    pool = {"min_size": 1, "max_size": _read("DATABASE_POOL_SIZE", 10), "timeout": 5}
    return {
        **settings,
        "OPTIONS": {**_TIMEOUTS, **settings.get("OPTIONS", {}), "pool": pool},
        # They need session state, which a pooler in transaction mode does not keep.
        "DISABLE_SERVER_SIDE_CURSORS": True,
    }


def _parse(url: str) -> dict[str, Any]:
    """With libpq's own parser, so that any URL which psql takes means the same here."""
    try:
        options = conninfo_to_dict(url.strip())
    except psycopg.Error:
        # Its message can quote the password.
        raise ImproperlyConfigured(
            "DATABASE_URL must look like postgresql://user:password@host/name."
        ) from None
    named = {name.removeprefix("db").upper(): options.pop(name, "") for name in _URL_PARTS}
    return {"ENGINE": "django.db.backends.postgresql", **named, "OPTIONS": options}


def secret_key() -> str:
    if given := env.ENVIRON.get("SECRET_KEY"):
        return str(given)
    if is_embedded():
        return Home.locate().secret_key()
    raise ImproperlyConfigured(
        "SECRET_KEY is required with DATABASE_URL. It encrypts questions and signs tokens, so give every "
        "worker the same long random value, and keep it."
    )


def channel_layers() -> dict[str, Any]:
    url = env.str("REDIS_URL", "") or (Home.locate().redis_url if is_embedded() else None)
    if url is None:
        return {}
    return {
        "default": {"BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer", "CONFIG": {"hosts": [url]}}
    }


def listed(name: str, default: str = "") -> list[str]:
    return [item.strip() for item in env.ENVIRON.get(name, default).split(",") if item.strip()]


def vendostore_settings() -> dict[str, Any]:
    """`VENDOSTORE_<NAME>` for each key of the `VENDOSTORE` dict."""
    return {
        name: _read(f"VENDOSTORE_{name}", default)
        for name, default in DEFAULTS.items()
        if f"VENDOSTORE_{name}" in env.ENVIRON
    }


def _read(name: str, default: Any) -> Any:
    if name not in env.ENVIRON:
        return default
    if isinstance(default, bool):
        return env.bool(name)
    if isinstance(default, list | tuple):
        return listed(name)
    kind = str if default is None else type(default)
    try:
        return kind(env.ENVIRON[name])
    except ValueError:
        raise ImproperlyConfigured(f"{name} must be {'an integer' if kind is int else 'a number'}.") from None
