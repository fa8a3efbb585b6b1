import os
import subprocess
import sys
import textwrap
import time

import psycopg
import pytest

from vendostore.standalone.embedded.home import Home
from vendostore.standalone.embedded.servers import attach, detach, wait_until_stopped

PRELUDE = """
import os, sys
from vendostore.standalone.embedded.home import Home
home = Home.locate()
"""


@pytest.fixture
def new_home(tmp_path):
    """Makes homes that have never been started, and leaves no server running on them."""
    homes = []

    def make(name="home"):
        homes.append(Home(tmp_path / name))
        return homes[-1]

    yield make
    for home in homes:
        detach(home)
        wait_until_stopped(home)


@pytest.fixture(scope="session")
def created_home(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("embedded"))
    attach(home)
    detach(home)
    wait_until_stopped(home)
    return home


@pytest.fixture
def home(created_home):
    """A stopped home with data in it. Tests share it, because creating one takes a second."""
    yield created_home
    detach(created_home)
    wait_until_stopped(created_home)


@pytest.fixture
def python():
    """Starts a script that has `home` defined. It can wait for the test on its standard input."""
    processes = []

    def start(home, script, *, executable=sys.executable, env=(), **options):
        inherited = {name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"}
        process = subprocess.Popen(
            [executable, "-u", "-c", PRELUDE + textwrap.dedent(script)],
            env={**inherited, "VENDOSTORE_HOME": str(home.path), **dict(env)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            **options,
        )
        processes.append(process)
        return process

    yield start
    for process in processes:
        with process:
            process.kill()


@pytest.fixture
def user(python):
    """Starts a process that attaches, prints the pid of PostgreSQL and stays."""
    script = """
        from vendostore.standalone.embedded.servers import attach
        attach(home)
        print(home.pid("postgres"))
        sys.stdin.read()
    """
    return lambda home, **options: python(home, script, **options)


@pytest.fixture
def connect():
    def open_connection(home):
        settings = home.database_settings()
        return psycopg.connect(
            host=settings["HOST"],
            port=settings["PORT"],
            user=settings["USER"],
            dbname=settings["NAME"],
            autocommit=True,
        )

    return open_connection


@pytest.fixture
def query(connect):
    """Runs a statement on a new connection, and returns its first value if it has one."""

    def run(home, statement):
        with connect(home) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchone()[0] if cursor.description else None

    return run


@pytest.fixture
def eventually():
    """Returns the condition's first true value. A server that refuses counts as false."""

    def wait(condition, refusals=(psycopg.OperationalError,)):
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            try:
                if value := condition():
                    return value
            except refusals:
                pass
            time.sleep(0.01)
        pytest.fail("The condition never came true")

    return wait
