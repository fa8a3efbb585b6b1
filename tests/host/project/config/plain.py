"""The same shop on one database, with no pool, router, channel layer or aware times."""

from config.settings import *  # noqa: F403
from config.settings import DATABASES

DATABASES = {"default": {**DATABASES["agents"], "OPTIONS": {}}}
DATABASE_ROUTERS = []
VENDOSTORE = {}
CHANNEL_LAYERS = {}
USE_TZ = False
TIME_ZONE = "America/New_York"
