"""Every model has a list and a page, shows awkward text as text, and cannot be edited."""

import pytest
from django.contrib import admin
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

import vendostore
from elicitation.models import Notifier, Question
from elicitation.notifying.notifiers import add_notifier, remove_notifier
from knowledge.models import Entry, Toolset
from tests.admin.pages import fill_every_table, our_models, read, url_of
from tests.checkpoints.examples import save_step
from tests.support.endpoint import Endpoint
from threads.models import Message, Thread
from threads.streams.models import Stream
from vendostore.core.auth.keys import create_key
from vendostore.core.models import ApiKey, Session
from vendostore.standalone.models import LoginCounter

MODELS = our_models()


@pytest.fixture(scope="module")
def filled(database):
    with vendostore.open(subject="<script>alert(1)</script>") as store, Endpoint() as endpoint:
        add_notifier(store.subject, endpoint.url, for_subject=store.subject)
        create_key(fill_every_table(store, "every"), subject=store.subject)
        save_step(store, "every-graph", store.subject)
        with store.streams.writer(store.subject) as writer:
            writer.write(store.subject)
        counter = LoginCounter.objects.create(key="k", kind="address", failures=1, expires_at=timezone.now())
        yield
        store.erase()
        counter.delete()
        remove_notifier(store.subject)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.__name__)
def test_view_only_staff_can_read_it_and_nobody_can_edit_it(filled, staff, viewer, model):
    # The newest two, for an entry is a session's or a toolset's.
    rows = list(model.objects.order_by(*admin.site.get_model_admin(model).ordering)[:2])
    listing = read(viewer, url_of(model))
    assert rows and url_of(model) in read(viewer, "/admin/")
    for row in rows:
        assert url_of(row) in listing
        assert "/do/" not in read(viewer, url_of(row))

    outsider = staff(views_all=False)
    assert [outsider.get(url).status_code for url in (url_of(model), url_of(row))] == [403, 403]
    assert Client(SERVER_NAME="localhost").get(url_of(row)).status_code == 302
    User.objects.filter(pk=outsider.user.pk).update(is_superuser=True)
    edits = [
        url_of(row),
        url_of(row, "delete"),
        *([] if model in (ApiKey, Notifier) else [url_of(model, "add")]),
    ]
    assert {outsider.post(url, {"post": "yes"}).status_code for url in edits} == {403}


@pytest.mark.parametrize("model", [Thread, Session, ApiKey, LoginCounter], ids=lambda model: model.__name__)
def test_a_mangled_address_is_no_server_error(viewer, model):
    for query in (
        "after=x",
        "after=%00",
        f"before={'9' * 40}",
        "after=1&after=%00",
        "subject=%00",
        "subject=s&after=%00",
    ):
        assert viewer.get(f"{url_of(model)}?{query}").status_code in (200, 400), query
    for key in "x", "%00", "9" * 40:
        assert viewer.get(f"{url_of(model)}{key}/change/").status_code == 404, key


ACTIONS = {
    "delete_thread": (Thread, "subject", lambda store: store.threads.list_threads().items),
    "delete_message": (Message, "thread__subject", lambda store: store.threads.list(store.subject)),
    "delete_stream": (Stream, "subject", lambda store: store.streams.get("s")),
    "delete_session": (Session, "subject", lambda store: store.sessions.get("s")),
    "delete_entry": (
        Entry,
        "corpus__session__subject",
        lambda store: store.knowledge.semantic_query("s", "late"),
    ),
    "delete_toolset": (Toolset, "subject", lambda store: store.tools.get("t")),
    "cancel_question": (Question, "subject", lambda store: store.elicitation.get_pending("s")),
    "revoke_apikey": (
        ApiKey,
        "subject",
        lambda store: ApiKey.objects.filter(subject=store.subject, revoked_at=None).exists(),
    ),
}


@pytest.mark.parametrize("permission", ACTIONS)
def test_an_action_needs_its_own_permission_and_a_confirmation_and_is_logged(
    staff, local, subject, permission
):
    model, owner, remains = ACTIONS[permission]
    neighbour = local.as_subject(f"not-{subject}")
    for store in local, neighbour:
        store.threads.append(store.subject, [{}], title="private title")
        store.knowledge.put("s", "late", id="e")
        store.tools.put("t", [])
        store.streams.create("s")
        store.elicitation.set_pending("s", "Go on?", id="q")
        create_key(store.subject, subject=store.subject)
    row = model.objects.get(**{owner: subject})
    action = url_of(row, "action", permission.partition("_")[0])

    assert staff(*ACTIONS.keys() - {permission}).post(action).status_code == 403
    operator = staff(permission)
    assert action in read(operator, url_of(row))
    assert "cannot be undone" in read(operator, action)
    forged = Client(enforce_csrf_checks=True, SERVER_NAME="localhost")
    forged.force_login(operator.user)
    assert forged.post(action).status_code == 403
    assert remains(local)

    assert operator.post(action, follow=True).status_code == 200
    assert remains(neighbour) and not remains(local)
    logged = LogEntry.objects.get(user=operator.user)
    assert (logged.object_id, "private" in logged.object_repr) == (str(row.pk), False)
