"""Installs both packages as a user would, away from the checkout, and runs them: `make check-install`.

`PYTHON=…` chooses the interpreter. It downloads the dependencies, so `make test` leaves it out. The git URL
installs the last commit.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys

import httpx
import pytest

from tests.support.servers import ROOT, Server, bearer, make_key
from vendostore.standalone.embedded.home import Home
from vendostore.standalone.embedded.servers import wait_until_stopped

pytestmark = pytest.mark.timeout(1800)

_VERSIONS = "import django, sys, threads; print(sys.version_info[1], django.VERSION[0], threads.__file__)"
_MAX_LIGHT_BYTES = 15_000_000
# From each extra of the light client to the module that needs it.
_EXTRAS = {
    "langchain": "vendostore.adapters.langchain",
    "mcp": "vendostore.mcp.server",
    "openai-agents": "vendostore.adapters.openai_agents",
    "pydantic-ai": "vendostore.adapters.pydantic_ai",
    "testing": "vendostore.testing",
}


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
    with (
        Server(command=[venv / "bin/vendostore"], mcp=True) as server,
        httpx.Client(base_url=server.url) as client,
    ):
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


class LightVenv:
    def __init__(self, folder):
        run(os.environ["INSTALL_PYTHON"], "-m", "venv", folder)
        self.folder, self.python = folder, folder / "bin/python"

    def pip(self, *arguments):
        return run(self.python, "-m", "pip", "--quiet", *arguments)

    def size(self):
        return sum(file.stat().st_size for file in (self.folder / "lib").rglob("*") if file.is_file())

    def error_of(self, code):
        """The last line of the traceback, or nothing if the code runs."""
        result = subprocess.run([self.python, "-c", code], capture_output=True, text=True)
        return result.stderr.splitlines()[-1] if result.returncode else ""


@pytest.fixture
def light(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    made = LightVenv(tmp_path / "venv")
    yield made
    shutil.rmtree(made.folder)


@pytest.fixture(scope="module")
def light_wheel(tmp_path_factory):
    """`build` makes it from the source distribution. The git URL covers a build from the checkout."""
    folder = tmp_path_factory.mktemp("light")
    run(sys.executable, "-m", "build", f"--outdir={folder}", ROOT / "clients/python")
    return next(folder.glob("*.whl"))


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_light_client_is_small_and_works_with_a_server(source, light, light_wheel, server, subject):
    empty = light.size()
    light.pip(
        "install", light_wheel if source == "wheel" else f"git+{ROOT.as_uri()}#subdirectory=clients/python"
    )
    added = light.size() - empty
    print(f"The light client and its dependencies take {added / 1e6:.1f} MB")
    assert 0 < added < _MAX_LIGHT_BYTES

    for absent in ("django", "numpy", "fastembed", "onnxruntime", "vendostore.core", *_EXTRAS.values()):
        assert light.error_of(f"import {absent}").startswith("ModuleNotFoundError"), absent
    assert light.error_of("import vendostore.adapters.inbox") == ""
    refusal = light.error_of("import vendostore; vendostore.open(subject='alice')")
    assert "uninstall vendostore-client and install vendostore" in refusal

    script = shutil.copy(ROOT / "tests/client/round_trip.py", light.folder.parent)
    assert run(light.python, script, server.url, make_key(subject)).startswith(str(light.folder))


def test_the_light_clients_extras_bring_the_adapters_and_no_django(light, light_wheel):
    light.pip("install", "--no-compile", f"{light_wheel}[{','.join(_EXTRAS)}]")
    assert light.error_of(f"import {', '.join(_EXTRAS.values())}") == ""
    assert light.error_of("import django").startswith("ModuleNotFoundError")


def test_the_manuals_way_out_of_having_both_packages(light, light_wheel, tmp_path):
    run(sys.executable, "-m", "build", "--wheel", f"--outdir={tmp_path}", ROOT)
    full = next(tmp_path.glob("*.whl"))
    both_parts = "from vendostore import connect, standalone"
    light.pip("install", "--no-deps", full, light_wheel)
    assert light.error_of(both_parts) == ""

    light.pip("uninstall", "--yes", "vendostore-client")
    assert light.error_of(both_parts).startswith("ImportError")

    light.pip("uninstall", "--yes", "vendostore", "vendostore-client")
    light.pip("install", "--no-deps", full)
    assert light.error_of(both_parts) == ""
