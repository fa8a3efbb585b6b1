import json
import subprocess
import sys

from django.contrib import admin

from elicitation.models import Question
from knowledge.models import Entry
from tests.admin.pages import fill_every_table, our_models, url_of
from tests.support.servers import ROOT
from threads.models import Message
from vendostore.core.auth.keys import create_key
from vendostore.core.models import ApiKey, Session
from vendostore.standalone.models import LoginCounter


def test_pages_and_actions_work_in_a_host_with_our_tables_on_a_second_database(local, subject, notifier):
    notifier(subject)
    name = fill_every_table(local, subject)
    local.elicitation.set_pending(name, "Go on?", id="open")
    create_key(subject, subject=subject)
    pages = []
    for model in set(our_models()) - {LoginCounter}:
        newest = model.objects.order_by(*admin.site.get_model_admin(model).ordering)[:2]
        pages += [url_of(model), *map(url_of, newest), url_of(newest[0], "history")]
    pages.append(f"{url_of(Session.objects.get(subject=subject))}?q=alert&mode=keyword")
    actions = [
        url_of(Message.objects.get(thread__subject=subject), "action", "delete"),
        url_of(Entry.objects.get(corpus__session__subject=subject), "action", "delete"),
        url_of(Question.objects.get(subject=subject, public_id="open"), "action", "cancel"),
        url_of(ApiKey.objects.get(name=subject), "action", "revoke"),
    ]
    requests = [
        *(("get", url, None) for url in pages),
        *(("post", url, None) for url in actions),
        ("post", url_of(ApiKey, "add"), {"name": subject, "subject": subject, "scopes": ["read"]}),
    ]

    command = [sys.executable, "-m", "tests.admin.second_database"]
    done = subprocess.run(command, input=json.dumps(requests), cwd=ROOT, capture_output=True, text=True)

    assert done.stdout.split() == ["200"] * len(requests), done.stderr
    assert local.threads.list(name) == local.knowledge.scan(name) == []
    assert local.elicitation.get("open").answered_by == "user:clerk"
    assert ApiKey.objects.get(name=subject, revoked_at=None).scopes == "read"
