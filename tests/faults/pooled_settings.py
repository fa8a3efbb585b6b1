"""The tests' settings, but on the database in `POOLED_DATABASE_URL`. Child processes inherit it."""

import os

from tests.settings import *  # noqa: F403
from vendostore.standalone import environment

os.environ.update(
    DATABASE_URL=os.environ["POOLED_DATABASE_URL"],
    REDIS_URL=os.environ["POOLED_REDIS_URL"],
    SECRET_KEY=environment.secret_key(),
)
DATABASES = {"default": environment.database()}
CHANNEL_LAYERS = environment.channel_layers()
