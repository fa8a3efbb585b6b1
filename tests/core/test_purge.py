import io
import os
import subprocess
import sys

from django.core.management import call_command
from django.db import transaction
from django.db.models.functions import Now

from tests.support.waiting import race, wait_until
from threads.models import Activity, Message, Thread
from vendostore.core import purge
from vendostore.core.models import Marker, Session
from vendostore.core.purge import purge_expired


def report(*arguments):
    output = io.StringIO()
    call_command("purge_expired", *arguments, stdout=output)
    return output.getvalue().splitlines()


def test_the_command_counts_and_deletes_only_what_expired(local, subject):
    purge_expired()
    kept, doomed = local.threads.create(ttl_seconds=600), local.threads.create()
    local.threads.append(doomed.id, [{}])
    key = Thread.objects.get(public_id=doomed.id).pk
    local.threads.update(doomed.id, ttl_seconds=0.01)
    local.sessions.put("kept")
    local.sessions.put("doomed", ttl_seconds=0.01)
    wait_until(lambda: local.sessions.get("doomed") is None)

    assert "threads: 1 to delete" in report("--dry-run")
    assert Message.objects.filter(thread_id=key).exists()
    assert "threads: 1 deleted" in report()
    assert not Message.objects.filter(thread_id=key).exists()
    assert [each.public_id for each in Thread.objects.filter(subject=subject)] == [kept.id]
    assert [each.public_id for each in Session.objects.filter(subject=subject)] == ["kept"]


def test_purges_beside_each_other_and_beside_writers_lose_nothing(local, subject):
    purge_expired()
    ids = [f"{subject}-{number}" for number in range(900)]
    with transaction.atomic():
        for each in ids:
            local.threads.create(each)
    Thread.objects.of(subject).update(expires_at="2020-01-01T00:00Z")

    def write_again():
        for each in ids[::9]:
            local.threads.append(each, [{"new": True}])

    first, second, written = race(purge_expired, purge_expired, write_again)
    assert written is None
    assert 800 <= first["threads"] + second["threads"] <= 900
    assert Thread.objects.filter(subject=subject).count() == 100
    assert [local.threads.messages(each) for each in ids[::9]] == [[{"new": True}]] * 100


def test_the_server_purges_on_a_timer(local, subject, start_server):
    start_server(env={"VENDOSTORE_PURGE_INTERVAL_SECONDS": "0.1"})
    local.threads.create(ttl_seconds=0.01)
    wait_until(lambda: not Thread.objects.filter(subject=subject).exists())


def test_a_script_that_only_opens_the_store_purges_too(local, subject):
    local.threads.append(subject, [{}])
    activity = Activity.objects.of(subject)
    activity.update(happened_at="2020-01-01T00:00Z")
    script = [sys.executable, "-c", "import vendostore; vendostore.open(subject='another').sessions.put('s')"]
    env = {**os.environ, "VENDOSTORE_PURGE_INTERVAL_SECONDS": "300"}
    for last_purge, is_reclaimed in (Now(), False), ("2020-01-01T00:00Z", True):
        Marker.objects.update_or_create(name="purge", defaults={"changed_at": last_purge})
        subprocess.run(script, env=env, check=True)
        assert activity.exists() != is_reclaimed


def test_a_write_in_a_transaction_managed_by_hand_starts_the_purge_too(local, settings, monkeypatch):
    started = []
    settings.VENDOSTORE = {"PURGE_INTERVAL_SECONDS": 300}
    monkeypatch.setattr(purge.background, "_due_at", 0)
    monkeypatch.setattr(purge.background, "_start", lambda: started.append(True))
    transaction.set_autocommit(False)
    try:
        local.sessions.put("s")
        transaction.commit()
    finally:
        transaction.set_autocommit(True)
    assert (local.sessions.get("s").revision, started) == (1, [True])
