"""Serves over plain WSGI, with no templates or static files set up, and prints its port."""

import sys

import django
from django.conf import settings

from vendostore.standalone import environment

settings.configure(
    SECRET_KEY=environment.secret_key(),
    ALLOWED_HOSTS=["127.0.0.1"],
    DATABASES={
        "default": {"ENGINE": "django.db.backends.sqlite3", "NAME": sys.argv[1], "ATOMIC_REQUESTS": True},
        "agents": {**environment.database(), "ATOMIC_REQUESTS": True},
    },
    VENDOSTORE={"DATABASE": "agents"},
    INSTALLED_APPS=[
        "django.contrib.auth",
        "django.contrib.contenttypes",
        "django.contrib.sessions",
        "vendostore.core",
        "elicitation",
        "tests.inbox.host",
    ],
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
    ],
    AUTH_USER_MODEL="host.Member",
    LOGIN_URL="/enter/",
    ROOT_URLCONF="tests.inbox.host.urls",
    USE_TZ=False,
)
django.setup()

from django.contrib.sessions.models import Session  # noqa: E402
from django.core.servers.basehttp import run  # noqa: E402
from django.core.wsgi import get_wsgi_application  # noqa: E402
from django.db import connection  # noqa: E402

from tests.inbox.host.models import Member  # noqa: E402

with connection.schema_editor() as editor:
    editor.create_model(Member)
    editor.create_model(Session)
Member.objects.create(id=sys.argv[2], email="member@example.com")
run("127.0.0.1", 0, get_wsgi_application(), threading=True, on_bind=lambda port: print(port, flush=True))
