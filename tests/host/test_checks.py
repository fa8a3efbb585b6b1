"""Each system check, with the fault and without it."""

import pytest
from django.apps import apps
from django.core.checks import run_checks
from django.core.exceptions import ImproperlyConfigured
from django.db import connections
from django.db.migrations.recorder import MigrationRecorder
from psycopg import IsolationLevel

from tests.host.hosts import new_database, sql
from tests.support.servers import run_command
from vendostore.core import checks
from vendostore.core.conf import conf
from vendostore.core.db import rows
from vendostore.core.models import Session
from vendostore.core.routers import Router
from vendostore.standalone.embedded.home import Home

ROUTER = "vendostore.core.routers.Router"
PUB_SUB = "channels_redis.pubsub.RedisPubSubChannelLayer"
LISTS = "channels_redis.core.RedisChannelLayer"


def found(*databases):
    """Our findings, as their id to their text."""
    messages = run_checks(databases=databases, tags=["vendostore", *(["database"] if databases else [])])
    assert all(message.hint for message in messages)
    return {message.id.removeprefix("vendostore."): str(message) for message in messages}


@pytest.fixture
def use_database(database, settings):
    """Point vendostore at a second alias, on the tests' server but through Django's stock backend."""
    default = connections.settings["default"]

    def use(name="postgres", **entry):
        stock = {"ENGINE": "django.db.backends.postgresql", "NAME": name, "OPTIONS": {}}
        connections.settings["agents"] = {**default, **stock, **entry}
        settings.VENDOSTORE = {"DATABASE": "agents"}
        settings.DATABASE_ROUTERS = [ROUTER]

    yield use
    connections["agents"].close()
    del connections["agents"], connections.settings["agents"]


def test_a_sound_project_has_no_findings(use_database):
    assert found("default") == {}
    use_database()
    assert found("agents") == {}


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ([], "must be a dict"),
        ({"DATABSE": "agents"}, "DATABSE"),
        ({"DATABASE": None}, "['DATABASE'] must be a string"),
        ({"MAX_BODY_BYTES": "1000"}, "['MAX_BODY_BYTES'] must be an integer"),
        ({"MAX_BATCH_ITEMS": True}, "['MAX_BATCH_ITEMS'] must be an integer"),
        ({"MAX_PAGE_ITEMS": -1}, "['MAX_PAGE_ITEMS'] must be an integer, 0 or more"),
        ({"LEASE_SECONDS": float("nan")}, "['LEASE_SECONDS'] must be a number"),
        ({"EMBEDDING_API_KEY": b"hush"}, "['EMBEDDING_API_KEY'] must be a string"),
    ],
)
def test_a_bad_setting_is_named_and_never_used(settings, given, named):
    settings.VENDOSTORE = given
    text = found("default")["E002"]
    assert named in text and "hush" not in text
    with pytest.raises(ImproperlyConfigured):
        conf()


def test_a_path_and_a_whole_number_are_good_settings(settings, tmp_path):
    settings.VENDOSTORE = {"EMBEDDING_FOLDER": tmp_path, "LEASE_SECONDS": 5}
    assert (found(), conf().embedding_folder) == ({}, str(tmp_path))


def test_an_unknown_alias(settings):
    settings.VENDOSTORE = {"DATABASE": "agnets"}
    assert "'agnets', which is not in DATABASES" in found("default")["E003"]


def test_a_database_that_is_not_postgresql(use_database):
    use_database(":memory:", ENGINE="django.db.backends.sqlite3")
    assert list(found("agents")) == ["E004"]


@pytest.mark.parametrize("level", [IsolationLevel.REPEATABLE_READ, IsolationLevel.SERIALIZABLE])
def test_an_isolation_level_in_the_settings(use_database, level):
    use_database(OPTIONS={"isolation_level": level})
    assert level.name in found()["E005"]


def test_an_isolation_level_on_the_server_and_its_fix(use_database):
    name = new_database()
    sql(f"ALTER DATABASE {name} SET default_transaction_isolation = 'repeatable read'")
    use_database(name)
    assert found() == found("default") == {}
    sql(found("agents")["E005"].partition("Run: ")[2])
    assert found("agents") == {}


class Replicas:
    def db_for_read(self, model, **hints):
        return "default"


class Everywhere:
    def allow_migrate(self, db, app_label, **hints):
        return True


