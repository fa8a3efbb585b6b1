"""The least that a project can be: the apps in `APPS`, and none of Django's own."""

import os

SECRET_KEY = "only for the tests"
ALLOWED_HOSTS = ["testserver"]
ROOT_URLCONF = "config.alone_urls"
INSTALLED_APPS = os.environ["APPS"].split()
DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "NAME": os.environ["AGENTS_DATABASE"]}}
VENDOSTORE = {"EMBEDDER": "none"}
