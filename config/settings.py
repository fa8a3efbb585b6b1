from vendostore.standalone.settings import *  # noqa: F403

ROOT_URLCONF = "config.urls"
