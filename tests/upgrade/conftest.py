"""Stores that the released code filled, and ways to run either release on them."""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path

import psycopg
import pytest

from tests.host.hosts import new_database
from tests.support.servers import ROOT
from vendostore.standalone.embedded.home import Home

RELEASE = "7d89eed"
PACKAGES = ("vendostore", "threads", "knowledge", "elicitation", "config")


@dataclass
class Database:
    name: str

    @property
    def url(self):
        return f"postgres://vendostore@/{self.name}?host={Home.locate().sockets}"

    def env(self, code):
        return {
            "DATABASE_URL": self.url,
            "SECRET_KEY": "the deployment's",
            "PYTHONPATH": str(code),
            "VENDOSTORE_LEASE_SECONDS": "3600",
        }

    def start(self, code, *arguments):
        """Python, on this database, with the release in the folder `code`."""
        return subprocess.Popen(
            [sys.executable, *arguments],
            cwd=code,
            env={**os.environ, **self.env(code)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, code, *arguments, input="", fails=False):
        process = self.start(code, *arguments)
        output, errors = process.communicate(input)
        assert bool(process.returncode) == fails, output + errors
        return errors if fails else output

    def program(self, code, name, *arguments):
        return json.loads(self.run(code, Path(__file__).with_name(f"{name}.py"), *arguments))

    def migrate(self, code=ROOT):
        return self.run(code, "manage.py", "migrate")

    def sql(self, statement):
        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def copy(self):
        return Database(new_database(f"TEMPLATE {self.name}"))


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """The released code, from the repository's history."""
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
    if archive.returncode and not os.environ.get("CI"):
        pytest.skip(f"This copy has no git history back to {RELEASE}")
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="session")
def filled(database, released):
    """A database of the released code's, and what filling it printed. Work on a copy."""
    old = Database(new_database())
    return old, old.program(released, "fill")


@pytest.fixture
def old(filled):
    return filled[0].copy()


@pytest.fixture
def empty(database):
    return Database(new_database())


@pytest.fixture
def next_release(tmp_path):
    """A copy of today's code, to change."""
    for package in PACKAGES:
        shutil.copytree(ROOT / package, tmp_path / package)
    shutil.copy(ROOT / "manage.py", tmp_path)
    return tmp_path
