"""Installs the package as a user would, far from the checkout, and runs it: `make check-install PYTHON=…`.

It downloads the dependencies, so `make test` leaves it out. The git URL installs the last commit.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys

import httpx
import pytest

from tests.support.servers import ROOT, Server, bearer
from vendostore.standalone.embedded.home import Home
from vendostore.standalone.embedded.servers import wait_until_stopped

pytestmark = pytest.mark.timeout(1800)

_VERSIONS = "import django, sys, threads; print(sys.version_info[1], django.VERSION[0], threads.__file__)"


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(params=["wheel", "git"])
def venv(request, tmp_path, monkeypatch):
    source = f"git+{ROOT.as_uri()}"
    if request.param == "wheel":
        run(sys.executable, "-m", "build", f"--outdir={tmp_path}", ROOT)
        source = next(tmp_path.glob("*.whl"))
    folder, home = tmp_path / "venv", Home(tmp_path / "home")
    run(os.environ["INSTALL_PYTHON"], "-m", "venv", folder)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("VENDOSTORE_HOME", str(home.path))
    run(folder / "bin/pip", "install", "--quiet", "--no-compile", source)
    yield folder
    shutil.rmtree(folder)
    if home.run.exists():
        wait_until_stopped(home)


def test_the_installed_package_serves_and_runs_the_quickstart(venv, tmp_path):
    python = venv / "bin/python"
    minor, django, location = run(python, "-c", _VERSIONS).split(maxsplit=2)
    assert int(django) == (5 if minor == "11" else 6) and location.startswith(str(venv))

    quickstart = shutil.copy(ROOT / "examples/quickstart.py", tmp_path)
    (tmp_path / "notes.txt").write_text("Order 7 arrived three days late.")
    with Server(command=[venv / "bin/vendostore"]) as server, httpx.Client(base_url=server.url) as client:
        for page in ("/docs/", "/admin/", "/inbox/"):
            html = client.get(page, follow_redirects=True).raise_for_status().text
            files = re.findall(r'"([^"]*/static/[^"]+)"', html)
            assert files and all(client.get(file).status_code == 200 for file in files)

        asking = [python, quickstart, "notes.txt", "--query=Which delivery was delayed?"]
        with subprocess.Popen(asking, stdout=subprocess.PIPE, text=True) as agent:
            try:
                run(*shlex.split(next(line for line in agent.stdout if "--answer" in line)))
                assert "Got accept" in agent.communicate(timeout=60)[0]
            finally:
                agent.kill()

        client.headers.update(bearer(re.search(r"Agent key +(\S+)", server.output)[1]))
        (thread,) = client.get("/v1/threads").json()["items"]
        assert "three days late" in client.get(f"/v1/threads/{thread['id']}/messages").text
