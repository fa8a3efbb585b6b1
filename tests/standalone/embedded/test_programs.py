import os
import platform
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from vendostore.standalone.embedded import programs
from vendostore.standalone.embedded.errors import EmbeddedError
from vendostore.standalone.embedded.servers import attach, detach, wait_until_stopped


@pytest.fixture
def cache(monkeypatch):
    """An empty cache, where an unprivileged server can reach it."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        Path(name).chmod(0o755)
        monkeypatch.setenv("VENDOSTORE_PROGRAMS", f"{name}/Zoë's cache")
        yield Path(name, "Zoë's cache")


def test_after_a_killed_install_racing_users_download_once(home, cache, python, query, eventually):
    script = """
        from vendostore.standalone.embedded import programs
        print(programs.install())
    """
    interrupted = python(home, script, start_new_session=True)
    eventually(lambda: list(cache.glob("*/downloads")))
    os.killpg(interrupted.pid, signal.SIGKILL)
    racers = [python(home, script, stderr=subprocess.PIPE, umask=0o077) for _ in range(2)]
    folders, logs = zip(*(racer.communicate() for racer in racers), strict=True)
    assert set(folders) == {f"{programs.install()}\n"}
    (line,) = "".join(logs).splitlines()
    assert line.startswith("Downloading PostgreSQL")
    attach(home)
    assert query(home, "SELECT setting FROM pg_config WHERE name = 'BINDIR'").startswith(str(cache))
    detach(home)
    wait_until_stopped(home)


def test_without_a_network_the_error_says_what_to_do(cache, new_home, monkeypatch):
    home = new_home()
    with socket.socket() as proxy:  # bound but not listening, so it refuses every connection
        proxy.bind(("127.0.0.1", 0))
        for name in ("https_proxy", "HTTPS_PROXY"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.getsockname()[1]}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        with pytest.raises(EmbeddedError, match=r"needs the network.*DATABASE_URL"):
            attach(home)
    assert not home.data.exists()


def test_an_unsupported_platform_is_named(new_home, monkeypatch):
    monkeypatch.setattr("sys.platform", "freebsd14")
    monkeypatch.setattr(platform, "platform", lambda: "FreeBSD-14")
    with pytest.raises(EmbeddedError, match=r"this is FreeBSD-14.*DATABASE_URL"):
        attach(new_home())


@pytest.mark.skipif(os.geteuid() != 0, reason="only root's servers run as another user")
def test_a_cache_that_the_servers_cannot_reach_names_the_closed_folder(cache):
    cache.parent.chmod(0o700)
    with pytest.raises(EmbeddedError, match=f"cannot enter {cache.parent} .*VENDOSTORE_PROGRAMS"):
        programs.install()
    assert cache.parent.stat().st_mode & 0o777 == 0o700
