"""The project in `project/`, run as real processes on databases of its own."""

import os
import re
import subprocess
import sys
import uuid
from contextlib import contextmanager
from pathlib import Path

import httpx
from django.db import connection

from tests.support.servers import bearer
from tests.support.waiting import wait_until
from vendostore.standalone.embedded.home import PORT, ROLE, Home

PROJECT = Path(__file__).parent / "project"
UVICORN = ["-m", "uvicorn", "config.asgi:application", "--port", "0"]
RUNSERVER = ["manage.py", "runserver", "--noreload", "127.0.0.1:0"]

_PREPARE = """
from django.conf import settings
from django.core.management import call_command
from shop.models import Clerk

for alias in settings.DATABASES:
    call_command("migrate", database=alias, verbosity=0, skip_checks=False)
clerk = Clerk(email="clerk@example.com")
clerk.set_password("open sesame")
clerk.save()
print(clerk.pk)
call_command("create_key", "agent", "--service", "--scopes=read,write,answer")
"""


def sql(statement):
    with connection.cursor() as cursor:
        cursor.execute(statement)
    connection.close()


def new_database(options=""):
    name = f"host_{uuid.uuid4().hex}"
    sql(f"CREATE DATABASE {name} {options}")
    return name


class Host:
    process = None

    def __init__(self, folder, settings, database=None, **env):
        home = Home.locate()
        self.database = database or new_database()
        self.sqlite, self._log = folder / f"{self.database}.sqlite3", folder / f"{self.database}.log"
        self._env = {
            **os.environ,
            "DJANGO_SETTINGS_MODULE": f"config.{settings}",
            "PYTHONUNBUFFERED": "1",
            "PGHOST": str(home.sockets),
            "PGHOSTADDR": "",
            "PGPORT": str(PORT),
            "PGUSER": ROLE,
            "AGENTS_DATABASE": self.database,
            "REDIS_URL": home.redis_url,
            "SHOP_SQLITE": str(self.sqlite),
            **env,
        }

    def manage(self, *arguments):
        command = [sys.executable, "manage.py", *arguments]
        return subprocess.run(command, cwd=PROJECT, env=self._env, capture_output=True, text=True)

    def run(self, code):
        """The lines that `code` prints in the project's shell."""
        done = self.manage("shell", "--no-imports", "--verbosity=0", "--command", code)
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    def prepare(self):
        clerk, self.key = self.run(_PREPARE)
        self.clerk_subject = f"user:{clerk}"
        return self

    @property
    def output(self):
        return self._log.read_text()

    def start(self, server):
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, *server], cwd=PROJECT, env=self._env, stdout=log, stderr=log
            )

        def address():
            assert self.process.poll() is None, self.output
            return re.search(r"http://(127.0.0.1:[1-9]\d*)\D", self.output)

        self.origin = f"http://{wait_until(address, timeout=90)[1]}"
        self.url = f"{self.origin}/agents"
        self.ws_url = f"{self.url.replace('http', 'ws')}/v1/ws"
        return self

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def client(self, **options):
        return httpx.Client(base_url=self.origin, timeout=60, verify=False, **options)

    def api(self, subject):
        return self.client(headers={**bearer(self.key), "Vendostore-Subject": subject})

    @contextmanager
    def logged_in(self):
        """A browser's cookies, with the CSRF token in a header."""
        with self.client() as browser:
            browser.get("/admin/login/")
            form = {"username": "clerk@example.com", "password": "open sesame"}
            login = browser.post("/admin/login/", data=form, headers=_csrf(browser))
            assert login.status_code == 302, login.text
            browser.headers.update(_csrf(browser))
            yield browser


def _csrf(browser):
    return {"X-CSRFToken": browser.cookies["csrftoken"]}
