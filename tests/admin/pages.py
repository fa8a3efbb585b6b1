"""Finding and reading the admin's pages."""

import html
import re
import uuid

from django.apps import apps
from django.urls import reverse
from django.utils import timezone

from elicitation.models import UnownedQuestionId

AWKWARD = "<script>alert(1)</script> a\x00b x\ud83d"
AWKWARD_SHOWN = "&lt;script&gt;alert(1)&lt;/script&gt; a\ufffdb x\ufffd"


def our_models():
    return [model for model in apps.get_models() if model._meta.app_label.startswith("vendostore")]


def url_of(target, page=None, *arguments):
    """A model's list, a row's page, or another page of a row."""
    name = f"admin:{target._meta.app_label}_{target._meta.model_name}"
    if isinstance(target, type):
        return reverse(f"{name}_{page or 'changelist'}")
    return reverse(f"{name}_{page or 'change'}", args=[target.pk, *arguments])


def read(client, url, **query):
    reply = client.get(url, query or None)
    assert reply.status_code == 200, url
    assert "<script>alert" not in reply.text
    return reply.text


def link(page, label):
    found = re.search(rf'href="([^"]*)">{label}</a>', page)
    return found and html.unescape(found[1])


def first_cells(page):
    return [html.unescape(cell) for cell in re.findall(r"<tr><td><a [^>]*>([^<]*)</a>", page)]


def fill_every_table(store, name):
    """A row of each model that the stores write, with text that could break a page wherever it is allowed."""
    name = f"<script>alert(1)&{name}"
    store.threads.append(name, [{"role": AWKWARD, "content": AWKWARD}], idempotency_key=name, title=AWKWARD)
    store.threads.changes(name)
    store.threads.upsert(name, {"id": name}, 1)
    store.threads.delete_message(name, name)
    store.threads.update(name, metadata={name: name}, state={AWKWARD: AWKWARD})
    store.knowledge.put(name, AWKWARD, {name: name}, id=name)
    store.tools.put(name, [{"name": name, "description": AWKWARD}])
    store.elicitation.set_pending_fallback(name, name, name, {AWKWARD: AWKWARD}, AWKWARD)
    store.elicitation.publish_result(name, None, {"status": "accept", "content": {"note": AWKWARD}})
    store.runs.pause(f"{name}-paused", name, AWKWARD, [name])
    store.threads.append(f"{name}-deleted", [{}], request_key=uuid.uuid4().hex)
    store.threads.delete(f"{name}-deleted")
    UnownedQuestionId.objects.create(key=uuid.uuid4(), expires_at=timezone.now())
    return name
