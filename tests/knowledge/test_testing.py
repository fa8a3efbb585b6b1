"""`vendostore.testing`, in the processes of someone who uses it."""

import os
import subprocess
import sys

USERS_TESTS = """
import os, pytest

@pytest.mark.parametrize("run", [1, 2])
def test_starts_empty(vendostore_store, run):
    assert vendostore_store.knowledge.scan("s") == []
    vendostore_store.knowledge.put("s", "x", embedding=[1])
    assert vendostore_store.knowledge.semantic_query("s", embedding=[1])
    print("home", os.environ["VENDOSTORE_HOME"])
"""


def test_importing_it_needs_neither_django_nor_pytest():
    script = (
        "import sys; sys.modules.update(django=None, pytest=None); import vendostore.testing, vendostore.rag"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_fixture_gives_a_real_store_apart_from_the_developers_own(tmp_path):
    (tmp_path / "conftest.py").write_text('pytest_plugins = ["vendostore.testing"]')
    (tmp_path / "test_agent.py").write_text(USERS_TESTS)
    own = {"VENDOSTORE_HOME": str(tmp_path / "own"), "DATABASE_URL": f"postgres:///own?host={tmp_path}"}
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-qs"],
        cwd=tmp_path,
        env={**os.environ, **own, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    assert "2 passed" in run.stdout, run.stdout + run.stderr
    home = run.stdout.split("home ")[1].splitlines()[0]
    assert not any(map(os.path.exists, [home, own["VENDOSTORE_HOME"]]))
