"""A project whose own tables are in SQLite, with no router that would lead a stray query to ours."""

import json
import re
import sys

import django
from django.conf import settings

from vendostore.standalone import settings as ready_made


class MigrationsOnly:
    def allow_migrate(self, db, app_label, **hints):
        return not app_label.startswith("vendostore")


settings.configure(
    SECRET_KEY=ready_made.SECRET_KEY,
    ALLOWED_HOSTS=["testserver"],
    ROOT_URLCONF=__name__,
    STATIC_URL="static/",
    INSTALLED_APPS=[
        "django.contrib.admin",
        *(app for app in ready_made.INSTALLED_APPS if "standalone" not in app),
    ],
    MIDDLEWARE=[each for each in ready_made.MIDDLEWARE if each.startswith("django.contrib")],
    TEMPLATES=ready_made.TEMPLATES,
    DATABASES={
        "default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:", "ATOMIC_REQUESTS": True},
        "agents": ready_made.DATABASES["default"],
    },
    DATABASE_ROUTERS=[MigrationsOnly()],
    VENDOSTORE={"DATABASE": "agents"},
)
django.setup()

from django.contrib import admin  # noqa: E402
from django.contrib.auth.models import Permission, User  # noqa: E402
from django.core.management import call_command  # noqa: E402
from django.test import Client  # noqa: E402
from django.urls import path  # noqa: E402

urlpatterns = [path("backstage/", admin.site.urls)]

call_command("migrate", verbosity=0)
user = User.objects.create(username="clerk", is_staff=True)
user.user_permissions.set(Permission.objects.all())
client = Client()
client.force_login(user)
for method, url, form in json.load(sys.stdin):
    reply = getattr(client, method)(re.sub("^/admin/", "/backstage/", url), form, follow=True)
    print(reply.status_code)
