import os
import signal
import textwrap

import pytest


@pytest.fixture
def django_script(python):
    def start(home, script, pool=True):
        setup = f"""
            import django
            from django.conf import settings
            database = dict(home.database_settings(), OPTIONS=dict(pool={pool}))
            settings.configure(DATABASES=dict(default=database))
            django.setup()
            from django.db import connection
        """
        # Variables that are meant for some other PostgreSQL must not mislead us.
        others = {"PGHOSTADDR": "no address", "PGPORT": "no port", "PGUSER": "other", "PGDATABASE": "other"}
        return python(home, textwrap.dedent(setup) + textwrap.dedent(script), env=others)

    return start


@pytest.mark.parametrize("pool", [False, True])
def test_the_first_connection_starts_the_servers(home, django_script, pool):
    script = """
        print(connection.vendor, home.pid("supervisor"))
        with connection.cursor() as cursor:
            cursor.execute("SELECT current_database()")
            print(*cursor.fetchone())
    """
    assert django_script(home, script, pool).communicate()[0] == "postgresql None\nvendostore\n"


def test_django_can_make_a_test_database_with_pgvector(home, django_script):
    script = """
        connection.creation.create_test_db(verbosity=0)
        with connection.cursor() as cursor:
            cursor.execute("CREATE EXTENSION vector")
            cursor.execute("SELECT current_database(), '[0,0]'::vector <-> '[3,4]'")
            print(*cursor.fetchone())
        connection.creation.destroy_test_db("vendostore", verbosity=0)
    """
    assert django_script(home, script).communicate()[0] == "test_vendostore 5.0\n"


def test_dbshell_starts_the_servers_and_uses_the_cached_psql(home, django_script):
    script = """
        os.environ["PATH"] = ""
        connection.client.runshell(["--no-psqlrc", "-Atc", "SELECT current_database()"])
    """
    assert django_script(home, script).communicate()[0] == "vendostore\n"


def test_a_working_process_replaces_a_killed_supervisor(home, django_script, eventually):
    script = """
        import select
        connection.ensure_connection()
        print(home.pid("supervisor"))
        while not select.select([sys.stdin], [], [], 0.02)[0]:
            connection.close()
            connection.ensure_connection()
    """
    process = django_script(home, script)
    os.kill(old := int(process.stdout.readline()), signal.SIGKILL)
    eventually(lambda: home.pid("supervisor") not in (old, None))
    process.communicate()
    assert process.returncode == 0
