"""The shop under REPEATABLE READ, with a second alias of the same database for vendostore."""

from psycopg import IsolationLevel

from config.settings import *  # noqa: F403
from config.settings import DATABASES

DATABASES["default"] = {**DATABASES["agents"], "OPTIONS": {"isolation_level": IsolationLevel.REPEATABLE_READ}}
