import os
import shutil
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import platformdirs
import psycopg
import pytest
import redis

import vendostore
from vendostore.standalone.embedded import programs
from vendostore.standalone.embedded.errors import EmbeddedError
from vendostore.standalone.embedded.home import Home
from vendostore.standalone.embedded.servers import attach, detach, wait_until_stopped

NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")


@pytest.fixture
def open_folder():
    """A folder that every user can enter, which pytest's own are not."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        Path(name).chmod(0o755)
        yield Path(name)


def test_a_home_in_an_open_folder_is_private_whatever_the_umask(open_folder, python, query):
    home = Home(open_folder / "my store")
    home.path.mkdir()
    home.path.chmod(0o755)
    script = """
        from vendostore.standalone.embedded.servers import attach
        attach(home)
        print(home.secret_key())
        sys.stdin.read()
    """
    process = python(home, script, umask=0)
    assert process.stdout.readline()
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in home.path.iterdir()}
    assert modes == {"postgres": 0o700, "run": 0o700, "sockets": 0o700, "secret_key": 0o600}
    assert stat.S_IMODE(home.path.stat().st_mode) == 0o755
    assert query(home, "SELECT 1") == 1
    with redis.Redis.from_url(home.redis_url) as client:
        assert client.ping()
    process.communicate()
    wait_until_stopped(home)


@pytest.mark.parametrize("folder", ["data", "run", "sockets"])
def test_a_folder_that_others_can_enter_is_refused_and_not_changed(home, folder):
    attach(home)
    path = getattr(home, folder)
    (path / "kept").touch()
    detach(home)
    wait_until_stopped(home)
    path.chmod(0o755)
    try:
        with pytest.raises(EmbeddedError, match=f"chmod go-rwx {path}"):
            attach(home)
        assert stat.S_IMODE(path.stat().st_mode) == 0o755
    finally:
        path.chmod(0o700)
        (path / "kept").unlink()


@needs_root
def test_under_root_the_servers_are_unprivileged_and_the_home_stays_closed(home):
    attach(home)
    for name in ("postgres", "redis"):
        lines = Path(f"/proc/{home.pid(name)}/status").read_text().splitlines()
        status = {key: value.split() for key, _, value in (line.partition(":") for line in lines)}
        assert {*status["Uid"], *status["Gid"], *status["Groups"]} == {"65521"}
    assert stat.S_IMODE(home.path.stat().st_mode) == 0o700


@needs_root
def test_an_ordinary_user_runs_a_store_that_root_does_not_take_over(open_folder, python):
    # This Python and its packages may be where only root can read them.
    executable = f"/usr/bin/python{sys.version_info.major}.{sys.version_info.minor}"
    if not Path(executable).exists():
        pytest.skip(f"needs {executable}")
    site = Path(psycopg.__file__).parent.parent
    packages = [Path(module.__file__).parent for module in (vendostore, platformdirs)]
    library = open_folder / "library"
    library.mkdir()
    subprocess.run(
        ["cp", "-r", *packages, *site.glob("psycopg*"), *site.glob("typing_ext*"), library], check=True
    )
    subprocess.run(["chmod", "-R", "a+rX", library], check=True)
    programs.install()
    home = Home(open_folder / "my store")
    home.path.mkdir()
    shutil.chown(home.path, NOBODY["user"])
    script = """
        from vendostore.standalone.embedded.servers import attach
        attach(home)
        home.secret_key()
        print(os.stat(f"/proc/{home.pid('postgres')}").st_uid)
    """
    environment = {"PYTHONPATH": str(library), "HOME": str(home.path)}
    process = python(home, script, executable=executable, env=environment, cwd="/", **NOBODY)
    assert process.communicate()[0] == "65534\n"
    wait_until_stopped(home)
    for use in (Home.secret_key, attach):
        with pytest.raises(EmbeddedError, match="belongs to user id 65534"):
            use(home)
