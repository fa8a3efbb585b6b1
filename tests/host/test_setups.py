"""Projects of other shapes: one app alone, a strict isolation level, and two that are set up wrongly."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.host.hosts import Host

_USE = {
    "threads": "store.threads.append('t1', [{}]); print(len(store.threads.list('t1')))",
    "knowledge": "store.knowledge.put('s1', 'tea'); print(len(store.knowledge.semantic_query('s1', 'tea')))",
    "elicitation": "store.elicitation.set_pending('s1', 'Tea?'); print(len(store.elicitation.list().items))",
}
_ALONE = """
import sys
import vendostore
from django.core.asgi import get_asgi_application
from django.core.management import call_command
from django.test import Client
from vendostore.core.asgi import wrap
from vendostore.core.db import rows
from vendostore.core.auth.keys import create_key

call_command("migrate", verbosity=0, skip_checks=False)
wrap(get_asgi_application())
store = vendostore.open(subject="alice")
{use}
api = Client(headers={{"Authorization": "Bearer " + create_key("agent", subject="alice")}})
print(*(api.get(path).status_code for path in ("/v1/subject", "/readyz", "/openapi.json")))
print(api.delete("/v1/subject").status_code)
call_command("purge_expired", stdout=sys.stderr)
print(*sorted({{"threads", "knowledge", "elicitation", "pgvector"}} & sys.modules.keys()))
print(rows("SELECT count(*) FROM pg_extension WHERE extname = 'vector'")[0][0])
"""


def test_each_app_works_alone_and_only_knowledge_needs_pgvector(database, tmp_path):
    hosts = {app: Host(tmp_path, "alone", APPS=f"vendostore.core {app}") for app in _USE}
    with ThreadPoolExecutor() as pool:
        printed = dict(
            zip(_USE, pool.map(lambda app: hosts[app].run(_ALONE.format(use=_USE[app])), _USE), strict=True)
        )
    works = ["1", "200 200 200", "204"]
    assert printed == {
        "threads": [*works, "threads", "0"],
        "knowledge": [*works, "knowledge pgvector", "1"],
        "elicitation": [*works, "elicitation", "0"],
    }


def test_a_host_keeps_repeatable_read_by_giving_us_a_second_alias(database, tmp_path):
    printed = Host(tmp_path, "strict").run(
        "import vendostore\n"
        "from django.core.management import call_command\n"
        "from shop.models import Order\n"
        "from vendostore.core.db import atomic, rows\n"
        "call_command('migrate', verbosity=0, skip_checks=False)\n"
        "print(Order.objects.count(), vendostore.open(subject='alice').threads.create().revision)\n"
        "with atomic(): print(rows('SHOW transaction_isolation')[0][0])"
    )
    assert printed == ["0 1", "read committed"]


@pytest.fixture
def unconnected(tmp_path):
    return lambda apps, **env: Host(tmp_path, "alone", database="absent", APPS=apps, **env)


def test_a_missing_core_is_named(unconnected):
    done = unconnected("elicitation").manage("check")
    assert "(vendostore.E001) The app 'elicitation' needs 'vendostore.core'" in done.stderr


def test_a_hosts_package_that_hides_one_of_ours_is_named(unconnected, tmp_path):
    (tmp_path / "threads").mkdir()
    (tmp_path / "threads/__init__.py").touch()
    (tmp_path / "knowledge").mkdir()  # A folder of documents is no package, and hides nothing.
    done = unconnected("vendostore.core threads", PYTHONPATH=str(tmp_path)).manage("check")
    assert f"(vendostore.W001) {tmp_path / 'threads/__init__.py'} hides" in done.stderr
    assert (done.returncode, done.stderr.count("W001")) == (0, 1)