@pytest.mark.parametrize("routers", [[], [Replicas(), ROUTER], [Everywhere(), ROUTER]])
def test_a_router_that_is_missing_or_overruled(use_database, settings, routers):
    use_database()
    settings.DATABASE_ROUTERS = routers
    assert list(found()) == ["E006"]
    settings.DATABASE_ROUTERS = [ROUTER, *routers]
    assert found() == {}


def test_another_router_can_put_the_hosts_tables_beside_ours(use_database, settings):
    use_database()
    assert (Router().allow_migrate("agents", "shop"), Router().allow_migrate("default", "shop")) == (
        False,
        None,
    )
    assert Router().db_for_write(Session) == "agents"
    settings.DATABASE_ROUTERS = [router := Router(), Everywhere()]
    assert router.allow_migrate("agents", "shop") is None


def test_a_server_that_is_too_old(use_database, monkeypatch):
    use_database()
    monkeypatch.setattr(checks, "OLDEST_POSTGRESQL", 99)
    assert "PostgreSQL 99 or later" in found("agents")["E007"]


def test_a_database_that_is_not_utf8(use_database):
    use_database(new_database("ENCODING 'LATIN1' LOCALE_PROVIDER libc LOCALE 'C' TEMPLATE template0"))
    assert "LATIN1" in found("agents")["E008"]


@pytest.mark.parametrize(
    ("needed", "named"),
    [({"absent": "1"}, "'absent', which the server does not have"), ({"vector": "0.100"}, "0.100 or later")],
)
def test_an_extension_that_is_missing_or_too_old(use_database, monkeypatch, needed, named):
    use_database()
    monkeypatch.setattr(apps.get_app_config("vendostore_knowledge"), "extensions", needed)
    assert named in found("agents")["E009"]


def test_an_extension_out_of_reach(use_database):
    name = new_database()
    sql(f"CREATE ROLE {name} LOGIN")
    use_database(name)
    rows("CREATE SCHEMA aside")
    rows(f"SET ROLE {name}")
    assert "CREATE EXTENSION vector" in found("agents")["W002"]
    rows("RESET ROLE")
    rows("CREATE EXTENSION vector SCHEMA aside")
    rows(found("agents")["E009"].partition("or run: ")[2])
    assert found("agents") == {}


def test_migrations_that_a_router_skipped(use_database):
    use_database(new_database())
    MigrationRecorder(connections["agents"]).record_applied("vendostore_threads", "0001_initial")
    assert "vendostore_threads zero --fake" in found("agents")["E010"]


@pytest.mark.parametrize(
    ("backend", "hosts", "expected"),
    [
        (PUB_SUB, ["unix:///redis.sock"], []),
        (LISTS, ["unix:///redis.sock?socket_timeout=10"], []),
        ("channels_redis.pubsub.Misspelt", None, ["E011"]),
        (PUB_SUB, "unix:///redis.sock", ["E011"]),
        (PUB_SUB, ["redis.sock"], ["E011"]),
        (PUB_SUB, [{"address": "unix:///redis.sock", "decode_responses": True}], ["E011"]),
        ("channels.layers.InMemoryChannelLayer", None, ["W003"]),
        (PUB_SUB, ["unix:///redis.sock?socket_timeout=1"], []),
        (LISTS, ["unix:///redis.sock?socket_timeout=1"], ["W004"]),
        (LISTS, [{"address": "unix:///redis.sock", "socket_timeout": 2}], ["W004"]),
    ],
)
def test_the_channel_layer(settings, backend, hosts, expected):
    settings.CHANNEL_LAYERS = {"default": {"BACKEND": backend, "CONFIG": {"hosts": hosts} if hosts else {}}}
    assert list(found()) == expected


def test_checking_starts_no_embedded_server(tmp_path):
    done = run_command("check", env={"VENDOSTORE_HOME": str(tmp_path)})
    assert (done.returncode, done.stderr) == (0, "")
    assert not Home(tmp_path).data.exists()


def test_the_ready_made_server_refuses_an_unfit_database_before_it_migrates(database):
    name = new_database("ENCODING 'SQL_ASCII' LOCALE_PROVIDER libc LOCALE 'C' TEMPLATE template0")
    url = f"postgres://vendostore@/{name}?host={Home.locate().sockets}"
    done = run_command("serve", "--port=0", env={"DATABASE_URL": url, "SECRET_KEY": "x"}, timeout=60)
    assert done.returncode == 1 and "vendostore.E008" in done.stderr and "Traceback" not in done.stderr
